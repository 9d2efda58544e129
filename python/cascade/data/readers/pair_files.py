"""The forms that files of pairs come in, and those of sources with no targets."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from cascade.data.readers.grids import Cells, Grid, filled, fold
from cascade.data.readers.tables import DataFile, InputTable, warn_of_a_header
from cascade.data.readers.text_files import (
    LAYOUT_ADVICE,
    SCAN_LINE,
    TextRow,
    TextRows,
    has_sentence_column,
    is_scan,
    is_tabbed,
    layout_of,
)

SOURCE_COLUMN = ("source", "source cue", "input")
TARGET_COLUMN = ("target", "output")
TAG_SEPARATOR = ";"
_CUE_COLUMN = ("cue", "annotation", "transformation", "task")
_FORMS = "'source cue TAB target' or 'source TAB cue TAB target'"


class PairRow(NamedTuple):
    line: int
    source: list[str]
    cue: list[str]
    target: list[str]
    labels: list[str]


@dataclass(frozen=True)
class PairRows:
    """What a file of pairs holds.

    Attributes:
        cue_is_named: Whether its header has a column for the cue.
        cue_is_guessed: Whether each source's last word is taken for the cue, unasked.
    """

    file: DataFile
    rows: Iterable[PairRow]
    labels: tuple[str, ...] = ()
    cue_is_named: bool = False
    cue_is_guessed: bool = False


def has_pair_header(file: DataFile) -> bool:
    if not file.shows_table(SOURCE_COLUMN, TARGET_COLUMN):
        return False
    if has_sentence_column(file) and "pairs" in file.wanted:
        raise file.error(
            "has columns of pairs and of sentences; pass --format pairs or --column sentence"
        )
    return not has_sentence_column(file)


def has_tabbed_pairs(file: DataFile) -> bool:
    return is_tabbed(file) and _headless_layout(file) is not None


def read_pairs(file: DataFile) -> PairRows:
    if is_scan(file):
        return PairRows(file, _scan_rows(file))
    if file.reading.columns or file.find_table(SOURCE_COLUMN, TARGET_COLUMN):
        return _read_table(file, file.require_table(SOURCE_COLUMN, TARGET_COLUMN))
    if found := _headless_layout(file):
        grid, width = found
        return PairRows(file, _headless_rows(file, grid, width), cue_is_guessed=width == 2)
    if layout := layout_of(file):
        raise file.error(f"has {layout}; expected pairs, as {_FORMS}. {LAYOUT_ADVICE}")
    raise file.error(
        f"found {file.first!r:.100}, expected pairs, as {_FORMS}. For sentences, pass "
        "--format text, or --column with the name of their column"
    )


def _scan_rows(file: DataFile) -> Iterator[PairRow]:
    words = file.reading.words
    for number, line in file:
        if found := SCAN_LINE.fullmatch(line):
            yield PairRow(number, words(found[1]), [], words(found[2] or ""), [])
        elif line.strip():
            raise file.error(f"found {line!r:.80}, expected 'IN: source OUT: target'", number)


def _read_table(file: DataFile, table: InputTable) -> PairRows:
    source, target = table.position(SOURCE_COLUMN), table.position(TARGET_COLUMN)
    cue = table.position_if_any(_CUE_COLUMN)
    is_named = cue is not None and table.header_line > 0
    ends_with_cue = fold(table.header[source]) == "source cue"
    may_guess = cue is None and not file.reading.columns
    if may_guess and target - source == 2:
        cue = source + 1
    is_guessed = may_guess and cue is None and not ends_with_cue
    if is_guessed and len(filled(table.header)) > 2:
        raise file.error(
            f"cannot tell which of {', '.join(table.header)} is the cue; name its column 'cue', "
            "or name the source's 'source cue' if the cue is its last word. If there is none, "
            f"pass --columns {','.join(name or '-' for name in table.header)}",
            table.header_line,
        )
    named = map(table.position, filled(table.header))  # which refuses a repeated name
    others = [position for position in named if position not in (source, cue, target)]

    def rows() -> Iterator[PairRow]:
        for number, cells in table:
            words, tags = file.reading.words(cells[source]), []
            if cue is not None:
                tags = _tags(file, cells[cue])
            elif ends_with_cue or is_guessed:
                words, tags = _split_cue(file, number, cells[source])
            labels = [cells[position].strip() for position in others]
            yield PairRow(number, words, tags, file.reading.words(cells[target]), labels)

    return PairRows(file, rows(), tuple(table.header[i] for i in others), is_named, is_guessed)


def _tags(file: DataFile, cell: str) -> list[str]:
    """Without `columns`, `V;PST` is one word, which saved models may know."""
    return (cell.replace(TAG_SEPARATOR, " ") if file.reading.columns else cell).split()


def _split_cue(file: DataFile, line: int, cell: str) -> tuple[list[str], list[str]]:
    if len(words := file.reading.words(cell)) < 2:
        raise file.error(
            f"found 0 words as the source, because the last word of {cell!r:.60} is taken for its "
            "cue. If the pairs have no cue, pass --columns source,target",
            line,
        )
    return words[:-1], words[-1:]


def _headless_layout(file: DataFile) -> tuple[Grid, int] | None:
    """The first separator that splits most of the first lines into two or into three columns."""
    for grid in file.headless_grids:
        for width in (2, 3):
            if grid.mostly_has(width):
                return grid, width
    return None


def _headless_rows(file: DataFile, grid: Grid, width: int) -> Iterator[PairRow]:
    words = file.reading.words
    for number, row in grid.rows():
        if len(cells := filled(row)) != width:
            raise file.error(
                f"found {len(cells)} filled column(s) in {grid.separator.join(cells)!r:.80}, "
                f"expected {width} as in the other lines. A title needs a header below it (source, "
                "cue, target); if the file is plain text, pass --format text",
                number,
            )
        if width == 2:
            source, cue = _split_cue(file, number, cells[0])
        else:
            source, cue = words(cells[0]), cells[1].split()
        if len(cue) > 1:
            raise file.error(
                f"found {len(cue)} words as the cue, {cells[1]!r:.60}. Name the columns: "
                "--columns source,cue,target if those are tags, or source,target,label",
                number,
            )
        yield PairRow(number, source, cue, words(cells[-1]), [])
    warn_of_a_header(grid, "name the columns source, cue and target")


def has_sources_alone(file: DataFile) -> bool:
    return bool(_source_table(file) or _grid_of_cues(file))


def read_sources(file: DataFile) -> TextRows:
    """Each source with any cue as its last word, whose tags are joined as in `V;PST`."""
    if table := _source_table(file):
        positions = [table.position(each) for each in ("source", _CUE_COLUMN) if table.has(each)]
        rows: Iterable[Cells] = ((n, [cells[i] for i in positions]) for n, cells in table)
    else:
        grid = _grid_of_cues(file)
        assert grid is not None
        rows = grid.rows()
    sources = []
    for number, (source, *cells) in rows:
        cue = TAG_SEPARATOR.join(_tags(file, " ".join(cells)))
        sources.append(TextRow(number, file.reading.words(source) + cue.split(), []))
    if not sources:
        raise file.error("has a header and no sources")
    return TextRows(file, sources)


def _source_table(file: DataFile) -> InputTable | None:
    table = file.find_table("source", _CUE_COLUMN)
    if table is None and file.shows_table("source"):
        table = file.find_table("source")
    return None if table is None or table.has(TARGET_COLUMN) else table


def _grid_of_cues(file: DataFile) -> Grid | None:
    """The one in which most of the first lines are a source and a cue that the model knows."""
    if file.reading.columns:
        return None
    for grid in file.grids:
        rows = [filled(cells) for _, cells in grid.head if filled(cells)]
        if 2 * sum(_is_source_and_cue(file, grid.separator, row) for row in rows) > len(rows):
            return grid
    return None


def _is_source_and_cue(file: DataFile, separator: str, cells: list[str]) -> bool:
    if len(cells) != 2:
        return False
    source, cue = cells[0], cells[1].strip()
    if separator != "\t" and source.endswith(" "):  # a comma with a space before it is a word
        return False
    if separator == TAG_SEPARATOR and source.split()[-1] in file.cues:  # as in `w u g V;PST`
        return False
    return cue in file.cues or all(tag in file.cues for tag in cue.split(TAG_SEPARATOR))
