"""What an experiment's runs get where its file names nothing."""

import pytest

import cascade


@pytest.fixture
def run(tables, tmp_path):
    def run(**changes):
        return cascade.run(tables | {"save_models": True} | changes, tmp_path, threads=1)

    return run


def test_a_run_is_the_plain_call_with_its_seed(run, tmp_path, tables):
    text = cascade.Grammar.load("reber").sample(100, seed=0)
    text.save(tmp_path / "train.txt")
    data = {"train": tmp_path / "train.txt"}
    results = run(data=data, model={"kind": "cascade"}, training={}, metric="perplexity")
    found = results.model(seed=2)
    plain = cascade.Cascade(seed=2, kernels=found.kernels).fit(text)
    assert (found.stages, found.options) == (["nested", "loose"], plain.options)
    assert found.perplexity(text) == plain.perplexity(text)
    assert set(results.table["epoch"]) == {plain.epochs}


def test_stages_that_a_later_phase_adds_are_the_only_ones(run):
    phases = [{}, {"add_stages": [{"clusters": 2}]}]
    assert run(model={"kind": "cascade"}, phase=phases).model(seed=0).stages == ["2"]


def test_a_phase_has_only_its_own_options(run):
    phases = [{}, {"training": {"frozen": ["primary"], "window": 2}}, {}]
    options = run(phase=phases).model(seed=0).options
    assert (options["frozen"], options["window"], options["learning_rate"]) == ([], None, 0.02)


def test_a_gate_can_be_fitted_on_the_validation_set(run, tables):
    data = tables["data"] | {"valid": {"grammar": "l3-train", "sentences": 30}}
    model = run(data=data, model=tables["model"] | {"gate": "fitted"}).model(seed=0)
    assert model.gate["primary"] != 0.5
    with pytest.raises(cascade.CascadeError, match="fitted gate needs validation data"):
        model.fit([list(model.vocabulary)[1:]], epochs=1)


@pytest.mark.parametrize("regrow", [False, True])
def test_a_lesion_lasts_through_the_next_phase(regrow, run):
    lesion = {"name": "lesion", "weights": "1.recurrent", "share": 0.5, "regrow": regrow}
    weights = run(phase=[{}, {"before": [lesion]}]).model(seed=0).weights["1.recurrent"]
    assert (weights == 0).sum() == (0 if regrow else 8)
