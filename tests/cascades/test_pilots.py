import numpy as np
import pytest

import cascade
from cascade.cascades.pilots import Successions
from cascade.data import Vocabulary, encode
from cascade.prediction import scorer_of

FIT = {"learning_rate": 0.03, "threads": 1}


def informative(hidden="2/4R", **options):
    return cascade.Cascade(hidden, clusters=4, segmentation="information", **options)


def partition(model):
    words = list(model.vocabulary)
    clusters = np.atleast_2d(model.stage(4).segment([[*words, words[0]]]))[:, 1 : len(words) + 1]
    return [{frozenset(np.array(words)[row == k]) for k in set(row)} for row in clusters]


def information(model, sentences):
    text, stage = scorer_of(model).encode(sentences), model.stage(4)
    clusters = stage.segment([[*model.vocabulary, "dogs"]])[:, 1 : len(model.vocabulary) + 1]
    return np.array([Successions(text, True).information(row, 4) for row in clusters])


def test_information_is_that_of_successive_classes():
    text = encode(cascade.Corpus(["a b", "a b", "c a"]), Vocabulary(["a", "b", "c"]), None)
    within = Successions(text, across_sentences=False)
    entropy = -(2 / 3 * np.log(2 / 3) + 1 / 3 * np.log(1 / 3))
    assert within.information(np.array([0, 1, 1], np.int32), 2) == pytest.approx(entropy)
    assert within.information(np.zeros(3, np.int32), 2) == 0
    across = Successions(text, across_sentences=True).information(np.array([0, 1, 1], np.int32), 2)
    assert across == pytest.approx(0.4 * np.log(5 / 3) + 0.4 * np.log(5 / 3) + 0.2 * np.log(5 / 9))


def test_it_finds_more_informative_partitions_than_one_primary_does(sentences):
    chosen = cascade.Population(informative(delay=3), 8).fit(sentences, epochs=4, **FIT)
    plain = cascade.Population(cascade.Cascade("2/4R", clusters=4, delay=3), 8)
    plain.fit(sentences, epochs=4, **FIT)
    assert information(chosen, sentences).mean() > information(plain, sentences).mean() + 0.05
    np.testing.assert_array_equal(chosen.weights["0.weight"], plain.weights["0.weight"])


def test_a_member_chooses_alone_and_keeps_its_choice(sentences, tmp_path):
    many = cascade.Population(informative(), [5, 6, 7]).fit(sentences, epochs=1, **FIT)
    one = cascade.Population(informative(), [6]).fit(sentences, epochs=1, **FIT)
    first = partition(many)
    assert partition(one) == first[1:2] and first[0] != first[1]
    many.save(tmp_path / "m")
    assert partition(cascade.load(tmp_path / "m").fit(sentences, epochs=5, **FIT)) == first


def test_a_trained_primary_is_a_candidate_even_when_frozen(sentences):
    classes = ["dogs cats boys girls", "chase see love", "who", "</s>"]
    primary = cascade.Predictor("4/4R").fit(sentences, epochs=1)
    members = [[float(word in words.split()) for word in primary.vocabulary] for words in classes]
    primary.set_weights({"0.weight": members})
    model = cascade.Cascade.from_primary(primary).add_stage(4, segmentation="information")
    model.fit(sentences, epochs=1, frozen=["primary"], learning_rate=1e-6)  # scouts learn nothing
    assert partition(model) == [{frozenset(words.split()) for words in classes}]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: cascade.Cascade(segmentation="mi"), "expected one of kmeans, information"),
        (lambda: informative().add_stage(classes={"a": 0}, segmentation="information"), "neither"),
        (lambda: cascade.Network("3/2R/3").add_stage(2, segmentation="information"), "a Cascade"),
        (lambda: informative().fit(["a b"]), "4 clusters of 3"),
    ],
)
def test_mistakes_are_named(make, message):
    with pytest.raises(cascade.CascadeError, match=message):
        make()
