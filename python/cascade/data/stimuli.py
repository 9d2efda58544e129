"""Sentences to be scored, streamed in batches together with the user's other columns."""

from collections.abc import Iterator

from cascade.data.corpus import SENTENCE_COLUMN, Corpus, CorpusBuilder, read_sentences
from cascade.data.files import FilePath, TextFile
from cascade.data.formats import format_of, table_of
from cascade.errors import CascadeError


class Stimuli:
    """A file of sentences, plain or in a table, that is read once.

    Attributes:
        columns: The names of a table's other columns, as the user wrote them.
    """

    def __init__(
        self,
        path: FilePath,
        *,
        format: str | None = None,
        encoding: str = "utf-8",
        column: str | None = None,
        raw: bool = False,
    ) -> None:
        file = TextFile(path, encoding)
        kind = format_of(file, format, column)
        if kind in ("pairs", "blimp"):
            raise CascadeError(
                f"{file.name} holds {'minimal pairs' if kind == 'blimp' else 'pairs'}, expected "
                "sentences. Use `cascade evaluate`, name a column of sentences with --column, or "
                "read whole lines with --format text"
            )
        table = None if kind == "zorro" else table_of(file, format, column, raw=raw)
        self.columns = [] if table is None else list(table.header)
        if table is not None:
            del self.columns[table.position(column or SENTENCE_COLUMN)]
        self._name = file.name
        self._rows = read_sentences(file, table, column)

    def batches(self, words: float) -> Iterator[tuple[Corpus, list[list[str]]]]:
        """Runs of sentences of about `words` words, each with its sentences' other cells."""
        builder, others, size = CorpusBuilder(self._name), [], 0
        for number, sentence, cells in self._rows:
            size += builder.add(sentence, number)
            others.append(cells)
            if size >= words:
                yield builder.finish(), others
                builder, others, size = CorpusBuilder(self._name), [], 0
        if builder:
            yield builder.finish(), others
