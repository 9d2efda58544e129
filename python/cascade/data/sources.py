"""Files of sources and cues for a transducer to transform, with or without targets."""

from collections.abc import Collection, Iterable

from cascade.data.corpus import Corpus, CorpusBuilder, read_corpus
from cascade.data.formats import format_of
from cascade.data.pairs import Pairs, read_pairs
from cascade.data.readers.files import TextFile
from cascade.data.readers.pair_files import CUE_COLUMNS, TAG_SEPARATOR, TARGET_COLUMNS, tags_of
from cascade.data.readers.tables import SEPARATORS, Table, filled, read_rows, split_line
from cascade.errors import CascadeError


def read_sources(file: TextFile, cues: Collection[str]) -> Corpus | Pairs:
    """Pairs if the file has targets; otherwise each row's words, with any cue as the last.

    A cue's tags are joined as in `V;PST`. Two columns with no header are source and cue if the
    second mostly holds some of `cues`.
    """
    kind = format_of(file)
    if file.reading.format is None and file.reading.column is None:
        if (table := _without_targets(file)) is not None:
            names = ["source", *[name for name in CUE_COLUMNS if table.has(name)][:1]]
            wanted = [table.position(name) for name in names]
            return _joined(file, ((line, [cells[i] for i in wanted]) for line, cells in table))
        if not file.reading.columns and (separator := _before_cues(file, cues)):
            return _joined(file, read_rows(file, separator))
    if kind == "pairs":
        return read_pairs(file)
    if kind != "text":
        raise CascadeError(f"{file.name} holds minimal pairs; expected a source and a cue a line")
    return read_corpus(file)


def _before_cues(file: TextFile, cues: Collection[str]) -> str | None:
    """The separator, if most of the first lines are a source, a separator and a cue."""

    def is_cue(cell: str) -> bool:
        tags = cell.strip().split(TAG_SEPARATOR)
        return cell.strip() in cues or all(tag in cues for tag in tags)

    for separator in SEPARATORS:
        rows = [row for _, line in file.head if (row := filled(split_line(line, separator)))]
        # A comma with a space before it is a word.
        cued = [r for r in rows if len(r) == 2 and (separator == "\t" or r[0][-1] != " ")]
        if separator == TAG_SEPARATOR:  # `w u g V;PST` has no second column
            cued = [r for r in cued if r[0].split()[-1] not in cues]
        if 2 * sum(is_cue(cue) for _, cue in cued) > len(rows):
            return separator
    return None


def _without_targets(file: TextFile) -> Table | None:
    tables = (Table.find(file, ["source", name]) for name in CUE_COLUMNS)
    table = next(filter(None, tables), None) or Table.recognise(file, ["source"])
    return None if table is None or any(map(table.has, TARGET_COLUMNS)) else table


def _joined(file: TextFile, rows: Iterable[tuple[int, list[str]]]) -> Corpus:
    builder = CorpusBuilder(file.name, file.reading)
    for line, (source, *cells) in rows:
        cue = TAG_SEPARATOR.join(tags_of(file, " ".join(cells)))
        builder.add([*file.reading.words(source), *cue.split()], line)
    if not len(builder):
        raise CascadeError(f"{file.name} has a header and no sources")
    return builder.finish()
