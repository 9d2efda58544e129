"""The core's table of options (cpp/src/model/options.hpp), and type hints for its names."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from os import PathLike
from typing import Any, TypeAlias, TypedDict

from cascade import _core
from cascade.engine.each import Varying

Option: TypeAlias = _core.Option

PRIMARY = "primary"
GATE = "gate"


def options_in(*scopes: str) -> dict[str, Option]:
    """The rows of these scopes, by name and in the table's order."""
    return {option.name: option for option in _core.option_table() if option.scope in scopes}


FIT = options_in("fit", "rule", "run")
RULE = options_in("rule")
RUN = options_in("run")
STAGE = options_in("stage")
VALIDATION = ("valid", "valid_marks", "valid_classes")
MODEL = options_in("network", "words", "pairs", "strings", "cascade")
LEARNER = {name: row for name, row in FIT.items() if row.online} | options_in("learner")

# For signatures. Where a default depends on other options, it is None.
DEFAULTS: dict[str, Any] = {
    name: float(row.default) if row.kind == "number" and row.default is not None else row.default
    for name, row in (STAGE | MODEL | FIT | LEARNER).items()
}


class ContextOptions(TypedDict, total=False):
    """How the context is treated. Scoring follows the last fit, unless it is given these."""

    carry_context: bool | None
    reset_every: int | tuple[int, int] | None


class OnlineOptions(ContextOptions, total=False):
    """Those of `fit` that make sense without an end, a batch or validation data."""

    optimizer: Varying[str | None]
    learning_rate: Varying[float | None]
    associator_rate: Varying[float | None]
    momentum: Varying[float | None]
    clip: Varying[float | None]
    weight_decay: Varying[float | None]
    dropout: Varying[float | None]
    noise: Varying[float | None]
    window: Varying[int | None]
    update_every: Varying[int | None]
    frozen: Varying[str | int | Iterable[str | int] | None]
    stages: Varying[Mapping[Any, Any] | None]


class RunOptions(TypedDict, total=False):
    """What `resume` takes: the validation data again, and what does not change the result."""

    valid: object
    valid_marks: Varying[Iterable[Iterable[bool]] | None]
    valid_classes: Varying[Mapping[str, object] | Sequence[object] | None]
    callback: Callable[[Any], object] | None
    checkpoint: str | PathLike[str] | None
    checkpoint_every: float | None
    overwrite: bool
    progress: bool | None
    threads: int | None


class FitOptions(OnlineOptions, RunOptions, total=False):
    epochs: Varying[int]
    schedule: Varying[str | None]
    lazy_inputs: Varying[bool | None]
    select: Varying[str]
    valid_every: Varying[int | None]
    batch_size: Varying[int | None]
    shuffle_seed: Varying[int | str | None]
    patience: Varying[int | None]
    keep: Iterable[int]
