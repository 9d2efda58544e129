"""Populations whose members differ in more than their seeds."""

import pickle

import numpy as np
import pytest

import cascade
from cascade import Each

RATES = [0.001, 0.03, 0.01, 0.03]


def small(seed=0, **more):
    return cascade.Cascade("4/4R", clusters=2, seed=seed, **more)


@pytest.fixture(scope="module")
def corpora(sentences):
    return [sentences[:50], sentences[50:90], sentences[:50], cascade.Corpus(["ants see dogs"] * 9)]


@pytest.fixture(scope="module")
def many(corpora):
    many = cascade.Population(small(), [5, 5, 6, 7])
    return many.fit(Each(corpora), learning_rate=Each(RATES), epochs=3, keep=[1])


def test_members_and_tables_name_what_differs(many, sentences):
    assert many.members.to_dict("list") == {
        "member": [0, 1, 2, 3],
        "seed": [5, 5, 6, 7],
        "data": [0, 1, 0, 2],
        "learning_rate": RATES,
    }
    for table in (many.perplexity(sentences), many.stage(2).surprisal("dogs see"), many.history):
        assert list(table)[:4] == list(many.members)
    assert many.options["learning_rate"] == Each(RATES)
    assert many.at(1).members.equals(many.members)
    assert list(many[1::2].members) == ["member", "seed", "data"]


def test_tables_keep_their_shape_where_only_the_seed_varies(sentences):
    plain = cascade.Population(small(), 3).fit(
        Each([sentences, sentences[:], sentences]), learning_rate=Each([0.01] * 3), epochs=1
    )
    assert list(plain.perplexity(sentences)) == ["seed", "perplexity"]
    assert list(plain.members) == ["member", "seed"]


def test_the_vocabulary_is_that_of_all_corpora(many, corpora, same_bits):
    assert {"ants", "who"} <= set(many.vocabulary)
    alone = small(7, vocabulary=many.vocabulary, kernels="lanes")
    same_bits(many[3], alone.fit(corpora[3], learning_rate=RATES[3], epochs=3))


def test_everything_survives_a_file_and_a_pickle(many, corpora, tmp_path, same_bits):
    many.save(tmp_path / "m")
    further = many[:].fit(Each(corpora), **many.options)
    for copy in (cascade.load(tmp_path / "m"), pickle.loads(pickle.dumps(many))):
        assert copy.members.equals(many.members)
        for ours, theirs in zip(copy.fit(Each(corpora), **copy.options), further, strict=True):
            same_bits(ours, theirs)


def test_an_interrupted_fit_resumes_to_the_same_bits(many, corpora, tmp_path, same_bits):
    def stop(population):
        if population.epochs == 2:
            raise KeyboardInterrupt

    cut = cascade.Population(small(), many.seeds)
    with pytest.raises(KeyboardInterrupt):
        cut.fit(Each(corpora), learning_rate=Each(RATES), epochs=3, callback=stop)
    cut.save(tmp_path / "m")
    cut = cascade.load(tmp_path / "m")
    with pytest.raises(cascade.CascadeError, match="not the data"):
        cut.resume(Each(corpora[::-1]))
    for ours, theirs in zip(cut.resume(Each(corpora)), many, strict=True):
        same_bits(ours, theirs)


def test_members_that_treat_their_context_differently_are_scored_as_alone(sentences):
    mixed = cascade.Population(small(), 3)
    mixed.fit(
        sentences,
        carry_context=Each([True, False, True]),
        reset_every=Each([None, 2, 3]),
        epochs=Each([1, 3, 2]),
    )
    scores = mixed.perplexity(sentences).perplexity.tolist()
    assert scores == [member.perplexity(sentences) for member in mixed]
    assert [member.epochs for member in mixed] == [1, 3, 2]


def test_a_stage_has_its_own_values(sentences, same_bits):
    mixed = cascade.Population(small(), [0, 0])
    mixed.fit(sentences, epochs=2, stages={"2": {"clip": Each([0.1, None])}})
    assert "stages.2.clip" in mixed.members
    alone = small(kernels="lanes").fit(sentences, epochs=2, stages={"2": {"clip": 0.1}})
    same_bits(mixed[0], alone)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"learning_rate": Each([0.1])}, "Each of 1 for learning_rate; expected 2"),
        ({"learning_rate": Each([0.1, -1])}, "for member 1, learning_rate"),
        ({"learning_rate": [0.1, 0.2]}, "learning_rate"),
        ({"threads": Each([1, 2])}, "one value for all members"),
        ({"clip": Each([Each([1, 2]), 1])}, "Each within an Each"),
    ],
)
def test_a_mistake_is_named(sentences, options, message):
    with pytest.raises(cascade.CascadeError, match=message):
        cascade.Population(small(), 2).fit(sentences, **options)


def test_each_needs_a_population_and_a_list(sentences):
    with pytest.raises(cascade.CascadeError, match=r"needs a cascade\.Population"):
        small().fit(Each([sentences]))
    with pytest.raises(cascade.CascadeError, match=r"Population\.of"):
        small(init_range=Each([0.1, 0.2]))
    with pytest.raises(cascade.CascadeError, match="expected a list"):
        Each("abc")


def test_gathered_models_train_on_as_they_would_alone(sentences, same_bits):
    def models():
        made = [
            small(n, init_range=0.1 * (n + 1), vocabulary=sentences.words, kernels="lanes")
            for n in range(3)
        ]
        made[1].fit(sentences[:30], epochs=2)
        return made

    given = models()
    gathered = cascade.Population.of(given).fit(sentences, epochs=2)
    assert gathered.members.init_range.tolist() == pytest.approx([0.1, 0.2, 0.3])
    assert [model.epochs for model in given] == [0, 2, 0]
    for member, alone in zip(gathered, models(), strict=True):
        same_bits(member, alone.fit(sentences, epochs=2))


def test_trained_models_are_gathered_with_their_scores(sentences):
    models = [small(n).fit(sentences, epochs=2) for n in range(3)]
    gathered = cascade.Population.of(models)
    assert gathered.perplexity(sentences).perplexity.tolist() == [
        model.perplexity(sentences) for model in models
    ]


def test_models_of_two_shapes_are_refused(sentences):
    with pytest.raises(cascade.CascadeError, match="model 1 has the hidden '5R'; expected '4R'"):
        cascade.Population.of([cascade.Predictor("4R"), cascade.Predictor("5R")])
    trained = [cascade.Predictor("4R").fit(text, epochs=1) for text in (sentences, ["a b"])]
    with pytest.raises(cascade.CascadeError, match="one vocabulary="):
        cascade.Population.of(trained)


def test_an_ensemble_is_the_mean_of_the_probabilities(many):
    text = ["dogs chase cats who see boys", "ants"]
    mean = np.mean([2 ** -member.surprisal(text).surprisal for member in many], axis=0)
    np.testing.assert_allclose(2 ** -many.ensemble.surprisal(text).surprisal, mean, rtol=1e-5)
    assert many.ensemble.next_word("dogs")["chase"] == pytest.approx(mean[1], rel=1e-5)
    assert len(many.ensemble.generate(3, seed=1)) == 3


def test_an_ensemble_and_the_best_pass_over_a_member_that_diverged(sentences):
    mixed = cascade.Population(cascade.Predictor("4R"), 2)
    with pytest.warns(cascade.CascadeWarning, match="1 of 2 members diverged, first member 0"):
        mixed.fit(sentences, optimizer="sgd", learning_rate=Each([1e30, 0.001]), clip=None)
    assert mixed.ensemble.perplexity(sentences) == pytest.approx(mixed[1].perplexity(sentences))
    assert mixed.best(sentences).seed == 1
    assert mixed.members.diverged.tolist() == [True, False]


def test_the_best_says_that_it_was_picked(many, sentences, tmp_path, same_bits):
    valid = sentences[100:]
    winner = int(many.perplexity(valid).perplexity.argmin())
    many.best(valid).save(tmp_path / "m")
    best = cascade.load(tmp_path / "m")
    same_bits(best, many[winner])
    assert f"picked on validation data as the best of 4 (member {winner}," in repr(best)


def test_other_tasks_have_a_best_but_no_ensemble():
    bits = np.random.default_rng(0).integers(0, 2, (40, 6))
    nets = cascade.Population(cascade.Network("2/3R/2"), [0, 0])
    nets.fit(bits, Each([1 - bits, bits]), learning_rate=0.1)
    assert nets.best((bits, bits)).forward([0, 1]).argmax(axis=1).tolist() == [0, 1]
    pairs = [cascade.Pairs([("a b", "go", target)] * 20) for target in ("a b", "b a")]
    transducers = cascade.Population(cascade.Transducer("8R"), [0, 0])
    transducers.fit(Each(pairs), epochs=40, learning_rate=0.05)
    assert "member 1" in repr(transducers.best(pairs[1]))
    assert not hasattr(transducers, "ensemble")


def test_each_member_gets_the_defaults_of_its_own_data_and_no_column_for_them():
    words = [f"w{n}" for n in range(1100)]
    many = cascade.Population(cascade.Predictor("2R"), 2)
    many.fit(Each([[words], [words] * 9]), epochs=0)
    assert many.options["dropout"] == Each([0.25, 0.0])
    assert list(many.members) == ["member", "seed", "data"]


def test_members_are_not_compared_on_different_data(many, corpora):
    with pytest.raises(cascade.CascadeError, match="only on the same data"):
        many.best(Each(corpora))
    with pytest.raises(cascade.CascadeError, match="scores one text"):
        many.perplexity(Each(corpora))


def test_gathering_neither_makes_up_settings_nor_loses_them(many, sentences):
    def impatient(seed):
        model = cascade.Predictor("4R", seed=seed, vocabulary=sentences.words)
        return model.fit(sentences[:9], valid=sentences[9:], patience=1, learning_rate=0.2)

    models = [impatient(seed) for seed in range(4)]
    assert len({model.epochs for model in models}) > 1
    assert list(cascade.Population.of(models).members) == ["member", "seed"]
    fresh = cascade.Predictor("4R", seed=9, vocabulary=sentences.words)
    mixed = cascade.Population.of([fresh, models[0]])
    assert (list(mixed.members), mixed.options) == (["member", "seed"], models[0].options)
    later = many[:].fit(sentences, epochs=1, learning_rate=0.01)
    assert cascade.Population.of([later]).members.equals(later.members)


def test_the_order_follows_each_seed_unless_one_is_given(sentences):
    def trained(**order):
        many = cascade.Population(cascade.Predictor("3R", vocabulary=sentences.words), [4, 7])
        many.set_weights({name: own[[0, 0]] for name, own in many.weights.items()})
        many.fit(sentences, epochs=1, **order)
        assert list(many.perplexity(sentences)) == ["seed", "perplexity"]
        return many.weights["0.bias"]

    own, by_four, by_seven = trained(), trained(shuffle_seed=4), trained(shuffle_seed=7)
    assert (own[0] != own[1]).all() and (by_four[0] == by_four[1]).all()
    assert (own == [by_four[0], by_seven[1]]).all()


@pytest.mark.parametrize("select", ["errors", "run"])
@pytest.mark.parametrize("dense", [False, True])
def test_the_best_is_picked_as_the_snapshots_were(select, dense):
    """The sure member is wrong once by a little, and the unsure one is never wrong."""
    many = cascade.Population(cascade.Network("3/2"), 2)
    sure, unsure = [[9, 9, -0.1], [0, 0, 0]], [[0.1, 0.1, 0.1], [0, 0, 0]]
    many.set_weights({"0.weight": [sure, unsure], "0.bias": np.zeros((2, 2))})
    valid = [[0], [1], [2]], [[[1.0, 0.0]] if dense else [0]] * 3
    many.fit(*valid, epochs=1, learning_rate=0, valid=valid, select=select)
    assert (many.best(valid).seed, many.best(valid, select="loss").seed) == (1, 0)


@pytest.mark.parametrize("select", ["loss", "errors", "run"])
def test_the_best_has_the_score_that_validation_found_best(select, sentences):
    marks = [[word in ("chase", "see", "love") for word in [*each, ""]] for each in sentences]
    how = {"valid_marks": marks, "valid_classes": dict.fromkeys(["chase", "see", "love"], "V")}
    many = cascade.Population(cascade.Predictor("3R"), 8)
    many.fit(sentences, epochs=1, valid=sentences, select=select, learning_rate=0.002, **how)
    scores = many.history.query(f"metric == 'valid_{select}'").set_index("seed").value
    expected = scores.max() if select == "run" else scores.min()
    assert scores.nunique() > 1 and scores[many.best(sentences, **how).seed] == expected
