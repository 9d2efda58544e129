"""What follows from a run's seeds: its data, its lesions, and the draws of the user's code."""

import numpy as np
import pytest

import cascade
from cascade import CascadeError

CODE = """
import cascade

def fixed(request):
    return ["a b", "b a"]

def unseeded(request):
    return cascade.Grammar.load("reber").sample(30)

def damage(scene):
    return scene.model.lesion(share=0.25, seed=cascade.Each(scene.draw_seeds))

def drawn(probe):
    first, second = (cascade.Grammar.load("reber").sample(300) for _ in range(2))
    return {"first": len(first.ids), "second": len(second.ids), "train": len(probe.test.data.ids)}
"""
DRAWN = {"grammar": "anbn", "sentences": 5}


@pytest.fixture(autouse=True)
def _beside_the_code(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text(CODE)
    (tmp_path / "text.txt").write_text("a b\n")


def experiment(train=DRAWN, **more):
    tables = {"model": {"hidden": "20R"}, "training": {"epochs": 1}, "metric": "perplexity"}
    return {**tables, "seeds": 2, "data": {"train": train, "test": DRAWN}, **more}


@pytest.mark.parametrize(
    "tables",
    [
        experiment("text.txt"),
        experiment(DRAWN | {"seed": 1}),
        experiment({"source": "mine:fixed"}),
        experiment(
            grid={"way": [{"name": "drawn"}, {"name": "fixed", "data": {"train": {"seed": 3}}}]}
        ),
    ],
    ids=["file", "own seed", "own source", "one setting"],
)
def test_data_seeds_that_would_repeat_networks_are_refused(tables, tmp_path):
    with pytest.raises(CascadeError, match="data_seeds would count each network several times"):
        cascade.run(tables | {"data_seeds": 4}, "out")
    assert not (tmp_path / "out").exists()
    assert len(cascade.run(tables | {"pairing": "paired"}, "out").table) in (2, 4)


def test_one_phase_of_drawn_data_is_enough():
    tables = experiment("text.txt", data_seeds=2, phase=[{}, {"train": DRAWN}])
    assert cascade.run(tables, "out").table.query("phase == '2'")["value"].nunique() == 4


def removed(results, seed):
    weights = results.model(seed=seed).weights["0.weight"]
    return tuple(np.flatnonzero(~weights.any(axis=1)))


@pytest.mark.parametrize("name", ["lesion", "mine:damage"])
@pytest.mark.parametrize("shape", ["in a row", "phases", "before and after"])
def test_lesions_with_no_epoch_between_remove_different_units(name, shape):
    lesion = {"name": name} | ({"share": 0.25} if name == "lesion" else {})
    phases = {
        "in a row": [{"after": [lesion] * 4}],
        "phases": [{}, *[{"epochs": 0, "before": [lesion]}] * 4],
        "before and after": [{}, {"epochs": 0, "before": [lesion], "after": [lesion]}],
    }
    tables = experiment(phase=phases[shape], save_models=True)
    results = cascade.run(tables, "out")
    assert len(removed(results, 0)) > 5
    assert removed(results, 0) != removed(results, 1)
    assert removed(cascade.run(tables | {"seeds_per_job": 1}, "again"), 1) == removed(results, 1)


def test_draws_without_a_seed_differ_from_each_other_but_not_between_runs_of_the_file():
    tables = experiment(seeds=1, data_seeds=2, metric="mine:drawn")
    tables["data"] = {"train": {"source": "mine:unseeded"}}
    table = cascade.run(tables, "out").table
    assert table["value"].nunique() == 6
    assert cascade.run(tables, "again").table.equals(table)
