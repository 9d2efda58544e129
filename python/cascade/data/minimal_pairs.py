"""Pairs of sentences of which one is grammatical, as BLiMP and Zorro publish them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias, Unpack

from cascade.data.corpus import Corpus, CorpusBuilder, Sentence
from cascade.data.readers.files import FilePath, TextFile, files_in, on_disk, unpacked_name
from cascade.data.readers.json_lines import json_fields, json_records
from cascade.data.readers.reading import Reading, ReadingOptions
from cascade.data.readers.tables import Table, fold, read_rows
from cascade.errors import CascadeError

BLIMP_FIELDS = ("sentence_good", "sentence_bad")
_SUFFIXES = {"blimp": ".jsonl", "zorro": ".txt"}
_HYPHENATED = ("filler-gap", "island-effects")
# BLiMP's files have a 13th term, whose two paradigms its paper counts under another.
_PUBLISHED = {"s-selection": "argument_structure"}


class MinimalPairs:
    """Built from (grammatical, ungrammatical) sentences. `+` joins two sets.

    Attributes:
        good: A Corpus of the grammatical sentences.
        bad: A Corpus of their ungrammatical partners.
        phenomena: What each pair tests.
        paradigms: The finer group, within its phenomenon, that each pair is in.
    """

    def __init__(
        self, pairs: Iterable[tuple[Sentence, Sentence]], *, phenomenon: str = "all"
    ) -> None:
        good, bad = CorpusBuilder(), CorpusBuilder()
        for number, pair in enumerate(pairs, start=1):
            two = isinstance(pair, Sequence) and not isinstance(pair, str) and len(pair) == 2
            if not (two and good.add(pair[0]) and bad.add(pair[1])):
                raise CascadeError(f"pair {number}: found {pair!r:.80}, expected two sentences")
        self.good, self.bad = good.finish(), bad.finish()
        self.phenomena = self.paradigms = (phenomenon,) * len(good)

    @classmethod
    def _of(
        cls, good: Corpus, bad: Corpus, phenomena: Iterable[str], paradigms: Iterable[str]
    ) -> MinimalPairs:
        pairs = cls.__new__(cls)
        pairs.good, pairs.bad = good, bad
        pairs.phenomena, pairs.paradigms = tuple(phenomena), tuple(paradigms)
        return pairs

    @classmethod
    def load(
        cls,
        path: FilePath,
        *,
        format: str = "blimp",
        encoding: str = "utf-8",
        **options: Unpack[ReadingOptions],
    ) -> MinimalPairs:
        """Read a "blimp" or "zorro" file, or a folder of their `.jsonl` or `.txt` files."""
        if format not in _SUFFIXES:
            raise CascadeError(f"found the format {format!r}; expected 'blimp' or 'zorro'")
        reading = Reading(encoding, format, **options)
        if not Path(on_disk(path)).is_dir():
            return read_minimal_pairs(TextFile(path, reading), format)
        suffix = _SUFFIXES[format]
        if not (files := files_in(path, suffix)):
            raise CascadeError(f"{path} is a folder with no {suffix} files of {format} pairs")
        first, *rest = (read_minimal_pairs(TextFile(file, reading), format) for file in files)
        return sum(rest, first)

    def __len__(self) -> int:
        return len(self.good)

    def __add__(self, other: MinimalPairs) -> MinimalPairs:
        return self._of(
            self.good + other.good,
            self.bad + other.bad,
            self.phenomena + other.phenomena,
            self.paradigms + other.paradigms,
        )

    def __repr__(self) -> str:
        return f"<MinimalPairs: {len(self):,}>"


def read_minimal_pairs(file: TextFile, format: str) -> MinimalPairs:
    stem = Path(unpacked_name(file.name)).stem
    return _read_zorro(file, stem) if format == "zorro" else _read_blimp(file, stem)


def _read_zorro(file: TextFile, stem: str) -> MinimalPairs:
    bad, good = halves = (
        CorpusBuilder(file.name, file.reading),
        CorpusBuilder(file.name, file.reading),
    )
    file.reading = replace(file.reading, raw=True)
    # As one column of a table, because a spreadsheet puts quotes round a sentence with a comma.
    for index, (number, cells) in enumerate(read_rows(file, "\t")):
        sentence, *others = filter(str.strip, cells)
        if others:
            raise file.error(
                number,
                f"found {len(others) + 1} columns, expected one sentence a line. For pairs side "
                f"by side, name the columns {' and '.join(BLIMP_FIELDS)} and pass --format blimp",
            )
        if not halves[index % 2].add(file.reading.words(sentence), number):
            raise file.error(number, f"found {sentence!r:.80}, expected a sentence")
    if not bad:
        raise CascadeError(f"{file.name} has no minimal pairs")
    if len(bad) != len(good):
        raise file.error(
            number,
            f"found {len(bad) + len(good)} sentences, an odd number; expected each "
            "ungrammatical sentence to be followed by its grammatical partner",
        )
    # Zorro names its files phenomenon-paradigm.txt, but two phenomena have a - of their own.
    phenomenon = next((name for name in _HYPHENATED if f"{stem}-".startswith(f"{name}-")), None)
    phenomenon = phenomenon or stem.partition("-")[0]
    count = len(good)
    return MinimalPairs._of(good.finish(), bad.finish(), [phenomenon] * count, [stem] * count)


_Records: TypeAlias = Iterator[tuple[int, Mapping[str, object]]]


def _read_blimp(file: TextFile, stem: str) -> MinimalPairs:
    good, bad = CorpusBuilder(file.name, file.reading), CorpusBuilder(file.name, file.reading)
    phenomena, paradigms = [], []
    for number, record in _blimp_records(file):
        fields = {fold(name): value for name, value in record.items()}
        for name, builder in zip(BLIMP_FIELDS, (good, bad), strict=True):
            sentence = fields.get(name)
            if not isinstance(sentence, str) or not builder.add(
                file.reading.words(sentence), number
            ):
                raise file.error(number, f"found {sentence!r:.80} as {name}, expected a sentence")
        term = fields.get("linguistics_term")
        phenomenon = _PUBLISHED.get(str(term).strip(), term) or fields.get("phenomenon")
        paradigm = fields.get("uid") or fields.get("paradigm")
        phenomena.append(str(phenomenon or paradigm or stem).strip())
        paradigms.append(str(paradigm or phenomenon or stem).strip())
    if not good:
        raise CascadeError(f"{file.name} has no minimal pairs")
    return MinimalPairs._of(good.finish(), bad.finish(), phenomena, paradigms)


def _blimp_records(file: TextFile) -> _Records:
    if file.reading.columns:
        Table.require(file, BLIMP_FIELDS)
    if (file.reading.columns or not json_fields(file)) and (
        table := Table.find(file, BLIMP_FIELDS)
    ):
        for name in BLIMP_FIELDS:
            table.position(name)  # refuses a repeated column
        yield from ((number, dict(zip(table.header, row, strict=True))) for number, row in table)
    else:
        yield from json_records(file)
