"""The one reader and the one writer of CSV and tab-separated files.

The rule for reading: the header is the first line that names the wanted columns, in any letter
case, when split at tabs, commas or semicolons. That fixes the separator; lines above it are a
title. Every cell stays text.
"""

from __future__ import annotations

import csv
import re
import unicodedata
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import IO, TYPE_CHECKING

from cascade.data.files import FilePath, TextFile
from cascade.errors import CascadeError, CascadeWarning

if TYPE_CHECKING:
    import pandas as pd

SEPARATORS = "\t,;"

_FORMULA = re.compile(r"'*[=+@-]")
_NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")
# A quote with a space after it is a word of the sentence; spreadsheets would have doubled it.
_QUOTED = re.compile(r'"(?!\s)((?:[^"]|"")*+)"')


def escape(cell: str) -> str:
    """Put a `'` before text that a spreadsheet would run as a formula."""
    return "'" + cell if _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell


def unescape(cell: str) -> str:
    """Undo `escape`, and nothing else."""
    return cell[1:] if cell.startswith("'") and escape(cell[1:]) == cell else cell


def fold(name: str) -> str:
    """A column's name as it is compared."""
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())


def _split_at_tabs(line: str) -> list[str]:
    # Scripts write tab-separated files with no quoting, so a stray quote must not swallow tabs.
    cells = line.split("\t")
    if '"' not in line:
        return cells
    return [m[1].replace('""', '"') if (m := _QUOTED.fullmatch(c)) else c for c in cells]


def split_line(line: str, separator: str) -> list[str]:
    """One line's cells; none if its quotes do not make sense with this separator."""
    if separator == "\t":
        return _split_at_tabs(line)
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error:
        return []


def read_rows(
    file: TextFile, separator: str, *, after: int = 0, raw: bool = False
) -> Iterator[tuple[int, list[str]]]:
    """Stream (line number, cells) for the rows below line `after` that are not empty."""
    lines = (line for number, line in file if number > after)
    if separator == "\t":
        rows: Iterator[tuple[int, list[str]]] = enumerate(map(_split_at_tabs, lines), after + 1)
    else:
        rows = _quoted_rows(file, lines, separator, after)
    for number, cells in rows:
        if "".join(cells).strip():
            yield number, cells if raw else [unescape(cell) for cell in cells]


def _quoted_rows(
    file: TextFile, lines: Iterable[str], separator: str, after: int
) -> Iterator[tuple[int, list[str]]]:
    ended = (line.rstrip("\t") + "\n" for line in lines)  # csv allows no tab after a closing quote
    reader = csv.reader(ended, delimiter=separator, skipinitialspace=True, strict=True)
    number = after + 1
    try:
        for cells in reader:
            yield number, cells
            number = after + reader.line_num + 1
    except csv.Error as error:
        raise file.error(
            number,
            f"cannot read this row as CSV ({error}); a cell with a quotation mark must be "
            'in quotes, with its own quotes doubled: "she said ""no"""',
        ) from None


def separator_of(path: FilePath) -> str | None:
    """The separator that a file's name promises, if the name is a table's."""
    return {".csv": ",", ".tsv": "\t"}.get(str(path).lower().removesuffix(".gz")[-4:])


@dataclass(frozen=True)
class Table:
    """A file with a header. Iterating gives (line number, one cell a column), once."""

    file: TextFile
    header: tuple[str, ...]
    header_line: int
    separator: str
    raw: bool = False

    @classmethod
    def find(cls, file: TextFile, columns: Sequence[str], *, raw: bool = False) -> Table | None:
        """The table whose header names all of `columns`, if the file has one."""
        wanted = set(map(fold, columns))
        for number, line in file.head:
            for separator in SEPARATORS:
                cells = [cell.strip() for cell in split_line(line, separator)]
                cells = cells if raw else [unescape(cell) for cell in cells]
                if wanted <= set(map(fold, cells)):
                    while not cells[-1]:
                        cells.pop()
                    return cls(file, tuple(cells), number, separator, raw)
        return None

    @classmethod
    def require(cls, file: TextFile, columns: Sequence[str], *, raw: bool = False) -> Table:
        if table := cls.find(file, columns, raw=raw):
            return table
        raise CascadeError(
            f"{file.name}: expected a header that names {' and '.join(map(repr, columns))}, with "
            f"tabs, commas or semicolons between the columns; found {file.first!r:.100}"
        )

    @classmethod
    def recognise(
        cls, file: TextFile, columns: Sequence[str], *, raw: bool = False
    ) -> Table | None:
        """Like `find`, for a file that may be prose: ", sentence," in a line is not a header."""
        table = cls.find(file, columns, raw=raw)
        if table is None or separator_of(file.name):
            return table
        line = file.head[table.header_line - 1][1].strip()
        plain = len(table.header) > 1 and (table.separator == "\t" or " " not in line)
        return table if plain else None

    def has(self, column: str) -> bool:
        return fold(column) in map(fold, self.header)

    def position(self, column: str) -> int:
        found = [i for i, name in enumerate(self.header) if fold(name) == fold(column)]
        if len(found) != 1:
            raise self.file.error(
                self.header_line, f"found {len(found)} columns named {column!r}, expected one"
            )
        return found[0]

    def _warn_of_rows_in_the_title(self) -> None:
        """A row of data that happens to hold a column's name would otherwise pass for a header."""
        for number, line in self.file.head[: self.header_line - 1]:
            filled = sum(bool(cell.strip()) for cell in split_line(line, self.separator))
            if filled >= max(2, len(self.header)):
                warnings.warn(
                    f"{self.file.name}, line {number}: {line!r:.80} is skipped as a title, "
                    f"because line {self.header_line} is taken for the header",
                    CascadeWarning,
                    stacklevel=3,
                )
                return

    def __iter__(self) -> Iterator[tuple[int, list[str]]]:
        self._warn_of_rows_in_the_title()
        width = len(self.header)
        rows = read_rows(self.file, self.separator, after=self.header_line, raw=self.raw)
        for number, cells in rows:
            if "".join(cells[width:]).strip():
                raise self.file.error(
                    number,
                    f"found {len(cells)} cells, but the header has {width}; "
                    f"a cell that holds {self.separator!r} must be in quotes",
                )
            if width > 1 and tuple(cells[:width]) == self.header:
                continue  # files joined with cat repeat their header
            yield number, cells[:width] + [""] * (width - len(cells))


def read_frame(
    path: FilePath, columns: Sequence[str], *, encoding: str = "utf-8", raw: bool = False
) -> pd.DataFrame:
    """The whole table whose header names `columns`, with every cell as text."""
    import pandas as pd

    table = Table.require(TextFile(path, encoding), columns, raw=raw)
    return pd.DataFrame([cells for _, cells in table], columns=list(table.header), dtype=str)


def write_rows(
    rows: Iterable[Iterable[object]], stream: IO[str], *, separator: str = ",", raw: bool = False
) -> None:
    """Write rows of text and numbers. `raw` leaves text that looks like a formula as it is."""
    if not raw:
        rows = ([escape(c) if isinstance(c, str) else c for c in row] for row in rows)
    csv.writer(stream, delimiter=separator, lineterminator="\n").writerows(rows)


def write_frame(
    frame: pd.DataFrame, stream: IO[str], *, header: bool = True, raw: bool = False
) -> None:
    """Write a table as CSV, without its index. Missing values are empty cells."""
    if header:
        write_rows([frame.columns], stream, raw=raw)
    columns = [column.to_numpy(dtype=object, na_value="") for _, column in frame.items()]
    write_rows(zip(*columns, strict=True), stream, raw=raw)
