"""Tables with a word or a region in each row: which rows belong together, and in what order."""

import re
from itertools import pairwise
from typing import Any

from cascade.data.readers.grids import NUMBER, Cells, fold
from cascade.data.readers.tables import InputTable

_MISSING = ("NA", "#N/A", "N/A", "n/a", "NaN")
# A comma may be a decimal point or may mark thousands, so it is neither.
_NUMBERED = re.compile(r"([^\d,]*)\d[^,]*")
_PLACES = ("region", "zone", "position")  # how columns of them are named


def passages_of(table: InputTable, rows: list[Cells]) -> list[list[int]]:
    """The numbers of each group's rows, in reading order."""
    file = table.grid.file
    reading = file.reading
    for name in filter(None, [*reading.groups, reading.order]):
        if not table.has(name):
            raise file.error(
                f"found the columns {', '.join(table.header):.200}; expected {name!r} too",
                table.header_line,
            )
    passages = _grouped(table, rows)
    _warn_of_missing_words(table, rows)
    if reading.order is not None:
        return [_ordered(table, reading.order, rows, passage) for passage in passages]
    if reading.restart is None:
        _warn_of_second_starts(table, rows, passages)
    return passages


def _grouped(table: InputTable, rows: list[Cells]) -> list[list[int]]:
    file = table.grid.file
    positions = list(map(table.position, file.reading.groups))
    groups: dict[tuple[str, ...], list[int]] = {}
    for number, (_, cells) in enumerate(rows):
        key = tuple(cells[position].strip() for position in positions)
        groups.setdefault(key, []).append(number)
    for key, (first, *_) in groups.items():
        for name, cell in zip(file.reading.groups, key, strict=True):
            if cell in ("", *_MISSING):
                raise file.error(
                    f"found no {name!r}; expected it in every row. In a spreadsheet, fill the "
                    "column down",
                    rows[first][0],
                )
    return list(groups.values())


def _warn_of_missing_words(table: InputTable, rows: list[Cells]) -> None:
    file = table.grid.file
    position = table.position(file.reading.column or "")
    for line, cells in rows:
        if (word := cells[position].strip()) in _MISSING:
            file.warn(
                f"{word} is read as a word. If it stands for an empty region, leave the cell "
                'empty (in R, write with na = "")',
                line,
            )
            return


def _warn_of_second_starts(table: InputTable, rows: list[Cells], passages: list[list[int]]) -> None:
    for position, name in enumerate(table.header):
        if not fold(name).startswith(_PLACES):
            continue
        places = [cells[position].strip() for _, cells in rows]
        for passage in passages:
            start = places[passage[0]]
            for before, row in pairwise(passage):
                if start in ("0", "1") and places[row] == start and places[before] != start:
                    table.grid.file.warn(
                        f"{name!r} starts again within a group, whose rows are read as one "
                        "sentence. Add a --group for the column that tells the sentences apart",
                        rows[row][0],
                    )
                    return


def _ordered(table: InputTable, column: str, rows: list[Cells], passage: list[int]) -> list[int]:
    """Numbers count as numbers, also within text: r2 comes before r10."""
    file, position = table.grid.file, table.position(column)
    places = {row: fold(rows[row][1][position]) for row in passage}
    if all(map(NUMBER.fullmatch, places.values())):
        keys = {row: [float(place)] for row, place in places.items()}
    elif (odd := _odd_place(places)) is None:
        keys = {row: _numbers_and_text(place) for row, place in places.items()}
    else:
        line, cells = rows[odd]
        raise file.error(
            f"found {cells[position]!r:.40} as {column!r}; expected the row's place in its "
            "group: numbers such as 3 and 2.5, or one name with numbers, such as r2 and r10",
            line,
        )
    order = sorted(passage, key=keys.__getitem__)
    for first, second in pairwise(order):
        if keys[first] == keys[second]:
            raise file.error(
                f"found the {column!r} {places[second]:.40} again, as on line {rows[first][0]}; "
                "expected each once in a group. Add a --group for the column that tells them "
                "apart, such as the condition or the participant",
                rows[second][0],
            )
    return order


def _odd_place(places: dict[int, str]) -> int | None:
    """The first row that has no number or, failing that, another name than the first row."""
    stems = {}
    for row, place in places.items():
        if (numbered := _NUMBERED.fullmatch(place)) is None:
            return row
        stems[row] = numbered[1]
    first, *_ = stems.values()
    return next((row for row, stem in stems.items() if stem != first), None)


def _numbers_and_text(place: str) -> list[Any]:
    return [float(part) if i % 2 else part for i, part in enumerate(re.split("([0-9]+)", place))]
