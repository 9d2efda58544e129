"""Training time per step on real ragged batches, on one core, beside NumPy, JAX and PyTorch.

python benchmarks/ragged.py [PAIRS ...] [--units N] [--batches N] [--rounds N]

With no file, the pairs are those of Frank & Mathis's two tasks. Padding is not counted as steps.
Our time includes turning the words into ids, once a run; the peers' does not.
"""

import argparse
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import manual
import timing

if __name__ == "__main__":
    timing.pin_to_one_core()

import numpy as np
import ragged_peers

import cascade
from cascade.papers.frank_mathis import language, reversal

BATCH, RATE = 50, 1e-4
EPOCHS = 5  # in a timed run
PEERS = {
    "NumPy": ("numpy", ragged_peers.with_numpy),
    "JAX": ("jax", ragged_peers.with_jax),
    "PyTorch packed": ("torch", partial(ragged_peers.with_torch, packed=True)),
    "PyTorch padded": ("torch", partial(ragged_peers.with_torch, packed=False)),
}


def fit(model: cascade.Transducer, pairs: cascade.Pairs, epochs: int) -> None:
    rule = {"optimizer": "sgd", "learning_rate": RATE, "clip": None}
    model.fit(
        pairs, epochs=epochs, batch_size=BATCH, shuffle_seed=None, threads=1, progress=False, **rule
    )


def repeat(epoch: Callable[[], object]) -> None:
    for _ in range(EPOCHS):
        epoch()


def batches_of(model: cascade.Transducer, pairs: cascade.Pairs) -> list[ragged_peers.Batch]:
    """The steps that the manual describes, worked out apart from the model's own code."""
    sequences = [
        (
            [*map(model.vocabulary.index, [*source, cue]), *[-1] * len(target)],
            [*[-1] * len(source), *map(model.output_vocabulary.index, [*target, "</s>"])],
        )
        for source, cue, target in pairs
    ]
    return [sequences[first : first + BATCH] for first in range(0, len(sequences), BATCH)]


def compare(name: str, pairs: cascade.Pairs, hidden: str, rounds: int) -> None:
    model = cascade.Transducer(hidden, vocabulary=pairs)
    batches, before = batches_of(model, pairs), model.weights
    fit(model, pairs[: 3 * BATCH], 1)
    runs = {"cascade": partial(fit, model, pairs, EPOCHS)}
    for peer, (module, make) in PEERS.items():
        if find_spec(module) is not None:
            run, weights = make(before, batches[:3], RATE)
            run()
            timing.require_same_updates(peer, before, model.weights, weights())
            runs[peer] = partial(repeat, make(before, batches, RATE)[0])
    lengths = [[len(inputs) for inputs, _ in batch] for batch in batches]
    steps, with_padding = sum(map(sum, lengths)), sum(max(each) * len(each) for each in lengths)
    times = {who: s / (EPOCHS * steps) * 1e9 for who, s in timing.best_times(runs, rounds).items()}
    ours = times.pop("cascade")
    cells = {"Pairs": Path(name).name, "Network": model.architecture, "Nanoseconds": f"{ours:,.0f}"}
    cells["Padding would add"] = f"{with_padding / steps - 1:.0%}"
    manual.row("ragged", cells | {"Peers' times": timing.multiples(times, ours)})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("files", nargs="*", metavar="PAIRS", help="files of pairs")
    parser.add_argument("--units", type=int, default=100, help="in the recurrent layer")
    parser.add_argument("--batches", type=int, default=50, help=f"at most so many of {BATCH} pairs")
    parser.add_argument("--rounds", type=int, default=3, help="the best of this many runs counts")
    arguments = parser.parse_args()
    size = arguments.batches * BATCH
    tasks = {name: cascade.Pairs.load(name) for name in arguments.files} or {
        "reversal": reversal.sample(size, seed=0),
        "questions": language.sample(language.Draw(size, seed=0)),
    }
    print(f"{cascade.info()['isa']} kernels; ns per step")
    for name, pairs in tasks.items():
        shuffled = pairs[np.random.default_rng(0).permutation(len(pairs))[:size]]
        compare(name, shuffled, f"{arguments.units}R", arguments.rounds)


if __name__ == "__main__":
    main()
