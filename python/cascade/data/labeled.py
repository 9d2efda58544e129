"""What a classifier learns from: whole strings, each with one label."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any, TypeAlias, Unpack, overload

import numpy as np
from numpy.typing import NDArray

from cascade.arguments import plain
from cascade.data.corpus import (
    Corpus,
    CorpusBuilder,
    Sentence,
    Text,
    as_corpus,
    place_of,
    split_lines,
)
from cascade.data.outputs import Output
from cascade.data.ragged import Selection
from cascade.data.readers.files import FilePath, TextFile
from cascade.data.readers.labeled_files import Row, flare_folder, flare_rows, labeled_rows
from cascade.data.readers.reading import Reading, ReadingOptions
from cascade.data.readers.tables import NUMBER
from cascade.data.table_writing import save_table
from cascade.errors import CascadeError, warn

Label: TypeAlias = int | str

_WHOLE = re.compile(r"0|-?[1-9][0-9]{0,17}")


class LabeledStrings(Sequence[tuple[list[str], Label]]):
    """A sequence of (symbols, label). Slices, index arrays and `+` give LabeledStrings.

    Strings are split on white space, and the empty string is one too. Labels are text, or whole
    numbers if all of them are written as such; True and False are 1 and 0.

    Attributes:
        strings: A Corpus.
        labels: An array, with one entry a string.
    """

    strings: Corpus
    labels: NDArray[Any]

    def __init__(self, strings: Iterable[Sentence], labels: Iterable[object]) -> None:
        if isinstance(labels, str) or not isinstance(labels, Iterable):
            raise CascadeError(f"labels is {labels!r:.60}; expected a list, one for each string")
        if isinstance(strings, str):
            raise CascadeError(
                f"found {strings!r:.60}, expected a list; LabeledStrings.load reads a file"
            )
        self.strings, given = as_strings(strings), list(labels)
        if len(given) != len(self.strings):
            raise CascadeError(
                f"found {len(self.strings):,} strings and {len(given):,} labels; expected one "
                "label for each string"
            )
        names = [_name_of(label) for label in given]
        if "" in names:
            place = place_of(self.strings, names.index(""))
            raise CascadeError(f"{place}: found no label, or one that means unknown")
        self.labels = typed(names)

    @classmethod
    def load(
        cls,
        path: FilePath,
        *,
        format: str | None = None,
        encoding: str = "utf-8",
        column: str | None = None,
        **options: Unpack[ReadingOptions],
    ) -> LabeledStrings:
        """Read a table of text and label, a FLaRe folder or an Abbadingo file."""
        reading = Reading(encoding, format, column, **options)
        if (folder := flare_folder(path, format)) is not None:
            return _collected(*flare_rows(folder, reading))
        return read_labeled(TextFile(path, reading))

    def save(self, path: FilePath, *, overwrite: bool = False) -> None:
        """Write a table of text and label: with tabs, or as `.csv` or `.xlsx`."""
        save_table(table_of(self), path, Output.LABELED, overwrite, separator="\t")

    def __len__(self) -> int:
        return len(self.strings)

    @overload
    def __getitem__(self, index: int) -> tuple[list[str], Label]: ...
    @overload
    def __getitem__(self, index: Selection) -> LabeledStrings: ...
    def __getitem__(self, index: int | Selection) -> tuple[list[str], Label] | LabeledStrings:
        if isinstance(index, int | np.integer):
            return self.strings[index], self.labels.item(index)
        return LabeledStrings(self.strings[index], self.labels[index].tolist())

    def __add__(self, other: LabeledStrings) -> LabeledStrings:
        if not isinstance(other, LabeledStrings):
            return NotImplemented
        return LabeledStrings(self.strings + other.strings, [*self.labels, *other.labels])

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, LabeledStrings):
            return NotImplemented
        return self.strings == other.strings and self.labels.tolist() == other.labels.tolist()

    def __repr__(self) -> str:
        return f"<LabeledStrings: {len(self):,}, with {len(set(self.labels.tolist())):,} labels>"


def _name_of(label: object) -> str:
    if isinstance(value := plain(label), bool | float) and (value != value or value % 1 == 0):
        value = None if value != value else int(value)  # NaN is a table's missing value
    return "" if value is None else unicodedata.normalize("NFC", " ".join(str(value).split()))


def typed(names: Sequence[str]) -> NDArray[Any]:
    """Labels as the user gets them."""
    if all(map(_WHOLE.fullmatch, set(names))):
        return np.array(list(map(int, names)), np.int64)
    return np.array(names, object)


def as_strings(strings: Text | LabeledStrings) -> Corpus:
    """As `as_corpus`, but a blank string or line is the empty string."""
    if isinstance(strings, LabeledStrings):
        return strings.strings
    if (
        isinstance(strings, Corpus)
        or not isinstance(strings, Iterable)
        or hasattr(strings, "columns")
    ):
        return as_corpus(strings)
    listed = split_lines(strings) if isinstance(strings, str) else strings
    return Corpus(each.split() if isinstance(each, str) else each for each in listed)


def table_of(data: LabeledStrings) -> Iterator[Sequence[object]]:
    """Its header and rows."""
    return chain(
        [("text", "label")], zip(map(" ".join, data.strings), data.labels.tolist(), strict=True)
    )


def read_labeled(file: TextFile) -> LabeledStrings:
    if file.reading.joins:
        raise CascadeError(f"--group and --order are for text, but {file.name} is read as labeled")
    return _collected(file, labeled_rows(file))


def unlabeled(file: TextFile, rows: Iterable[Row]) -> Corpus:
    builder = CorpusBuilder(file.name, file.reading)
    for number, symbols, _ in rows:
        builder.add(symbols, number)
    return builder.finish()


def _without_point(label: str) -> str:
    """Tables with a missing value anywhere write 1 as 1.0."""
    return re.sub(r"^\s*(-?[0-9]+)\.0+\s*$", r"\1", label)


def _collected(file: TextFile, rows: Iterable[Row]) -> LabeledStrings:
    builder, labels = CorpusBuilder(file.name, file.reading), []
    for number, symbols, label in rows:
        builder.add(symbols, number)
        labels.append(_without_point(label))
    if not labels:
        raise CascadeError(f"{file.name} has no strings; expected a string and its label a row")
    data = LabeledStrings(builder.finish(), labels)
    spellings: dict[str, object] = {}
    for label in dict.fromkeys(data.labels.tolist()):
        if (first := spellings.setdefault(str(label).casefold(), label)) != label:
            warn(f"{file.name}: {first!r:.40} and {label!r:.40} are read as two different labels")
            break
    words = [n for n, label in enumerate(labels) if not NUMBER.fullmatch(label.strip())]
    if words and 10 * len(words) <= len(labels):
        place, label = place_of(data.strings, words[0]), labels[words[0]]
        warn(f"{place}: {label!r:.40} is read as a label of its own, though the others are numbers")
    if len(set(data.labels.tolist())) == 1 < len(data):
        warn(f"{file.name} has one label only, {data[0][1]!r:.40}")
    return data
