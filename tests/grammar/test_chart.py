import math
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import cascade
from cascade import CascadeError, Grammar
from cascade.grammar import chart, links


@pytest.mark.parametrize("seed", range(30))
def test_word_probabilities_multiply_to_the_total_over_all_parses(seed, random_grammar):
    case = random_grammar(seed)
    sentences = case.strings(2) + list(
        case.grammar.sample(3, seed=seed, max_length=9, min_length=0)
    )
    bits = case.grammar.surprisal(sentences).groupby("sentence")["surprisal"].sum()
    assert list(2**-bits) == pytest.approx([case.total(s) for s in sentences], rel=1e-9, abs=0)


@pytest.mark.parametrize("boundary", ["</s>", None])
@pytest.mark.parametrize("seed", range(30, 50))
def test_distributions_sum_to_one_and_agree_with_surprisal(seed, boundary, random_grammar):
    grammar = random_grammar(seed).grammar.with_boundary(boundary)
    sentence = max(grammar.sample(20, seed=seed, max_length=12), key=len)
    bits = grammar.surprisal([sentence])["surprisal"]
    for position, word in enumerate(sentence):
        following = grammar.next_word(sentence[:position])
        assert sum(following.values()) == pytest.approx(1, abs=1e-10)
        assert following[word] == pytest.approx(2 ** -bits[position], rel=1e-10)


def test_large_tables_are_followed_to_the_same_result(random_grammar, monkeypatch, probability):
    monkeypatch.setattr(links, "_FEW_LINKS", 0)
    case = random_grammar(0)
    for sentence in case.grammar.sample(5, seed=0, min_length=4, max_length=9):
        assert probability(case.grammar, sentence) == pytest.approx(
            case.total(sentence), rel=1e-9, abs=0
        )


def test_left_recursion_is_geometric():
    grammar = Grammar.parse("S -> S a [0.3] | b")
    assert grammar.next_word() == pytest.approx({"b": 1, "a": 0, "</s>": 0})
    assert grammar.next_word("b a a") == pytest.approx({"a": 0.3, "</s>": 0.7, "b": 0})


def test_left_recursion_hidden_behind_an_empty_rule():
    grammar = Grammar.parse("S -> E S a [0.4] | b\nE -> e [0.25] | ''")
    assert grammar.next_word()["b"] == pytest.approx(0.6 / (1 - 0.4 * 0.75))


def test_the_empty_sentence_solves_a_quadratic():
    grammar = Grammar.parse("S -> S S [0.3] | a [0.3] | ''")
    assert grammar.next_word()["</s>"] == pytest.approx((1 - math.sqrt(1 - 4 * 0.3 * 0.4)) / 0.6)


def test_a_nonterminal_that_is_always_empty_changes_nothing():
    grammar = Grammar.parse("S -> E a E [0.2] | b\nE -> E E | ''")
    assert grammar.next_word() == pytest.approx({"a": 0.2, "b": 0.8, "</s>": 0})


def test_unit_cycles_are_summed():
    grammar = Grammar.parse("S -> A [0.5] | a\nA -> S [0.8] | b")
    assert grammar.next_word()["a"] == pytest.approx(0.5 / (1 - 0.4))


@pytest.mark.parametrize("p", [0.4, 0.5])
def test_ambiguity_gives_catalan_numbers(p, probability):
    grammar, n = Grammar.parse(f"S -> S S [{p}] | a"), 40
    parses = math.comb(2 * n - 2, n - 1) // n
    expected = parses * p ** (n - 1) * (1 - p) ** n
    assert probability(grammar, "a " * n) == pytest.approx(expected, rel=1e-9, abs=0)


def test_long_strings_do_not_underflow():
    table = Grammar.load("anbn").surprisal("a " * 1500 + "b " * 1500)
    assert table["surprisal"].sum() == pytest.approx(1500)


def test_a_reading_far_below_the_smallest_float_can_still_win():
    grammar = Grammar.parse("S -> A | B\nA -> a A [0.99] | x\nB -> a B [0.01] | y")
    table = grammar.surprisal("a " * 400 + "y")
    assert table["surprisal"].sum() == pytest.approx(1 - 400 * math.log2(0.01) - math.log2(0.99))


def test_right_recursion_takes_a_bounded_number_of_completions_a_word(monkeypatch):
    calls, complete = [], chart.Chart._complete
    monkeypatch.setattr(chart.Chart, "_complete", lambda *a: calls.append(1) or complete(*a))
    table = Grammar.parse("S -> a S [0.75] | ''").surprisal("a " * 500)
    assert table["surprisal"].sum() == pytest.approx(2 - 500 * math.log2(0.75))
    assert len(calls) < 3 * 500


def test_an_impossible_word_and_those_after_it_are_marked():
    table = Grammar.load("anbn").surprisal(["a b b a", "a b"])
    assert list(table["impossible"]) == [False, False, True, True, True, False, False, False]
    assert np.isposinf(table["surprisal"][table["impossible"]]).all()
    assert Grammar.load("anbn").perplexity("b") == math.inf


def test_an_impossible_prefix_is_named():
    with pytest.raises(CascadeError, match="word 3, 'b', is impossible"):
        Grammar.load("anbn").next_word("a b b")


def test_a_word_of_probability_zero_is_known_but_impossible():
    assert Grammar.parse("S -> a [1] | b [0]").surprisal("b")["impossible"][0]


def test_a_boundary_in_the_rules_is_scored_once(probability):
    grammar = Grammar.parse("%boundary .\nS -> a . [0.2] | a [0.3] | a b .")
    assert grammar.next_word("a") == pytest.approx({".": 0.5, "b": 0.5, "a": 0})
    assert probability(grammar, "a b") == probability(grammar, "a b .") == pytest.approx(0.5)


def test_no_word_follows_the_boundary():
    table = Grammar.load("anbn").surprisal("a b </s> a b")
    assert list(table["impossible"]) == [False] * 3 + [True] * 3


def test_with_no_boundary_the_next_sentence_follows():
    grammar = Grammar.parse("%boundary none\nS -> a [0.2] | b c [0.2] | b [0.6]")
    assert grammar.next_word("b") == pytest.approx({"c": 0.25, "a": 0.15, "b": 0.6})


def test_results_do_not_depend_on_the_cache_or_on_threads(monkeypatch):
    grammar = Grammar.load("l2-train")
    sample = grammar.sample(40, seed=0)
    expected = pickle.loads(pickle.dumps(grammar)).surprisal(sample)
    monkeypatch.setattr(chart, "_CACHE_BYTES", 20_000)
    with ThreadPoolExecutor(2) as pool:
        assert all(table.equals(expected) for table in pool.map(grammar.surprisal, [sample] * 2))


def test_divergence_between_two_grammars_has_its_closed_form():
    fair, bent = Grammar.parse("S -> a | b"), Grammar.parse("S -> b [0.8] | a")
    expected = (0.5 * math.log(0.5 / 0.2) + 0.5 * math.log(0.5 / 0.8)) / 2
    assert cascade.divergence(fair, bent, ["a", "b"]) == pytest.approx(expected, rel=1e-5)
