"""The one rule that says what a data file is."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, Unpack

from cascade.data.corpus import Corpus, read_corpus, sentence_table
from cascade.data.labeled import LabeledStrings, read_labeled, unlabeled
from cascade.data.minimal_pairs import BLIMP_FIELDS, MinimalPairs, read_minimal_pairs
from cascade.data.pairs import Pairs, read_pairs
from cascade.data.patterns import READERS, Patterns, pattern_format, read_patterns
from cascade.data.readers.files import FilePath, TextFile, files_in, on_disk
from cascade.data.readers.labeled_files import (
    SURE_TEXT_COLUMNS,
    flare_folder,
    has_labels_for_targets,
    is_abbadingo,
    labeled_rows,
    labeled_table,
)
from cascade.data.readers.pair_files import HEADERS, SURE_HEADERS, pair_table
from cascade.data.readers.prose import (
    ADVICE,
    SENTENCE_COLUMN,
    is_in_out,
    layout_of,
    refuse_unless_prose,
)
from cascade.data.readers.reading import Reading, ReadingOptions
from cascade.data.readers.tables import Table, separator_for, separator_of
from cascade.data.stimuli import Stimuli, read_batches
from cascade.errors import CascadeError

if TYPE_CHECKING:
    from cascade.data.suites import Suites

Data: TypeAlias = "Corpus | Pairs | MinimalPairs | LabeledStrings | Patterns | Suites"

_SUITE_KEYS = ("region_meta", "predictions", "formula", "conditions", "condition_name", "regions")


def format_of(file: TextFile) -> str:
    """The given format, or the one that the first lines show. Zorro's looks like text."""
    if file.reading.format is not None or file.reading.column is not None:
        return str(file.reading.format or "text")
    if is_abbadingo(file):
        return "abbadingo"
    keys = sum(any(f'"{key}"' in line for _, line in file.head) for key in _SUITE_KEYS)
    if keys > 2 and any(line.lstrip().startswith("{") for _, line in file.head[:5]):
        return "syntaxgym"
    if kind := pattern_format(file):
        return kind
    labeled = any(Table.recognise(file, [name, "label"]) for name in SURE_TEXT_COLUMNS)
    if labeled and not any(Table.recognise(file, names) for names in ([SENTENCE_COLUMN], *HEADERS)):
        return "labeled"
    if is_in_out(file):
        return "pairs"
    json = any(f'"{BLIMP_FIELDS[0]}":' in line for _, line in file.head)
    if json or Table.recognise(file, BLIMP_FIELDS):
        return "blimp"
    sentences = Table.recognise(file, [SENTENCE_COLUMN])
    if any(Table.recognise(file, names) for names in (SURE_HEADERS if sentences else HEADERS)):
        return "pairs"
    if file.reading.columns or sentences:
        return "text"
    tabbed = ["\t" in line.strip() for _, line in file.head if line.strip()]
    return "pairs" if 2 * sum(tabbed) > len(tabbed) else "text"


def read_data(
    path: FilePath,
    *,
    format: str | None = None,
    encoding: str = "utf-8",
    column: str | None = None,
    **options: Unpack[ReadingOptions],
) -> Data:
    """Read any data file or folder, as the commands do."""
    found = read_any(path, Reading(encoding, format, column, **options))
    assert not isinstance(found, Stimuli)
    return found


def read_any(path: FilePath, reading: Reading, *, with_rows: bool = False) -> Data | Stimuli:
    """`with_rows` keeps the rest of a table of text."""
    format, is_folder, given = reading.format, Path(on_disk(path)).is_dir(), dict(vars(reading))
    del given["column"]
    if (format or is_folder) and flare_folder(path, format):
        return LabeledStrings.load(path, **given)
    if files := _suite_files(path, reading):
        return _suites(str(path), files)
    if is_folder and reading.column is None and format in (None, "blimp", "zorro"):
        given["format"] = format or "blimp"
        return MinimalPairs.load(path, **given)
    file = TextFile(path, reading)
    kind = format_of(file)
    if kind == "syntaxgym":
        return _suites(file.name, [file])
    if kind in READERS:
        return read_patterns(file, kind)
    if kind == "text":
        if not (format or reading.column or reading.columns):
            refuse_unless_prose(file)
        return next(read_batches(file, sentence_table(file))) if with_rows else read_corpus(file)
    if kind in ("labeled", "abbadingo") or (kind == "pairs" and has_labels_for_targets(file)):
        return read_labeled(file)
    return read_pairs(file) if kind == "pairs" else read_minimal_pairs(file, kind)


def _suite_files(path: FilePath, reading: Reading) -> list[TextFile]:
    """Those of a folder, unless it holds BLiMP's files."""
    if reading.column or not Path(on_disk(path)).is_dir():
        return []
    if reading.format != "syntaxgym" and (reading.format or files_in(path, ".jsonl")):
        return []
    if not (files := files_in(path, ".json")) and reading.format:
        raise CascadeError(f"{path} is a folder with no .json files of SyntaxGym suites")
    return [TextFile(file, reading) for file in files]


def _suites(name: str, files: list[TextFile]) -> Suites:
    from cascade.data.suites import read_suites  # with pydantic

    return read_suites(name, files)


def read_stimuli(path: FilePath, reading: Reading, words: float = math.inf) -> Iterator[Stimuli]:
    """What `cascade score` reads, in batches of about so many words."""
    if files := _suite_files(path, reading):
        return iter([_suites(str(path), files).stimuli])
    file = TextFile(path, reading)
    kind = format_of(file)
    if kind == "syntaxgym":
        return iter([_suites(file.name, [file]).stimuli])
    if kind in READERS:
        raise CascadeError(
            f"{file.name} holds patterns, which are for a Network; for text, pass --format text"
        )
    if kind == "pairs" and not (
        reading.format or is_in_out(file) or pair_table(file) or separator_for(file, [2])
    ):
        raise CascadeError(
            f"{file.name} has {layout_of(file) or 'columns'}, expected sentences. {ADVICE}. "
            "If it holds pairs, use `cascade evaluate`"
        )
    if kind in ("pairs", "blimp"):
        raise CascadeError(
            f"{file.name} holds {'minimal pairs' if kind == 'blimp' else 'pairs'}, expected "
            "sentences. Use `cascade evaluate`, name a column of sentences with --column or "
            "--columns (and add --group if a row has only a word or a region), or read whole "
            "lines with --format text"
        )
    return read_batches(file, sentence_table(file), words)


def read_strings(path: FilePath, **options: Any) -> Corpus:
    """For a classifier: labeled strings less their labels, or a string a line, blank ones too."""
    reading = replace(Reading(**options), keep_empty=True)
    if flare_folder(path, reading.format):
        return LabeledStrings.load(path, **options).strings
    file = TextFile(path, reading)
    if reading.format == "text" or reading.column:
        return read_corpus(file)
    if reading.format or labeled_table(file) or is_abbadingo(file):
        return unlabeled(file, labeled_rows(file))
    for name in SURE_TEXT_COLUMNS:
        if Table.recognise(file, [name]):
            file.reading = replace(reading, column=name)
            return read_corpus(file)
    headless = separator_for(file, [2]) and (format_of(file) == "pairs" or separator_of(path))
    return (
        unlabeled(file, labeled_rows(file))
        if headless and not Table.recognise(file, [SENTENCE_COLUMN])
        else read_corpus(file)
    )
