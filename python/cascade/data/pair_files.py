"""The forms that files of pairs come in."""

from collections.abc import Iterator
from typing import TypeAlias

from cascade.data.files import TextFile
from cascade.data.tables import SEPARATORS, Table, fold, read_rows, split_line
from cascade.errors import CascadeError

# Line number, source, cue, target, and a cell for each label.
PairRows: TypeAlias = Iterator[tuple[int, str, str, str, list[str]]]

HEADERS = (("source", "target"), ("source cue", "target"), ("input", "output"))
CUE_COLUMNS = ("cue", "annotation", "transformation", "task")
_FORMS = "'source cue TAB target' or 'source TAB cue TAB target'"


def read_pair_rows(file: TextFile) -> tuple[list[str] | None, PairRows]:
    """The names of the label columns (None if the file has no header), and the rows."""
    for names in HEADERS:
        if table := Table.find(file, names):
            source, target = map(table.position, names)
            cue = _cue_position(table, source, target)
            others = [i for i, name in enumerate(table.header) if name]
            others = [table.position(table.header[i]) for i in others]  # refuses a repeated name
            others = [i for i in others if i not in (source, cue, target)]
            return [table.header[i] for i in others], _headed(table, source, cue, target, others)
    return None, _headless(file)


def _cue_position(table: Table, source: int, target: int) -> int | None:
    for name in CUE_COLUMNS:
        if table.has(name):
            return table.position(name)
    if target - source == 2:
        return source + 1
    if sum(map(bool, table.header)) == 2 or fold(table.header[source]) == "source cue":
        return None
    raise table.file.error(
        table.header_line,
        f"cannot tell which of {', '.join(table.header)} is the cue; name its column 'cue', "
        "or name the source's 'source cue' if the cue is its last word",
    )


def _headed(table: Table, source: int, cue: int | None, target: int, others: list[int]) -> PairRows:
    for number, cells in table:
        cued = _split_cue(cells[source]) if cue is None else (cells[source], cells[cue])
        yield number, *cued, cells[target], [cells[i].strip() for i in others]


def _split_cue(text: str) -> tuple[str, str]:
    *source, cue = text.split() or [""]
    return " ".join(source), cue


def _filled(cells: list[str]) -> list[str]:
    return [cell for cell in cells if cell.strip()]


def _headless(file: TextFile) -> PairRows:
    separator, width = _layout(file)
    for number, cells in read_rows(file, separator):
        if len(cells := _filled(cells)) != width:
            raise file.error(
                number,
                f"found {len(cells)} filled column(s) in {separator.join(cells)!r:.80}, expected "
                f"{width} as in the other lines. A title needs a header below it (source, cue, "
                "target); if the file is plain text, pass --format text",
            )
        source, cue = _split_cue(cells[0]) if width == 2 else cells[:2]
        yield number, source, cue, cells[-1], []


def _layout(file: TextFile) -> tuple[str, int]:
    """The first separator that splits most of the first lines into two or into three columns."""
    for separator in SEPARATORS:
        widths = [len(_filled(split_line(line, separator))) for _, line in file.head]
        for width in (2, 3):
            if 2 * widths.count(width) > len(widths) - widths.count(0):
                return separator, width
    raise CascadeError(
        f"{file.name}: found {file.first!r:.100}, expected pairs, as {_FORMS}. For sentences, "
        "pass --format text, or --column with the name of their column"
    )
