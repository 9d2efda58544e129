import io

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cascade import CascadeError, CascadeWarning
from cascade.data.tables import escape, read_frame, unescape, write_frame


@settings(derandomize=True, deadline=None, database=None)
@given(st.text("'=+@-1.ea", max_size=5))
def test_unescaping_undoes_escaping(cell):
    assert unescape(escape(cell)) == cell


def test_formulas_are_written_as_text_and_numbers_as_numbers():
    frame = pd.DataFrame({"=w": ["=1+1", "'@a", "-1.5", "-"], "n": [-1.5, None, 1e-9, 2]})
    safe, raw = io.StringIO(), io.StringIO()
    write_frame(frame, safe)
    write_frame(frame, raw, raw=True)
    assert safe.getvalue() == "'=w,n\n'=1+1,-1.5\n''@a,\n-1.5,1e-09\n'-,2.0\n"
    assert raw.getvalue() == "=w,n\n=1+1,-1.5\n'@a,\n-1.5,1e-09\n-,2.0\n"


def test_awkward_words_survive_a_round_trip(write, awkward):
    stream = io.StringIO()
    write_frame(pd.DataFrame({"word": awkward, "n": 1}), stream)
    assert read_frame(write(stream.getvalue()), ["word"]).word.tolist() == awkward


@pytest.mark.parametrize(
    "text",
    [
        'a,b\n1,"x, y"\n',
        'a, b\n1, "x, y"\n',
        "a;b\n1;x, y\n",
        "a\tb\n1\tx, y\n",
        '"a"\t"b"\n1\t"x, y"\n',
        "sep=;\nMy table;;\n;;\na;b;\n;;\n1;x, y;\n",
        "a;b\n1;x, y\n\ufeffa;b\n",
    ],
)
def test_the_header_fixes_the_separator_and_ends_the_title(write, text):
    assert read_frame(write(text), ["A", "B"]).to_dict("list") == {"a": ["1"], "b": ["x, y"]}


def test_a_title_as_wide_as_the_table_is_warned_of(write):
    with pytest.warns(CascadeWarning, match="line 1: 'kind,text' is skipped as a title"):
        read_frame(write("kind,text\nsentence,a b\nword,c\n"), ["sentence"])


def test_a_quotation_mark_is_a_word_in_a_tab_separated_file(write):
    frame = read_frame(write('a\tb\n" hi\tthere "\n" so "\t"\n'), ["a"])
    assert frame.to_numpy().tolist() == [['" hi', 'there "'], ['" so "', '"']]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n1,x, y\n", "line 2: found 3 cells, but the header has 2"),
        ('a,b\n1,x\n2,"y\n3,z\n', "line 3: cannot read this row as CSV"),
        ("c,d\n1,2\n", "expected a header that names 'a'.*found 'c,d'"),
    ],
)
def test_an_ambiguous_table_is_refused_with_the_cause(write, text, message):
    with pytest.raises(CascadeError, match=message):
        read_frame(write(text), ["a"])


def test_a_quoted_last_cell_is_read_however_the_file_was_saved(save_as):
    table = read_frame(save_as('item,sentence\n1,"yes,no"\n'), ["sentence"])
    assert table["sentence"].tolist() == ["yes,no"]
