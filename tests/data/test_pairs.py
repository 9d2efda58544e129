from dataclasses import dataclass

import pytest

from cascade import CascadeError, CascadeWarning, Grammar, Pairs
from cascade.data import read_data

EXPECTED = [(["a", "é"], "rev", ["é", "a"]), (["NA", "#"], "copy", ["NA", "#"])]


@pytest.mark.parametrize(
    "text",
    [
        "a é rev\té a\nNA # copy\tNA #\n",
        "a é\trev\té a\nNA #\tcopy\tNA #\n",
        "source\tannotation\ttarget\na é\trev\té a\nNA #\tcopy\tNA #\n",
    ],
)
def test_each_form_reads_the_same_however_it_was_saved(save_as, text):
    assert list(read_data(save_as(text))) == EXPECTED


@pytest.mark.parametrize(
    "text",
    [
        "a é;rev;é a\nNA #;copy;NA #\n",
        "a é rev,é a\nNA # copy,NA #\n",
        "Source Cue\tTarget\na é rev\té a\nNA # copy\tNA #\n",
        "input,output\na é rev,é a\nNA # copy,NA #\n",
        "My pairs;;\nTARGET;Source;Cue\né a;a é;rev\n;;\nNA #;NA #;copy\n",
    ],
)
def test_spreadsheets_forms_are_read(write, text):
    assert list(Pairs.load(write(text))) == EXPECTED


@pytest.mark.parametrize("name", ["p.tsv", "p.csv", "p.txt.gz"])
def test_awkward_words_and_labels_survive_saving(tmp_path, awkward, name):
    pairs = Pairs([([w, "x", w], w, [w]) for w in awkward], labels={"type": awkward})
    pairs.save(tmp_path / name)
    loaded = read_data(tmp_path / name)
    assert list(loaded) == list(pairs)
    assert loaded.labels["type"].tolist() == awkward


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a x\ta\nb x\tb\nc x\n", r"line 3: found 1 filled column"),
        ("walk\twalked\n", "line 1: found 0 words as the source"),
        ("a\tx y\ta\n", "line 1: found 2 words as the cue"),
        ("source\ttarget\tkind\na\ta\tx\n", "cannot tell which of source, target, kind"),
        ("source\tcue\ttarget\n", "a header and no pairs"),
        ("just a sentence\n", "expected pairs"),
    ],
)
def test_a_malformed_file_is_refused_with_the_cause(write, text, message):
    with pytest.raises(CascadeError, match=message):
        Pairs.load(write(text))


def test_a_header_with_other_names_is_warned_of(write):
    with pytest.warns(CascadeWarning, match="line 1: .* if it is a header"):
        Pairs.load(write("before\tkind\tafter\n" + "a b\trev\tb a\n" * 4))


def test_parts_and_sums_keep_their_labels():
    pairs = Pairs(EXPECTED, labels={"type": [1, 2]})
    joined = pairs[::-1] + Pairs([("z", "copy", "z")])
    assert list(joined) == [*EXPECTED[::-1], (["z"], "copy", ["z"])]
    assert joined.labels["type"].tolist() == ["2", "1", ""]


def test_a_wrong_shape_is_refused():
    with pytest.raises(CascadeError, match=r"pair 1: .* expected \(source, cue, target\)"):
        Pairs([("a", "b")])
    with pytest.raises(CascadeError, match="found 1 values for the label 'type', expected 2"):
        Pairs(EXPECTED, labels={"type": ["x"]})


@dataclass
class Tree:
    label: str
    children: list

    def leaves(self):
        return [w for c in self.children for w in ([c] if isinstance(c, str) else c.leaves())]


def test_withheld_pairs_become_a_named_test_set():
    trees = [Tree("S", [Tree("N", ["a"])]), Tree("S", [Tree("N", ["b"]), "c"])]
    pairs = Pairs.from_trees(
        trees,
        {"copy": lambda t: t, "rev": lambda t: t.leaves()[::-1], "never": lambda t: None},
        withhold={"long": lambda tree, cue: cue == "rev" and len(tree.children) > 1},
        labels={"length": lambda tree: len(tree.leaves())},
    )
    assert pairs == Pairs([("a", "copy", "a"), ("a", "rev", "a"), ("b c", "copy", "b c")])
    assert pairs.labels["length"].tolist() == ["1", "1", "2"]
    assert pairs.withheld == {"long": Pairs([("b c", "rev", "c b")])}
    assert list(pairs.withheld["long"].sources.classes) == [["N", "c"]]


def test_sources_have_the_classes_of_the_grammars_own_sample():
    grammar = Grammar.load("questions")
    pairs = Pairs.from_trees(grammar.sample_trees(30, seed=1), {"copy": lambda tree: tree})
    assert pairs.sources.classes == grammar.sample(30, seed=1).classes


def test_a_rule_that_withholds_nothing_is_warned_of():
    with pytest.warns(CascadeWarning, match="'withheld' withholds none of the 1 pairs"):
        Pairs.from_trees([Tree("S", ["a"])], {"copy": lambda t: t}, withhold=lambda *_: False)
