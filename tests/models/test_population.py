import pickle

import numpy as np
import pytest

import cascade

PAPER = {
    "optimizer": "sgd",
    "learning_rate": 0.05,
    "batch_size": 1,
    "update_every": 10,
    "window": 3,
    "carry_context": True,
}


def small(**options):
    return cascade.Cascade("4/5R", clusters=[2, 3], cascade_hidden="3R", **options)


@pytest.mark.parametrize("options", [{}, PAPER], ids=["defaults", "paper"])
def test_a_seed_has_the_same_bits_in_any_population(isa, sentences, same_bits, options):
    def fit(seeds, threads):
        many = cascade.Population(small(), seeds)
        many.fit(
            sentences, epochs=2, valid=sentences[:20], valid_every=7, threads=threads, **options
        )
        assert many.kernels == "lanes"
        scores = many.perplexity(sentences).set_index("seed").perplexity
        return many[seeds.index(7)], scores[7]

    alone, score = fit([7], 1)
    for seeds, threads in [([*range(17)], 2), ([*range(23, 6, -1)], 1), ([*range(99, -1, -1)], 2)]:
        member, members_score = fit(seeds, threads)
        same_bits(member, alone)
        assert members_score == score == member.perplexity(sentences)


def test_a_member_trains_on_as_it_would_have_in_the_population(sentences, same_bits):
    many = cascade.Population(small(), 5).fit(sentences, epochs=2)
    member = many[3]
    assert isinstance(member, cascade.Cascade)
    assert member.seed == 3
    same_bits(member.fit(sentences, epochs=1), many.fit(sentences, epochs=1)[3])


def test_large_networks_run_on_the_dense_kernels_as_they_do_alone(sentences, same_bits):
    many = cascade.Population(cascade.Predictor("50R"), [4, 5, 6]).fit(
        sentences, epochs=1, threads=2
    )
    assert many.kernels == "dense"
    same_bits(many[1], cascade.Predictor("50R", seed=5).fit(sentences, epochs=1))


def test_lanes_agree_with_dense_kernels_to_rounding(sentences):
    lanes = cascade.Population(cascade.Predictor("4/5R"), 3).fit(sentences, epochs=1)[2]
    dense = cascade.Predictor("4/5R", seed=2).fit(sentences, epochs=1)
    assert (lanes.kernels, dense.kernels) == ("lanes", "dense")
    for name, values in dense.weights.items():
        np.testing.assert_allclose(lanes.weights[name], values, atol=1e-5)


@pytest.mark.parametrize(
    ("hidden", "classes"), [("200R", None), ("200R", "auto"), ("131GRU", 9), ("101LSTM", 9)]
)
def test_one_large_network_has_the_same_bits_on_any_number_of_threads(
    isa, same_bits, hidden, classes
):
    random = np.random.default_rng(0)
    words = [f"w{i}" for i in range(1200)]
    text = [list(random.choice(words, n)) for n in random.integers(5, 25, 70)]
    models = [
        cascade.Predictor(hidden, vocabulary=words, softmax_classes=classes).fit(
            text, epochs=1, dropout=0.2, threads=n
        )
        for n in (1, 2, 3)
    ]
    for model in models[1:]:
        same_bits(model, models[0])
        assert model.surprisal(text, entropy=True).equals(models[0].surprisal(text, entropy=True))


@pytest.mark.parametrize("kernels", ["lanes", "dense"])
def test_a_member_that_diverges_is_marked_and_disturbs_nobody(isa, same_bits, kernels):
    inputs = np.random.default_rng(0).uniform(0, 1, (4, 60, 2))
    options = {"epochs": 3, "optimizer": "sgd", "learning_rate": 1e-3, "clip": None}
    design = cascade.Network("2/3R/2", activation="relu", output="linear", init_range=0.3)
    calm, wild = (cascade.Population(design, 5, kernels=kernels) for _ in range(2))
    weights = {name: values.copy() for name, values in wild.weights.items()}
    weights["0.recurrent"][2], weights["0.bias"][2] = 9.0, 1.0
    wild.set_weights(weights)
    calm.fit(inputs, inputs, **options)
    with pytest.warns(cascade.CascadeWarning, match="1 of 5 members diverged, first seed 2"):
        wild.fit(inputs, inputs, **options)
    assert (wild.diverged, calm.diverged) == ([2], [])
    assert wild.history.query("seed == 2").metric.tolist() == ["diverged"]
    assert np.isnan(wild.forward(inputs[0])).any(axis=(1, 2)).tolist() == [0, 0, 1, 0, 0]
    assert all(np.isfinite(values).all() for values in wild.weights.values())
    for position in (0, 1, 3, 4):
        same_bits(wild[position], calm[position])


def test_members_that_run_out_of_patience_stop_as_they_would_alone(sentences, same_bits):
    options = {"epochs": 40, "learning_rate": 0.1, "valid": sentences[100:], "patience": 2}
    many = cascade.Population(cascade.Predictor("6R"), 10).fit(sentences[:30], **options)
    ended = many.history.groupby("seed").epoch.max()
    assert ended.nunique() > 1
    assert ended.max() < 40
    many.fit(sentences, epochs=1)
    for seed in (ended.idxmin(), ended.idxmax()):
        alone = cascade.Predictor("6R", seed=seed, kernels="lanes").fit(sentences[:30], **options)
        same_bits(many[seed], alone.fit(sentences, epochs=1))


def test_tables_have_a_seed_column_and_arrays_an_axis_of_members(sentences):
    seen = []
    many = cascade.Population(small(), [5, 9]).fit(
        sentences, epochs=2, keep=[1], callback=seen.append
    )
    assert seen == [many, many]
    assert list(many.history.columns) == ["seed", "epoch", "part", "metric", "value"]
    scores = many.stage(3).surprisal(sentences[:2])
    alone = many[1].stage(3).surprisal(sentences[:2])
    assert scores.query("seed == 9").surprisal.tolist() == alone.surprisal.tolist()
    assert many.stage(3).prototypes.shape == (2, 3, 4)
    assert many.at(1).seeds == [5, 9]
    assert many[1:].seeds == [9]
    np.testing.assert_allclose(
        many.next_word("dogs").groupby("seed").probability.sum(), 1, atol=1e-5
    )


def test_a_population_saves_loads_and_pickles(sentences, same_bits, tmp_path):
    many = cascade.Population(small(), 11).fit(sentences, epochs=2)
    many.save(tmp_path / "many.cascade")
    copies = [cascade.load(tmp_path / "many.cascade"), pickle.loads(pickle.dumps(many))]
    many.fit(sentences, epochs=1)
    for copy in copies:
        assert isinstance(copy, cascade.Population)
        same_bits(copy.fit(sentences, epochs=1)[10], many[10])


@pytest.mark.parametrize(
    ("seeds", "message"),
    [
        ([], "no seeds"),
        ([-1], "a seed is -1"),
        (range(10**12), "too many"),
        (10**9, "number of seeds"),
    ],
)
def test_bad_seeds_are_refused(seeds, message):
    with pytest.raises(cascade.CascadeError, match=message):
        cascade.Population(small(), seeds)


def test_a_diverged_member_has_no_accuracy_and_no_rows_under_another_epoch(sentences):
    many = cascade.Population(cascade.Predictor("4R", activation="relu"), 2).fit(
        sentences, epochs=1
    )
    calm = many.weights
    many.set_weights({"0.recurrent": calm["0.recurrent"] + np.array([0, 1e4])[:, None, None]})
    with pytest.warns(cascade.CascadeWarning, match="diverged"):
        many.fit(sentences, epochs=2)
    accuracy = cascade.class_accuracy(many, sentences, classes={}).class_accuracy
    assert accuracy.isna().tolist() == [False, True]
    many.set_weights(calm)
    many.fit(sentences, epochs=1, callback=lambda m: {"score": m.perplexity(sentences)})
    assert many.history.query("metric == 'score'")[["seed", "epoch"]].values.tolist() == [
        [0, 4],
        [1, 2],
    ]


def test_an_untrained_member_keeps_its_kernels_through_a_file(sentences):
    member = pickle.loads(pickle.dumps(cascade.Population(small(), 2)[1]))
    assert member.fit(sentences, epochs=1).kernels == "lanes"
