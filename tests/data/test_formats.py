import pytest

from cascade import CascadeError, Corpus, MinimalPairs, Pairs
from cascade.data import read_data

BLIMP = (
    '{"sentence_good":"a é","sentence_bad":"é a","linguistics_term":"order","UID":"order_1"}\n'
    '{"sentence_good":"b","sentence_bad":"c"}\n'
)


@pytest.mark.parametrize(
    ("text", "options", "kind", "length"),
    [
        ("a b\nb a\n", {}, Corpus, 2),
        ("a b\t\nb\ta\nc\n", {}, Corpus, 3),
        ("{ a }\none , sentence , more\nsentence\nsource , target\n", {}, Corpus, 4),
        ("item,sentence\n1,a b\n", {}, Corpus, 1),
        ("item no\tSentence\n1\ta b\n", {}, Corpus, 1),
        ("item\ttext\n1\ta b\n", {"column": "text"}, Corpus, 1),
        ("item,sentence\n1,a b\n", {"format": "text"}, Corpus, 2),
        ("a x\ta\n", {}, Pairs, 1),
        ("a x\ta\n", {"format": "text"}, Corpus, 1),
        ("source,cue,target\na,x,a\n", {}, Pairs, 1),
        (BLIMP, {}, MinimalPairs, 2),
        ("Sentence_Good;sentence_bad\na;b\n", {}, MinimalPairs, 1),
        ("a b\nb a\n", {"format": "zorro"}, MinimalPairs, 1),
    ],
)
def test_one_rule_decides_what_a_file_is(write, text, options, kind, length):
    data = read_data(write(text), **options)
    assert (type(data), len(data)) == (kind, length)


def test_blimp_reads_the_same_however_it_was_saved(save_as):
    pairs = read_data(save_as(BLIMP, "mine.jsonl"))
    assert (pairs.good, pairs.bad) == (Corpus(["a é", "b"]), Corpus(["é a", "c"]))
    assert (pairs.phenomena, pairs.paradigms) == (("order", "mine"), ("order_1", "mine"))


def test_zorro_puts_the_ungrammatical_sentence_first(save_as):
    pairs = MinimalPairs.load(save_as("é a\na é\n", "order-short.txt"), format="zorro")
    assert (pairs.good, pairs.bad) == (Corpus(["a é"]), Corpus(["é a"]))
    assert (pairs.phenomena, pairs.paradigms) == (("order",), ("order-short",))


def test_a_folder_is_all_its_files_of_the_format(write, tmp_path):
    for name, text in [("b.txt", "x\ny"), ("a.txt", "p\nq"), ("c.jsonl", BLIMP)]:
        write(text, name)
    assert read_data(tmp_path, format="zorro").good == Corpus(["q", "y"])
    assert len(read_data(tmp_path)) == 2


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("a\nb\nc\n", {"format": "zorro"}, "line 3: found 3 sentences, an odd number"),
        ("// note\n" + BLIMP, {}, "line 1: .* expected one JSON object a line"),
        (BLIMP + '{"sentence_good": "a"}', {}, "line 3: found None as sentence_bad"),
        ("a\n", {"format": "conll"}, "expected one of text, pairs, blimp, zorro"),
        ("a\n", {"format": "pairs", "column": "a"}, "but the format is pairs"),
    ],
)
def test_a_malformed_file_is_refused_with_the_cause(write, text, options, message):
    with pytest.raises(CascadeError, match=message):
        read_data(write(text), **options)


def test_a_zorro_file_from_a_spreadsheet_loses_only_the_spreadsheets_quotes(save_as):
    pairs = read_data(save_as('"yes , he go"\n" yes "\n'), format="zorro")
    assert (pairs.bad[0], pairs.good[0]) == (["yes", ",", "he", "go"], ['"', "yes", '"'])


def test_pairs_side_by_side_are_not_taken_for_zorros_lines(write):
    with pytest.raises(CascadeError, match=r"line 1: found 2 columns.*sentence_good"):
        read_data(write("he go\the goes\nwe goes\twe go\n"), format="zorro")
