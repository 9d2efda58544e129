"""A network over numbers."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Self, Unpack

import numpy as np
from numpy.typing import ArrayLike

from cascade import _core
from cascade.errors import CascadeError
from cascade.limits import MAX_WINDOW
from cascade.models import fitting
from cascade.models.arguments import whole_or_off
from cascade.models.design import Design, StageDesign, parse_network
from cascade.models.model import GATE_PART
from cascade.models.options import FitOptions, RunOptions, Training
from cascade.models.staged import Staged
from cascade.models.steps import sequences_of
from cascade.models.tensors import Tensors, named


class Network(Staged):
    """A stack of layers, written as in the papers: `6/100R/5`, where R is recurrent.

    A sequence of inputs is ids shaped (steps,) or (steps, ids a step), with -1 for none, or floats
    shaped (steps, inputs). A sequence of targets is ids, or floats shaped (steps, outputs); -1 or
    a row of NaN is no target. `add_stage` makes the network the primary of a cascade.

    Args:
        activation: Of the hidden units: `logistic`, `tanh` or `relu`.
        output: `softmax`, `logistic` or `linear`.
        loss: `cross_entropy` (the default for softmax) or `squared` (half the summed squares).
        initial_context: By default the activation of zero.
        init: `uniform`, or `orthogonal` for the recurrent matrices.
        init_range: First weights are uniform in ± this; by default 1 / sqrt(hidden units).
        kernels: `dense` or `lanes`; by default lanes only in a population of small networks.
    """

    _kind = "Network"

    def __init__(
        self,
        architecture: str,
        *,
        activation: str = "tanh",
        output: str = "softmax",
        loss: str | None = None,
        initial_context: float | None = None,
        init: str = "uniform",
        init_range: float | None = None,
        seed: int = 0,
        kernels: str | None = None,
    ) -> None:
        self._inputs, hidden, self._outputs = parse_network(architecture)
        design = Design(hidden, activation, output, loss, initial_context, init, init_range)
        if self._outputs == 1 and output == "softmax":
            raise CascadeError(
                "a softmax over one unit is always 1; expected output='logistic' or 'linear'"
            )
        super().__init__(design, seed, kernels)
        self._gate: list[float] = []
        self._build()

    def _architecture(self) -> _core.Architecture:
        return self._design.architecture(self._inputs, self._outputs)

    def _stage_classes(self, stage: StageDesign) -> Sequence[int]:
        if isinstance(stage.classes, dict):
            raise CascadeError("a Network has no words: give classes= as one number an input")
        if stage.informative:
            raise CascadeError("segmentation='information' partitions words, so it needs a Cascade")
        return super()._stage_classes(stage)

    def forward(
        self,
        inputs: ArrayLike,
        *,
        state: ArrayLike | None = None,
        return_state: bool = False,
        return_hidden: bool = False,
        part: str | int | None = None,
    ) -> Any:
        """The outputs for one sequence, (steps, outputs).

        With `return_state` or `return_hidden` the result is a tuple: the outputs, then the state
        (a vector to pass as `state` to go on), then a list of each hidden layer's activations,
        (steps, units). `part` is `primary` or a stage's name; the default is the gate.
        """
        number = self._part_number(part)
        if return_hidden and number == GATE_PART:
            raise CascadeError(
                "the gate has no hidden layers: pass part='primary' or a stage's name"
            )
        states = None
        if state is not None:
            states = np.array(state, np.float32, ndmin=2)[:, None]
            if not np.isfinite(states).all():
                raise CascadeError("the state holds values that are not finite")
        wanted = ["outputs"] + ["states"] * return_state + ["hidden"] * return_hidden
        found = self._predict(
            sequences_of(self._architecture(), [inputs]), number, wanted, states=states
        )
        results = [self._own(found["outputs"])]
        if return_state:
            results.append(self._own(found["states"][:, 0]))
        if return_hidden:
            results.append([self._own(x) for name, x in found.items() if name.startswith("hidden")])
        return tuple(results) if len(results) > 1 else results[0]

    def gradients(
        self, inputs: ArrayLike, targets: ArrayLike, *, window: int | None = None
    ) -> tuple[float, Tensors]:
        """The primary's loss on one sequence, summed over steps, and its gradient by `weights`."""
        architecture = self._architecture()
        data = sequences_of(architecture, [inputs], [targets])
        with self._members() as members:
            loss, flat = _core.gradient(members, data, whole_or_off("window", window, MAX_WINDOW))
        return loss, named(architecture, flat)

    def fit(self, inputs: Any, targets: Any, **options: Unpack[FitOptions]) -> Self:
        """Train on lists of sequences, for `epochs` more. `valid` is a pair of such lists."""
        training = Training.of(options)
        fitting.fit(self, training, *self._data(inputs, targets, training))
        return self

    def resume(self, inputs: Any, targets: Any, **options: Unpack[RunOptions]) -> Self:
        """Finish an interrupted `fit`, on the same data, with its stored options."""
        training = Training.of(options, RunOptions.__annotations__)
        fitting.resume(self, training, *self._data(inputs, targets, training))
        return self

    def set_gate(self, weights: Mapping[str | int, float] | None) -> None:
        """Mix the parts' outputs by these weights, by part; None is uniform."""
        self._gate = [] if weights is None else self._gate_weights(weights)
        self._set_gate(self._gate)

    def _build(self, training: Training | None = None) -> None:
        super()._build(training)
        if self._gate:
            self._set_gate(self._gate + [0.0] * (len(self._stages) + 1 - len(self._gate)))

    def _data(
        self, inputs: Any, targets: Any, training: Training
    ) -> tuple[_core.Data, _core.Data | None]:
        architecture = self._architecture()
        if targets is None:
            raise CascadeError("targets is None; expected one sequence for each of the inputs")
        if training.valid_marks is not None:
            raise CascadeError(
                "a Network's validation steps are marked by their targets: -1 or NaN"
            )
        data = sequences_of(architecture, inputs, targets, to_fit=True)
        if training.valid is None:
            return data, None
        if not isinstance(training.valid, tuple | list) or len(training.valid) != 2:
            raise CascadeError(f"valid is {training.valid!r:.60}; expected (inputs, targets)")
        valid_inputs, valid_targets = training.valid
        return data, sequences_of(architecture, valid_inputs, valid_targets, training.valid_classes)

    def _pack(self, archive: _core.Archive) -> dict[str, Any]:
        return {
            **super()._pack(archive),
            "inputs": self._inputs,
            "outputs": self._outputs,
            "gate": self._gate,
        }

    def _unpack(self, archive: _core.Archive, metadata: dict[str, Any]) -> None:
        super()._unpack(archive, metadata)
        self._inputs, self._outputs = metadata["inputs"], metadata["outputs"]
        self._gate = metadata.get("gate", [])
