import pytest

from cascade import CascadeError, CascadeWarning
from cascade.data import read_data
from cascade.data.readers.tables import read_frame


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


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("header", "rows", "columns"),
    [
        ("id\ttext", "1\ta b\n2\tb a\n", "item,sentence"),
        ("Nr;Satz", "1;a b\n", "-,sentence"),
        ("src\ttgt", "hop\tH\nspin\tS\n", "source,target"),
        ("English\tFrench", "the cat\tle chat\nthe dog\tle chien\n" * 40, "source,target"),
    ],
)
def test_an_unfamiliar_header_is_warned_of_with_remedies_that_work(write, header, rows, columns):
    with pytest.warns(CascadeWarning, match="line 1: .*delete that line or give it") as caught:
        read_data(write(f"{header}\n{rows}"), columns=columns)
    assert len(caught) == 1
    renamed = columns.replace(",", "\t" if "\t" in header else ";")
    for text in (rows, f"{renamed}\n{rows}"):
        assert len(read_data(write(text), columns=columns)) == rows.count("\n")
