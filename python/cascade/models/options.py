"""The training options that every `fit` takes. docs/models.md explains each."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, TypedDict

import numpy as np

from cascade import _core
from cascade.data.files import FilePath, check_writable
from cascade.errors import CascadeError
from cascade.models.arguments import MAX_SEED, number, one_of, only_known, whole, whole_or_off

# In the order of the core's enumerations.
ACTIVATIONS = ("logistic", "tanh", "relu")
OUTPUTS = ("softmax", "logistic", "linear")
LOSSES = ("cross_entropy", "squared")
OPTIMIZERS = ("sgd", "adam")
SCHEDULES = ("constant", "linear", "late")
CRITERIA = ("loss", "errors", "run")

PRIMARY = "primary"
GATE = "gate"
MAX_THREADS = 4096

STAGE_OPTIONS = (
    "optimizer",
    "learning_rate",
    "associator_rate",
    "schedule",
    "momentum",
    "clip",
    "weight_decay",
    "dropout",
    "window",
    "select",
    "valid_every",
)


class RunOptions(TypedDict, total=False):
    """What `resume` takes: the validation data again, and what does not change the result."""

    valid: Any
    valid_marks: Any
    valid_classes: Any
    callback: Callable[[Any], object] | None
    progress: bool | None
    threads: int | None
    checkpoint: FilePath | None
    checkpoint_every: float | None


class FitOptions(RunOptions, total=False):
    epochs: int
    optimizer: str
    learning_rate: float | None
    associator_rate: float | None
    schedule: str | None
    momentum: float | None
    clip: float | None
    weight_decay: float
    dropout: float
    batch_size: int
    update_every: int | None
    window: int | None
    carry_context: bool
    reset_every: int | None
    shuffle_seed: int | None
    select: str
    valid_every: int | None
    patience: int | None
    keep: Iterable[int]
    frozen: Collection[str | int]
    stages: Mapping[Any, Any]


@dataclass(frozen=True)
class Training:
    """FitOptions with their defaults. Where one is None, it depends on the optimiser or is off."""

    epochs: int = 10
    optimizer: str = "adam"
    learning_rate: float | None = None
    associator_rate: float | None = None
    schedule: str | None = None
    momentum: float | None = None
    clip: float | None = 5.0
    weight_decay: float = 0.0
    dropout: float = 0.0
    batch_size: int = 32
    update_every: int | None = None
    window: int | None = None
    carry_context: bool = False
    reset_every: int | None = None
    shuffle_seed: int | None = 0
    valid: Any = None
    valid_marks: Any = None
    valid_classes: Any = None
    select: str = "loss"
    valid_every: int | None = None
    patience: int | None = None
    keep: Iterable[int] = ()
    frozen: Collection[str | int] = ()
    stages: Mapping[Any, Any] = field(default_factory=dict)
    callback: Callable[[Any], object] | None = None
    progress: bool | None = None
    threads: int | None = None
    checkpoint: FilePath | None = None
    checkpoint_every: float | None = None

    @classmethod
    def of(cls, options: Mapping[str, Any], known: Collection[str] | None = None) -> Training:
        only_known("option", options, known or [each.name for each in fields(cls)])
        training = cls(
            **{k: v.item() if isinstance(v, np.generic) else v for k, v in options.items()}
        )
        whole("epochs", training.epochs, 0)
        whole_or_off("threads", training.threads, MAX_THREADS)
        if training.callback is not None and not callable(training.callback):
            raise CascadeError(f"callback is {training.callback!r:.60}; expected a function")
        if not isinstance(training.checkpoint, str | os.PathLike | None):
            raise CascadeError(f"checkpoint is {training.checkpoint!r:.60}; expected a file name")
        if training.checkpoint is not None:
            check_writable(training.checkpoint)
        if training.checkpoint_every is not None:
            number("checkpoint_every", training.checkpoint_every, positive=True)
            if training.checkpoint is None:
                raise CascadeError("checkpoint_every needs a file: pass checkpoint=")
        if not isinstance(training.keep, Iterable):
            raise CascadeError(f"keep is {training.keep!r:.60}; expected a list of epochs")
        for name in ("valid_marks", "valid_classes", "valid_every", "patience", "select"):
            needless = options.get(name) is None or (name, training.select) == ("select", "loss")
            if training.valid is None and not needless:
                raise CascadeError(f"{name} needs validation data: pass valid=")
        return replace(training, keep=[whole("an epoch to keep", e, 0) for e in training.keep])

    @property
    def frozen_parts(self) -> list[str]:
        several = isinstance(self.frozen, Iterable) and not isinstance(self.frozen, str)
        return [
            str(name) for name in (self.frozen if several else [self.frozen]) if name is not None
        ]

    def for_core(self, stage_names: Sequence[str]) -> _core.Options:
        parts = [PRIMARY, *stage_names]
        frozen = self.frozen_parts
        self._for_stage("", stage_names)  # names a misspelt option even where there is no stage
        only_known("frozen part", frozen, parts)
        if set(frozen) == set(parts):
            raise CascadeError("every part is frozen, so nothing would learn")
        if self.carry_context not in (True, False):
            raise CascadeError(f"carry_context is {self.carry_context!r}; expected True or False")
        seed = self.shuffle_seed
        return _core.Options(
            primary=self._rule(PRIMARY in frozen),
            stages=[
                self._for_stage(name, stage_names)._rule(name in frozen) for name in stage_names
            ],
            batch_size=whole("batch_size", self.batch_size),
            carry_context=bool(self.carry_context),
            reset_every=whole_or_off("reset_every", self.reset_every),
            shuffle_seed=None if seed is None else whole("shuffle_seed", seed, 0, MAX_SEED),
            update_every=whole_or_off("update_every", self.update_every),
            patience=whole_or_off("patience", self.patience),
        )

    def _for_stage(self, name: str, names: Sequence[str]) -> Training:
        """`stages` holds options for all stages, and tables of options under stages' names."""
        if not isinstance(self.stages, Mapping):
            raise CascadeError(f"stages is {self.stages!r:.60}; expected a dict of options")
        own = {str(key): value for key, value in self.stages.items() if isinstance(value, Mapping)}
        only_known("stage", own, names)
        shared = {key: value for key, value in self.stages.items() if str(key) not in own}
        # Dropout suits the primary's many words, not a stage's few clusters.
        changes = {"dropout": 0.0, **shared, **own.get(name, {})}
        only_known("stage option", changes, STAGE_OPTIONS)
        return replace(self, **changes)

    def _rule(self, frozen: bool) -> _core.Rule:
        optimizer = one_of("optimizer", self.optimizer, OPTIMIZERS)
        adam = self.optimizer == "adam"

        def given(name: str, default: float) -> float:
            value = getattr(self, name)
            return default if value is None else number(name, value)

        rate = given("learning_rate", 0.003 if adam else 0.1)
        schedule = self.schedule or ("late" if adam else "constant")
        return _core.Rule(
            optimizer=optimizer,
            schedule=one_of("schedule", schedule, SCHEDULES),
            learning_rate=rate,
            # Its inputs are probabilities, so it needs weights of several units, and Adam moves a
            # weight by about the rate in each update. Its cost is convex, so haste does no harm.
            associator_rate=given("associator_rate", 10 * rate if adam else rate),
            momentum=given("momentum", 0.9 if adam else 0.0),
            clip=0.0 if self.clip is None else number("clip", self.clip, positive=True),
            weight_decay=given("weight_decay", 0.0),
            dropout=given("dropout", 0.0),
            window=whole_or_off("window", self.window),
            select=one_of("select", self.select, CRITERIA),
            valid_every=whole_or_off("valid_every", self.valid_every),
            frozen=frozen,
        )
