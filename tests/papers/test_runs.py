import pytest

import cascade

EXPERIMENT = {
    "seeds": 2,
    "save_models": True,
    "data": {"train": {"grammar": "reber", "sentences": 20}},
    "model": {"hidden": "3R", "activation": "relu"},
    "training": {"epochs": 2, "optimizer": "sgd", "clip": "none"},
    "grid": {"learning_rate": [1e6, 0.01, 0.001]},
    "metric": {"name": "perplexity", "every": 1},
}


@pytest.fixture(scope="module")
def runs(tmp_path_factory, runs_of):
    with pytest.warns(cascade.CascadeWarning, match="diverged"):
        return runs_of(cascade.run(EXPERIMENT, tmp_path_factory.mktemp("runs"), threads=1))


def test_a_selection_gives_the_scores_models_and_data_of_its_own_setting(runs):
    slow = runs.where(learning_rate=0.001).last
    text = slow.sets().train["1"].data
    measured = {seeds["seed"]: model.perplexity(text) for seeds, model in slow.models()}
    assert measured == pytest.approx(slow.scores("perplexity").each[0].to_dict())
    assert slow.model((0, 1)).perplexity(text) == measured[1]


def test_a_setting_that_diverged_keeps_its_place_and_decides_nothing(runs):
    rates = runs.last.by("learning_rate")
    assert list(rates) == [1e6, 0.01, 0.001] and not list(rates[1e6].models())
    lost = rates[1e6].scores_by("part")["primary"]
    assert (f"{lost:.2f}", lost.below(10), (lost < 10).always()) == ("–", None, None)
    assert runs.sample_size == "2 seeds on 1 training set (2 networks diverged and are left out)"
