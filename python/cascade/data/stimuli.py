"""Text to be scored, together with the rows of the user's table."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cascade.data.corpus import (
    Corpus,
    CorpusBuilder,
    joined_rows,
    note_single_words,
    read_sentences,
)
from cascade.data.ragged import Offsets, rows_and_positions
from cascade.data.readers.files import TextFile
from cascade.data.readers.passages import Row, read_passages
from cascade.data.readers.prose import SENTENCE_COLUMN
from cascade.data.readers.reading import Reading
from cascade.data.readers.tables import Table


@dataclass(frozen=True, eq=False)
class Stimuli:
    """Either each row is a sentence, or the rows are words or regions that join into passages.

    Attributes:
        corpus: The sentences, with their words as typed.
        columns: The table's names, as the user wrote them, less a column of whole sentences.
        cells: (rows, columns), in the file's order.
        lines: Each row's line in the file.
        owners: For joined rows, each word's row.
        passages: For joined rows, the sentence at which each passage starts, and the last ends.
        restart: Whether a row or a line is cut into sentences. None leaves that to the model.
        running: Whether each goes on from the one before, for a model that carries its context.
    """

    corpus: Corpus
    columns: list[str]
    cells: NDArray[np.object_]
    lines: NDArray[np.int64]
    owners: NDArray[np.int64] | None = None
    passages: Offsets | None = None
    restart: bool | None = None
    running: bool = False

    @classmethod
    def bare(cls, corpus: Corpus) -> Stimuli:
        cells, lines = np.empty((len(corpus), 0), object), np.arange(len(corpus)) + 1
        return cls(corpus, [], cells, lines, restart=False, running=True)

    @classmethod
    def joining(
        cls, name: str, header: Sequence[str], passages: list[list[Row]], reading: Reading
    ) -> Stimuli:
        corpus, owners, edges = joined_rows(name, passages, reading)
        rows = sorted((row for passage in passages for row in passage), key=lambda row: row.number)
        cells, lines = [row.cells for row in rows], np.array([row.line for row in rows])
        return cls(corpus, list(header), np.array(cells, object), lines, owners, edges)

    @property
    def rows_of_words(self) -> NDArray[np.int64]:
        return rows_and_positions(self.corpus.offsets)[0] if self.owners is None else self.owners


def read_batches(file: TextFile, table: Table | None, words: float = math.inf) -> Iterator[Stimuli]:
    """Runs of sentences of about so many words. Rows that are to be joined come all at once."""
    reading, header = file.reading, [] if table is None else list(table.header)
    if table is not None and not reading.joins:
        del header[table.position(reading.column or SENTENCE_COLUMN)]
    kept = [i for i, name in enumerate(header) if name or not reading.columns]
    columns = [header[i] for i in kept]
    if table is not None and reading.joins:
        passages = read_passages(table)
        for row in (row for passage in passages for row in passage):
            row.cells[:] = [row.cells[i] for i in kept]
        yield Stimuli.joining(file.name, columns, passages, reading)
        return

    def finished() -> Stimuli:
        corpus = note_single_words(builder.finish(), reading)
        rows = columns, np.array(others, object), np.array(lines)
        return Stimuli(corpus, *rows, restart=reading.restart, running=table is None)

    builder, size = CorpusBuilder(file.name, reading), 0
    others: list[list[str]] = []
    lines: list[int] = []
    for number, sentence, cells in read_sentences(file, table):
        if sentence is None:
            builder.skip()
            continue
        if size >= words:
            yield finished()
            builder, others, lines, size = CorpusBuilder(file.name, reading), [], [], 0
        size += builder.add(sentence, number) or 1
        others.append([cells[i] for i in kept])
        lines.append(number)
    yield finished()
