"""The reference against finite differences, and the core against the reference."""

import numpy as np
import pytest
from hypothesis import HealthCheck, assume, given, settings
from hypothesis import strategies as st

import cascade
from cascade import reference

quick = settings(
    max_examples=60,
    deadline=None,
    derandomize=True,
    database=None,
    suppress_health_check=list(HealthCheck),
)
HEADS = [
    ("softmax", "cross_entropy"),
    ("softmax", "squared"),
    ("logistic", "cross_entropy"),
    ("logistic", "squared"),
    ("linear", "squared"),
]
CELLS = st.sampled_from(["R", "", "GRU", "LSTM"])
KERNELS = st.sampled_from(["dense", "lanes"])
SEEDS = st.integers(0, 2**32)


@st.composite
def layers(draw, least=0, most=3, sizes=(1, 2, 3, 5, 8, 9, 13, 17, 33)):
    count = draw(st.integers(least, most))
    return [f"{draw(st.sampled_from(sizes))}{draw(CELLS)}" for _ in range(count)]


@st.composite
def networks(draw, hidden=None, activations=("logistic", "tanh", "relu")):
    inputs, outputs = draw(st.sampled_from([3, 7, 70])), draw(st.sampled_from([1, 2, 5, 8, 19]))
    output, loss = draw(st.sampled_from(HEADS if outputs > 1 else HEADS[2:]))
    kinds = {
        "activation": draw(st.sampled_from(activations)),
        "output": output,
        "loss": loss,
        "initial_context": draw(st.sampled_from([None, 0.25])),
    }
    return "/".join(
        [str(inputs), *draw(layers() if hidden is None else hidden), str(outputs)]
    ), kinds


@st.composite
def data_for(draw, notation, sequences=1, input_kinds=("id", "ids", "dense")):
    inputs, outputs = (int(notation.split("/")[i]) for i in (0, -1))
    random = np.random.default_rng(draw(SEEDS))
    input_kind, dense_targets = draw(st.sampled_from(input_kinds)), draw(st.booleans())
    all_inputs, all_targets = [], []
    for steps in random.integers(1, 9, draw(st.integers(1, sequences))):
        if input_kind == "dense":
            all_inputs.append(random.uniform(-1, 1, (steps, inputs)))
        else:
            all_inputs.append(
                random.integers(-1, inputs, (steps, 2) if input_kind == "ids" else steps)
            )
        targets = (
            random.uniform(0, 1, (steps, outputs))
            if dense_targets
            else random.integers(0, outputs, steps)
        )
        targets[:-1][random.random(steps - 1) < 0.25] = np.nan if dense_targets else -1
        all_targets.append(targets)
    return all_inputs, all_targets


def unmistakable(sequences, units):
    """Ids as sets, where they could be taken for values."""
    if sequences[0].dtype.kind == "f" or units > 1:
        return sequences
    return [[{int(step)} for step in sequence] for sequence in sequences]


def plain(targets):
    return [-1 if np.isnan(target).all() else target for target in targets]


@st.composite
def rules(draw):
    adam = draw(st.booleans())
    return {
        "optimizer": "adam" if adam else "sgd",
        "learning_rate": 0.003 if adam else 0.02,
        "schedule": draw(st.sampled_from(["constant", "linear", "late"])),
        "momentum": draw(st.sampled_from([0.0, 0.9])),
        "clip": draw(st.sampled_from([None, 0.5])),
        "weight_decay": draw(st.sampled_from([0.0, 0.0, 0.5])),
        "window": draw(st.sampled_from([None, None, 1, 2, 3, 7])),
    }


SCHEDULES = st.fixed_dictionaries(
    {
        "epochs": st.integers(1, 2),
        "batch_size": st.sampled_from([1, 1, 2, 5]),
        "update_every": st.sampled_from([None, 1, 3, 10]),
        "carry_context": st.booleans(),
        "reset_every": st.sampled_from([None, None, 4]),
    }
)


def assert_close(found, expected, adam=False):
    assert found.keys() == expected.keys()
    for name, values in expected.items():
        close = np.isclose(found[name], values, rtol=1e-4, atol=2e-5 * (1 + np.abs(values).max()))
        # Adam divides by the gradient's size, so one that is all rounding error still moves a
        # weight by the rate. That is rare, and a wrong formula would move most of them.
        assert (~close).sum() <= adam * (close.size // 20), (name, found[name] - values)


@quick
@given(st.data(), networks(layers(sizes=(1, 2, 4)), ("logistic", "tanh")), SEEDS)
def test_the_reference_gradients_match_finite_differences(data, network, seed):
    notation, kinds = network
    net = reference.Network(cascade.Network(notation, seed=seed, **kinds).weights, **kinds)
    (inputs,), (targets,) = data.draw(data_for(notation))
    check_by_differences(net, inputs, plain(targets), seed)


def check_by_differences(net, inputs, targets, seed):
    gradient = net.gradients(inputs, targets)[1]
    for name, weights in net.weights.items():
        direction = np.random.default_rng(seed).normal(size=weights.shape)
        losses = []
        for step in (1e-6, -2e-6):
            weights += step * direction
            losses.append(net.gradients(inputs, targets)[0])
        weights += 1e-6 * direction
        slope = (gradient[name] * direction).sum()
        np.testing.assert_allclose((losses[0] - losses[1]) / 2e-6, slope, rtol=1e-5, atol=1e-7)


def test_the_reference_gradients_of_relu_and_class_softmax_match_finite_differences():
    model = cascade.Predictor(
        "4/5R", vocabulary=list("abcdefgh"), softmax_classes=3, init_range=1.0
    )
    net = reference.Network(model.weights, activation="relu", class_ends=[1, 4, 9])
    check_by_differences(net, [8, 0, 3, 5, 2], [0, 3, 5, -1, 8], 0)


@quick
@given(st.data(), networks(), KERNELS, SEEDS, st.sampled_from([None, 1, 3]))
def test_outputs_and_gradients_match_the_reference(isa, data, network, kernels, seed, window):
    notation, kinds = network
    net = cascade.Network(notation, seed=seed, kernels=kernels, init_range=0.4, **kinds)
    expected = reference.Network(net.weights, **kinds)
    (inputs,), (targets,) = data.draw(data_for(notation))
    assert_close({"y": net.forward_all([inputs])[0]}, {"y": expected.forward(inputs)})
    (wanted,) = unmistakable([targets], int(notation.split("/")[-1]))
    loss, gradient = net.gradients(inputs, wanted, window=window)
    expected_loss, expected_gradient = expected.gradients(inputs, plain(targets), window=window)
    np.testing.assert_allclose(loss, expected_loss, rtol=1e-4, atol=1e-5)
    assert_close(gradient, expected_gradient)


@pytest.mark.parametrize("kernels", ["dense", "lanes"])
@pytest.mark.parametrize("cell", ["GRU", "LSTM"])
def test_gated_gradients_match_on_each_side_of_every_vector_width(isa, cell, kernels):
    inputs, targets = np.random.default_rng(0).integers(-1, 5, (2, 7))
    for units in (1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 21, 22, 31, 33, 65):
        net = cascade.Network(f"5/{units}{cell}/5", kernels=kernels, init_range=0.5)
        expected = reference.Network(net.weights)
        for window in (None, 3):
            found = net.gradients(inputs, targets, window=window)[1]
            assert_close(found, expected.gradients(inputs, targets, window=window)[1])


@pytest.mark.parametrize("kernels", ["dense", "lanes"])
@pytest.mark.parametrize("layers", ["5GRU/9LSTM", "5LSTM/9GRU"])
@pytest.mark.parametrize("batch_size", [1, 7])
@pytest.mark.parametrize(
    ("rule", "schedule"),
    [
        ({}, {}),
        ({"window": 4}, {"update_every": 3}),
        ({"window": 3}, {"carry_context": True, "update_every": 2, "reset_every": 5}),
        ({"momentum": 0.5, "clip": 1.0}, {"carry_context": True, "update_every": 4}),
    ],
)
def test_gated_training_on_ragged_data_matches(isa, kernels, layers, batch_size, rule, schedule):
    random = np.random.default_rng(0)
    inputs, targets = zip(*(random.integers(-1, 4, (2, n)) for n in range(1, 9)), strict=True)
    net = cascade.Network(f"4/{layers}/4", kernels=kernels, init_range=0.7)
    expected, schedule = reference.Network(net.weights), {"batch_size": batch_size, **schedule}
    reference.train(reference.Optimizer(expected, **rule), inputs, targets, **schedule)
    options = {"epochs": 1, "optimizer": "sgd", "clip": None, "shuffle_seed": None}
    assert_close(net.fit(inputs, targets, **options | rule | schedule).weights, expected.weights)


@quick
@given(st.data(), networks(), KERNELS, SEEDS, rules(), SCHEDULES)
def test_training_matches_the_reference(isa, data, network, kernels, seed, rule, schedule):
    notation, kinds = network
    net = cascade.Network(notation, seed=seed, kernels=kernels, **kinds)
    expected = reference.Network(net.weights, **kinds)
    inputs, targets = data.draw(data_for(notation, 6))
    with np.errstate(all="ignore"):
        reference.train(
            reference.Optimizer(expected, **rule), inputs, [plain(t) for t in targets], **schedule
        )
    assume(all(np.abs(w).max() < 3 for w in expected.weights.values()))
    wanted = unmistakable(targets, int(notation.split("/")[-1]))
    net.fit(inputs, wanted, shuffle_seed=None, **rule, **schedule)
    assert_close(net.weights, expected.weights, rule["optimizer"] == "adam")


class WatchedKMeans(reference.KMeans):
    """Notes the closest call, since rounding may decide a near tie either way."""

    margin = np.inf

    def nearest(self, x):
        first, second = np.sort(np.linalg.norm(self.prototypes - x, axis=1))[:2]
        self.margin = min(self.margin, second - first)
        return super().nearest(x)


def reference_stage(model, index, kinds, cascaded_kinds, rule, neighbourhood):
    """A copy of a stage whose segmentation has not yet been through a period."""
    prototypes = model.stage(index + 2).prototypes
    cascaded = reference.Network(model.stage(index + 2).weights, **cascaded_kinds)
    associator = reference.Network(model.stage(index + 2).associator_weights, **kinds)
    return reference.Stage(
        WatchedKMeans(prototypes, rate=0.05, neighbourhood=neighbourhood),
        reference.Optimizer(cascaded, **rule),
        reference.Optimizer(associator, **rule),
    )


@settings(quick, max_examples=40)
@given(
    st.data(),
    networks(layers(1, 2, (3, 9)), ("logistic", "tanh")),
    KERNELS,
    SEEDS,
    rules(),
    rules(),
    SCHEDULES,
)
def test_a_cascade_over_numbers_matches_the_reference(
    isa, data, network, kernels, seed, rule, stage_rule, schedule
):
    notation, kinds = network
    net = cascade.Network(notation, seed=seed, kernels=kernels, init_range=0.6, **kinds)
    output, loss = data.draw(st.sampled_from(HEADS))
    cascaded_kinds = {**kinds, "output": output, "loss": loss}
    neighbourhood = data.draw(st.sampled_from([0.0, 1.5]))
    for clusters in (2, 3):
        hidden = "/".join(data.draw(layers(0, 2, (2, 9))))
        net.add_stage(
            clusters,
            hidden=hidden,
            cluster_rate=0.05,
            neighbourhood=neighbourhood,
            delay=0,
            output=output,
            loss=loss,
        )
    inputs, targets = data.draw(data_for(notation, 6))
    assume(sum(map(len, inputs)) >= 6)
    wanted = unmistakable(targets, int(notation.split("/")[-1]))
    net.set_gate("uniform")
    net.fit(inputs, wanted, epochs=1, optimizer="sgd", learning_rate=0.0)

    primary = reference.Network(net.weights, **kinds)
    stages = [
        reference_stage(net, i, kinds, cascaded_kinds, stage_rule, neighbourhood) for i in (0, 1)
    ]
    reference.train(
        reference.Optimizer(primary, **rule),
        inputs,
        [plain(t) for t in targets],
        stages=stages,
        **schedule,
    )
    outputs = [primary.forward(inputs[0])] + [stage.forward(primary, inputs[0]) for stage in stages]
    assume(min(stage.segmentation.margin for stage in stages) > 1e-3)
    assume(all(np.abs(w).max() < 3 for w in primary.weights.values()))
    overrides = {**stage_rule, "associator_rate": stage_rule["learning_rate"]}
    net.fit(inputs, wanted, shuffle_seed=None, stages=overrides, **rule, **schedule)

    assert_close(net.weights, primary.weights, rule["optimizer"] == "adam")
    for i, stage in enumerate(stages):
        adam = stage_rule["optimizer"] == "adam"
        assert_close(net.stage(i + 2).weights, stage.cascaded.network.weights, adam)
        assert_close(net.stage(i + 2).associator_weights, stage.associator.network.weights, adam)
        found = net.stage(i + 2).prototypes
        np.testing.assert_allclose(found, stage.segmentation.prototypes, atol=1e-4)
    np.testing.assert_allclose(net.forward(inputs[0], part=3), outputs[2], atol=1e-3)
    np.testing.assert_allclose(net.forward(inputs[0]), np.mean(outputs, axis=0), atol=1e-3)


def mix(x):
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        x = (x % 2**64 ^ x % 2**64 >> shift) * factor % 2**64
    return x ^ x >> 31


def dropout_masks(seed, share, first, last):
    """The core's masks for the primary, from the definition of its generator."""
    golden = 0x9E3779B97F4A7C15
    key = mix(mix(seed + golden))
    for letter in b"dropout primary":
        key = mix(key + letter)

    def mask(step, units, salt):
        row = np.uint32(mix(key + (step + 1) * golden) % 2**32 ^ salt)
        h = np.arange(units, dtype=np.uint32) * np.uint32(0x9E3779B9) + row
        h = (h ^ h >> 16) * np.uint32(0x85EBCA6B)
        h = (h ^ h >> 13) * np.uint32(0xC2B2AE35)
        return (h >> 8 >= int(share * 2**24)) / (1 - share)

    return lambda step: (mask(step, first, 0), mask(step, last, 0x5BD1E995))


@settings(quick, max_examples=40)
@given(
    layers(1, 2, (3, 9, 17)),
    st.sampled_from([None, 3, 5]),
    st.sampled_from([0, 0.25]),
    st.booleans(),
    KERNELS,
    SEEDS,
    rules(),
    SCHEDULES,
)
def test_a_cascade_over_words_matches_the_reference(
    isa, hidden, classes, dropout, tanh, kernels, seed, rule, schedule
):
    random = np.random.default_rng(seed)
    words = [f"w{i}" for i in range(24)]
    text = [list(random.choice(words, length)) for length in random.integers(3, 8, 5)]
    kinds = {"activation": "tanh" if tanh else "logistic"}
    model = cascade.Cascade(
        "/".join(hidden),
        vocabulary=words,
        softmax_classes=classes,
        gate="uniform",
        init_range=0.6,
        seed=seed,
        kernels="dense" if classes else kernels,
        **kinds,
    )
    model.add_stage(2, hidden="3R", cluster_rate=0.05, delay=0)
    model.fit(text, epochs=1, optimizer="sgd", learning_rate=0.0)

    targets = [[*map(words.index, sentence), 24] for sentence in text]
    inputs = [[24, *sentence[:-1]] for sentence in targets]
    factored = {**kinds, "class_ends": {None: [], 3: [3, 12, 25], 5: [1, 4, 9, 16, 25]}[classes]}
    primary = reference.Network(model.weights, **factored)
    stage = reference_stage(model, 0, factored, kinds, rule, 0.0)
    widths = len(model.weights["0.bias"]), model.weights[f"{len(hidden)}.weight"].shape[1]
    masks = dropout_masks(seed, dropout, *widths)
    before = sum(map(len, targets))
    descent = reference.Optimizer(primary, masks=lambda step: masks(before + step), **rule)
    reference.train(
        descent, inputs, targets, stages=[stage], targets_are_next_inputs=True, **schedule
    )
    gate = (primary.forward(inputs[0]) + stage.forward(primary, inputs[0])) / 2
    assume(stage.segmentation.margin > 1e-3)
    model.fit(
        text,
        shuffle_seed=None,
        dropout=dropout,
        associator_rate=rule["learning_rate"],
        **rule,
        **schedule,
    )

    adam = rule["optimizer"] == "adam"
    assert_close(model.weights, primary.weights, adam)
    assert_close(model.stage(2).weights, stage.cascaded.network.weights, adam)
    assert_close(model.stage(2).associator_weights, stage.associator.network.weights, adam)
    after = model.next_word(text[0][:2])
    np.testing.assert_allclose([after[word] for word in model.vocabulary], gate[2], atol=1e-4)
    np.testing.assert_allclose(sum(after.values()), 1, atol=1e-5)
    scores = model.surprisal([text[0]], entropy=True)[:4]
    np.testing.assert_allclose(
        scores.surprisal, -np.log2(gate[range(4), targets[0][:4]]), atol=1e-3
    )
    np.testing.assert_allclose(scores.entropy, -(gate * np.log2(gate)).sum(axis=1)[:4], atol=1e-3)


@pytest.mark.parametrize("kernels", ["dense", "lanes"])
def test_a_large_batch_with_few_targets_matches_the_reference(isa, kernels):
    random = np.random.default_rng(0)
    inputs = random.integers(0, 5, (30, 6))
    targets = np.where(random.random(inputs.shape) < 0.6, -1, inputs)
    net = cascade.Network("5/9R/5", kernels=kernels)
    expected = reference.Network(net.weights)
    loss = sum(expected.gradients(u, t)[0] for u, t in zip(inputs, targets, strict=True))
    reference.train(reference.Optimizer(expected), inputs, targets, batch_size=30)
    net.fit(inputs, targets, epochs=1, optimizer="sgd", clip=None)
    assert_close(net.weights, expected.weights)
    assert net.history.value[0] == pytest.approx(loss / (targets >= 0).sum(), rel=1e-5)


@pytest.mark.parametrize("layers", ["256R/130", "130LSTM/150GRU"])
def test_layers_that_outgrow_the_cache_match_the_reference(isa, layers):
    random = np.random.default_rng(0)
    inputs, targets = random.integers(0, 300, (2, 20, 3))
    rule = {"optimizer": "sgd", "learning_rate": 0.05, "clip": 1.0}
    net = cascade.Network(f"300/{layers}/700")
    expected = reference.Network(net.weights)
    reference.train(reference.Optimizer(expected, **rule), inputs, targets, batch_size=18)
    net.fit(inputs, targets, epochs=1, batch_size=18, shuffle_seed=None, **rule)
    assert_close(net.weights, expected.weights)
