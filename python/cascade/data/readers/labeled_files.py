"""Files of labeled strings: tables, FLaRe's folders and Abbadingo's lists.

Each is read as text whose rows have one cell, the label.
"""

from collections.abc import Iterator
from pathlib import Path

from cascade.data.readers.files import on_disk
from cascade.data.readers.grids import NUMBER, filled, separator_of, split_line
from cascade.data.readers.tables import DataFile
from cascade.data.readers.text_files import (
    STRING_COLUMN,
    TextRow,
    TextRows,
    has_sentence_column,
    is_tabbed,
)

# Tables of sentences and of pairs may have a label too, so these make no table labeled unasked.
_TEXT_COLUMN = (*STRING_COLUMN, "sentence", "sequence", "input")
_LABEL_COLUMN = ("label", "class")
_ROWS_A_LABEL = 3  # at least, on average
_STRINGS, _LABELS = "main.tok", "labels.txt"


def _flare_files(file: DataFile) -> tuple[Path, Path]:
    """Of the folder, for which its `main.tok` may stand."""
    path = Path(on_disk(file.path))
    folder = path.parent if path.name == _STRINGS else path
    return folder / _STRINGS, folder / _LABELS


def is_flare(file: DataFile) -> bool:
    return file.is_folder and any(map(Path.is_file, _flare_files(file)))


def read_flare(given: DataFile) -> TextRows:
    paths = _flare_files(given)
    for path in paths:
        if not path.is_file():
            raise given.error(f"has no {path.name}; a FLaRe folder has {_STRINGS} and {_LABELS}")
    strings = DataFile(paths[0], given.reading) if given.is_folder else given
    file = DataFile(paths[1], given.reading)
    labels = [line.strip() for _, line in file]
    while labels and not labels[-1]:
        labels.pop()
    for number, label in enumerate(labels, start=1):
        if len(label.split()) != 1:
            raise file.error(f"found {label!r:.60}; expected one label, such as 0 or 1", number)

    def rows() -> Iterator[TextRow]:
        number = 0
        for number, line in strings:
            if number <= len(labels):
                yield TextRow(number, given.reading.words(line), [labels[number - 1]])
        if number != len(labels):
            raise given.error(
                f"the files differ in length: {_STRINGS} has {number:,} lines and {_LABELS} "
                f"{len(labels):,}. A blank line of {_STRINGS} is the empty string"
            )

    return TextRows(strings, rows())


def _is_two_counts(fields: list[str]) -> bool:
    return len(fields) == 2 and all(map(str.isdecimal, fields))


def _states_its_length(fields: list[str]) -> bool:
    return fields[1:2] == [str(len(fields) - 2)]


def is_abbadingo(file: DataFile) -> bool:
    """Two numbers, and then lines whose second field counts the rest."""
    first, lines = file.first.split(), [line for _, line in file.head if line.strip()]
    if not _is_two_counts(first) or len(lines) < 2:
        return False
    rows = [line.split() for line in lines[1:]]
    # A few strings of 0s and 1s can look the same.
    strings, symbols = map(float, first)
    used = {symbol for fields in rows for symbol in fields[2:]}
    is_likely = max(strings, symbols) > 1 and strings > 0 and symbols >= len(used)
    return is_likely and all(map(_states_its_length, rows))


def read_abbadingo(file: DataFile) -> TextRows:
    lines = ((number, line.split()) for number, line in file if line.strip())
    number, counts = next(lines, (1, []))
    if not _is_two_counts(counts):
        raise file.error(
            f"found {file.first!r:.60}; expected the numbers of strings and of symbols", number
        )

    def rows() -> Iterator[TextRow]:
        count = 0
        for number, fields in lines:
            if not _states_its_length(fields):
                raise file.error(
                    f"found {' '.join(fields)!r:.60}; expected a label, a length, and that many "
                    "symbols",
                    number,
                )
            count += 1
            label, _, *symbols = fields
            yield TextRow(number, symbols, ["" if label == "-1" else label])  # -1 means unknown
        if count != float(counts[0]):
            raise file.error(f"found {count:,} strings; its first line promises {counts[0]:.20}")

    return TextRows(file, rows())


def has_label_header(file: DataFile) -> bool:
    return file.shows_table(STRING_COLUMN, "label")


def has_labels_for_targets(file: DataFile) -> bool:
    """Whether two columns with no names, which might be pairs, are strings and their labels."""
    if "pairs" in file.wanted and "labeled" not in file.wanted:
        return False
    rows = [split_line(line.rstrip(), "\t") for _, line in file.head if line.strip()]
    if not is_tabbed(file) or any(len(row) != 2 for row in rows):
        return False
    labels = {label.strip() for _, label in rows}
    if len(rows) < _ROWS_A_LABEL * len(labels) or any(len(each.split()) > 1 for each in labels):
        return False
    symbols = {symbol for string, _ in rows for symbol in string.split()}
    if labels & symbols and not labels <= {"0", "1"}:
        raise file.error(
            f"its second column has only the words {', '.join(sorted(labels)):.60}, which may be "
            "labels or targets; pass --format labeled for a classifier, or --format pairs"
        )
    return True


def may_have_labels(file: DataFile) -> bool:
    """For a file that is known to hold strings."""
    if file.reading.column:
        return False
    if file.find_table(_TEXT_COLUMN, _LABEL_COLUMN):
        return True
    if file.shows_table(STRING_COLUMN) or has_sentence_column(file):
        return False
    is_table = is_tabbed(file) or separator_of(file.name) is not None
    return is_table and any(grid.mostly_has(2) for grid in file.headless_grids)


def read_labeled(file: DataFile) -> TextRows:
    reading = file.reading
    if all(map(Path.is_file, _flare_files(file))):
        return read_flare(file)
    columns = reading.column or _TEXT_COLUMN, _LABEL_COLUMN
    if not (reading.columns or reading.column or file.find_table(*columns)):
        return _read_headless(file)
    table = file.require_table(*columns)
    text, label = map(table.position, columns)
    rows = (TextRow(number, reading.words(cells[text]), [cells[label]]) for number, cells in table)
    return TextRows(file, rows)


def _read_headless(file: DataFile) -> TextRows:
    """Two columns. The label is the one with fewer distinct values, or else the second."""
    for grid in file.grids:
        if 2 * sum(len(cells) > 1 for _, cells in grid.head) > len(grid.head):
            break
    else:
        raise file.error(
            f"found {file.first!r:.80}; expected a string and its label, with a tab, a comma or a "
            "semicolon between them"
        )
    rows = list(grid.rows())
    for number, cells in rows:
        if len(cells) < 2 or filled(cells[2:]):
            raise file.error(
                f"found {grid.separator.join(cells)!r:.80}; expected two cells. A table with a "
                "title or more columns needs a header that names text and label, or --columns",
                number,
            )
    first, second = ([cells[position].strip() for _, cells in rows] for position in (0, 1))
    strings, labels = (first, second) if len(set(second)) <= len(set(first)) else (second, first)
    if _starts_with_a_name(labels):
        number, cells = rows[0]
        raise file.error(
            f"found {grid.separator.join(filled(cells))!r:.80}, whose label no other row has. If "
            "it is a header, name the columns text and label; if not, pass --columns",
            number,
        )
    labeled = zip(rows, map(file.reading.words, strings), labels, strict=True)
    return TextRows(file, (TextRow(row[0], words, [label]) for row, words, label in labeled))


def _starts_with_a_name(labels: list[str]) -> bool:
    """Whether the first label is alone of its kind: among a few that recur, or among numbers."""
    others = set(labels[1:])
    if not others or labels[0] in others:
        return False
    is_among_numbers = all(map(NUMBER.fullmatch, others)) and not NUMBER.fullmatch(labels[0])
    return is_among_numbers or len(labels) > 4 * len(others)
