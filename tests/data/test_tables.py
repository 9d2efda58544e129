import io

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cascade import CascadeError, CascadeWarning
from cascade.data.readers.tables import escape, read_frame, unescape
from cascade.data.table_writing import write_frame


@settings(derandomize=True, deadline=None, database=None)
@given(st.text("'=+@-1.ea \t", max_size=5))
def test_unescaping_undoes_escaping(cell):
    assert unescape(escape(cell)) in (cell, cell.lstrip())


def test_formulas_are_written_as_text_and_numbers_as_numbers():
    frame = pd.DataFrame({"=w": ["=1+1", "'@a", "-1.5", "-"], "n": [-1.5, None, 1e-9, 2]})
    safe, raw = io.StringIO(), io.StringIO()
    write_frame(frame, safe)
    write_frame(frame, raw, raw=True)
    assert safe.getvalue() == "'=w,n\n'=1+1,-1.5\n''@a,\n-1.5,1e-09\n-,2.0\n"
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


@pytest.mark.parametrize("cell", ["\t=2+2", " @a", "\n+x", "\r-x", " '=x"])
def test_a_formula_after_white_space_stays_text(cell):
    assert escape(cell) == "'" + cell.lstrip()
    assert unescape(escape(cell)) == cell.lstrip()


@pytest.mark.parametrize("cell", ["' - he said", "'\t- he said", "'' = x"])
def test_a_quote_that_is_a_word_is_not_taken_for_the_guard(write, cell):
    assert escape(cell) == cell
    assert read_frame(write(f"sentence,n\n{cell},1\n"), ["n"]).sentence[0] == cell


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("separator", "\t,;")
def test_a_line_break_in_a_spreadsheets_cell_stays_in_its_row(write, separator):
    text = 'a|b|c\n1|"x ""y""\n\nz"|"p\nq"\n2|w|r\n3|v|s|extra\n'.replace("|", separator)
    with pytest.raises(CascadeError, match="line 7: found 4 cells"):
        read_frame(write(text), ["a"])
    rows = read_frame(write(text.partition("3")[0]), ["a"]).to_numpy().tolist()
    assert rows == [["1", 'x "y"\n\nz', "p\nq"], ["2", "w", "r"]]


@pytest.mark.filterwarnings("error")
def test_a_quotation_over_two_rows_between_tabs_does_not_join_them(write):
    frame = read_frame(write('a\tb\n1\t"I came.\n2\tI saw."\n'), ["a"])
    assert frame.b.tolist() == ['"I came.', 'I saw."']


@pytest.mark.parametrize(
    "text", ['n,b\n1,"x\n2,y\n3,z"\n', 'n;b;c\n1;"x;p\n2;y;q\n3;z";r\n', 'b\n"x\ny\nz"\n']
)
def test_quotes_that_may_span_rows_are_warned_of(write, text):
    with pytest.warns(CascadeWarning, match=r"line 2: .*quot.* 4"):
        read_frame(write(text), ["b"])


@pytest.mark.parametrize("last", ["", "z"])
def test_a_tab_in_a_spreadsheets_cell_stays_in_its_column(write, last):
    frame = read_frame(write(f'a\tb\tc\n1\t"x\t""y"""\t{last}\n'), ["a"])
    assert frame.to_numpy().tolist() == [["1", 'x\t"y"', last]]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("row", ['1,a b,"x, y\nz"', '1,a b,"x\ny, z"', '1,"x\ny, z",a b'])
def test_a_cell_of_several_lines_that_cannot_be_rows_is_not_warned_of(write, row):
    assert len(read_frame(write(f"a,b,c\n{row}\n"), ["a"])) == 1


@pytest.mark.parametrize(
    "cell", ["+wh", "-wh", "-", "+", "-LRB-", "+that-gap_2.b", "+e\u0301", "-कि"]
)
def test_a_signed_name_is_written_as_it_is_and_read_from_either_release(cell):
    assert escape(cell) == unescape(f"'{cell}") == cell
    assert unescape(escape(f"'{cell}")) == f"'{cell}"


@pytest.mark.parametrize(
    "cell",
    [
        "+A1",
        "-wh-b2",
        "-Sheet.A1",
        "+R1C1",
        "+SUM(x)",
        "-wh+gap",
        "+cmd|x",
        "-a b",
        "+2x",
        "--",
        "=wh",
        "@wh",
    ],
)
def test_whatever_could_compute_is_guarded(cell):
    assert (escape(cell), unescape(escape(cell))) == (f"'{cell}", cell)
