"""The results of one name's experiments, as its report reads them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from cascade.analysis.estimates import rows_with
from cascade.experiments.experiment import Experiment, Label
from cascade.experiments.folder import Folder
from cascade.experiments.sources import Sets, Store
from cascade.models.populations import Population


@dataclass(frozen=True)
class Study:
    """In the methods, `where` chooses a setting by the grid's keys."""

    table: pd.DataFrame
    experiments: Mapping[str, Experiment]
    folder: Folder

    def rows(self, **cells: object) -> pd.DataFrame:
        return rows_with(self.table, **cells)

    def conditions(self, column: str) -> dict[Any, pd.DataFrame]:
        """The rows of each value of a column, in the order of the file."""
        return dict(list(self.table.groupby(column, sort=False)))

    def sample_size(self, name: str) -> str:
        seeds, sets = self.experiments[name].seeds, self.experiments[name].data_seeds
        lost = len(self.rows(experiment=name, status="diverged"))
        each = "each of " * (len(sets) > 1) + counted(len(sets), "training set")
        note = f" ({lost} networks diverged and are left out)" if lost else ""
        if self.experiments[name].header.pairing == "paired" and len(seeds) > 1:
            return f"{counted(len(seeds), 'network')}, each on its own training set{note}"
        return f"{counted(len(seeds), 'seed')} on {each}{note}"

    def sets(self, name: str, **where: Label) -> Sets:
        """The data of the first data seed, made again."""
        found = self.experiments[name]
        return Store(found.folder).sets(found.setting(found.number(where)), found.data_seeds[0])

    def populations(self, name: str, **where: Label) -> Iterator[tuple[int, Population]]:
        return self.folder.populations(self.experiments[name], where)

    def model(self, name: str, run: tuple[int, int] | None = None, **where: Label) -> Any:
        """The model with this (data seed, seed), or the first. Its kind is the experiment's."""
        return self.folder.model(self.experiments[name], where, *run or (None, None))


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"
