"""Saving a table: as CSV, with tabs, or as a workbook, whichever the file's name says."""

from __future__ import annotations

import csv
import math
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from itertools import islice
from typing import IO, TYPE_CHECKING, Any

from cascade.data.outputs import WORKBOOK_AUTHOR, Output, is_workbook, output_file
from cascade.data.readers.files import FilePath
from cascade.data.readers.grids import looks_like_formula, separator_of
from cascade.errors import CascadeError

if TYPE_CHECKING:
    import pandas as pd

_MOST_ROWS, _MOST_COLUMNS, _LONGEST_TEXT = 1_048_576, 16_384, 32_767  # of a sheet
_MOST_DIGITS = 15  # that a spreadsheet keeps of a whole number
_NOT_IN_XML = re.compile("[\0-\b\v\f\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_SIGNED_NAME = re.compile(r"[+-]([^\W\d_][\w.-]*)?")
_REFERENCE = re.compile(r"\b([A-Z]{1,3}[0-9]+|R[0-9]*C[0-9]+|R[0-9]+C)\b", re.IGNORECASE)


def escape(cell: str) -> str:
    """Put a `'` before text that a spreadsheet could compute. A condition such as +wh cannot.

    White space before it goes: a spreadsheet may trim it, and a `'` in front of it would be a word.
    """
    if not looks_like_formula(text := cell.lstrip()):
        return cell
    letters = "".join(each for each in cell if unicodedata.category(each)[0] != "M")  # no accents
    return cell if _SIGNED_NAME.fullmatch(letters) and not _REFERENCE.search(text) else "'" + text


def is_table(path: FilePath) -> bool:
    return is_workbook(path) or separator_of(path) is not None


def save_table(
    rows: Iterable[Sequence[object]],
    path: FilePath,
    kind: Output,
    overwrite: bool,
    *,
    separator: str = ",",
    raw: bool = False,
) -> None:
    """`separator` serves if the name promises none."""
    with output_file(path, kind, overwrite, binary=is_workbook(path)) as stream:
        if is_workbook(path):
            _write_workbook(rows, stream, path)
        else:
            write_rows(rows, stream, separator=separator_of(path) or separator, raw=raw)


def _write_workbook(rows: Iterable[Sequence[object]], stream: IO[bytes], path: FilePath) -> None:
    from openpyxl import Workbook

    workbook = Workbook(write_only=True)
    workbook.properties.creator = workbook.properties.lastModifiedBy = WORKBOOK_AUTHOR
    with closing(workbook.create_sheet()) as sheet:
        for number, row in enumerate(rows, start=1):
            if number > _MOST_ROWS or len(row) > _MOST_COLUMNS:
                raise CascadeError(
                    f"cannot write {path}: a sheet holds at most {_MOST_ROWS:,} rows and "
                    f"{_MOST_COLUMNS:,} columns; name a .csv file"
                )
            sheet.append([_cell(sheet, value, f"{path}, row {number}") for value in row])
    workbook.save(stream)


def _cell(sheet: Any, value: object, place: str) -> object:
    """What is no number that a sheet can hold is text, and stays text when it is edited."""
    from openpyxl.cell import WriteOnlyCell

    if value is None or value == "":
        return None
    if isinstance(value, float) and math.isfinite(value):
        return value
    if isinstance(value, int) and abs(value) < 10**_MOST_DIGITS:
        return value
    if len(text := str(value)) > _LONGEST_TEXT or _NOT_IN_XML.search(text):
        raise CascadeError(
            f"cannot write {place}: found {text!r:.40}; a sheet's cell holds at most "
            f"{_LONGEST_TEXT:,} characters, and no control character. Name a .csv file"
        )
    cell = WriteOnlyCell(sheet, text)
    cell.data_type, cell.number_format = "s", "@"
    return cell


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
    """Write a table as CSV, without its index."""
    write_rows(islice(rows_of([frame]), 0 if header else 1, None), stream, raw=raw)


def rows_of(frames: Iterable[pd.DataFrame]) -> Iterator[Sequence[object]]:
    """The header and the rows of a table that comes in parts. Missing values are empty cells."""
    for number, frame in enumerate(frames):
        if number == 0:
            yield list(frame.columns)
        columns = [column.to_numpy(dtype=object, na_value="") for _, column in frame.items()]
        yield from zip(*columns, strict=True)
