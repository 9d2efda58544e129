import re

import numpy as np
import pytest

import cascade
from cascade import CascadeError, Grammar
from cascade.grammar import BUILT_IN

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("name", BUILT_IN)
def test_each_loads_silently_and_scores_its_own_sample(name):
    grammar = Grammar.load(name)
    assert np.isfinite(grammar.perplexity(grammar.sample(50, seed=0)))
    assert Grammar.parse(str(grammar)) == grammar


def test_a_misspelt_name_gets_a_suggestion():
    with pytest.raises(CascadeError, match="did you mean l2-train"):
        Grammar.load("L2_train")


@pytest.mark.parametrize(
    ("language", "words", "classes"),
    [
        ("l2", 22, {"N_sing", "N_plur", "V_sing", "V_plur", "PropN", "who", "."}),
        ("l3", 26, {"N", "V", "P", "that", "."}),
    ],
)
def test_gappy_languages_share_words_and_classes(language, words, classes):
    train, test = (
        Grammar.load(f"{language}-train", boundary="."),
        Grammar.load(f"{language}-test", boundary="."),
    )
    assert train.word_classes == test.word_classes
    assert (len(train.vocabulary), train.boundary) == (words, ".")
    assert set(train.word_classes.values()) == classes


def test_l3_withholds_what_it_says():
    subjects, objects, verbs = set(), set(), set()
    for tree in Grammar.load("l3-train").sample_trees(3000, seed=0):
        for node in tree.subtrees("S", "RC", "PP"):
            parts = [(c.label, c.leaves()[0]) for c in node.children if not isinstance(c, str)]
            head = next(i for i, (label, _) in enumerate(parts) if label in ("V", "P"))
            subjects |= {word for _, word in parts[:head]}
            objects |= {word for _, word in parts[head + 1 :]}
            if node.label != "PP" and "dogs" in dict(parts[::-1]).values():
                verbs.add(parts[head][1])
    free = {"dogs", "tables", "cats", "mice"}
    assert subjects == free | {"men", "boys", "chairs", "baseballs"}
    assert objects == free | {"women", "girls", "birds", "bats"}
    assert verbs == {"chase", "see"}


def test_dcel_has_the_papers_levels():
    grammar = Grammar.load("dcel")
    assert (len(grammar.vocabulary), grammar.boundary) == (50, None)
    assert set(grammar.word_classes.values()) == {"a", "b"}
    assert Grammar.dcel() == grammar
    for level, p in enumerate([0.2, 0.3, 0.2, 0.1, 0.06, 0.04, 0.03, 0.03, 0.02, 0.02], start=1):
        bits = grammar.surprisal("a1 " * level + "b7 " * level)["surprisal"].sum()
        assert 2**-bits * 25.0 ** (2 * level) == pytest.approx(p)


def test_dcel_in_other_sizes():
    grammar = Grammar.dcel(variants=2, levels={27: 1})
    assert grammar.sample(1, seed=0).classes[0] == ["a"] * 27 + ["b"] * 27
    assert list(grammar.vocabulary) == ["a1", "a2", "b1", "b2"]
    with pytest.raises(CascadeError, match="expected 1 or more"):
        Grammar.dcel(levels={0: 1})


def test_questions_has_the_papers_mean_length():
    assert Grammar.load("questions")._equations.mean_length() == pytest.approx(5.53, abs=0.03)


def test_reber_and_dyck_strings_are_in_their_languages():
    for sentence in Grammar.load("reber").sample(200, seed=0):
        assert re.fullmatch("B(TS*XS|(TS*XX|P)(T*VPX)*T*V(V|PS))E", "".join(sentence))
    for sentence in Grammar.load("dyck-2").sample(200, seed=0):
        text = "".join(sentence)
        while "()" in text or "[]" in text:
            text = text.replace("()", "").replace("[]", "")
        assert sentence and not text


def test_elman_agrees_across_a_relative_clause():
    following = Grammar.load("elman").next_word("boys who Mary chases")
    assert {w for w, p in following.items() if p} == {
        "chase",
        "feed",
        "see",
        "hear",
        "walk",
        "live",
    }


@pytest.mark.parametrize("boundary", [{}, {"boundary": "."}, {"boundary": None}])
def test_a_built_in_grammar_and_a_model_take_the_same_boundary(boundary):
    grammar = Grammar.load("l3-train", **boundary)
    sample = grammar.sample(300, seed=0)
    model = cascade.Predictor("8R", **boundary).fit(sample)
    assert grammar.boundary == model.boundary
    assert 0 < cascade.divergence(grammar, model, sample) < 3


def test_l2s_full_stop_is_followed_by_the_boundary_unless_it_is_made_the_boundary():
    scores = Grammar.load("l2-test").surprisal("Mary loves John .")
    assert list(scores.word[-2:]) == [".", "</s>"]
    assert scores.surprisal.iloc[-1] == pytest.approx(0, abs=1e-12)
    assert Grammar.load("l2-test", boundary=".").surprisal("Mary loves John .").word.iloc[-1] == "."
