"""Weighted rules as a spreadsheet saves them: under a header, or between commas or semicolons."""

from collections.abc import Iterable

from cascade.data.readers.files import TextFile
from cascade.data.readers.grids import Grid, fold, split_line
from cascade.grammar.tokens import ARROW, NUMBER

_COLUMNS = "weight, left side and right side"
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
                if "".join(cells[3:]).strip():  # notes, or more of the right side?
                    raise file.error(f"found the columns {line!r:.80}; expected {_COLUMNS}", number)
                return _rows(file, separator, after=number)
            if NUMBER.fullmatch(cells[0].strip()) and len(cells[1].split()) == 1:
                plain = separator == "\t" and not line.startswith('"')
                return file if plain else _rows(file, separator, after=0)
        if ARROW.search(line):
            break
    return file


def _rows(file: TextFile, separator: str, after: int) -> Iterable[tuple[int, str]]:
    for number, cells in Grid(file, separator).rows(after):
        weight, left, *_ = *map(str.strip, cells), ""
        if not weight.startswith("#") and not (NUMBER.fullmatch(weight) and len(left.split()) == 1):
            raise file.error(f"found {separator.join(cells)!r:.80}; expected {_COLUMNS}", number)
        yield number, "\t".join(cells)
