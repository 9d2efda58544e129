import io

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cascade.data.readers.grids import unescape
from cascade.data.readers.tables import read_frame
from cascade.data.table_writing import escape, write_frame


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


@pytest.mark.parametrize("cell", ["\t=2+2", " @a", "\n+x", "\r-x", " '=x"])
def test_a_formula_after_white_space_stays_text(cell):
    assert escape(cell) == "'" + cell.lstrip()
    assert unescape(escape(cell)) == cell.lstrip()


@pytest.mark.parametrize("cell", ["' - he said", "'\t- he said", "'' = x"])
def test_a_quote_that_is_a_word_is_not_taken_for_the_guard(write, cell):
    assert escape(cell) == cell
    assert read_frame(write(f"sentence,n\n{cell},1\n"), ["n"]).sentence[0] == cell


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
