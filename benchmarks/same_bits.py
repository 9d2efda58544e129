"""Whether two installations train to the same bits, on a varied set of small fits.

python benchmarks/same_bits.py record FILE.npz     under one installation
python benchmarks/same_bits.py compare FILE.npz    under the other, on the same machine

It uses only what release 0.1 made public, and names every option whose default differs between
releases or that a later fit may keep. `--only` picks cases, and `--isa` an instruction set.
"""

import argparse
import os
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import cascade

Arrays = dict[str, Any]


def sentences(count: int, words: int, seed: int) -> list[list[str]]:
    """Of uneven lengths, with enough order to learn from."""
    random = np.random.default_rng(seed)
    walks = (random.integers(1, 4, random.integers(1, 9)).cumsum() for _ in range(count))
    return [[f"w{i}" for i in (walk + random.integers(words)) % words] for walk in walks]


TRAIN, VALID = cascade.Corpus(sentences(150, 11, 1)), cascade.Corpus(sentences(20, 11, 2))
LARGE = cascade.Corpus(sentences(900, 1300, 3))
CLASSES = {f"w{i}": i % 3 for i in range(11)} | {"</s>": 3}
PAIRS = cascade.Pairs(
    [
        (" ".join(words), cue, " ".join(words[::step]))
        for words in sentences(40, 5, 4)
        for cue, step in (("same", 1), ("back", -1))
    ]
)
POINTS = np.random.default_rng(5).normal(size=(2500, 5)).astype(np.float32)
VECTORS = np.split(POINTS[:200], [7, 8, 30, 61, 100, 117, 160])
IDS = [(x[:, :2] * 9 % 6).astype(int) - 1 for x in VECTORS]  # two a step, some of them none

ONLINE: dict[str, Any] = {
    "optimizer": "adam",
    "learning_rate": 0.003,
    "clip": 5,
    "weight_decay": 0,
    "dropout": 0,
    "window": None,
    "carry_context": False,
    "frozen": [],
}
USUAL = ONLINE | {"epochs": 2, "batch_size": 32, "update_every": None, "shuffle_seed": 0}
SGD = {"optimizer": "sgd", "learning_rate": 0.01}
VALIDATED = {"valid": VALID, "epochs": 4, "learning_rate": 0.1}
FITS: dict[str, dict[str, Any]] = {
    "adam": {},
    "sgd": {**SGD, "clip": None, "batch_size": 1, "shuffle_seed": None},
    "momentum": {**SGD, "momentum": 0.8, "schedule": "linear", "batch_size": 7, "clip": 0.5},
    "decay": {"weight_decay": 0.1, "momentum": 0.5, "schedule": "constant", "shuffle_seed": 9},
    "window": {**SGD, "window": 3, "update_every": 10, "carry_context": True, "batch_size": 1},
    "long-window": {"window": 5, "update_every": 2, "batch_size": 5},
    "streams": {"carry_context": True, "batch_size": 6},
    "truncated": {"carry_context": True, "batch_size": 3, "update_every": 4},
    "reset": {"carry_context": True, "batch_size": 2, "reset_every": 5, "window": 4},
    "select-loss": {**VALIDATED, "valid_every": 2},
    "select-errors": {**VALIDATED, "select": "errors", "valid_classes": CLASSES},
    "select-run": {
        **VALIDATED,
        "select": "run",
        "valid_marks": [[n == 1 for n in range(len(words) + 1)] for words in VALID],
    },
    "patience": {**VALIDATED, "epochs": 12, "learning_rate": 0.5, "patience": 1},
    "stage-options": {"stages": {"window": 2, "3": {**SGD, "associator_rate": 0.05}}},
}
DESIGNS: dict[str, dict[str, Any]] = {
    "logistic": {"hidden": "5R", "activation": "logistic", "output": "logistic", "init_range": 0.5},
    "relu": {"hidden": "7R/3/9R", "activation": "relu", "init": "orthogonal"},
    "squared": {"hidden": "4R/4R", "loss": "squared", "initial_context": 0.2, "boundary": None},
    "bernoulli": {"hidden": "17/3R", "output": "logistic", "loss": "cross_entropy", "seed": 7},
    "feed-forward": {"hidden": "6"},
}


def fit(model: Any, *data: Any, **options: Any) -> Any:
    return model.fit(*data, **{**USUAL, "threads": 1, "progress": False, **options})


def named(prefix: object, arrays: Mapping[str, Any]) -> Arrays:
    return {f"{prefix}/{name}": values for name, values in arrays.items()}


def of_words(model: Any, text: Any = VALID) -> Arrays:
    table = model.surprisal(text, entropy=True)
    found = {**model.weights, "surprisal": table.surprisal, "entropy": table.entropy}
    for name in getattr(model, "stages", []):
        stage = model.stage(name)
        found |= named(name, stage.weights) | named(f"{name}/associator", stage.associator_weights)
        found |= named(name, {"clusters": stage.segment(text), "share": model.gate[name]})
        if name.isdigit():
            found[f"{name}/prototypes"] = stage.prototypes
    return found | {"history": model.history.value}


def uniform(model: Any) -> Any:
    model.set_gate("uniform")
    return model


def staged(kernels: str | None) -> Any:
    model = uniform(cascade.Cascade("6/5R", clusters=3, delay_steps=300, kernels=kernels))
    model.add_stage(4, neighbourhood=2, hidden="3/3R", cluster_rate=0.05, delay=0.5)
    return model.add_stage(classes=CLASSES, name="given", hidden="4R", output="logistic")


def with_options(name: str, kernels: str) -> Arrays:
    return of_words(fit(staged(kernels), TRAIN, **FITS[name]))


def with_design(name: str, kernels: str) -> Arrays:
    return of_words(fit(cascade.Predictor(**DESIGNS[name], kernels=kernels), TRAIN, batch_size=5))


def information(kernels: str) -> Arrays:
    model = cascade.Cascade("5/5R", clusters=2, delay=1, gate="fitted", kernels=kernels)
    model.add_stage(3, segmentation="information", name="informed", delay=1)
    return of_words(fit(model, TRAIN, valid=VALID))


def second_fits(kernels: str) -> Arrays:
    primary = fit(cascade.Predictor("6/5R", kernels=kernels), TRAIN, valid=VALID, keep=[0, 1])
    found = named("at-0", primary.at(0).weights) | named("at-1", of_words(primary.at(1)))
    model = uniform(cascade.Cascade.from_primary(primary).add_stage(3))
    found |= named("frozen", of_words(fit(model, TRAIN, frozen=["primary"], valid=VALID)))
    with tempfile.TemporaryDirectory() as folder:
        model.save(Path(folder, "model"))
        model = cascade.load(Path(folder, "model"))
    found |= named("adam", of_words(fit(model, TRAIN, batch_size=4)))
    model.set_gate("fitted", VALID)
    return found | of_words(fit(model, TRAIN, valid=VALID, **SGD, carry_context=True))


def population(kernels: str) -> Arrays:
    many = cascade.Population(staged(None), 19, kernels=kernels)
    fit(many, TRAIN, valid=VALID, threads=2, window=2, update_every=3)
    unvalidated = fit(cascade.Population(staged(None), 19, kernels=kernels), TRAIN)
    return of_words(many) | named("member", of_words(fit(unvalidated[17], TRAIN)))


def pairs(kernels: str, **arguments: bool) -> Arrays:
    model = cascade.Transducer("9R", kernels=kernels, **arguments)
    rule = {"learning_rate": 0.03, "clip": 1, "weight_decay": 0.1}
    fit(model, PAIRS, valid=PAIRS, epochs=5, batch_size=9, **rule)
    written = model.transform(["w1 w2 w4", "w0"], cue="back", max_length=8)
    return {**model.weights, "history": model.history.value, "written": repr(written).encode()}


def numbers(kernels: str, inputs: Any, targets: Any, output: str) -> Arrays:
    model = uniform(cascade.Network("5/7/6R/5", output=output, kernels=kernels))
    model.add_stage(3, delay_steps=90)
    fit(model, inputs, targets, batch_size=3, update_every=6, valid=(inputs[:2], targets[:2]))
    _, state, hidden = model.forward(
        inputs[0], part="primary", return_state=True, return_hidden=True
    )
    found = {**model.weights, "state": state, **named("hidden", dict(enumerate(hidden)))}
    for window in (None, 3):
        loss, gradients = model.gradients(inputs[2], targets[2], window=window)
        found |= named(f"gradient-{window}", {**gradients, "loss": loss})
    found["continued"] = model.forward(inputs[3], part="primary", state=state)
    return found | {"outputs": model.forward(inputs[3]), "history": model.history.value}


def stepping(kernels: str) -> Arrays:
    model, found = fit(staged(kernels), TRAIN), {}
    for part in (None, "primary", "3"):
        state = cascade.State(model, part=part)
        steps = [state.step(word).copy() for word in ("</s>", "w1", "w3", "w4")]
        found |= named(part, {"steps": steps, "clusters": state.clusters})
        found |= named(part, dict(enumerate(state.hidden)))
    return found


def learner(kernels: str, **options: Any) -> Arrays:
    model = uniform(cascade.Network("5/4/6R/5", output="linear", kernels=kernels))
    model.add_stage(3, delay_steps=60)
    online = cascade.Learner(model, dense_inputs=True, dense_targets=True, **options)
    state, guesses = cascade.State(online), []
    for episode in VECTORS:
        for x in episode:
            guesses.append(state.step(x).copy())
            online.observe(x, x[::-1].copy() if x[0] < 1 else None)
        online.end_episode()
    online.end_epoch()
    return {**online.model().weights, "guesses": guesses, "history": online.model().history.value}


def word_learner(**options: Any) -> Arrays:
    online = cascade.Learner(fit(staged(None), TRAIN), **ONLINE | options)
    for words in VALID:
        for word, following in zip(["</s>", *words], [*words, "</s>"], strict=True):
            online.observe(word, following)
        online.end_episode()
    return of_words(online.model())


def dense_only(text: Any, options: Mapping[str, Any], **arguments: Any) -> Arrays:
    return of_words(fit(cascade.Predictor(**arguments), text, **options), text[:10])


def kmeans(**arguments: Any) -> Arrays:
    model = cascade.KMeans(**arguments).fit(POINTS, epochs=2).fit(POINTS, shuffle_seed=None)
    return {"prototypes": model.prototypes, "nearest": model.predict(POINTS[:200])}


def cases() -> Iterator[tuple[str, Callable[[], Arrays]]]:
    gappy = [np.where(x[:, :1] > 1, np.nan, x[:, ::-1]) for x in VECTORS]
    either: dict[str, Callable[[str], Arrays]] = {
        **{name: partial(with_options, name) for name in FITS},
        **{name: partial(with_design, name) for name in DESIGNS},
        "frozen": lambda k: of_words(fit(fit(staged(k), TRAIN), TRAIN, frozen=["given", 3])),
        "information": information,
        "second-fits": second_fits,
        "population": population,
        "pairs": pairs,
        "pairs-feedback": partial(pairs, feedback=True),
        "pairs-held-cue": partial(pairs, feedback=True, hold_cue=True),
        "vectors": partial(numbers, inputs=VECTORS, targets=gappy, output="linear"),
        "ids": partial(numbers, inputs=IDS, targets=[x[::-1, 0] for x in IDS], output="softmax"),
        "stepping": stepping,
        "learner": learner,
        "learner-window": partial(learner, **SGD, window=3, update_every=4, carry_context=True),
    }
    for kernels in ("dense", "lanes"):
        yield from ((f"{name}-{kernels}", partial(run, kernels)) for name, run in either.items())
    once, dropout = {"epochs": 1}, {"dropout": 0.3}
    decayed = {"valid": LARGE[:9], "weight_decay": 0.1, **dropout}
    yield from {
        "dropout": partial(dense_only, TRAIN, dropout, hidden="8/9R"),
        "dropout-window": partial(dense_only, TRAIN, dropout | FITS["long-window"], hidden="9R"),
        "dropout-stages": lambda: of_words(
            fit(staged(None), TRAIN, **dropout, stages={"3": {"dropout": 0.1}})
        ),
        "classes": partial(dense_only, TRAIN, FITS["window"], hidden="7R", softmax_classes=3),
        "large": partial(dense_only, LARGE, once | decayed, hidden="20/20R", softmax_classes=35),
        "large-sgd": partial(dense_only, LARGE, once | SGD, hidden="20R", softmax_classes=30),
        "threads": partial(dense_only, TRAIN, {"threads": 2, "batch_size": 75}, hidden="210R"),
        "learner-words": partial(word_learner, update_every=None, **dropout, frozen=["4"]),
        "k-means": partial(kmeans, clusters=7),
        "map": partial(kmeans, clusters=19, neighbourhood=3, rate=0.1, seed=2),
    }.items()


def digest(values: Any) -> Any:
    array = np.frombuffer(values, np.uint8) if isinstance(values, bytes) else np.asarray(values)
    return array.astype(np.float64)  # exact, and it hides a change of type alone


def differences(found: Arrays, recorded: Arrays) -> list[str]:
    said = [f"{key} is missing" for key in recorded if key not in found]
    for key in recorded.keys() & found.keys():
        ours, theirs = found[key], recorded[key]
        if ours.shape != theirs.shape:
            said.append(f"{key} is shaped {ours.shape}, not {theirs.shape}")
        elif not np.array_equal(ours, theirs, equal_nan=True):
            said.append(f"{key} differs by {np.nanmax(np.abs(ours - theirs)):.2g}")
    return sorted(said)


def one_isa(isa: str, action: str, file: Path, only: str) -> bool:
    os.environ["CASCADE_ISA"], same, total = isa, 0, 0
    stored = dict(np.load(file)) if file.exists() else {}
    warnings.simplefilter("ignore", cascade.CascadeWarning)
    for name, run in cases():
        if only not in name:
            continue
        prefix = f"{isa}/{name}/"
        found = {key: digest(values) for key, values in run().items()}
        if action == "record":
            stored |= {prefix + key: values for key, values in found.items()}
        recorded = {k.removeprefix(prefix): v for k, v in stored.items() if k.startswith(prefix)}
        said = differences(found, recorded) if recorded else ["it was not recorded"]
        if said:
            print(f"{isa} {name}: {'; '.join(said[:3])} ({len(said)} of {len(recorded)} arrays)")
        same, total = same + (not said), total + 1
    if action == "record":
        with file.open("wb") as stream:
            np.savez(stream, **stored)
        print(f"{isa}: {total} cases recorded")
    else:
        print(f"{isa}: {same} of {total} cases give the same bits")
    return same == total > 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("action", choices=["record", "compare"])
    parser.add_argument("file", type=Path)
    parser.add_argument("--only", default="", help="the cases whose names contain this")
    parser.add_argument("--isa", choices=cascade.info()["available_isas"], help="by default, each")
    arguments = parser.parse_args()
    if arguments.action == "compare" and not arguments.file.exists():
        parser.error(f"found no {arguments.file}; expected a file that `record` wrote")
    isas = [arguments.isa] if arguments.isa else cascade.info()["available_isas"]
    agreed = [one_isa(isa, arguments.action, arguments.file, arguments.only) for isa in isas]
    sys.exit(not all(agreed))


if __name__ == "__main__":
    main()
