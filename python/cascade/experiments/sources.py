"""An experiment's data sets: drawn from grammars, or read from files."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from cascade.analysis.divergence import Reference
from cascade.data import read_data
from cascade.data.corpus import normal_word
from cascade.errors import CascadeError
from cascade.experiments.registry import SOURCES
from cascade.experiments.schema import Setting, Source
from cascade.grammar import Grammar
from cascade.grammar.library import BUILT_IN
from cascade.models.arguments import only_known

_MOST_CACHED = 64  # data sets


@dataclass(eq=False)
class DataSet:
    """What a source gives. It is pickled to reach a cluster's workers, which read no files.

    Attributes:
        data: What `fit` or a metric takes: a Corpus, Pairs or MinimalPairs.
        grammar: The grammar that it follows, if any.
        as_valid: More options for `fit`, when this is the validation set, such as `valid_marks`.
        tests: For a training set, named test sets that were made along with it.
        extras: Anything else that a source leaves for its own metrics.
    """

    data: Any
    grammar: Grammar | None = None
    as_valid: dict[str, Any] = field(default_factory=dict)
    tests: dict[str, DataSet] = field(default_factory=dict)
    extras: dict[str, Any] = field(default_factory=dict)

    @cached_property
    def reference(self) -> Reference:
        if self.grammar is None:
            raise CascadeError("divergence needs data with a grammar: add grammar = to this set")
        return Reference(self.grammar, self.data)


@dataclass(frozen=True)
class Sets:
    """One setting's data for one data seed. `train` and `valid` are by phase."""

    train: dict[str, DataSet]
    valid: dict[str, DataSet | None]
    test: dict[str, DataSet]

    def during(self, phase: str) -> dict[str, DataSet]:
        """The sets that a metric can name."""
        valid = self.valid[phase]
        return {"train": self.train[phase], **({"valid": valid} if valid else {}), **self.test}


@dataclass(frozen=True)
class Request:
    """What a source is asked for.

    Attributes:
        seed: For this set alone: the data seed for the training set, others derived from it.
        train: The training set, when the request is for another.
    """

    seed: int
    train: DataSet | None
    _store: Store
    _boundary: Any = ...  # the model's; ... leaves each grammar its own

    def path(self, name: str) -> Path:
        """A file that the experiment names. Its digest becomes part of the settings."""
        path = self._store.folder / Path(name).expanduser()
        if not (path.is_file() or (name and path.is_dir())):
            raise self._missing(name)
        if name not in self._store.digests:
            files = sorted(p for p in path.rglob("*") if p.is_file()) if path.is_dir() else [path]
            digest = hashlib.sha256()
            for file in files:
                with file.open("rb") as stream:
                    digest.update(hashlib.file_digest(stream, "sha256").digest())
            self._store.digests[name] = digest.hexdigest()
        return path

    def _missing(self, name: str) -> CascadeError:
        return CascadeError(
            f"found the file {name!r}, which does not exist in {self._store.folder}; paths start "
            "from the experiment file's folder, and are written with /"
        )

    def grammar(self, name: str, encoding: str = "utf-8") -> Grammar:
        """A built-in grammar, or a file, with the model's boundary."""
        key = name, encoding, self._boundary
        if key not in self._store.grammars:
            source: str | Path = name
            if name not in BUILT_IN:
                if not (self._store.folder / Path(name).expanduser()).is_file():
                    if not Path(name).suffix:
                        only_known("grammar", [name], BUILT_IN)
                    raise self._missing(name)
                source = self.path(name)
            self._store.grammars[key] = Grammar.load(
                source, encoding=encoding, boundary=self._boundary
            )
        return self._store.grammars[key]


class Store:
    """Makes an experiment's data sets, and keeps the latest, which settings mostly share."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.draws = False  # whether any set has depended on the data seed
        self.digests: dict[str, str] = {}
        self.grammars: dict[tuple[str, str, Any], Grammar] = {}
        self._made: dict[tuple[str, int, DataSet | None, Any], DataSet] = {}

    def sets(self, setting: Setting, data_seed: int) -> Sets:
        def make(source: Source, name: str, train: DataSet | None) -> DataSet:
            seed = derived_seed(data_seed, name) if source.seed is None else source.seed
            self.draws |= source.source != "file" and source.seed is None
            return self._make(source, 0 if source.source == "file" else seed, train, boundary)

        data, train, valid = setting.data, {}, {}
        boundary = setting.model.options.get("boundary", ...)
        if boundary not in (..., None):
            boundary = normal_word(boundary)
        for name, phase in setting.phases.items():
            source = phase.train or data.train
            assert source is not None
            train[name] = make(source, f"train {name}" if phase.train else "train", None)
            source = phase.valid or data.valid
            label = f"valid {name}" if phase.valid else "valid"
            valid[name] = None if source is None else make(source, label, train[name])
        test = {name: made for each in train.values() for name, made in each.tests.items()}
        last = list(train.values())[-1]
        test |= {name: make(source, f"test {name}", last) for name, source in data.test.items()}
        return Sets(train, valid, test)

    def _make(self, source: Source, seed: int, train: DataSet | None, boundary: Any) -> DataSet:
        key = source.model_dump_json(), seed, train, boundary
        made = self._made.pop(key, None) or SOURCES.call(
            source.source, Request(seed, train, self, boundary), source.options
        )
        self._made[key] = made
        if len(self._made) > _MOST_CACHED:
            del self._made[next(iter(self._made))]
        return made


def derived_seed(data_seed: int, name: str) -> int:
    """Sets of one grammar must not be the same sample, so each name has a seed of its own."""
    if name == "train":
        return data_seed
    return int.from_bytes(hashlib.sha256(f"{data_seed} {name}".encode()).digest()[:7], "little")


def from_grammar(
    request: Request,
    *,
    grammar: str,
    sentences: int,
    min_length: int = 0,
    max_length: int | None = None,
    distinct: bool = False,
    encoding: str = "utf-8",
) -> DataSet:
    rules = request.grammar(grammar, encoding)
    sample = rules.sample(
        sentences,
        seed=request.seed,
        min_length=min_length,
        max_length=max_length,
        distinct=distinct,
    )
    return DataSet(sample, rules)


def from_file(
    request: Request,
    *,
    file: str,
    grammar: str | None = None,
    format: str | None = None,
    column: str | None = None,
    encoding: str = "utf-8",
) -> DataSet:
    data = read_data(request.path(file), format=format, encoding=encoding, column=column)
    return DataSet(data, None if grammar is None else request.grammar(grammar, encoding))
