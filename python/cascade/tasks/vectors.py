"""Sequences of ids or vectors, with targets of their own."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Self, TypeAlias, cast

import numpy as np
from numpy.typing import NDArray

from cascade.data.patterns import Patterns
from cascade.engine import Architecture, Archive, Data
from cascade.engine.design import Design, StageDesign
from cascade.engine.each import Varying, distinct
from cascade.engine.gate import SAMPLED, Shares, best_shares, hedged
from cascade.engine.members import Members
from cascade.engine.stored import Metadata
from cascade.engine.training import Settings, Training
from cascade.errors import CascadeError
from cascade.tasks import first_defaults
from cascade.tasks.arrays import costs, has_several_ids, sequences_of, target_rows, target_weights
from cascade.tasks.defaults import Situation, for_vectors
from cascade.tasks.patterns import pattern_steps
from cascade.tasks.task import Task

Examples: TypeAlias = Patterns | tuple[object, object]


@dataclass(frozen=True)
class Vectors(Task[Examples]):
    inputs: int
    outputs: int
    several_ids: bool = False  # whether it has been trained on steps with several ids

    def read(self, data: object) -> Examples:
        if isinstance(data, tuple) and len(data) == 2 and data[1] is None:
            data = data[0] if isinstance(data[0], Patterns | os.PathLike) else data
        if isinstance(data, Patterns | os.PathLike):
            return data if isinstance(data, Patterns) else Patterns.load(data)
        if not isinstance(data, tuple | list) or len(data) != 2:
            raise CascadeError(f"valid is {data!r:.60}; expected Patterns or (inputs, targets)")
        if data[1] is None:
            raise CascadeError(
                "targets is None; expected Patterns, or a sequence for each of the inputs"
            )
        return data[0], data[1]

    def extended(self, data: Varying[Examples]) -> Self:
        several = any(has_several_ids(own[0]) for own in distinct(data) if isinstance(own, tuple))
        return replace(self, several_ids=self.several_ids or several)

    @classmethod
    def gathered(cls, tasks: Sequence[Self]) -> Self:
        return replace(tasks[0], several_ids=any(task.several_ids for task in tasks))

    def architecture(self, design: Design) -> Architecture:
        return design.architecture(self.inputs, self.outputs)

    def stage_classes(self, stage: StageDesign) -> Sequence[int]:
        if isinstance(stage.classes, dict):
            raise CascadeError("a Network has no words: give classes= as one number an input")
        if kind := stage.counted or "information" * stage.informative:
            raise CascadeError(f"segmentation={kind!r} partitions words, so it needs a Cascade")
        return stage.classes or []

    def _steps(self, network: Architecture, given: object, classes: Any = None) -> Data:
        if isinstance(data := self.read(given), Patterns):
            return pattern_steps(network, data, classes)
        return sequences_of(network, *data, classes)

    def steps(self, data: Examples, design: Design) -> Data:
        return self._steps(self.architecture(design), data)

    def defaults(self, fit: Situation, data: Examples) -> Settings:
        if fit.is_old and isinstance(data, Patterns):
            return first_defaults.for_examples(fit, "patterns", len(data))
        if fit.is_old:
            return {}
        if fit.asked.given.keys() >= {"batch_size", "update_every"}:  # counting would be wasted
            return for_vectors(fit, fit.steps)
        targets = np.count_nonzero(fit.data.target_ids >= 0) + np.count_nonzero(fit.data.scored)
        return for_vectors(fit, int(targets))

    def valid_steps(self, training: Training, design: Design) -> Data:
        if training["valid_marks"] is not None:
            raise CascadeError(
                "a Network's validation steps are marked by their targets: -1 or NaN"
            )
        return self._steps(self.architecture(design), training["valid"], training["valid_classes"])

    def gate_steps(self, valid: object, members: Members) -> Data:
        data = self._steps(members.architecture(), valid)
        if members.design.output == "linear" or not data.target_ids.size:
            raise CascadeError(
                "a gate is fitted on probabilities, so it needs ids as targets, and outputs that "
                "are not linear"
            )
        return data

    def automatic_stages(self) -> list[dict[str, Any]]:
        return [{"clusters": count} for count in (2, 4, 8, 16)]

    def automatic_gate(self, members: Members, data: object) -> Shares:
        """By likelihood where there is one, and otherwise by least squares."""
        from scipy.optimize import nnls

        network, read = members.architecture(), self.read(data)
        whole = self._steps(network, read)
        every = slice(None, None, max(1, int(whole.offsets[-1]) // SAMPLED))
        if isinstance(read, Patterns):
            sample = self._steps(network, read[every])
        else:
            sample = self._steps(network, [list(cast(Iterable[object], h))[every] for h in read])
        if not (sample.target_ids >= 0).any() and not sample.scored.any():
            sample = whole
        if members.design.output != "linear" and sample.target_ids.size:
            return hedged(best_shares(members, sample))
        scored, rows = target_rows(sample, self.outputs)
        scales = np.sqrt(target_weights(sample, scored))

        def nearest(outputs: NDArray[np.float32]) -> NDArray[np.float64]:
            misses = ((outputs[:, scored] - rows) * scales).reshape(len(outputs), -1).T
            # Once it is scaled to sum to one, this is the mixture with the least squared error.
            goal = np.append(np.zeros(len(misses)), 1)
            weights = nnls(np.vstack([misses, np.ones(len(outputs))]), goal)[0]
            return np.asarray(weights / weights.sum())

        return hedged(best_shares(members, sample, "outputs", nearest))

    def losses(self, members: Members, valid: object, steps: Data) -> NDArray[np.float64]:
        """By the network's own cost."""
        data, network = steps, members.architecture()
        scored, targets = target_rows(data, network.outputs)
        outputs = members.predict(data, members.part(None), "outputs")["outputs"][:, scored]
        return np.asarray(
            costs(outputs, targets, network, target_weights(data, scored)).mean(axis=1)
        )

    def pack(self, archive: Archive) -> Metadata:
        return asdict(self)

    @classmethod
    def unpack(cls, archive: Archive, metadata: Metadata) -> Self:
        return cls(metadata["inputs"], metadata["outputs"], bool(metadata.get("several_ids", True)))
