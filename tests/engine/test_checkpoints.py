import os

import pytest

import cascade
from cascade import CascadeError
from cascade.models.stored import Stored

ALWAYS = 1e-9  # seconds


@pytest.fixture
def saved(monkeypatch):
    """Every checkpoint, opened as soon as it is written."""
    models, save = [], Stored.save
    monkeypatch.setattr(Stored, "save", lambda m, p: (save(m, p), models.append(cascade.load(p))))
    return models


def test_checkpoints_change_nothing_and_each_resumes_to_the_same_bits(
    sentences, same_bits, saved, tmp_path
):
    def make():
        return cascade.Cascade("16/64R", clusters=[3])

    text = cascade.Corpus(list(sentences) * 100)
    run = {"valid": sentences, "threads": 1, "callback": lambda m: {"seen": m.epochs}}
    options = {"epochs": 3, "dropout": 0.2, "keep": [1], **run}
    plain = make().fit(text, **options)
    model = make().fit(text, checkpoint=tmp_path / "m", checkpoint_every=ALWAYS, **options)
    same_bits(model, plain)
    assert (saved[0].epochs < 3, saved[-1].epochs) == (True, 3)
    same_bits(saved[-1], plain)
    for checkpoint in (saved[0], saved[len(saved) // 2 - 1], saved[-2]):
        same_bits(checkpoint.resume(text, **run), plain)
        same_bits(checkpoint.at(1), plain.at(1))


def test_a_population_is_called_back_once_an_epoch_however_often_it_pauses(sentences, tmp_path):
    def fit(**options):
        epochs = []
        many = cascade.Population(cascade.Predictor("8R"), 100)
        many.fit(text, epochs=2, threads=1, callback=lambda m: epochs.append(m.epochs), **options)
        assert epochs == [1, 2]
        return many.perplexity(sentences)

    text = cascade.Corpus(list(sentences) * 60)
    assert fit(checkpoint=tmp_path / "m", checkpoint_every=ALWAYS).equals(fit())


def test_the_last_checkpoint_is_the_finished_model(sentences, tmp_path):
    model = cascade.Cascade("8/8R", clusters=[3], gate="fitted")
    model.fit(sentences, valid=sentences, checkpoint=tmp_path / "m")
    assert cascade.load(tmp_path / "m").perplexity(sentences) == model.perplexity(sentences)


def test_a_device_is_written_once(sentences, monkeypatch):
    epochs = []
    monkeypatch.setattr(Stored, "save", lambda model, path: epochs.append(model.epochs))
    cascade.Predictor().fit(sentences, keep=[1], checkpoint=os.devnull, checkpoint_every=ALWAYS)
    assert epochs == [10]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"checkpoint": "no/such/folder/m"}, "does not exist"),
        ({"checkpoint": True}, "expected a file name"),
        ({"checkpoint_every": 5}, "needs a file"),
        ({"checkpoint": os.devnull, "checkpoint_every": 0}, "checkpoint_every is 0"),
    ],
)
def test_mistakes_are_named_before_training(sentences, options, message):
    model = cascade.Predictor()
    with pytest.raises(CascadeError, match=message):
        model.fit(sentences, **options)
    assert model.epochs == 0
