"""Files of labeled strings: tables, FLaRe's folders and Abbadingo's lists."""

from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import TypeAlias

from cascade.data.readers.files import FilePath, TextFile, on_disk
from cascade.data.readers.pair_files import pair_table
from cascade.data.readers.reading import Reading
from cascade.data.readers.tables import NUMBER, SEPARATORS, Table, filled, read_rows, split_line
from cascade.errors import CascadeError

Row: TypeAlias = tuple[int, list[str], str]  # line, symbols, label

# Tables of sentences and of pairs may have a label too, so only these make a table labeled unasked.
SURE_TEXT_COLUMNS = ("text", "string")
_TEXT_COLUMNS = (*SURE_TEXT_COLUMNS, "sentence", "sequence", "input")
_LABEL_COLUMNS = ("label", "class")
_ROWS_A_LABEL = 3  # at least, on average
_STRINGS, _LABELS = "main.tok", "labels.txt"


def flare_folder(path: FilePath, format: str | None) -> Path | None:
    """The folder, if `path` is one of FLaRe's or is said to be. Its `main.tok` stands for it."""
    given = Path(on_disk(path))
    folder = given.parent if given.name == _STRINGS else given
    present = [(folder / name).is_file() for name in (_STRINGS, _LABELS)]
    if all(present) and format in (None, "flare", "labeled"):
        return folder
    if format == "flare" or (given.is_dir() and any(present) and format is None):
        lacking = _LABELS if present[0] else _STRINGS
        raise CascadeError(
            f"{folder} has no {lacking}; a FLaRe folder has {_STRINGS} and {_LABELS}"
        )
    return None


def flare_rows(folder: Path, reading: Reading) -> tuple[TextFile, Iterator[Row]]:
    """The file of strings, and its rows."""
    strings, file = (TextFile(folder / name, reading) for name in (_STRINGS, _LABELS))
    labels = [(number, line.strip()) for number, line in file]
    while labels and not labels[-1][1]:
        labels.pop()
    for number, label in labels:
        if len(label.split()) != 1:
            raise file.error(number, f"found {label!r:.60}; expected one label, such as 0 or 1")

    def rows() -> Iterator[Row]:
        number = 0
        for number, line in strings:
            if number <= len(labels):
                yield number, reading.words(line), labels[number - 1][1]
        if number != len(labels):
            raise CascadeError(
                f"the files of {folder} differ in length: {_STRINGS} has {number:,} lines and "
                f"{_LABELS} {len(labels):,}. A blank line of {_STRINGS} is the empty string"
            )

    return strings, rows()


def is_abbadingo(file: TextFile) -> bool:
    """Two numbers, and then lines whose second field counts the rest."""
    first, *rest = [line.split() for _, line in file.head if line.strip()] or [[]]
    counted = (fields[1:2] == [str(len(fields) - 2)] for fields in rest)
    if not (len(first) == 2 and all(map(str.isdecimal, first)) and rest and all(counted)):
        return False
    # A few strings of 0s and 1s can look the same.
    strings, symbols = map(float, first)
    used = {symbol for fields in rest for symbol in fields[2:]}
    return max(strings, symbols) > 1 and strings > 0 and symbols >= len(used)


def labeled_table(
    file: TextFile, texts: tuple[str, ...] = _TEXT_COLUMNS
) -> tuple[Table, str, str] | None:
    """The table whose header names a text and a label, with those two names."""
    column = file.reading.column
    for text, label in product(texts if column is None else [column], _LABEL_COLUMNS):
        if table := Table.find(file, [text, label]):
            return table, text, label
    return None


def has_labels_for_targets(file: TextFile) -> bool:
    """Whether two columns with no names, which might be pairs, are strings and their labels."""
    rows = [split_line(line.rstrip(), "\t") for _, line in file.head if line.strip()]
    if file.reading.format or pair_table(file) or any(len(row) != 2 for row in rows):
        return False
    labels = {label.strip() for _, label in rows}
    if len(rows) < _ROWS_A_LABEL * len(labels) or any(len(each.split()) > 1 for each in labels):
        return False
    symbols = {symbol for string, _ in rows for symbol in string.split()}
    if labels & symbols and not labels <= {"0", "1"}:
        raise file.error(
            0,
            f"its second column has only the words {', '.join(sorted(labels)):.60}, which may be "
            "labels or targets; pass --format labeled for a classifier, or --format pairs",
        )
    return True


def labeled_rows(file: TextFile) -> Iterator[Row]:
    reading = file.reading
    if reading.format not in (None, "labeled", "abbadingo"):
        raise CascadeError(f"found the format {reading.format!r}; expected one of labeled strings")
    if reading.format == "abbadingo" or (reading.format is None and is_abbadingo(file)):
        return _abbadingo_rows(file)
    if found := labeled_table(file):
        table, *names = found
        text, label = map(table.position, names)
        return ((n, reading.words(cells[text]), cells[label]) for n, cells in table)
    if reading.columns or reading.column:
        Table.require(file, [reading.column or "text", "label"])
    return _headless_rows(file)


def _abbadingo_rows(file: TextFile) -> Iterator[Row]:
    lines = ((number, line.split()) for number, line in file if line.strip())
    number, first = next(lines, (1, []))
    if len(first) != 2 or not all(map(str.isdecimal, first)):
        raise file.error(
            number, f"found {' '.join(first)!r:.60}; expected the numbers of strings and of symbols"
        )
    count = 0
    for number, (label, *rest) in lines:
        if rest[:1] != [str(len(rest) - 1)]:
            raise file.error(
                number,
                f"found {' '.join([label, *rest])!r:.60}; expected a label, a length, and that "
                "many symbols",
            )
        count += 1
        yield number, rest[1:], "" if label == "-1" else label  # it means unknown
    if str(count) != first[0].lstrip("0").rjust(1, "0"):
        raise file.error(0, f"found {count:,} strings; its first line promises {first[0]:.20}")


def _headless_rows(file: TextFile) -> Iterator[Row]:
    """Two columns. The label is the one with fewer distinct values, or else the second."""
    lines = [line for _, line in file.head if line.strip()]
    splitting = (
        s for s in SEPARATORS if 2 * sum(len(split_line(x, s)) > 1 for x in lines) > len(lines)
    )
    if (separator := next(splitting, None)) is None:
        raise CascadeError(
            f"{file.name}: found {file.first!r:.80}; expected a string and its label, with a tab, "
            "a comma or a semicolon between them"
        )
    rows = list(read_rows(file, separator))
    for number, cells in rows:
        if len(cells) < 2 or filled(cells[2:]):
            raise file.error(
                number,
                f"found {separator.join(cells)!r:.80}; expected two cells. A table with a title or "
                "more columns needs a header that names text and label, or --columns",
            )
    first, second = ({cells[i].strip() for _, cells in rows} for i in (0, 1))
    label = int(len(second) <= len(first))
    rest = {cells[label].strip() for _, cells in rows[1:]}
    named = bool(rows) and not NUMBER.fullmatch(rows[0][1][label].strip())
    odd = len(rows) > 4 * len(rest) > 0 or (named and rest and all(map(NUMBER.fullmatch, rest)))
    if odd and rows[0][1][label].strip() not in rest:
        raise file.error(
            rows[0][0],
            f"found {separator.join(filled(rows[0][1]))!r:.80}, whose label no other row has. If "
            "it is a header, name the columns text and label; if not, pass --columns",
        )
    return ((n, file.reading.words(cells[1 - label]), cells[label]) for n, cells in rows)
