"""Training and scoring on patterns: missing targets, frequencies and the measures."""

import json

import numpy as np
import pytest

import cascade
from cascade.data.patterns import sides_of

COSTS = [(o, c) for o in ("softmax", "logistic") for c in ("cross_entropy", "squared")]
COSTS += [("linear", "squared")]
SGD = {"optimizer": "sgd", "learning_rate": 0.01, "clip": None, "epochs": 1}
XOR = "i: t:;\ni:1 t:0;\ni:0 t:0;\ni:*;\n"


def drawn(seed=0, outputs=19):
    random = np.random.default_rng(seed)
    inputs = [random.normal(size=(n, 3)) for n in (3, 1, 4)]
    targets = [random.random((len(x), outputs)) for x in inputs]
    for each in targets:
        each[random.random(each.shape) < 0.3] = np.nan
    targets[0][1] = np.nan
    return cascade.Patterns(inputs, targets, frequencies=[1, 5, 3])


def cost(weights, patterns, output, loss):
    total = 0
    for x, t, frequency in zip(patterns.inputs, patterns.targets, [1, 5, 3], strict=True):
        h = np.zeros(4)
        for step, wanted in zip(x, t, strict=True):
            h = np.tanh(weights["0.weight"] @ step + weights["0.recurrent"] @ h + weights["0.bias"])
            y = weights["1.weight"] @ h + weights["1.bias"]
            y = {"linear": y, "logistic": 1 / (1 + np.exp(-y)), "softmax": np.exp(y)}[output]
            y = y / y.sum() if output == "softmax" else y
            if loss == "squared":
                terms = (y - wanted) ** 2 / 2
            else:
                terms = -wanted * np.log(y) - (output == "logistic") * (1 - wanted) * np.log(1 - y)
            total += frequency / 3 * np.nansum(terms)
    return total


@pytest.mark.parametrize("kernels", ["dense", "lanes"])
@pytest.mark.parametrize(("output", "loss"), COSTS)
def test_an_update_follows_the_weighted_cost_of_the_known_targets(kernels, output, loss):
    net, patterns = cascade.Network("3/4R/19", output=output, loss=loss, kernels=kernels), drawn()
    before = {name: value.astype(float) for name, value in net.weights.items()}
    net.fit(patterns, **SGD)
    assert net.history.value[0] == pytest.approx(cost(before, patterns, output, loss) / 7, 1e-5)
    for name in ("0.weight", "0.recurrent", "1.bias"):
        slopes = np.zeros(before[name].shape)
        for at in np.ndindex(slopes.shape):
            (nudge := np.zeros(slopes.shape))[at] = 1e-5
            ends = [
                cost(before | {name: before[name] + s * nudge}, patterns, output, loss)
                for s in (1, -1)
            ]
            slopes[at] = (ends[0] - ends[1]) / 2e-5
        assert (before[name] - net.weights[name]) / 0.01 == pytest.approx(slopes, abs=2e-4)


def test_members_with_their_own_patterns_and_noise_have_the_bits_that_they_have_alone():
    sets, noises = [drawn(seed) for seed in range(3)], [0.0, 0.3, 1.0]
    design = {"architecture": "3/4GRU/5/19", "output": "logistic", "kernels": "lanes"}
    many = cascade.Population(cascade.Network(**design), 3)
    many.fit(cascade.Each(sets), noise=cascade.Each(noises), epochs=3, batch_size=2)
    for seed, member in enumerate(many):
        alone = cascade.Network(**design, seed=seed)
        alone.fit(sets[seed], noise=noises[seed], epochs=3, batch_size=2)
        assert all(np.array_equal(w, alone.weights[name]) for name, w in member.weights.items())
    quiet = cascade.Network(**design, seed=2).fit(sets[2], epochs=3, batch_size=2)
    assert not np.array_equal(quiet.weights["0.bias"], alone.weights["0.bias"])


def test_sparse_inputs_are_ids_and_train_as_their_vectors_do():
    rows = np.eye(8)[[0, 3, 5]] + np.eye(8)[[1, 7, 5]] * [[1], [1], [0]]
    patterns = cascade.Patterns(rows, np.eye(3))
    assert sides_of(patterns)[0].ids().tolist() == [[0, 1], [3, 7], [5, -1]]
    sparse = cascade.Network("8/4/3").fit(patterns, **SGD)
    dense = cascade.Network("8/4/3").fit(patterns.inputs, patterns.targets, **SGD)
    assert sparse.weights["0.weight"] == pytest.approx(dense.weights["0.weight"], abs=1e-6)


def test_the_measures_are_as_worked_by_hand():
    net = cascade.Network("2/2", output="linear")
    net.set_weights({"0.weight": np.eye(2), "0.bias": np.zeros(2)})
    inputs = [[[0.9, 0.2], [0.3, 0.3]], [[5, 5], [0.4, 9]], [[0.1, 0.4]]]
    targets = [[[1, 0], [1, 0]], [[np.nan] * 2, [0, np.nan]], [[0, 1]]]
    patterns = cascade.Patterns(inputs, targets, names="abc")
    each = cascade.score_patterns(net, patterns, by="both")
    assert each[["example", "step"]].to_numpy().tolist() == [["a", 1], ["a", 2], ["b", 2], ["c", 1]]
    assert each.error.tolist() == pytest.approx([0.05, 0.58, 0.16, 0.37])
    assert each.loss.tolist() == pytest.approx([0.025, 0.29, 0.08, 0.185])
    assert each.accuracy.tolist() == [1, 0, 1, 0]
    nearest = cascade.score_patterns(net, patterns, by="both", nearest=True)
    assert nearest.accuracy.tolist() == [1, 0, 1, 1]
    assert cascade.score_patterns(net, patterns, by="step").error.tolist() == pytest.approx(
        [0.21, 0.37]
    )
    assert cascade.score_patterns(net, patterns, threshold=0.3).accuracy[0] == 0.25


def test_scoring_carries_the_context_as_training_did():
    patterns = cascade.Patterns([[1.0], [0.5], [0.0]], [[0.0], [1.0], [1.0]])
    net = cascade.Network("1/3R/1", output="linear").fit(patterns, epochs=1, carry_context=True)
    expected = (net.forward(np.concatenate(patterns.inputs))[:, 0] - [0, 1, 1]) ** 2
    assert cascade.score_patterns(net, patterns, by="example").error.tolist() == pytest.approx(
        expected
    )


def test_the_commands_solve_xor(command, tmp_path, choices):
    (data := tmp_path / "xor.ex").write_text(XOR)
    model = tmp_path / "m.cascade"
    assert command("train", data, "--hidden", 4, "-o", model) == (0, "", choices)
    found = json.loads(command("evaluate", model, data, "--json")[1])
    assert found["accuracy"] == 1 and found["loss"] < 0.05
    assert command("score", model, data)[1].startswith("example,step,loss,error,accuracy\n0,1,")
    assert "holds patterns" in command("score", "reber", data)[2]
    assert "not for patterns" in command("train", data, "--lowercase", "-o", model)[2]
    flags = ["--hidden", "4R", "--clusters", 2, "--seeds", 2, "--best", "--valid", data]
    assert command("train", data, *flags, "--epochs", 5, "-o", model)[0] == 0


def test_an_experiment_trains_on_patterns_and_damages_each_run_alone(tmp_path):
    (data := tmp_path / "xor.ex").write_text(XOR)
    phases = [{"epochs": 300}, {"epochs": 0, "before": {"name": "lesion", "share": 0.5}}]
    study = {"seeds": 4, "data": {"train": data}, "model": {"kind": "network", "hidden": "8"}}
    study |= {"phase": phases, "metric": ["accuracy", {"name": "error", "by": "example"}]}
    table = cascade.run(study, tmp_path / "a").table
    assert table.equals(cascade.run(study | {"seeds_per_job": 1}, tmp_path / "b").table)
    assert table.query("phase == '1' and metric == 'accuracy'").value.tolist() == [1] * 4
    errors = table.query("test_set == 'train: example=3'").groupby("phase").value.mean()
    assert errors["2"] > 10 * errors["1"]


def test_a_target_with_missing_units_is_a_rival_too():
    patterns = cascade.Patterns(np.eye(2), [[1, 0, np.nan], [0, 1, np.nan]])
    constant = cascade.Network("2/3", output="logistic").lesion(weights="0.weight", share=1)
    assert cascade.score_patterns(constant, patterns, nearest=True).accuracy[0] == 0.5
    with pytest.raises(cascade.CascadeError, match=r"patterns\.inputs"):
        constant.forward_all(patterns)
