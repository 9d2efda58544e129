import pytest

from cascade import CascadeError, Grammar

pytestmark = pytest.mark.filterwarnings("error")
TEXT = "S -> NP v NP\nNP -> N [0.8] | N of NP\nN -> a [0.5] | b [0.3] | c"


def support(grammar, prefix):
    return {word: p for word, p in grammar.next_word(prefix).items() if p}


@pytest.mark.parametrize("edit", ["N -> a", "N -> 'a'", "a"])
def test_removing_everywhere_keeps_the_proportions_of_the_rest(edit):
    assert support(Grammar.parse(TEXT).without(edit), "b v") == pytest.approx({"b": 0.6, "c": 0.4})


@pytest.mark.parametrize(
    ("under", "gaps"),
    [
        ("NP", ["", "b of", "b v", "b v b of"]),
        ("S > NP", ["", "b v"]),
        ("S > NP > N", ["", "b v"]),
        ("S > NP[1]", [""]),
        ("S>NP[2]", ["b v"]),
        ("NP > NP", ["b of", "b v b of"]),
        ("S > NP[2] > NP", ["b v b of"]),
    ],
)
def test_a_path_limits_the_edit(under, gaps):
    grammar = Grammar.parse(TEXT).without("a", under=under)
    assert [p for p in ["", "b of", "b v", "b v b of"] if "a" not in support(grammar, p)] == gaps
    assert Grammar.parse(str(grammar)) == grammar


def test_a_path_can_end_at_the_nonterminal_that_is_edited():
    for under in ("S > NP[1]", "S"):
        grammar = Grammar.parse(TEXT).reweight("NP -> N of NP [0.5]", under=under)
        assert grammar.next_word("a")["of"] == pytest.approx(0.5)
        assert grammar.next_word("a of a")["of"] == pytest.approx(0.2)


def test_reweighting_leaves_the_rest_in_proportion():
    grammar = Grammar.parse(TEXT)
    expected = {"a": 0.9, "b": 0.06, "c": 0.04}
    assert support(grammar.reweight("N -> a [0.9]"), "") == pytest.approx(expected)
    assert support(grammar.reweight("N -> a [90] | b [6] | c [4]"), "") == pytest.approx(expected)
    assert grammar == Grammar.parse(TEXT)


def test_what_loses_all_its_rules_is_dropped_from_its_parents():
    grammar = Grammar.parse("S -> A x [0.5] | b [0.3] | c\nA -> a").without("a")
    assert grammar.next_word() == pytest.approx({"b": 0.6, "c": 0.4, "</s>": 0})


def test_edits_compose_and_keep_the_classes():
    grammar = Grammar.parse(TEXT).without("a", under="S > NP[1]").without("b", under="S > NP")
    assert (list(support(grammar, "")), list(support(grammar, "c v"))) == (["c"], ["a", "c"])
    assert grammar.word_classes == Grammar.parse(TEXT).word_classes
    assert {name for row in grammar.sample(50, seed=0).classes for name in row} == {"N", "v", "of"}


def test_two_edits_turn_l2_into_its_gappy_version():
    full = Grammar.load("l2-test")
    gappy = full.without("mouse cat", under="S > NP_sing").without("dogs boys", under="S > NP_plur")
    sample = full.sample(100, seed=0)
    expected = Grammar.load("l2-train").surprisal(sample)["surprisal"]
    assert list(gappy.surprisal(sample)["surprisal"]) == pytest.approx(list(expected))


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda g: g.without("z"), "no word 'z'"),
        (lambda g: g.without("N -> z"), "no rule N -> z"),
        (lambda g: g.without("NPP -> N"), "did you mean NP"),
        (lambda g: g.without("a", under="S"), "under S; a path has to reach its parent"),
        (lambda g: g.without("a", under="S > NP[3]"), "no word 'a' under"),
        (lambda g: g.without("a", under="S > > NP"), "expected a path"),
        (lambda g: g.without("a b c"), "no sentence left"),
        (lambda g: g.without(["a"]), "expected strings"),
        (lambda g: g.reweight("N -> a"), "no probability"),
        (lambda g: g.reweight("N -> a [2]"), "leaves nothing"),
    ],
)
def test_mistaken_edits_are_named(edit, message):
    with pytest.raises(CascadeError, match=message):
        edit(Grammar.parse(TEXT))
