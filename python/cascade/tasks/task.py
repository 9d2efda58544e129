"""What a model needs to know of its kind of data."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, Generic, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from cascade.engine import Architecture, Archive, Data
from cascade.engine.design import Design, StageDesign
from cascade.engine.each import Varying
from cascade.engine.fitting import Fit
from cascade.engine.gate import Shares, best_shares
from cascade.engine.members import Members
from cascade.engine.stored import Metadata
from cascade.engine.training import Settings, Training
from cascade.errors import CascadeError
from cascade.tasks.defaults import Situation

D = TypeVar("D")  # the data, once it is read


class Task(ABC, Generic[D]):
    """A task never changes, so models can share one, and a refused fit leaves no trace."""

    @abstractmethod
    def read(self, data: object) -> D:
        """What the user gave, in one form."""

    def extended(self, data: Varying[D]) -> Self:
        """The task once it has been trained on this data: with its words, say."""
        return self

    @classmethod
    def gathered(cls, tasks: Sequence[Self]) -> Self:
        """That of a population of models with these tasks, which must agree on `terms`."""
        return tasks[0]

    @property
    def terms(self) -> dict[str, object]:
        """Whatever decides what the units stand for. None is yet to be decided."""
        return {}

    @abstractmethod
    def architecture(self, design: Design) -> Architecture | None:
        """The primary's, or None while its inputs and outputs are unknown."""

    def stage_classes(self, stage: StageDesign) -> Sequence[int]:
        """A given class for each input id; empty for k-means."""
        raise CascadeError("this kind of model has no stages")

    @abstractmethod
    def steps(self, data: D, design: Design) -> Data:
        """To train on."""

    @abstractmethod
    def valid_steps(self, training: Training, design: Design) -> Data:
        """The options' validation data, with its marks and classes."""

    def gate_steps(self, valid: object, members: Members) -> Data:
        """What a gate is fitted on. Its targets are ids."""
        raise CascadeError("this kind of model has no gate")

    def as_scored(self, steps: Data, members: Members) -> Data:
        """Steps for training or validation, in the form that `Members.predict` needs."""
        return steps

    def fitted_gate(self, members: Members, valid: object) -> Shares:
        return best_shares(members, self.gate_steps(valid, members))

    def automatic_gate(self, members: Members, data: object) -> Shares:
        """From the training data."""
        raise CascadeError("this kind of model has no gate")

    def automatic_stages(self) -> list[dict[str, Any]]:
        """The keywords of `add_stage` for each."""
        raise CascadeError("this kind of model has no stages")

    def losses(self, members: Members, valid: object, steps: Data) -> NDArray[np.float64]:
        """Each member's mean in nats, over the targets of validation data with these steps."""
        data, due = self.as_scored(steps, members), steps.target_ids >= 0
        if steps.scored.size:
            due &= steps.scored > 0
        logs = members.predict(data, members.part(None), "log_probabilities", normalise=True)
        return np.asarray(-logs["log_probabilities"][:, due].mean(axis=1, dtype=np.float64))

    def prepare(self, fit: Fit, data: Varying[D]) -> None:
        """Object to a fit, or get the members ready for it."""

    def layers_for(self, data: Varying[D]) -> str | None:
        """The hidden layers that suit the data, if that depends on it."""
        return None

    @abstractmethod
    def defaults(self, fit: Situation, data: D) -> Settings:
        """The options that suit the data."""

    @abstractmethod
    def pack(self, archive: Archive) -> Metadata: ...

    @classmethod
    @abstractmethod
    def unpack(cls, archive: Archive, metadata: Metadata) -> Self: ...
