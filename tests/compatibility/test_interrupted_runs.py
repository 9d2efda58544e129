"""Fits that release 0.1 began end as they would have, and its models train on by its defaults.

The folder is never rewritten. That release made it, by `python test_interrupted_runs.py`.
"""

import json
import pickle
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

import cascade

FOLDER = Path(__file__).with_name("runs-0.1")
GAPPY = cascade.Grammar.load("l3-train")
TEXT, VALID = GAPPY.sample(300, seed=1), GAPPY.sample(30, seed=2)
MANY_WORDS = cascade.Corpus([[f"w{n}", f"w{n * n % 1100}"] for n in range(1100)])


def noisy():
    model = cascade.Cascade("3/3R", clusters=2, cascade_hidden="2R").fit(TEXT, epochs=1)
    return model.lesion(noise=0.5, weights="1.recurrent", share=0.5)


def staged(**arguments):
    return cascade.Cascade("3/3R", clusters=3, cascade_hidden="2R", **arguments)


INTERRUPTED = {
    "noise": noisy,
    "population": lambda: cascade.Population(staged(), [3, 8]),
    "auto-gate": lambda: staged(gate="auto"),
    "no-stages": lambda: cascade.Cascade("3R"),
}
UNTRAINED = {
    "many-words": lambda: cascade.Cascade("2R", clusters="auto", cascade_hidden="2R"),
    "lanes": lambda: cascade.Predictor("4R", kernels="lanes", softmax_classes=None),
}


def numbers(name, model):
    if name in UNTRAINED:
        found = [model.fit(MANY_WORDS, epochs=2).surprisal(MANY_WORDS[:3]).surprisal]
    else:
        found = [model.surprisal(VALID[:1]).surprisal]
        found += [model.resume(TEXT, valid=VALID).surprisal(VALID[:1]).surprisal]
    return np.concatenate([*found, model.history.value[-9:]]).round(6).tolist()


@pytest.mark.parametrize("again", [False, True], ids=["as-stored", "stored-again"])
@pytest.mark.parametrize("name", [*INTERRUPTED, *UNTRAINED])
def test_a_stored_run_ends_as_it_would_have(name, again):
    model = cascade.load(FOLDER / f"{name}.cascade")
    model = pickle.loads(pickle.dumps(model)) if again else model
    expected = json.loads((FOLDER / "numbers.json").read_text())[name]
    assert numbers(name, model) == pytest.approx(expected, abs=1e-3)


def test_a_stored_model_joins_a_new_one_in_a_population():
    old = cascade.load(FOLDER / "lanes.cascade")
    assert len(cascade.Population.of([old, UNTRAINED["lanes"]()])) == 2


if __name__ == "__main__":

    def interrupt(model):
        if model.epochs == 4:
            raise KeyboardInterrupt

    FOLDER.mkdir()
    table = {}
    for name, make in (INTERRUPTED | UNTRAINED).items():
        made = make()
        if name in INTERRUPTED:
            with suppress(KeyboardInterrupt):
                made.fit(TEXT, valid=VALID, callback=interrupt)
        made.save(FOLDER / f"{name}.cascade")
        table[name] = numbers(name, cascade.load(FOLDER / f"{name}.cascade"))
    (FOLDER / "numbers.json").write_text(json.dumps(table) + "\n")
