import pytest

from cascade import CascadeError, CascadeWarning, Grammar

pytestmark = pytest.mark.filterwarnings("error")
DOUBLING = "\n".join(f"N{i} -> N{i + 1} N{i + 1}" for i in range(60)) + "\nN60 -> a"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("S -> a\nT -> b", "line 2: T is unreachable from S"),
        ("S -> a\nT -> S b", "line 2: T is unreachable from S"),
        ("S -> a\nROOT -> S b", "%start ROOT"),
        ("S -> Noun Verbb | Verb\nNoun -> a\nVerb -> b", "line 1: Verbb has no.*mean Verb"),
        ("S -> NP | np b\nNP -> a", "np has no rules.*did you mean NP"),
        ("S -> A Noun\nA -> Nuon\nNoun -> a", "line 2: Nuon has no rules.*mean Noun"),
        ("S -> NP VP\nNP -> a", "VP has no rules.*is a rule missing"),
        ("S -> NP\nNP -> 'a' | 'b' | Name", "line 2: Name has no rules"),
        ("NP -> a\nVP -> b NP\nTop -> NP VP", "line 1: .*%start Top"),
        ("NP -> a [0.8] | that S\nS -> NP b", "%start S"),
        ("S -> a | ε", "write '' for an empty"),
        ("S -> a (0.3) | b", r"\(0.3\) is read as a word"),
        ("S ->\n | a\n | b", "line 1: .*empty alternative of S"),
    ],
)
def test_likely_mistakes_warn_once(text, message):
    with pytest.warns(CascadeWarning, match=message) as caught:
        Grammar.parse(text)
    assert len(caught) == 1


def test_ordinary_unquoted_words_do_not_warn():
    text = "S -> Noun who Name | A\nNoun -> noun | nouns\nName -> Mary | IBM\nA -> a A | a"
    assert len(Grammar.parse(text).vocabulary) == 7


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("S -> a | A\nA -> B b\nB -> B c", "line 3: B derives nothing"),
        ("S -> S a [1] | b [0]", "S derives nothing"),
        ("S -> ''", "only the empty sentence"),
        ("S -> S S [0.6] | a", "never terminate.*probability 0.666667"),
        ("S -> a | A\nA -> A A A [0.5] | b", "line 2.*probability 0.809017.*through A "),
        ("%boundary .\nS -> A b\nA -> a .", "line 2.*follow the boundary"),
        ("%boundary none\nS -> '' [1] | b [1e-200]", "almost always empty"),
        (DOUBLING, "past the limit"),
    ],
)
def test_what_is_no_distribution_is_refused(text, message):
    with pytest.raises(CascadeError, match=message):
        Grammar.parse(text)


def test_an_infinite_mean_length_needs_a_bound():
    grammar = Grammar.parse("S -> NP v\nNP -> n | NP PP\nPP -> p NP")
    with pytest.raises(CascadeError, match=r"line 2.*length is infinite.*NP, PP.*--max-length"):
        grammar.sample(1, seed=0)
    sample = grammar.sample(50, seed=0, max_length=20)
    assert max(map(len, sample)) <= 20
    assert grammar.perplexity(sample) < 4


def test_a_cycle_that_rounding_closes_is_refused():
    grammar = Grammar.parse("S -> S [1] | a [1e-300]")
    with pytest.raises(CascadeError, match="too small to tell from zero"):
        grammar.next_word()
    with pytest.raises(CascadeError, match="without adding a word"):
        grammar.sample(1, seed=0, max_length=5)


def test_a_cycle_that_would_lose_most_digits_is_refused():
    with pytest.raises(CascadeError, match="too small to tell from zero"):
        Grammar.parse("S -> S b [1] | a [1e-12]").next_word()
