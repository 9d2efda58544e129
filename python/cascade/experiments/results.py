"""A results folder, as people and reports read it."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from copy import copy
from pathlib import Path
from typing import Any

import pandas as pd

from cascade.data.files import FilePath
from cascade.data.tables import read_frame
from cascade.errors import CascadeError
from cascade.experiments.experiment import COLUMNS
from cascade.experiments.folder import RECORD, RESULTS, Folder
from cascade.experiments.sources import Sets, Store
from cascade.models.arguments import only_known
from cascade.models.loading import load


class Results:
    """The finished experiments of a folder, or those that are named.

    Attributes:
        table: `results.csv`. The grid's columns hold values as the experiment file gave them.
        record: For each experiment, its settings, the version and the instruction sets.
        path: The folder.
    """

    def __init__(self, path: FilePath, *, experiments: Collection[str] | None = None) -> None:
        self._folder = Folder(path)
        self.path = self._folder.path
        if not self._folder.records:
            raise CascadeError(f"{path} has no {RECORD}; expected the output of `cascade run`")
        finished = [name for name, each in self._folder.records.items() if each["finished"]]
        if not finished:
            raise CascadeError(f"no experiment in {path} has finished; run it again to resume it")
        only_known("finished experiment", experiments or [], finished)
        self.record = {name: self._folder.records[name] for name in experiments or finished}
        self._experiments = {name: self._folder.experiment(name) for name in self.record}
        self._store = Store(Path.cwd())
        try:
            self.table = self._read()
        except ValueError as error:
            raise CascadeError(
                f"{self.path / RESULTS} has been changed, perhaps by a spreadsheet ({error}); "
                "running the experiment again restores it, with no training"
            ) from None

    def _read(self) -> pd.DataFrame:
        table = read_frame(self.path / RESULTS, ["experiment", *COLUMNS])
        table = table[table["experiment"].isin(list(self.record))].reset_index(drop=True)
        labels: dict[str, dict[str, Any]] = {}
        for experiment in self._experiments.values():
            for key, axis in experiment.axes.items():
                labels.setdefault(key, {}).update({str(v).strip(): v for v, _ in axis})
        for key, values in labels.items():
            cells = table[key].str.strip()
            if strangers := sorted(set(cells.unique()) - {"", *values}):
                raise ValueError(f"{strangers[0]!r:.60} is not among the grid's values of {key}")
            table[key] = cells.map(values)
        for name in ("seed", "data_seed", "epoch"):
            whole = pd.array([int(cell) if cell else None for cell in table[name]], dtype="Int64")
            table[name] = whole if whole.isna().any() else whole.astype("int64")
        table["value"] = [float(cell or "nan") for cell in table["value"]]
        return table[["experiment", *labels, *COLUMNS]]

    def _only(self, names: Collection[str]) -> Results:
        """Some of the experiments, without reading the file again."""
        some = copy(self)
        some.record = {name: self.record[name] for name in names}
        some._experiments = {name: self._experiments[name] for name in names}
        keys = {key: 0 for each in some._experiments.values() for key in each.axes}
        rows = self.table[self.table["experiment"].isin(list(names))]
        some.table = rows[["experiment", *keys, *COLUMNS]].reset_index(drop=True)
        return some

    def model(
        self,
        experiment: str | None = None,
        *,
        seed: int | None = None,
        data_seed: int | None = None,
        where: dict[str, Any] | None = None,
    ) -> Any:
        """One trained model of an experiment with `save_models`. Seeds default to the first.

        `where` gives a value for each of the grid's keys that has several.
        """
        name, setting = self._setting(experiment, where or {})
        for piece in self._folder.pieces(self._experiments[name]):
            if piece.setting != setting or data_seed not in (None, piece.data_seed):
                continue
            if piece.seeds and (seed is None or seed in piece.seeds):
                if not self._experiments[name].header.save_models:
                    raise CascadeError(f"{name!r} kept no models; set save_models = true")
                population = load(self._folder.file(name, "models", piece))
                return population[0 if seed is None else piece.seeds.index(seed)]
        raise CascadeError(f"{name!r} has no model with seed {seed} and data seed {data_seed}")

    def _populations(self, experiment: str, where: dict[str, Any]) -> Iterator[tuple[int, Any]]:
        """One setting's saved models, job by job, each with its data seed."""
        name, setting = self._setting(experiment, where)
        for piece in self._folder.pieces(self._experiments[name]):
            if piece.setting == setting:
                yield piece.data_seed, load(self._folder.file(name, "models", piece))

    def _sets(
        self, experiment: str, *, data_seed: int | None = None, where: dict[str, Any] | None = None
    ) -> Sets:
        """The data of a paper's experiment, made again."""
        name, setting = self._setting(experiment, where or {})
        found = self._experiments[name]
        seed = found.data_seeds[0] if data_seed is None else data_seed
        return self._store.sets(found.setting(setting), seed)

    def _setting(self, name: str | None, where: dict[str, Any]) -> tuple[str, int]:
        if name is None and len(self.record) > 1:
            raise CascadeError(f"name one of the experiments: {', '.join(self.record)}")
        name = name or next(iter(self.record))
        only_known("experiment", [name], self.record)
        experiment = self._experiments[name]
        only_known("grid key", where, experiment.axes)
        found = [
            number
            for number, labels in enumerate(experiment.labels)
            if all(str(labels[key]) == str(value) for key, value in where.items())
        ]
        if len(found) != 1:
            raise CascadeError(
                f"where={where} fits {len(found)} settings of {name!r}; expected one, such as "
                f"{experiment.labels[0]}"
            )
        return name, found[0]

    def __repr__(self) -> str:
        return f"<Results of {', '.join(self.record)} in {self.path}: {len(self.table):,} rows>"
