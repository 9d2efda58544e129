"""Release 0.1 trained on text just as it stood, markers and all. Its models and fits must not move.

The folder is never rewritten. That release made it, by `python test_literal_models.py`.
"""

import json
from contextlib import suppress
from pathlib import Path

import pytest

import cascade

FOLDER = Path(__file__).with_name("literal-0.1")
LINES = ["<s> owls hoot </s>", "<s> foxes run </s>"] * 8 + ["<s> Owls run, </s>"]
VALID = ["<s> Foxes hoot! </s>"]
LETTERS = cascade.Tokenizer(characters=True)
OPTIONS = {"epochs": 30, "learning_rate": 0.03, "threads": 1}


def jobs():
    def pairs(lines):
        return cascade.Pairs([(line, line.split()[1]) for line in lines])

    def strings(lines):
        unended = [line.removesuffix("</s>") for line in lines]
        return cascade.LabeledStrings(unended, ["owls" in line for line in lines])

    return {
        "words": (cascade.Predictor("6R", min_count=2), list),
        "letters": (cascade.Predictor("6R", tokenizer=LETTERS, unknown=True), list),
        "pairs": (cascade.Transducer("6R", unknown=True), pairs),
        "strings": (cascade.Classifier("6R", unknown=True), strings),
    }


def numbers(name, form):
    """What the stored fit ends with."""
    model = cascade.load(FOLDER / f"{name}.cascade").resume(form(LINES), valid=form(VALID))
    found = model.weights["0.bias"].tolist()
    return [*found, *model.surprisal(LINES[0]).surprisal] if form is list else found


@pytest.mark.parametrize("name", jobs())
def test_an_interrupted_fit_ends_as_it_would_have(name):
    expected = json.loads((FOLDER / "numbers.json").read_text())[name]
    assert numbers(name, jobs()[name][1]) == pytest.approx(expected, abs=1e-3)


def test_plain_text_is_read_after_the_marker_that_was_learnt():
    model = cascade.load(FOLDER / "words.cascade")
    marked = model.surprisal(LINES[0]).surprisal.tolist()
    assert model.surprisal("Owls hoot.").surprisal.tolist() == pytest.approx(marked[1:])


if __name__ == "__main__":

    def interrupt(model):
        if model.epochs == 25:
            raise KeyboardInterrupt

    FOLDER.mkdir()
    for name, (model, form) in jobs().items():
        with suppress(KeyboardInterrupt):
            model.fit(form(LINES), valid=form(VALID), callback=interrupt, **OPTIONS)
        model.save(FOLDER / f"{name}.cascade")
    found = {name: numbers(name, form) for name, (_, form) in jobs().items()}
    (FOLDER / "numbers.json").write_text(json.dumps(found) + "\n")
