"""Recognisers on FLaRe's languages: accuracy, and time beside PyTorch's.

python benchmarks/flare.py FOLDER [FOLDER ...] [--cells R GRU LSTM] [--next-symbol]

Each folder is a language, with datasets/validation-short and datasets/test. Sixteen seeds train on
one core with the default options. PyTorch's time is that of 300 updates of one network, on batches
like ours, multiplied up to all the updates of all seeds. Only ours includes validation.
"""

import argparse
import time
from importlib.util import find_spec
from pathlib import Path

import manual
import timing

if __name__ == "__main__":
    timing.pin_to_one_core()

import numpy as np

import cascade
from cascade.engine import Steps

SEEDS, TIMED, BATCH = 16, 300, 32


def torch_seconds(model: cascade.Classifier, data: Steps) -> float:
    """For one update: padded batches, the fused Adam, and clipping."""
    import torch
    from torch.nn.utils.rnn import pad_sequence

    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    stack, ends = cascade.to_torch(model)[:-1], data.offsets[1:-1]
    columns = [np.split(ids.astype(np.int64), ends) for ids in (data.input_ids, data.target_ids)]
    rows = np.random.default_rng(0).integers(len(ends), size=(TIMED + 20, BATCH))
    batches = [
        [
            pad_sequence([torch.tensor(column[i]) for i in own], padding_value=-1)
            for column in columns
        ]
        for own in rows
    ]
    adam = torch.optim.Adam(stack.parameters(), 0.01, fused=True)
    for number, (inputs, targets) in enumerate(batches):
        if number == 20:
            start = time.process_time()
        adam.zero_grad()
        net = stack(inputs).flatten(0, 1)
        torch.nn.functional.cross_entropy(
            net, targets.flatten(), ignore_index=-1, reduction="sum"
        ).backward()
        torch.nn.utils.clip_grad_norm_(stack.parameters(), 1.0, foreach=True)
        adam.step()
    return (time.process_time() - start) / TIMED


def marker_in_the_middle(data: cascade.LabeledStrings) -> float:
    """The accuracy of accepting just the strings whose only # is their middle symbol."""
    guesses = [len(s) % 2 == s.count("#") == 1 and s[len(s) // 2] == "#" for s in data.strings]
    return float(np.mean(guesses == data.labels))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folders", nargs="+", type=Path, metavar="FOLDER")
    parser.add_argument("--cells", nargs="+", default=["R", "GRU", "LSTM"])
    parser.add_argument("--units", type=int, default=16)
    parser.add_argument("--next-symbol", action="store_true")
    arguments = parser.parse_args()
    for folder in arguments.folders:
        train, valid, test = (
            cascade.LabeledStrings.load(folder / part)
            for part in (".", "datasets/validation-short", "datasets/test")
        )
        if "#" in train.strings.words:
            accuracy = f"{marker_in_the_middle(test):.3f}"
            manual.row("marker", {"Language": folder.name, "# in the middle": accuracy})
        for cell in arguments.cells:
            design = cascade.Classifier(
                f"{arguments.units}{cell}", next_symbol=arguments.next_symbol
            )
            start = time.process_time()
            many = cascade.Population(design, SEEDS)
            many.fit(train, valid=valid, learning_rate=0.01, shuffle_seed=0, threads=1)
            seconds, best = time.process_time() - start, many.best(valid)
            cells = {
                "Language": folder.name,
                "Network": f"{arguments.units}{cell}" + ", next symbol" * arguments.next_symbol,
                "Mean": f"{many.accuracy(test).accuracy.mean():.3f}",
                "Best on validation": f"{best.accuracy(test):.3f}",
                "CPU seconds": f"{seconds:.1f}",
                "PyTorch's time": "",
            }
            if find_spec("torch"):
                steps = best.task.steps(train)
                updates = SEEDS * many.epochs * -(-(len(steps.offsets) - 1) // BATCH)
                cells["PyTorch's time"] = f"{updates * torch_seconds(best, steps) / seconds:.0f}×"
            manual.row("flare", cells, keys=2)


if __name__ == "__main__":
    main()
