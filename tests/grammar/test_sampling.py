import copy
import pickle
from collections import Counter

import pytest
from scipy.stats import chisquare

import cascade
from cascade import CascadeError, Grammar, Tree
from cascade.grammar import sampling


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(sampling, "_PATIENCE", 20_000)


def fits(sample, expected):
    """Whether counts agree with probabilities; what is not listed, or is rare, is one cell."""
    counts = Counter(map(tuple, sample))
    assert not any(counts[s] for s, p in expected.items() if p == 0)
    common = sorted((s for s, p in expected.items() if p * len(sample) > 10), key=expected.get)[1:]
    seen, due = [counts[s] for s in common], [expected[s] * len(sample) for s in common]
    return chisquare([*seen, len(sample) - sum(seen)], [*due, len(sample) - sum(due)])[1] > 1e-3


@pytest.mark.parametrize("seed", range(6))
def test_frequencies_agree_with_exact_probabilities(seed, random_grammar, probability):
    case = random_grammar(seed)
    expected = {tuple(s): probability(case.grammar, s) for s in case.strings(3)}
    assert fits(case.grammar.sample(10_000, seed=seed), expected)


@pytest.mark.parametrize("seed", range(6))
def test_lengths_drawn_from_tables_follow_the_grammar(seed, random_grammar, monkeypatch):
    monkeypatch.setattr(sampling, "_MISSES_BEFORE_TABLES", 1)
    case = random_grammar(seed)
    totals = {tuple(s): case.total(s) for s in case.strings(3) if len(s) >= 2}
    sample = case.grammar.sample(3000, seed=seed, min_length=2, max_length=3)
    assert {len(sentence) for sentence in sample} <= {2, 3}
    assert fits(sample, {s: p / sum(totals.values()) for s, p in totals.items()})


def test_lengths_too_rare_to_wait_for_are_drawn():
    sample = Grammar.load("anbn").sample(3, seed=0, min_length=400, max_length=401)
    assert list(sample) == [["a"] * 200 + ["b"] * 200] * 3


def test_a_seed_fixes_the_sample_and_more_sentences_extend_it():
    grammar = Grammar.load("l2-train")
    assert grammar.sample(20, seed=3) == grammar.sample(50, seed=3)[:20]
    assert grammar.sample(20, seed=3) != grammar.sample(20, seed=4)
    assert " ".join(Grammar.load("l3-test").sample(2, seed=0)[1]) == "bats hit bats ."


def test_trees_are_those_of_the_sentences():
    grammar = Grammar.load("l3-train")
    trees = grammar.sample_trees(50, seed=1)
    assert [tree.leaves() for tree in trees] == list(grammar.sample(50, seed=1))
    assert {n.label for t in trees for n in t.subtrees()} == {"S", "NP", "N", "V", "RC", "PP", "P"}


def test_a_filter_picks_a_depth_of_embedding():
    sample = Grammar.load("l2-test").sample(20, seed=0, where=lambda tree: tree.depth("RC") == 3)
    assert all(3 <= sentence.count("who") <= 6 for sentence in sample)


def test_each_token_has_the_class_that_it_was_drawn_from():
    sample = Grammar.parse("S -> N to V\nN -> fish\nV -> fish").sample(1, seed=0)
    assert sample.classes[0] == ["N", "to", "V"]


def test_distinct_and_disjoint_sets():
    grammar = Grammar.parse("%boundary .\nS -> D D .\nD -> 1 | 2 | 3")
    first = grammar.sample(5, seed=0, distinct=True)
    second = grammar.sample(4, seed=0, distinct=True, exclude=[s[:-1] for s in first])
    assert len(set(map(tuple, first + second))) == 9


def test_a_filtered_sample_is_marked_and_has_a_divergence(recwarn):
    grammar = Grammar.load("anbn")
    short = grammar.sample(20, seed=0, max_length=4)
    assert short.filtered and not grammar.sample(20, seed=0).filtered
    assert cascade.divergence(grammar, grammar, short) == pytest.approx(0, abs=1e-6)
    assert not recwarn


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n": 50, "distinct": True}, "found only .* of 50 .* were repeats"),
        ({"where": lambda tree: False}, "found only 0 .* failed the filter"),
        ({"max_length": 2, "exclude": "a b"}, "were excluded"),
        ({"min_length": 5, "max_length": 5}, "no sentence of 5 to 5 words"),
        ({"min_length": 500}, "outside the length bounds"),
        ({"max_length": 1}, "shortest sentence has 2 words"),
        ({"min_length": 9, "max_length": 4}, "above max_length"),
        ({"n": 10**12}, "MB of memory"),
        ({"n": -1}, "n=-1"),
        ({"seed": 0.5}, "seed is 0.5"),
        ({"where": "S"}, "function of a tree"),
    ],
)
def test_a_request_that_cannot_be_met_ends_in_a_message(options, message, impatient):
    with pytest.raises(CascadeError, match=message):
        Grammar.load("anbn").sample(**{"n": 1, "seed": 0} | options)


def test_deep_trees_need_no_recursion():
    grammar = Grammar.parse("S -> a S [0.9999] | b")
    (tree,) = grammar.sample_trees(1, seed=0, min_length=20_000)
    assert tree.depth() == len(tree.leaves()) == str(tree).count("(S") >= 20_000
    assert len({tree, pickle.loads(pickle.dumps(tree)), copy.deepcopy(tree)}) == 1


def test_trees_can_be_built_and_read():
    tree = Tree("S", [Tree("NP", ["a", Tree("NP", [])]), "b"])
    assert str(tree) == "(S (NP a (NP)) b)"
    assert (tree.depth(), tree.depth("NP"), tree.depth("VP")) == (3, 2, 0)
    assert [node.leaves() for node in tree.subtrees("NP")] == [["a"], []]
    assert tree != Tree("S", [Tree("NP", ["a"]), Tree("NP", []), "b"])
