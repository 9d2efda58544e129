"""A network over numbers."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, Self, TypeAlias, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cascade.arguments import only_known
from cascade.data.patterns import Patterns
from cascade.engine import Data, parse_network
from cascade.engine.design import Design, spaced
from cascade.engine.gate import Gate
from cascade.engine.options import DEFAULTS, FIT, GATE, PRIMARY, FitOptions, RunOptions
from cascade.engine.tensors import Tensors
from cascade.engine.training import checked
from cascade.errors import CascadeError
from cascade.models.model import Model, ModelView, require_task
from cascade.models.parts import PartView, StageView
from cascade.models.staged import Staged
from cascade.tasks.arrays import require_one_sequence, sequences_of
from cascade.tasks.vectors import Vectors

Sequences: TypeAlias = Sequence[ArrayLike] | NDArray[Any]


def _one_sequence(network: ModelView, inputs: ArrayLike) -> Data:
    data = sequences_of(network.networks.architecture(), [inputs])
    if not require_task(network, Vectors, "a Network").several_ids:
        require_one_sequence(inputs)
    return data


class Forwarding(ModelView):
    """Running sequences of ids or vectors. A population's arrays have a first axis of members."""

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
        members = self.networks
        part = members.part(self._part if part is None else part)
        if return_hidden and part == GATE:
            raise CascadeError(
                "the gate has no hidden layers: pass part='primary' or a stage's name"
            )
        states = None
        if state is not None:
            states = np.array(state, np.float32, ndmin=2)[:, None]
            if not np.isfinite(states).all():
                raise CascadeError("the state holds values that are not finite")
        wanted = ["outputs"] + ["states"] * return_state + ["hidden"] * return_hidden
        data = _one_sequence(self, inputs)
        found = members.predict(data, part, *wanted, states=states)
        results = [members.own(found["outputs"])]
        if return_state:
            results.append(members.own(found["states"][:, 0]))
        if return_hidden:
            results.append(
                [members.own(x) for name, x in found.items() if name.startswith("hidden")]
            )
        return tuple(results) if len(results) > 1 else results[0]

    def forward_all(
        self, sequences: Sequences, *, part: str | int | None = None
    ) -> list[NDArray[np.float32]]:
        """The outputs, (steps, outputs), for each of many sequences. It is faster than a loop."""
        members = self.networks
        data = sequences_of(members.architecture(), sequences)
        found = members.predict(data, members.part(self._part if part is None else part), "outputs")
        return [members.own(found["outputs"][:, a:b]) for a, b in pairwise(data.offsets)]


class NetworkPart(PartView, Forwarding):
    """A Network's primary, or one stage."""


class NetworkStage(StageView, NetworkPart):
    """A segmentation, a cascaded network and an associator."""

    def segment(self, inputs: ArrayLike) -> NDArray[np.int32]:
        """The cluster, from 0, of each step of one sequence."""
        members = self.networks
        found = members.predict(_one_sequence(self, inputs), self.name, "clusters")
        return np.asarray(members.own(found["clusters"]))


class Network(Model, Staged, Forwarding):
    """A stack of layers, written as in the papers: `6/100R/5`. R, GRU and LSTM are recurrent.

    A sequence of inputs is ids shaped (steps,) or (steps, ids a step), with -1 for none, or floats
    shaped (steps, inputs). A sequence of targets is ids, or floats shaped (steps, outputs); -1 or
    NaN is no target. `add_stage` makes the network the primary of a cascade.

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
    _task_type = Vectors

    def __init__(
        self,
        architecture: str,
        *,
        activation: str = DEFAULTS["activation"],
        output: str = DEFAULTS["output"],
        loss: str | None = None,
        initial_context: float | None = None,
        init: str = DEFAULTS["init"],
        init_range: float | None = None,
        seed: int = DEFAULTS["seed"],
        kernels: str | None = None,
    ) -> None:
        inputs, hidden, outputs = parse_network(spaced(architecture))
        design = Design(hidden, activation, output, loss, initial_context, init, init_range)
        if outputs == 1 and output == "softmax":
            raise CascadeError(
                "a softmax over one unit is always 1; expected output='logistic' or 'linear'"
            )
        super().__init__(Vectors(inputs, outputs), design, seed, kernels)

    @property
    def primary(self) -> NetworkPart:
        """The network without its stages."""
        return NetworkPart(self, PRIMARY)

    def stage(self, name: str | int) -> NetworkStage:
        """A stage by its name, which is K unless it was given another."""
        only_known("stage", [str(name)], self.stages)
        return NetworkStage(self, str(name))

    def part(self, name: str | int) -> Forwarding:
        """The `primary`, a stage by its name, or the `gate`, which is the network itself."""
        name = self._members.part(name)
        return self if name == GATE else self.primary if name == PRIMARY else self.stage(name)

    def set_gate(  # type: ignore[override]
        self, weights: Gate = None, valid: object = None, *, gate: Gate = None
    ) -> None:
        """As `Cascade.set_gate`. `weights` and `gate` are two names for one argument."""
        super().set_gate(weights if gate is None else gate, valid)

    def gradients(
        self, inputs: ArrayLike, targets: ArrayLike, *, window: int | None = None
    ) -> tuple[float, Tensors]:
        """The primary's loss on one sequence, summed over steps, and its gradient by `weights`."""
        data = sequences_of(self._members.architecture(), [inputs], [targets])
        return self._members.gradient(data, **checked(FIT, {"window": window}))

    def fit(
        self,
        inputs: Patterns | Sequences,
        targets: Sequences | None = None,
        **options: Unpack[FitOptions],
    ) -> Self:
        """Train for `epochs` more, on Patterns or on lists of sequences. `valid` is Patterns too,
        or a pair of such lists. Options that are left out follow from the data.
        """
        return self._fit((inputs, targets), options)

    def resume(
        self,
        inputs: Patterns | Sequences,
        targets: Sequences | None = None,
        **options: Unpack[RunOptions],
    ) -> Self:
        """Finish an interrupted `fit`, on the same data, with its stored options."""
        return self._resume((inputs, targets), options)
