"""Weighted rules as a spreadsheet saves them: under a header, or between commas or semicolons."""

from collections.abc import Iterable

from cascade.data.files import TextFile
from cascade.data.tables import fold, read_rows, split_line
from cascade.grammar.tokens import ARROW, NUMBER

_WEIGHT_COLUMNS = ("weight", "probability")
_SEPARATORS = "\t;,"  # the comma last, because a weight may be written 0,5


def rule_lines(file: TextFile) -> Iterable[tuple[int, str]]:
    """A grammar file's numbered lines. A table's rows come with tabs, and without its header."""
    for number, line in file.head:
        if line.lstrip().startswith("#"):
            continue
        for separator in _SEPARATORS:
            cells = split_line(line, separator)
            if len(cells) < 3:
                continue
            if fold(cells[0]) in _WEIGHT_COLUMNS:
                return _rows(file, separator, after=number)
            if NUMBER.fullmatch(cells[0].strip()) and len(cells[1].split()) == 1:
                return file if separator == "\t" else _rows(file, separator, after=0)
        if ARROW.search(line):
            break
    return file


def _rows(file: TextFile, separator: str, after: int) -> Iterable[tuple[int, str]]:
    return ((number, "\t".join(cells)) for number, cells in read_rows(file, separator, after=after))
