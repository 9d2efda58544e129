"""Sentences of words, stored in four bytes a token."""

from __future__ import annotations

import os
import re
import unicodedata
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, count
from typing import TypeAlias, Unpack, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cascade.data.boundaries import EMPTY_SENTENCE, SENTENCE_END, is_prose, sentence_starts
from cascade.data.outputs import Output, output_file
from cascade.data.ragged import Ids, Offsets, Selection, chunks, gather, offsets_of, renumber
from cascade.data.readers.files import FilePath, TextFile
from cascade.data.readers.json_lines import json_fields
from cascade.data.readers.passages import Row, read_passages, sentences_of
from cascade.data.readers.prose import SENTENCE_COLUMN, warn_unless_prose
from cascade.data.readers.reading import Reading, ReadingOptions
from cascade.data.readers.tables import Table, separator_of
from cascade.data.table_writing import is_table, save_table
from cascade.errors import CascadeError, warn
from cascade.limits import MAX_SENTENCE_LENGTH, require_at_most

Sentence: TypeAlias = str | Sequence[str]
Rows: TypeAlias = Iterator[tuple[int, list[str] | None, list[str]]]

_SURROGATE = re.compile("[\ud800-\udfff]")
_LINE_BREAK = re.compile("\r\n?|\n")
_NEARLY_ALL = 0.8
_FILE_NAME = re.compile(r"\S+\.(txt|csv|tsv|jsonl|gz|bz2|xz)")


@dataclass(frozen=True)
class Origin:
    """Where each sentence came from, for messages."""

    file: str
    lines: NDArray[np.int64]
    single_words: bool = False  # whether they are a column of nearly nothing else


class CorpusBuilder:
    """Collects sentences without keeping a Python object for each token."""

    def __init__(self, file: str | None = None, reading: Reading | None = None) -> None:
        self._file, self._reading = file, reading or Reading()
        self._numbers: defaultdict[str, int] = defaultdict(count().__next__)
        self._ids = array("i")
        self._offsets = array("q", [0])
        self._lines = array("q")
        self._blanks = self._skipped = 0  # blank lines: in all, and before the last sentence

    def skip(self) -> None:
        """Pass over a blank line."""
        if self._reading.keep_empty is None:
            self._blanks += 1

    def add(self, sentence: Sentence, line: int = 0) -> int:
        """Add a sentence, and return its length."""
        words = sentence.split() if isinstance(sentence, str) else sentence
        try:
            self._ids.extend(map(self._numbers.__getitem__, words))
        except TypeError:
            raise CascadeError(
                f"sentence {len(self._offsets)} is {sentence!r:.80}; "
                "expected a string or a list of words"
            ) from None
        if (length := len(self._ids) - self._offsets[-1]) > MAX_SENTENCE_LENGTH:
            place = f"{self._file}, line {line}" if self._file else f"sentence {len(self._offsets)}"
            require_at_most(length, MAX_SENTENCE_LENGTH, f"words in one sentence ({place})")
        self._offsets.append(len(self._ids))
        self._lines.append(line)
        self._skipped = self._blanks
        return length

    def __len__(self) -> int:
        return len(self._lines)

    def finish(self) -> Corpus:
        ids = np.frombuffer(self._ids, np.int32)
        corpus = Corpus.from_ids(list(self._numbers), ids, np.frombuffer(self._offsets, np.int64))
        if self._file is not None:
            corpus._origin = Origin(self._file, np.frombuffer(self._lines, np.int64))
        corpus._skipped = self._skipped
        corpus._keeps_markers = self._reading.strip_markers is False
        return corpus


def normal_word(word: object) -> str:
    """A word in NFC, or an error if a text file could not hold it."""
    if not isinstance(word, str) or word.split() != [word]:
        raise CascadeError(f"found the word {word!r:.80}; expected a string with no white space")
    if not word.isascii() and _SURROGATE.search(word):
        raise CascadeError(
            f"found the word {word!r:.80}; expected text, but it was read with the wrong encoding"
        )
    return unicodedata.normalize("NFC", str(word))


class Corpus(Sequence[list[str]]):
    """A sequence of sentences, each a list of words. Slices and `+` give a Corpus.

    Strings are split on white space, and blank ones are skipped. Words are normalised to NFC.

    Attributes:
        words: The words that `ids` stand for.
        ids: Every token in order, int32 (tokens,).
        offsets: Where each sentence starts in `ids`, and the last ends, int64 (sentences + 1,).
        classes: For a grammar's sample, a Corpus of the same shape with each token's class.
        filtered: Whether this is a grammar's sample that no longer follows its probabilities.
    """

    words: tuple[str, ...]
    ids: Ids
    offsets: Offsets
    classes: Corpus | None = None
    filtered: bool = False
    _origin: Origin | None = None
    _skipped: int = 0
    _keeps_markers: bool = False
    _passages: Offsets | None = None  # where each starts among the sentences, if they may be joined

    def __init__(self, sentences: Iterable[Sentence]) -> None:
        if isinstance(sentences, str | bytes) or not isinstance(sentences, Iterable):
            raise CascadeError(
                f"found {sentences!r:.80}, expected a list of sentences; Corpus.load reads a file"
            )
        if hasattr(sentences, "columns"):  # iterating a data frame gives its columns' names
            raise CascadeError(
                'found a table, expected one column of it, such as table["sentence"]'
            )
        if not isinstance(sentences, Corpus):
            sentences = _collected(sentences)
        vars(self).update(vars(sentences))

    @classmethod
    def from_ids(
        cls,
        words: Sequence[str],
        ids: ArrayLike,
        offsets: ArrayLike,
        *,
        class_names: Sequence[str] | None = None,
        class_ids: ArrayLike | None = None,
        filtered: bool = False,
    ) -> Corpus:
        """Wrap arrays shaped like the attributes of the same names, without copying them."""
        tokens, ends = np.asarray(ids), np.asarray(offsets, np.int64)
        if tokens.ndim != 1 or (tokens.size and tokens.dtype.kind not in "iu"):
            raise CascadeError(f"found {tokens.dtype} ids shaped {tokens.shape}; expected integers")
        if tokens.size and not 0 <= tokens.min() <= tokens.max() < len(words):
            raise CascadeError(
                f"found ids from {tokens.min()} to {tokens.max()}; expected 0 to {len(words) - 1}"
            )
        rising = ends.ndim == 1 and ends.size and ends[0] == 0 and (ends[1:] >= ends[:-1]).all()
        if not rising or ends[-1] != tokens.size:
            raise CascadeError(f"found offsets {ends}; expected a rise from 0 to {tokens.size}")
        numbers: dict[str, int] = {}
        merged = [numbers.setdefault(normal_word(word), len(numbers)) for word in words]
        if len(numbers) < len(words):
            tokens = renumber(tokens, merged)
        corpus = wrap_ids(tuple(numbers), tokens.astype(np.int32, copy=False), ends, cls)
        corpus.filtered = filtered
        if class_names is not None and class_ids is not None:
            corpus.classes = cls.from_ids(class_names, class_ids, ends)
        return corpus

    @classmethod
    def load(
        cls,
        path: FilePath,
        *,
        encoding: str = "utf-8",
        column: str | None = None,
        format: str | None = None,
        **options: Unpack[ReadingOptions],
    ) -> Corpus:
        """Read one sentence a line, or one a row from a table's `column` ("sentence").

        `format="text"` reads whole lines, whatever they look like.
        """
        if format not in (None, "text"):
            raise CascadeError(f"found the format {format!r}; expected text, for a Corpus")
        return read_corpus(TextFile(path, Reading(encoding, format, column, **options)))

    def save(self, path: FilePath, *, overwrite: bool = False) -> None:
        """Write one sentence a line: as a table in `.csv`, `.tsv` or `.xlsx`; `.gz` compresses."""
        if is_table(path):
            rows = ([line] for line in chain([SENTENCE_COLUMN], lines_of(self)))
            save_table(rows, path, Output.SENTENCE_TABLE, overwrite)
        else:
            with output_file(path, Output.SENTENCES, overwrite) as stream:
                stream.writelines(line + "\n" for line in lines_of(self))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @overload
    def __getitem__(self, index: int) -> list[str]: ...
    @overload
    def __getitem__(self, index: Selection) -> Corpus: ...
    def __getitem__(self, index: int | Selection) -> list[str] | Corpus:
        if isinstance(index, int | np.integer):
            at = range(len(self))[index]
            ids = self.ids[self.offsets[at] : self.offsets[at + 1]]
            return [self.words[i] for i in ids.tolist()]
        classes = None if self.classes is None else self.classes[index]
        part = rewritten(self, self.words, *gather(self.ids, self.offsets, index), classes)
        if self._origin:
            part._origin = replace(self._origin, lines=self._origin.lines[index])
        return part

    def __iter__(self) -> Iterator[list[str]]:
        return (self[i] for i in range(len(self)))

    def __add__(self, other: Corpus) -> Corpus:
        if not isinstance(other, Corpus):
            return NotImplemented
        ids = np.concatenate([self.ids, other.ids])
        ids[len(self.ids) :] += len(self.words)
        offsets = offsets_of(np.concatenate([np.diff(self.offsets), np.diff(other.offsets)]))
        filtered = self.filtered or other.filtered
        joined = Corpus.from_ids(self.words + other.words, ids, offsets, filtered=filtered)
        joined._keeps_markers = self._keeps_markers or other._keeps_markers
        if self.classes is not None and other.classes is not None:
            joined.classes = self.classes + other.classes
        return joined

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Corpus):
            return NotImplemented
        numbers = {word: i for i, word in enumerate(self.words)}
        return np.array_equal(self.offsets, other.offsets) and np.array_equal(
            self.ids, renumber(other.ids, [numbers.get(word, -1) for word in other.words])
        )

    def __repr__(self) -> str:
        return f"<Corpus of {len(self):,} sentences, {len(self.ids):,} tokens>"


def wrap_ids(
    words: tuple[str, ...], ids: Ids, offsets: Offsets, kind: type[Corpus] = Corpus
) -> Corpus:
    """`Corpus.from_ids` without its checks, for arrays that are known to be right."""
    corpus = kind.__new__(kind)
    corpus.words, corpus.ids, corpus.offsets = words, ids, offsets
    return corpus


def rewritten(
    corpus: Corpus, words: tuple[str, ...], ids: Ids, offsets: Offsets, classes: Corpus | None
) -> Corpus:
    """The same sentences, from the same place, with other tokens."""
    new = wrap_ids(words, ids, offsets, type(corpus))
    new.classes, new.filtered, new._origin = classes, corpus.filtered, corpus._origin
    new._keeps_markers = corpus._keeps_markers
    return new


def lines_of(corpus: Corpus) -> Iterator[str]:
    """Each sentence as it is written to a file."""
    return (" ".join(sentence) or EMPTY_SENTENCE for sentence in corpus)


def keeps_markers(corpus: Corpus) -> bool:
    """Whether they are words: the user has said so, or a grammar has written them."""
    return corpus._keeps_markers or corpus.classes is not None


def verbatim(corpus: Corpus) -> Corpus:
    """The same text, of which no model drops a marker, without the words that it does not use."""
    used, ids = np.unique(corpus.ids, return_inverse=True)
    words = tuple(corpus.words[i] for i in used.tolist())
    new = rewritten(corpus, words, ids.astype(np.int32), corpus.offsets, corpus.classes)
    new._keeps_markers = True
    return new


def only_tokens(corpus: Corpus, kept: NDArray[np.bool_]) -> Corpus:
    return rewritten(corpus, corpus.words, corpus.ids[kept], offsets_of(kept)[corpus.offsets], None)


def word_counts(corpus: Corpus) -> NDArray[np.int64]:
    """How often each of `corpus.words` occurs."""
    counts = np.zeros(len(corpus.words), np.int64)
    for chunk in chunks(len(corpus.ids)):
        counts += np.bincount(corpus.ids[chunk], minlength=len(corpus.words))
    return counts


def place_of(corpus: Corpus, sentence: int) -> str:
    """Where the user can find a sentence."""
    if corpus._origin and (line := corpus._origin.lines[sentence]):
        return f"{corpus._origin.file}, line {line}"
    return f"{f'{corpus._origin.file}, ' if corpus._origin else ''}sentence {sentence + 1}"


def cut_lines(corpus: Corpus, *, only_prose: bool = False) -> tuple[Corpus, Offsets]:
    """Each line cut into its sentences; and the sentence at which each starts and the last ends."""
    ends = np.array([bool(SENTENCE_END.search(word)) for word in corpus.words], np.bool_)
    after = np.flatnonzero(ends[corpus.ids]) + 1
    lines = np.searchsorted(corpus.offsets, after) - 1
    starts, counts = [], np.ones(len(corpus), np.int64)
    for line in np.unique(lines[after < corpus.offsets[lines + 1]]).tolist():
        words = corpus[line]
        if not only_prose or is_prose(words):
            found = sentence_starts(words)
            starts += [corpus.offsets[line] + start for start in found]
            counts[line] += len(found)
    offsets = np.sort(np.concatenate([corpus.offsets, np.array(starts, np.int64)]))
    return _regrouped(corpus, offsets, np.arange(len(corpus)).repeat(counts)), offsets_of(counts)


def in_passages(corpus: Corpus) -> Corpus:
    """A table's groups whole again, if they were cut into sentences unasked."""
    if (edges := corpus._passages) is None:
        return corpus
    return _regrouped(corpus, corpus.offsets[edges], edges[:-1])


def _regrouped(corpus: Corpus, offsets: Offsets, origins: Offsets) -> Corpus:
    """The same words in other sentences, each of which is from the line of one of `origins`."""
    new = rewritten(corpus, corpus.words, corpus.ids, offsets, None)
    new._skipped = corpus._skipped
    if corpus._origin:
        new._origin = replace(corpus._origin, lines=corpus._origin.lines[origins])
    return new


def joined_rows(
    name: str, passages: list[list[Row]], reading: Reading
) -> tuple[Corpus, NDArray[np.int64], Offsets]:
    """Their sentences, each word's row, and the sentence at which each passage starts."""
    builder, owners, edges = CorpusBuilder(name, reading), [], [0]
    for passage in passages:
        for words, rows in sentences_of(passage, restart=reading.restart is not False):
            builder.add(words, rows[0].line)
            owners += [row.number for row in rows]
        edges.append(len(builder))
    corpus, starts = builder.finish(), np.unique(edges)
    if reading.restart is None:
        corpus._passages = starts
    return corpus, np.array(owners), starts


def note_single_words(corpus: Corpus, reading: Reading) -> Corpus:
    """Only a model can tell whether that is a mistake, since it may read letter by letter."""
    short = np.diff(corpus.offsets) <= 1
    if corpus._origin and reading.column and len(short) > 1 and short.mean() >= _NEARLY_ALL:
        corpus._origin = replace(corpus._origin, single_words=True)
    return corpus


def warn_of_single_words(split: Corpus) -> None:
    if split._origin and split._origin.single_words and len(split.ids) < 2 * len(split):
        warn(
            f"nearly every row of {split._origin.file} is one word, and is read as a sentence of "
            "its own. To join the rows, pass --group with the column that names their sentence or "
            "story (group= in Python)"
        )


def blanks_skipped(corpus: Corpus) -> int:
    """How many blank lines before its last sentence may have been meant as empty sentences."""
    return corpus._skipped if np.diff(corpus.offsets).all() else 0


def _collected(sentences: Iterable[Sentence]) -> Corpus:
    """A user's sentences, with a warning if they look like files' names."""
    builder = CorpusBuilder()
    names: list[str] = []
    for sentence in sentences:
        if isinstance(sentence, str):
            if not (text := sentence.strip()):
                builder.skip()
                continue
            if _LINE_BREAK.search(text):
                raise CascadeError(
                    f"sentence {len(builder) + 1} has several lines: {text!r:.60}. For a sentence "
                    "a line pass text.splitlines(), and for one sentence text.split()"
                )
            if len(names) == len(builder) and _names_a_file(text):
                names.append(text)
        builder.add(sentence)
    if names and len(names) == len(builder):
        warn(f"{names[0]!r} is read as a sentence; for the file, use Corpus.load({names[0]!r})")
    return builder.finish()


def _names_a_file(text: str) -> bool:
    # Not Path.is_file, which raises for a sentence that is too long to be a name.
    return bool(_FILE_NAME.fullmatch(text)) or os.path.isfile(text)  # noqa: PTH113


def sentence_table(file: TextFile) -> Table | None:
    """The table that holds a file's sentences, or None if it is plain text."""
    reading = file.reading
    if reading.column is not None or reading.columns:
        return Table.require(file, [reading.column or SENTENCE_COLUMN])
    if reading.format is not None:
        return None
    if json_fields(file):
        return Table.require(file, [SENTENCE_COLUMN])
    if table := Table.recognise(file, [SENTENCE_COLUMN]):
        return table
    if separator_of(file.name) and file.first:
        raise CascadeError(
            f"{file.name} has no column named {SENTENCE_COLUMN!r}; found {file.first!r:.100}. "
            "Name the column with --column (column= in Python), and add --group if each row has "
            "only a word or a region. If there is no header, pass --columns, --format text or "
            "--format pairs. For strings with a label each, pass --format labeled"
        )
    warn_unless_prose(file)
    return None


def read_sentences(file: TextFile, table: Table | None) -> Rows:
    """Stream (line number, words, the row's other cells). A blank that is skipped has no words."""
    reading, found = file.reading, False
    rows = ((n, line, []) for n, line in file) if table is None else _table_sentences(table)
    for number, text, cells in rows:
        if not text.strip() and not reading.keep_empty:
            yield number, None, cells
            continue
        found = True
        yield number, [] if text.strip() == EMPTY_SENTENCE else reading.words(text), cells
    if not found:
        raise CascadeError(f"{file.name} has no words; expected one sentence a line")


def _table_sentences(table: Table) -> Iterator[tuple[int, str, list[str]]]:
    reading = table.file.reading
    position, skipped = table.position(reading.column or SENTENCE_COLUMN), []
    for number, cells in table:
        if not (text := cells.pop(position)).strip() and not reading.keep_empty:
            skipped.append(number)
        yield number, text, cells
    if skipped:
        table.file.warn(skipped[0], f"skipped a row with no sentence ({len(skipped)} in all)")


def read_corpus(file: TextFile) -> Corpus:
    reading, table = file.reading, sentence_table(file)
    if table is not None and reading.joins:
        return joined_rows(file.name, read_passages(table), reading)[0]
    builder = CorpusBuilder(file.name, reading)
    for number, words, _ in read_sentences(file, table):
        if words is None:
            builder.skip()
        else:
            builder.add(words, number)
    corpus = note_single_words(builder.finish(), reading)
    return cut_lines(corpus)[0] if reading.restart else corpus


Text: TypeAlias = Corpus | str | os.PathLike[str] | Iterable[Sentence]


def split_lines(text: str) -> list[str]:
    return _LINE_BREAK.split(text.strip())


def is_one_line(text: object) -> bool:
    return isinstance(text, str) and len(split_lines(text)) == 1


def as_corpus(text: Text) -> Corpus:
    """A string has a sentence a line, a `pathlib.Path` is a file, and the rest is sentences."""
    if isinstance(text, Corpus):
        return text
    if isinstance(text, os.PathLike):
        return Corpus.load(text)
    return Corpus(split_lines(text) if isinstance(text, str) else text)
