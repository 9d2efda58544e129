"""Tables with a word or a region in each row, whose rows are joined into running text."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby, pairwise, product

from cascade.data.boundaries import sentence_starts
from cascade.data.readers.tables import NUMBER, Table, fold
from cascade.errors import CascadeError

_MISSING = ("NA", "#N/A", "N/A", "n/a", "NaN")
# A comma may be a decimal point or may mark thousands, so it is neither.
_NUMBERED = re.compile(r"([^\d,]*)\d[^,]*")
_PLACES = ("region", "zone", "position")  # how columns of them are named


@dataclass(frozen=True)
class Row:
    number: int  # among the rows, from 0
    line: int
    words: list[str]
    cells: list[str]


def read_passages(table: Table) -> list[list[Row]]:
    """The rows of each group, in reading order."""
    file, reading = table.file, table.file.reading
    for name in [*reading.groups, *filter(None, [reading.order])]:
        if not table.has(name):
            raise file.error(
                table.header_line,
                f"found the columns {', '.join(table.header):.200}; expected {name!r} too",
            )
    text = table.position(reading.column or "")
    keys = [table.position(name) for name in reading.groups]
    groups: dict[tuple[str, ...], list[Row]] = {}
    warned = False
    for number, (line, cells) in enumerate(table):
        key = tuple(cells[i].strip() for i in keys)
        for name, cell in zip(reading.groups, key, strict=True):
            if cell in ("", *_MISSING):
                raise file.error(
                    line,
                    f"found no {name!r}; expected it in every row. In a spreadsheet, fill the "
                    "column down",
                )
        if not warned and (warned := cells[text].strip() in _MISSING):
            file.warn(
                line,
                f"{cells[text].strip()} is read as a word. If it stands for an empty region, leave "
                'the cell empty (in R, write with na = "")',
            )
        groups.setdefault(key, []).append(Row(number, line, reading.words(cells[text]), cells))
    if not any(row.words for rows in groups.values() for row in rows):
        raise CascadeError(f"{file.name} has no words in the column {reading.column!r}")
    order = reading.order
    passages = [rows if order is None else _ordered(table, order, rows) for rows in groups.values()]
    if order is None and reading.restart is None:
        _warn_of_second_starts(table, passages)
    return passages


def _cell(column: int, row: Row) -> str:
    return row.cells[column]


def _warn_of_second_starts(table: Table, passages: list[list[Row]]) -> None:
    columns = [i for i, name in enumerate(table.header) if fold(name).startswith(_PLACES)]
    for column, rows in product(columns, passages):
        runs = [next(run) for _, run in groupby(rows, partial(_cell, column))]
        first = runs[0].cells[column].strip()
        for row in runs[1:] if first in ("0", "1") else []:
            if row.cells[column].strip() == first:
                table.file.warn(
                    row.line,
                    f"{table.header[column]!r} starts again within a group, whose rows are read as "
                    "one sentence. Add a --group for the column that tells the sentences apart",
                )
                return


def _ordered(table: Table, column: str, rows: list[Row]) -> list[Row]:
    """Numbers count as numbers, also within text: r2 comes before r10."""
    position = table.position(column)
    cells = [fold(row.cells[position]) for row in rows]
    numeric = all(map(NUMBER.fullmatch, cells))
    stems = [found and found[1] for found in map(_NUMBERED.fullmatch, cells)]
    for row, stem in zip(rows, stems, strict=True) if not numeric else []:
        if stem is None or (None not in stems and stem != stems[0]):
            raise table.file.error(
                row.line,
                f"found {row.cells[position]!r:.40} as {column!r}; expected the row's place in its "
                "group: numbers such as 3 and 2.5, or one name with numbers, such as r2 and r10",
            )
    keys = [[float(cell)] if numeric else _natural(cell) for cell in cells]
    order = sorted(range(len(rows)), key=keys.__getitem__)
    for first, second in pairwise(order):
        if keys[first] == keys[second]:
            raise table.file.error(
                rows[second].line,
                f"found the {column!r} {cells[second]:.40} again, as on line {rows[first].line}; "
                "expected each once in a group. Add a --group for the column that tells them "
                "apart, such as the condition or the participant",
            )
    return [rows[i] for i in order]


def _natural(cell: str) -> list[str | float]:
    return [float(part) if i % 2 else part for i, part in enumerate(re.split("([0-9]+)", cell))]


def sentences_of(rows: Sequence[Row], *, restart: bool) -> Iterator[tuple[list[str], list[Row]]]:
    """A passage as one sentence or several: the words of each, and each word's row."""
    words = [word for row in rows for word in row.words]
    owners = [row for row in rows for _ in row.words]
    edges = [0, *(sentence_starts(words) if restart else []), len(words)]
    return ((words[a:b], owners[a:b]) for a, b in pairwise(edges) if a < b)
