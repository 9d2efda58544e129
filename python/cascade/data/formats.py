"""The one rule that says what a data file is."""

from pathlib import Path

from cascade.data.corpus import SENTENCE_COLUMN, Corpus, read_corpus, sentence_table
from cascade.data.files import FilePath, TextFile
from cascade.data.minimal_pairs import BLIMP_FIELDS, MinimalPairs, read_minimal_pairs
from cascade.data.pair_files import HEADERS
from cascade.data.pairs import Pairs, read_pairs
from cascade.data.tables import Table
from cascade.errors import CascadeError

FORMATS = ("text", "pairs", "blimp", "zorro")


def format_of(file: TextFile, format: str | None = None, column: str | None = None) -> str:
    """The given format, or the one that the first lines show. Zorro's looks like text."""
    if format is not None and format not in FORMATS:
        raise CascadeError(f"found the format {format!r}; expected one of {', '.join(FORMATS)}")
    if column is not None and format not in (None, "text"):
        raise CascadeError(f"--column names a column of sentences, but the format is {format}")
    if format is not None or column is not None:
        return str(format or "text")
    json = any(f'"{BLIMP_FIELDS[0]}":' in line for _, line in file.head)
    if json or Table.recognise(file, BLIMP_FIELDS):
        return "blimp"
    if any(Table.recognise(file, names) for names in HEADERS):
        return "pairs"
    if Table.recognise(file, [SENTENCE_COLUMN]):
        return "text"
    tabbed = ["\t" in line.strip() for _, line in file.head if line.strip()]
    return "pairs" if 2 * sum(tabbed) > len(tabbed) else "text"


def table_of(
    file: TextFile, format: str | None, column: str | None, *, raw: bool = False
) -> Table | None:
    """The table in a file of sentences. The format "text" with no column means whole lines."""
    return None if format == "text" and column is None else sentence_table(file, column, raw=raw)


def read_data(
    path: FilePath,
    *,
    format: str | None = None,
    encoding: str = "utf-8",
    column: str | None = None,
) -> Corpus | Pairs | MinimalPairs:
    """Read any data file, or a folder of minimal pairs, as the commands do."""
    if Path(path).is_dir() and column is None and format in (None, "blimp", "zorro"):
        return MinimalPairs.load(path, format=format or "blimp", encoding=encoding)
    file = TextFile(path, encoding)
    kind = format_of(file, format, column)
    if kind == "text":
        return read_corpus(file, table_of(file, format, column), column)
    return read_pairs(file) if kind == "pairs" else read_minimal_pairs(file, kind)
