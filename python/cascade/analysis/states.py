"""Hidden states as a labelled table, and their principal components."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cascade.analysis.subject import Classes, Examples, Subject, subject_of
from cascade.arguments import one_of, whole
from cascade.errors import CascadeError
from cascade.limits import require_memory
from cascade.models.model import Model
from cascade.reference.cells import GATED

if TYPE_CHECKING:
    import pandas as pd

Reals = NDArray[np.float64]

_UNIT = r"^unit_\d+$"


def hidden_states(
    model: Model,
    data: Examples,
    *,
    part: str | int | None = None,
    layer: int = -1,
    classes: Classes | None = None,
    values: str = "h",
) -> pd.DataFrame:
    """One row for each input read: sentence, position, word, class, then unit_1, unit_2, ...

    A stage adds `cluster`, and its units are its cascaded network's. A Transducer adds `output`,
    and Patterns add `example`.

    Args:
        layer: A hidden layer, numbered from 0 as in `weights`; by default the last.
        classes: Each word's class. By default a grammar's sample has its own, and in other text
            every word is a class.
        values: `h` is the units' outputs. An LSTM also has its cells `c` and its gates `i`, `f`,
            `g` and `o`, and a GRU its gates `r`, `z` and `n`.
    """
    return states_of(subject_of(model, part), data, layer, classes, values)


def states_of(
    subject: Subject, data: Examples, layer: int, classes: Classes | None, values: str = "h"
) -> pd.DataFrame:
    import pandas as pd

    depth = len(subject.architecture.hidden)
    if not depth:
        raise CascadeError("the network has no hidden layer")
    layer = whole("layer", layer, -depth, depth - 1) % depth
    steps = subject.steps(data)
    units, kind = subject.architecture.hidden[layer]
    cell = GATED.get(kind)
    one_of(f"values, for layer {layer},", values, list(cell.states + cell.gates if cell else "h"))
    wanted = {"h": "hidden", "c": "cells"}.get(values, "gates")
    require_memory(len(steps.rows) * (12 * units + 100), f"a table of {len(steps.rows):,} states")
    found = subject.run(steps.run, wanted, *["clusters"] * subject.is_stage)
    known = subject.classes_of(steps, classes)
    labels = steps.labels | {"class": steps.labels["word"] if known is None else known}
    if subject.is_stage:
        labels["cluster"] = found["clusters"][steps.rows]
    names = [f"unit_{unit + 1}" for unit in range(units)]
    rows = found[f"{wanted}.{layer}"][steps.rows]
    if cell and wanted == "gates":
        rows = rows[:, cell.gates.index(values)]
    return pd.concat([pd.DataFrame(labels), pd.DataFrame(rows, columns=names)], axis=1)


def unit_values(states: pd.DataFrame) -> Reals:
    """The unit columns of a table of states, (rows, units)."""
    if not hasattr(states, "columns") or states.filter(regex=_UNIT).empty:
        raise CascadeError(
            f"found a {type(states).__name__} without states; expected rows of hidden_states()"
        )
    values = states.filter(regex=_UNIT).to_numpy(np.float64)
    if not np.isfinite(values).all():
        raise CascadeError("the states hold values that are not finite")
    return values


@dataclass(frozen=True, eq=False)
class Components:
    """Directions of greatest variance.

    Attributes:
        mean: (units,).
        directions: Orthonormal rows, (components, units). The largest entry of each is positive.
        explained: Each component's share of the variance, (components,).
    """

    mean: Reals
    directions: Reals
    explained: Reals

    def project(self, states: pd.DataFrame | ArrayLike) -> Reals:
        """Coordinates, (..., components), of a table of states or of vectors (..., units)."""
        given: Any = states
        values = unit_values(given) if hasattr(given, "columns") else np.asarray(given, np.float64)
        if values.shape[-1:] != self.mean.shape:
            raise CascadeError(
                f"found states shaped {values.shape}; expected {len(self.mean)} units"
            )
        return (values - self.mean) @ self.directions.T


def principal_components(states: pd.DataFrame, *, components: int = 2) -> Components:
    """The first principal components of a table from `hidden_states`."""
    values = unit_values(states)
    return _components(values, whole("components", components, 1, values.shape[1]))


def _components(values: Reals, count: int) -> Components:
    mean = values.mean(axis=0)
    # Rows of zeros change nothing, and give enough directions when there are very few states.
    centred = np.pad(values - mean, ((0, max(0, count - len(values))), (0, 0)))
    _, spread, directions = np.linalg.svd(centred, full_matrices=False)
    directions = directions[:count]
    signs = np.sign(directions[np.arange(count), np.abs(directions).argmax(axis=1)])
    return Components(
        mean, directions * signs[:, None], spread[:count] ** 2 / (spread @ spread or 1)
    )


def plane_of(values: Reals) -> tuple[Components, tuple[str, str]]:
    """Where to draw states, and the axes' names: the units themselves if there are at most two."""
    units = values.shape[1]
    if units <= 2:
        plane = Components(np.zeros(units), np.eye(2, units), np.full(2, np.nan))
        return plane, ("activation of unit 1", "activation of unit 2" if units == 2 else "")
    plane = _components(values, 2)
    x, y = (f"component {i + 1} ({e:.0%} of variance)" for i, e in enumerate(plane.explained))
    return plane, (x, y)
