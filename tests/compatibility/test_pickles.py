"""Pickles of every kind of model, written by earlier releases, still hold what they held.

The folders are never rewritten. For a release R, run `python test_pickles.py R` with the lowest
versions of the dependencies: a library reads its older pickles, but not its newer ones.
"""

import json
import pickle
import pickletools
import sys
from pathlib import Path

import numpy as np
import pytest

import cascade

HERE = Path(__file__).parent
STORED = sorted(HERE.glob("pickles-*/*.pickle"))
LINES = ["dogs chase cats", "cats see niños", "niños who see dogs chase NA"]
PAIRS = [("a b", "rev", "b a"), ("b c a", "rev", "a c b"), ("c a", "same", "c a")]
STRINGS = ["a b", "b", "a a b", "b b a"], ["odd", "even", "even", "odd"]
POINTS = np.sin(np.arange(60.0)).reshape(20, 3)
IDS, NEXT = [0, 2, 1, 1, 0], [2, 1, 1, 0, 2]

pytestmark = pytest.mark.filterwarnings("ignore::cascade.CascadeWarning")


def make_models():
    def many(design):
        return lambda: cascade.Population(design(), [3, 8])

    def network():
        return cascade.Network("3/3R/3", activation="logistic").add_stage(2, hidden="2R")

    def predictor():
        return cascade.Predictor("3R", tokenizer=cascade.Tokenizer(lowercase=True))

    def small_cascade():
        return cascade.Cascade("2/2R", clusters=2, cascade_hidden="2R", seed=5)

    def counted_cascade():
        model = cascade.Cascade("2/2R", clusters="auto", cascade_hidden="2R")
        return model.add_stage(2, segmentation="information")

    def transducer():
        return cascade.Transducer("3R", feedback=True)

    def classifier():
        return cascade.Classifier("3R", next_symbol=True)

    words, steps = (LINES * 3,), ([IDS], [NEXT])
    pairs, strings = (cascade.Pairs(PAIRS),), (cascade.LabeledStrings(*STRINGS),)
    designs = {
        "network": (network, steps),
        "predictor": (predictor, words),
        "cascade": (small_cascade, words),
        "cascade-counted": (counted_cascade, words),
        "transducer": (transducer, pairs),
        "classifier": (classifier, strings),
        "population": (many(small_cascade), words),
        "population-of-networks": (many(network), steps),
        "population-of-predictors": (many(predictor), words),
        "population-of-transducers": (many(transducer), pairs),
        "population-of-classifiers": (many(classifier), strings),
    }
    made = {f"{name}-untrained": design() for name, (design, _) in designs.items()}
    made |= {name: design().fit(*data, epochs=10) for name, (design, data) in designs.items()}
    return made | {
        "kmeans": cascade.KMeans(3, neighbourhood=1).fit(POINTS),
        "ngram": cascade.NGram(3).fit(*words),
        "member": made["population"][1],
        "part": made["cascade"].primary,
        "stage": made["cascade"].stage(2),
        "stage-of-population": made["population"].stage(2),
        "part-of-network": made["network"].primary,
        "stage-of-network": made["network"].stage(2),
        "stage-of-networks": made["population-of-networks"].stage(2),
        "ensemble": made["population"].ensemble,
    }


def contents(name, model):
    """What it gives as it is, and after more training."""
    trained, is_part = not name.endswith("untrained"), name.startswith(("part", "stage"))
    if name.startswith("kmeans"):
        return [trained and model.prototypes, model.fit(POINTS).prototypes]
    if "network" in name and is_part:
        return [model.forward(IDS), model.name, model.weights]
    if "network" in name:
        return [model.forward(IDS), model.stages, model.fit([IDS], [NEXT], epochs=1).forward(IDS)]
    if "transducer" in name:
        now = trained and [model.weights, list(model.cues), list(model.output_vocabulary)]
        return [now, model.fit(cascade.Pairs(PAIRS), epochs=1).weights["0.bias"]]
    if "classifier" in name:
        now = trained and [model.labels, model.predict_proba(STRINGS[0])]
        return [now, model.fit(cascade.LabeledStrings(*STRINGS), epochs=1).weights["0.bias"]]
    now = trained and [list(model.vocabulary), model.surprisal(LINES[:2]).surprisal]
    if name == "ensemble":
        return now
    if is_part:
        return [now, model.name, model.weights, name != "part" and model.prototypes]
    options = {} if name.startswith("ngram") else {"epochs": 1}
    return [now, model.boundary, model.fit(LINES[::-1], **options).surprisal(LINES[0]).surprisal]


def flat(value):
    """The words and numbers of any nest of containers, in order."""
    if isinstance(value, dict):
        return flat(sorted(value.items()))
    if hasattr(value, "tolist"):
        return flat(value.tolist())
    if isinstance(value, list | tuple):
        return [each for part in value for each in flat(part)]
    return [round(value, 6) if isinstance(value, float) else value]


@pytest.mark.parametrize("again", [False, True], ids=["as-stored", "pickled-again"])
@pytest.mark.parametrize("path", STORED, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_stored_pickle_holds_what_it_held(path, again):
    kind, *expected = json.loads(path.with_name("contents.json").read_text())[path.stem]
    model = pickle.loads(path.read_bytes())
    if again:
        model = pickle.loads(pickle.dumps(model))
    assert kind in [base.__name__ for base in type(model).__mro__]
    assert flat(contents(path.stem, model)) == pytest.approx(expected, abs=1e-4)


def test_a_new_pickle_names_one_function_of_the_package():
    for name, model in make_models().items():
        steps = pickletools.genops(pickle.dumps(model, protocol=2))
        named = {what for step, what, _ in steps if step.name == "GLOBAL" and "cascade" in what}
        assert named == {"cascade.models.stored from_bytes"}, name


if __name__ == "__main__":
    folder = HERE / f"pickles-{sys.argv[1]}"
    folder.mkdir()
    pickled = {name: pickle.dumps(model, protocol=4) for name, model in make_models().items()}
    rows = []
    for name, data in pickled.items():
        (folder / f"{name}.pickle").write_bytes(data)
        model = pickle.loads(data)
        rows.append(f'"{name}": {json.dumps(flat([type(model).__name__, contents(name, model)]))}')
    (folder / "contents.json").write_text("{\n" + ",\n".join(rows) + "\n}\n")
