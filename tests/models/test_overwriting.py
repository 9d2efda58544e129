"""What a model's save, and a fit's checkpoints, may replace."""

import shutil
from pathlib import Path

import pytest

import cascade
from cascade import CascadeError

TEXT = ["a b", "b a b", "a a"]
NOTES = "things to do\n"


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def fitted(seed=0, model=None, **options):
    return (model or cascade.Predictor("3R", seed=seed)).fit(TEXT, epochs=4, **options)


def crash(model=None, seed=1, **options):
    """A fit that leaves the checkpoint of its second epoch."""

    def fail(model):
        if model.epochs % 4 == 3:
            raise RuntimeError

    with pytest.raises(RuntimeError):
        fitted(seed, model, checkpoint="m", checkpoint_every=1e-9, callback=fail, **options)


def files():
    return {path.name: path.read_bytes() for path in Path().iterdir()}


@pytest.mark.parametrize(
    "make",
    [
        fitted,
        lambda: cascade.Population(cascade.Network("2/2R/2"), 2),
        lambda: cascade.Learner(cascade.Network("2/2R/2")),
        lambda: cascade.NGram(2).fit(TEXT),
        lambda: cascade.KMeans(2),
    ],
)
def test_a_save_replaces_a_model_but_neither_notes_nor_a_run(make):
    model = make()
    Path("notes").write_text(NOTES)
    crash()
    before = files()
    for name, message in (("notes", "is not a model"), ("m", "has not finished")):
        with pytest.raises(CascadeError, match=f"{message}.*overwrite=True"):
            model.save(name)
    assert files() == before
    fitted().save("finished")
    Path("empty").touch()
    for name in ("finished", "empty"):
        model.save(name)
    for name in ("notes", "m"):
        model.save(name, overwrite=True)
    assert len(set(files().values())) == 1


@pytest.mark.parametrize("spoil", [crash, lambda: Path("m").write_text(NOTES)])
def test_a_checkpoint_is_refused_before_any_training(spoil):
    spoil()
    before, model = files(), cascade.Predictor("3R", seed=1)
    with pytest.raises(CascadeError, match="overwrite=True"):
        fitted(model=model, checkpoint="m")
    assert (files(), model.epochs) == (before, 0)
    fitted(model=model, checkpoint="m", overwrite=True)
    assert cascade.load("m").epochs == 4


def test_a_run_replaces_its_own_earlier_states():
    fitted(callback=lambda model: model.save("each")).save("each")
    crash()
    cascade.load("m").resume(TEXT).save("m")
    assert cascade.load("each").epochs == cascade.load("m").epochs == 4


@pytest.mark.parametrize("with_checkpoint", [True, False])
@pytest.mark.parametrize("further", [False, True], ids=["anew", "further"])
def test_a_finished_model_stays_until_the_resumed_run_is_finished(
    same_bits, further, with_checkpoint
):
    fitted(checkpoint="m")
    finished = files()["m"]
    crash(cascade.load("m") if further else None)
    assert files()["m"] == finished
    with pytest.raises(CascadeError, match=r"m\.unfinished holds a run"):
        fitted(checkpoint="m")
    if with_checkpoint:
        cascade.load("m").resume(TEXT, checkpoint="m")
    else:
        cascade.load("m").resume(TEXT).save("m")
    assert list(files()) == ["m"]
    same_bits(cascade.load("m"), fitted(1, fitted() if further else None))


def test_resume_keeps_a_model_that_has_changed_since_it_was_loaded():
    fitted(checkpoint="m")
    crash()
    model = fitted(model=cascade.load("m"))
    with pytest.warns(cascade.CascadeWarning, match="does nothing"):
        assert (model.resume(TEXT).seed, model.epochs) == (0, 8)


def test_a_run_of_another_class_is_named():
    fitted(checkpoint="m")
    crash(cascade.Population(cascade.Predictor("3R"), 2))
    with pytest.raises(CascadeError, match=r"load .*m\.unfinished"):
        cascade.load("m").resume(TEXT)
    cascade.load("m.unfinished").resume(TEXT, checkpoint="m")
    assert (list(files()), len(cascade.load("m"))) == (["m"], 2)


def test_a_population_that_diverges_succeeds_nothing():
    fitted(checkpoint="m")
    finished = files()["m"]
    many = cascade.Population(cascade.Predictor("3R"), 2)
    with pytest.warns(cascade.CascadeWarning, match="2 of 2 members diverged"):
        fitted(model=many, checkpoint="m", learning_rate=1e30)
    assert files()["m"] == finished
    fitted(checkpoint="m")
    assert list(files()) == ["m"]


@pytest.mark.parametrize("version", [1, 2])
def test_the_runs_of_earlier_releases_are_kept_too(version):
    samples = Path(__file__).parents[1] / f"compatibility/models-{version}"
    for name in ("interrupted", "predictor"):
        shutil.copy(samples / f"{name}.cascade", name)
    fitted().save("predictor")
    with pytest.raises(CascadeError, match="has not finished"):
        fitted().save("interrupted")
