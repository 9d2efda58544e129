"""The one reader of CSV and tab-separated files.

The rule for reading: the header is the first line that names the wanted columns, in any letter
case, when split at tabs, commas or semicolons. That fixes the separator; lines above it are a
title. Every cell stays text. The option `columns` stands in for a header, and JSON Lines are a
table whose columns are their fields.
"""

from __future__ import annotations

import csv
import re
import unicodedata
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from statistics import median_low
from typing import TYPE_CHECKING

from cascade.data.readers.files import FilePath, TextFile, unpacked_name
from cascade.data.readers.json_lines import json_fields, json_rows
from cascade.data.readers.reading import Reading
from cascade.errors import CascadeError

if TYPE_CHECKING:
    import pandas as pd

SEPARATORS = "\t,;"

_FORMULA = re.compile(r"'*[=+@-]")
_SIGNED_NAME = re.compile(r"[+-]([^\W\d_][\w.-]*)?")
_REFERENCE = re.compile(r"\b([A-Z]{1,3}[0-9]+|R[0-9]*C[0-9]+|R[0-9]+C)\b", re.IGNORECASE)
NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")
# A quote with a space after it is a word of the sentence; spreadsheets would have doubled it.
_QUOTED = re.compile(r'"(?!\s)((?:[^"]|"")*+)"')
_OPENED = re.compile(r'"(?!\s)(?:[^"]|"")++')
_INSIDE = re.compile(r'(?:[^"\t]|"")*+')
_MOST_BREAKS = 100  # in one cell between tabs
# A first row of nothing but these is a header, which the option `columns` replaces.
_USUAL_NAMES = {"source", "input", "source cue", "cue", "annotation", "target", "output", "label"}
# A first row with one of these, or with only names, may be a header.
_LIKELY_NAMES = _USUAL_NAMES | {"id", "item", "sentence", "text", "src", "tgt", "lemma", "tags"}
_NAME = re.compile(r"[^\W\d][\w.-]*( [\w.-]+)?")
_JSON = ""  # in place of a separator


def escape(cell: str) -> str:
    """Put a `'` before text that a spreadsheet could compute. A condition such as +wh cannot.

    White space before it goes: a spreadsheet may trim it, and a `'` in front of it would be a word.
    """
    if not _looks_like_formula(text := cell.lstrip()):
        return cell
    letters = "".join(each for each in cell if unicodedata.category(each)[0] != "M")  # no accents
    return cell if _SIGNED_NAME.fullmatch(letters) and not _REFERENCE.search(text) else "'" + text


def unescape(cell: str) -> str:
    """Undo `escape`, also that of release 0.1, which marked signed names too."""
    return cell[1:] if cell.startswith("'") and _looks_like_formula(cell[1:]) else cell


def _looks_like_formula(text: str) -> bool:
    return bool(_FORMULA.match(text)) and not NUMBER.fullmatch(text)


def fold(name: str) -> str:
    """A column's name as it is compared."""
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())


def _split_at_tabs(line: str) -> list[str]:
    # Scripts write tab-separated files with no quoting, so a stray quote must not swallow tabs.
    cells = line.split("\t")
    if '"' not in line:
        return cells
    return [m[1].replace('""', '"') if (m := _QUOTED.fullmatch(c)) else c for c in cells]


def _rejoined(cells: list[str]) -> list[str]:
    """A row that has too many cells, with any tab between a cell's quotes put back."""
    joined: list[str] = []
    opened = None
    for cell in cells:
        joined.append(cell)
        closes = opened is not None and cell.endswith('"')
        if closes and (quoted := _QUOTED.fullmatch("\t".join(joined[opened:]))):
            joined[opened:], opened = [quoted[1].replace('""', '"')], None
        elif cell.startswith('"') or cell.endswith('"'):
            opened = len(joined) - 1 if _OPENED.fullmatch(cell) else None
    return joined


def split_line(line: str, separator: str) -> list[str]:
    """One line's cells; none if its quotes do not make sense with this separator."""
    if separator == "\t":
        return _split_at_tabs(line)
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error:
        return []


def filled(cells: list[str]) -> list[str]:
    return [cell for cell in cells if cell.strip()]


def _widths(file: TextFile) -> dict[str, list[int]]:
    """How many cells each separator fills in the first lines, fewest first.

    Where tabs split most lines, commas and semicolons are text.
    """
    found = {}
    for separator in SEPARATORS:
        widths = (len(filled(split_line(line, separator))) for _, line in file.head)
        found[separator] = sorted(filter(None, widths)) or [0]
    return {"\t": found["\t"]} if median_low(found["\t"]) > 1 else found


def separator_for(file: TextFile, widths: Sequence[int]) -> tuple[str, int] | None:
    """The first separator that gives most of the first lines one of `widths` filled cells."""
    for separator, found in _widths(file).items():
        for width in widths:
            if 2 * found.count(width) > len(found):
                return separator, width
    return None


def _separator_of_named(file: TextFile, width: int) -> str | None:
    """The first that gives most lines `width` cells or, as cells may be empty, gives some."""
    found = _widths(file)
    usual = [each for each, widths in found.items() if median_low(widths) >= width]
    some = [e for e, widths in found.items() if median_low(widths) > 1 and widths[-1] >= width]
    return next(iter(usual + some), None)


def read_rows(
    file: TextFile, separator: str, *, after: int = 0, blank: bool = False
) -> Iterator[tuple[int, list[str]]]:
    """Stream (line number, cells) for the rows below line `after`; empty ones only if `blank`."""
    lines = (line for number, line in file if number > after)
    if separator == "\t":
        rows = _tabbed_rows(file, lines, after)
    else:
        rows = _quoted_rows(file, lines, separator, after)
    for number, cells in rows:
        if blank or "".join(cells).strip():
            yield number, cells if file.reading.raw else [unescape(cell) for cell in cells]


def _tabbed_rows(
    file: TextFile, lines: Iterator[str], after: int
) -> Iterator[tuple[int, list[str]]]:
    """A row is a line, unless a spreadsheet has put quotes round a cell with a break in it."""
    ahead: deque[str] = deque()
    number, warned = after + 1, False
    while (row := ahead.popleft() if ahead else next(lines, None)) is not None:
        while '"' in row and _OPENED.fullmatch(row.rpartition("\t")[2]):
            ahead.extend(islice(lines, _MOST_BREAKS - len(ahead)))
            if not (rest := _rest_of_cell(ahead)):
                break
            if "\t" not in row + rest[-1]:  # in one column, a quotation of two sentences looks so
                if not warned:
                    file.warn(
                        number,
                        f"the quotes from here to line {number + len(rest)} are read as text, and "
                        "each line as a row. If they hold one cell, remove its line breaks",
                    )
                warned = True
                break
            row = "\n".join([row, *(ahead.popleft() for _ in rest)])
        yield number, _split_at_tabs(row)
        number += 1 + row.count("\n")


def _rest_of_cell(lines: Iterable[str]) -> list[str]:
    """The lines up to the quote that ends an open cell; none if a tab or a stray quote is first."""
    rest = []
    for line in lines:
        rest.append(line)
        if not _INSIDE.fullmatch(line):
            cell = line.partition("\t")[0]
            return rest if cell.endswith('"') and _INSIDE.fullmatch(cell[:-1]) else []
    return []


def _quoted_rows(
    file: TextFile, lines: Iterable[str], separator: str, after: int
) -> Iterator[tuple[int, list[str]]]:
    ended = (line.rstrip("\t") + "\n" for line in lines)  # csv allows no tab after a closing quote
    reader = csv.reader(ended, delimiter=separator, skipinitialspace=True, strict=True)
    number, warned = after + 1, False
    try:
        for cells in reader:
            last = after + reader.line_num
            if last > number and not warned and _may_be_rows(cells, separator):
                warned = True
                file.warn(
                    number,
                    f"a quotation mark here makes one row of the lines down to {last}, which look "
                    'like rows of their own. If it is part of the text, write it as in """a b"',
                )
            yield number, cells
            number = last + 1
    except csv.Error as error:
        raise file.error(
            number,
            f"cannot read this row as CSV ({error}); a cell with a quotation mark must be "
            'in quotes, with its own quotes doubled: "she said ""no"""',
        ) from None


def _may_be_rows(cells: list[str], separator: str) -> bool:
    """Stray quotes leave the end of one row and the start of another in a cell with line breaks."""
    return len(filled(cells)) == 1 or any(
        "\n" in cell
        and cell.partition("\n")[0].count(separator) >= len(filled(cells[i + 1 :]))
        and cell.rpartition("\n")[2].count(separator) >= i
        for i, cell in enumerate(cells)
    )


def _starts_with_names(rows: list[list[str]]) -> bool:
    """Whether the first row has only short names that its columns lack, as few others do."""
    words = [[(i, w) for i, c in enumerate(row) for w in re.findall(r"\w+", c)] for row in rows]
    times = Counter(word for row in words for word in set(row))
    first, *rest = (
        all(times[word] == 1 for word in own) and all(_NAME.fullmatch(c.strip()) for c in row if c)
        for row, own in zip(rows, words, strict=True)
    )
    likely = any(fold(word) in _LIKELY_NAMES for _, word in words[0])
    return first and bool(rest) and (likely or 10 * sum(rest) <= len(rest))


def separator_of(path: FilePath) -> str | None:
    """The separator that a file's name promises, if the name is a table's."""
    return {".csv": ",", ".tsv": "\t"}.get(unpacked_name(path).lower()[-4:])


@dataclass(frozen=True)
class Table:
    """A file with a header. Iterating gives (line number, one cell a column), once."""

    file: TextFile
    header: tuple[str, ...]
    header_line: int
    separator: str

    @classmethod
    def find(cls, file: TextFile, columns: Sequence[str]) -> Table | None:
        """The table whose header names all of `columns`, if the file has one."""
        if names := file.reading.names:
            return (
                cls._named(file, names) if set(map(fold, columns)) <= {*map(fold, names)} else None
            )
        return cls._headed(file, columns)

    @classmethod
    def _headed(cls, file: TextFile, columns: Sequence[str]) -> Table | None:
        wanted = set(map(fold, columns))
        if fields := json_fields(file):
            return cls(file, fields, 0, _JSON) if wanted <= set(map(fold, fields)) else None
        for number, line in file.head:
            for separator in SEPARATORS:
                cells = [cell.strip() for cell in split_line(line, separator)]
                cells = cells if file.reading.raw else [unescape(cell) for cell in cells]
                if wanted <= set(map(fold, cells)):
                    while not cells[-1]:
                        cells.pop()
                    return cls(file, tuple(cells), number, separator)
        return None

    @classmethod
    def _named(cls, file: TextFile, names: tuple[str, ...]) -> Table:
        """The table that the option `columns` describes. A header with those names comes first."""
        if table := cls._headed(file, filled(list(names))):
            kept = set(map(fold, names))
            return replace(table, header=tuple(n if fold(n) in kept else "" for n in table.header))
        if fields := json_fields(file):
            if len(fields) == len(names):
                return cls(file, names, 0, _JSON)
            found = f"the fields {', '.join(fields):.100}"
        elif separator := _separator_of_named(file, len(names)):
            number, line = next((n, line) for n, line in file.head if line.strip())
            cells = {fold(cell) for cell in filled(split_line(line, separator))}
            return cls(file, names, number if cells <= _USUAL_NAMES else 0, separator)
        else:
            found = f"{file.first!r:.100}"
        raise CascadeError(
            f"{file.name}: found {found}, expected the {len(names)} columns that --columns names, "
            "with tabs, commas or semicolons between them. Write - for a column to leave out"
        )

    @classmethod
    def require(cls, file: TextFile, columns: Sequence[str]) -> Table:
        if table := cls.find(file, columns):
            return table
        wanted = " and ".join(map(repr, columns))
        if names := file.reading.names:
            raise CascadeError(
                f"{file.name}: --columns names {', '.join(names):.100}; expected {wanted} too"
            )
        if fields := json_fields(file):
            raise CascadeError(
                f"{file.name}: found the fields {', '.join(fields):.100}; expected {wanted}. "
                "--column names another field of sentences"
            )
        raise CascadeError(
            f"{file.name}: expected a header that names {wanted}, with "
            f"tabs, commas or semicolons between the columns; found {file.first!r:.100}"
        )

    @classmethod
    def recognise(cls, file: TextFile, columns: Sequence[str]) -> Table | None:
        """Like `find`, for a file that may be prose: ", sentence," in a line is not a header."""
        table = cls.find(file, columns)
        if (
            table is None
            or separator_of(file.name)
            or file.reading.columns
            or not table.header_line
        ):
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
        for number, line in self.file.head[: max(0, self.header_line - 1)]:
            if len(filled(split_line(line, self.separator))) >= max(2, len(self.header)):
                self.file.warn(
                    number,
                    f"{line!r:.80} is skipped as a title, "
                    f"because line {self.header_line} is taken for the header",
                )
                return

    def _warn_of_a_header_in_the_rows(self) -> None:
        """The option `columns` says that there is no header, but one with other names may be."""
        lines = [(number, line) for number, line in self.file.head if line.strip(" \t,;")]
        if lines and _starts_with_names([split_line(line, self.separator) for _, line in lines]):
            self.file.warn(
                lines[0][0],
                f"{lines[0][1]!r:.80} is read as data; if it is a header, delete that line or "
                f"give it the names in --columns ({', '.join(filled(list(self.header))):.100})",
            )

    def __iter__(self) -> Iterator[tuple[int, list[str]]]:
        if self.separator == _JSON:
            fields, reading = json_fields(self.file), self.file.reading
            read = _USUAL_NAMES | {fold(reading.column or "sentence")}
            texts = [f for f, name in zip(fields, self.header, strict=True) if fold(name) in read]
            yield from json_rows(self.file, fields, texts)
            return
        if self.header_line:
            self._warn_of_rows_in_the_title()
        else:
            self._warn_of_a_header_in_the_rows()
        width = len(self.header)
        blank = width == 1 and bool(self.file.reading.keep_empty)
        named = [(i, name) for i, name in enumerate(self.header) if name]
        for number, cells in read_rows(
            self.file, self.separator, after=self.header_line, blank=blank
        ):
            if len(cells) > width and self.separator == "\t":
                cells = _rejoined(cells)
            if "".join(cells[width:]).strip():
                source = "--columns names" if self.file.reading.columns else "the header has"
                raise self.file.error(
                    number,
                    f"found {len(cells)} cells, but {source} {width}; "
                    f"a cell that holds {self.separator!r} must be in quotes"
                    + " (and R must write with row.names = FALSE)"
                    * (len(cells) == width + 1 and cells[0] == "1"),
                )
            cells = cells[:width] + [""] * (width - len(cells))
            if len(named) > 1 and all(cells[i] == name for i, name in named):
                continue  # files joined with cat repeat their header
            yield number, cells


def read_frame(
    path: FilePath, columns: Sequence[str], *, encoding: str = "utf-8", raw: bool = False
) -> pd.DataFrame:
    """The whole table whose header names `columns`, with every cell as text."""
    import pandas as pd

    table = Table.require(TextFile(path, Reading(encoding, raw=raw)), columns)
    return pd.DataFrame([cells for _, cells in table], columns=list(table.header), dtype=str)
