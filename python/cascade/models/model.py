"""What every network model shares: its members in the core, their weights, and their file."""

from __future__ import annotations

import threading
from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cascade import _core
from cascade.errors import CascadeError
from cascade.limits import require_memory
from cascade.models.arguments import MAX_SEED, one_of, only_known, whole
from cascade.models.design import Design, StageDesign, format_layers
from cascade.models.footprint import require_room_for_weights, require_room_to_begin
from cascade.models.history import Tracked, history_table
from cascade.models.options import GATE, PRIMARY, Training
from cascade.models.stored import Stored
from cascade.models.tensors import Tensors, assign, named

if TYPE_CHECKING:
    import pandas as pd

# The core numbers parts by stage, with these two besides.
PRIMARY_PART = -1
GATE_PART = -2
KERNEL_SETS = ("dense", "lanes")


class Model(Stored):
    """One or several members of one design. With several, a Population stands in front of it."""

    def __init__(self, design: Design, seed: int, kernels: str | None) -> None:
        if kernels is not None:
            one_of("kernels", kernels, KERNEL_SETS)
        self._design = design
        self._kernels = kernels
        self._stages: list[StageDesign] = []
        self._start([whole("seed", seed, 0, MAX_SEED)], population=False)

    def _start(self, seeds: list[int], *, population: bool) -> None:
        """Forget all training."""
        self._member_seeds = seeds
        self._is_population = self._wants_lanes = population
        self._built: _core.Members | None = None
        self._scheduled = 0  # stages whose delay has been set
        self._keep: list[int] = []  # of the fit under way
        self._kept: dict[int, _core.Members] = {}
        self._tracked: list[Tracked] = []
        self._lock = threading.RLock()
        self._training = False
        self._flags: dict[str, Any] = {}  # of the `cascade train` that began it
        self._threads = 0  # for prediction: as in the last fit

    @abstractmethod
    def _architecture(self) -> _core.Architecture | None:
        """The primary's, or None while its inputs and outputs are unknown."""

    def _stage_classes(self, stage: StageDesign) -> Sequence[int]:
        """A given class for each input id; empty for k-means."""
        return stage.classes if isinstance(stage.classes, list) else []

    def _build(self, training: Training | None = None) -> None:
        if self._built is not None or (architecture := self._architecture()) is None:
            return
        require_room_for_weights(architecture, len(self._member_seeds))
        if training is not None:
            require_room_to_begin(architecture, len(self._member_seeds), training)
        members = _core.Members(architecture, *self._design.initial(), self._member_seeds)
        for stage in self._stages:
            self._attach(members, stage)
        if self._kernels == "lanes" and architecture.class_ends:
            raise CascadeError(
                "the lane kernels have no class-factored softmax; use kernels='dense'"
            )
        default = self._wants_lanes and members.suits_lanes
        members.use_lanes(default if self._kernels is None else self._kernels == "lanes")
        self._built = members

    def _attach(self, members: _core.Members, stage: StageDesign) -> None:
        cascaded = stage.cascaded.architecture(stage.clusters, stage.clusters)
        require_room_for_weights(cascaded, len(members))
        segmentation = stage.segmentation(self._stage_classes(stage))
        delay = stage.steps_to_wait_online()  # until a fit sets another
        members.add_stage(stage.name, segmentation, cascaded, *stage.cascaded.initial(), delay)

    @contextmanager
    def _members(self) -> Iterator[_core.Members]:
        """The core's members, for this thread alone."""
        with self._lock:
            if self._training:  # reached from a signal handler
                raise CascadeError("the model is in the middle of an epoch; use a callback")
            if self._built is None:
                raise CascadeError("the model has no weights yet: fit it, or give it a vocabulary")
            yield self._built

    def _twin(self, seeds: list[int], *, population: bool) -> Self:
        """An untrained model of the same design, not yet built."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        twin._stages = list(self._stages)
        twin._start(seeds, population=population)
        return twin

    def _selection(self, positions: Sequence[int], *, population: bool) -> Self:
        """Copies of some members, with their training."""
        with self._lock:
            twin = self._twin([self._member_seeds[i] for i in positions], population=population)
            twin._wants_lanes = self._wants_lanes
            if self._built is None:
                return twin
            with self._members() as members:
                twin._built = members.select(positions)
            twin._scheduled, twin._keep = self._scheduled, self._keep
            twin._kept = {epoch: kept.select(positions) for epoch, kept in self._kept.items()}
            twin._tracked = [(e, p, m, [v[i] for i in positions]) for e, p, m, v in self._tracked]
            return twin

    @property
    def _planned(self) -> int:
        """The epoch at which the last fit ends."""
        return 0 if self._built is None else max(self._built.last_epochs)

    @property
    def _has_begun(self) -> bool:
        """Whether any fit has been planned."""
        return self._planned > 0

    @property
    def _is_interrupted(self) -> bool:
        return bool(self._unfinished())

    def _refresh(self, training: Training) -> None:
        """Called before a callback or a kept epoch sees the model in the middle of a fit."""

    def _unfinished(self) -> list[tuple[int, int]]:
        """The present and the last epoch of each member that has some to go."""
        if (members := self._built) is None:
            return []
        states = zip(members.epochs, members.last_epochs, members.diverged, strict=True)
        return [(now, last) for now, last, diverged in states if now < last and not diverged]

    def _own(self, values: Any) -> Any:
        """Drop the axis of members, unless this is a population."""
        return values if self._is_population else values[0]

    @property
    def seed(self) -> int:
        return self._member_seeds[0]

    @property
    def epochs(self) -> int:
        """How many whole epochs it has been trained for."""
        with self._lock:
            return 0 if self._built is None else max(self._built.epochs)

    @property
    def kernels(self) -> str:
        """The kernel set that runs it: `dense` or `lanes`."""
        with self._members() as members:
            return KERNEL_SETS[members.runs_in_lanes]

    @property
    def architecture(self) -> str:
        """The primary's layers, such as `27/10/10R/27`."""
        with self._members() as members:
            primary = members.architecture(0)
        return format_layers([(primary.inputs, False), *primary.hidden, (primary.outputs, False)])

    @property
    def history(self) -> pd.DataFrame:
        """A long table: epoch, part, metric, value. Losses are means per target, in nats."""
        if self._built is None:
            return history_table(None, [], self._is_population)
        with self._members() as members:
            return history_table(members, self._tracked, self._is_population)

    @property
    def weights(self) -> Tensors:
        """Copies of the primary's weights, as prediction uses them.

        `0.weight` is (out, in), `0.recurrent` is (out, out), then come `0.bias`, `1.weight`, ...
        """
        return self._weights_of(0)

    def set_weights(self, weights: Mapping[str, ArrayLike]) -> None:
        """Assign some or all of `weights`. Training goes on from them."""
        self._set_weights_of(0, weights)

    def _flat_weights(self, network: int) -> tuple[_core.Architecture, NDArray[np.float32]]:
        with self._members() as members:
            flat = np.stack([members.weights(i, network) for i in range(len(members))])
            return members.architecture(network), flat

    def _weights_of(self, network: int) -> Tensors:
        architecture, flat = self._flat_weights(network)
        return named(architecture, self._own(flat))

    def _set_weights_of(self, network: int, weights: Mapping[str, ArrayLike]) -> None:
        with self._members() as members:
            architecture, flat = self._flat_weights(network)
            assign(architecture, flat, weights)
            for member, values in enumerate(flat):
                members.set_weights(member, network, values)

    def at(self, epoch: int) -> Self:
        """A copy of the model as it was after an epoch that `fit` was told to `keep`."""
        with self._lock:
            if epoch not in self._kept:
                raise CascadeError(f"epoch {epoch!r} was not kept; found {sorted(self._kept)}")
            kept = self._kept[epoch]
            twin = self._twin(self._member_seeds, population=self._is_population)
            twin._built = kept.select(range(len(kept)))
            twin._stages = twin._stages[: len(kept.stage_names)]
            twin._scheduled = len(twin._stages)
            twin._tracked = [row for row in self._tracked if row[0] <= epoch]
            return twin

    def _part_number(self, name: str | int | None) -> int:
        names = [GATE, PRIMARY, *(stage.name for stage in self._stages)]
        name = GATE if name is None else str(name)
        only_known("part", [name], names)
        return names.index(name) + GATE_PART if self._stages else PRIMARY_PART

    def _predict(
        self,
        data: _core.Data,
        part: int,
        wanted: Sequence[str],
        *,
        normalise: bool = False,
        reference: NDArray[np.float32] | None = None,
        states: NDArray[np.float32] | None = None,
    ) -> dict[str, NDArray[Any]]:
        """Run each sequence on its own. Every array starts with an axis of members.

        `wanted` names any of log_probabilities, outputs, most_active, entropies, cross_entropy,
        states, hidden (returned as hidden.0, ...), and for a stage clusters and cascaded_outputs.
        A population's diverged members give NaN.
        """
        with self._members() as members:
            if part >= 0 and not any(members.started(part)):
                raise CascadeError(
                    f"stage {self._stages[part].name!r} has not started: train past its delay"
                )
            inner = members.architecture(max(0, 1 + 2 * part))
            floats = 2 * len(set(wanted) - {"cross_entropy", "states"})
            floats += members.architecture(0).outputs * ("outputs" in wanted)
            floats += sum(units for units, _ in inner.hidden) * ("hidden" in wanted)
            require_memory(4 * floats * len(members) * int(data.offsets[-1]), "the result")
            results = _core.predict(
                members, data, part, wanted, normalise, reference, states, self._threads
            )
            if self._is_population and any(diverged := members.diverged):
                for name, values in results.items():
                    if values.dtype.kind == "f" and name != "states":
                        values[diverged] = np.nan
            return results

    def _pack(self, archive: _core.Archive) -> dict[str, Any]:
        if self._built is not None:
            with self._members() as members:
                for each in (members, *self._kept.values()):
                    archive.put_members(each)
        return {
            "design": asdict(self._design),
            "stages": [asdict(stage) for stage in self._stages],
            "kernels": self._kernels,
            "seeds": self._member_seeds,
            "population": self._is_population,
            "wants_lanes": self._wants_lanes,
            "scheduled": self._scheduled,
            "keep": self._keep,
            "flags": self._flags,
            "kept": list(self._kept),
            "tracked": self._tracked,
        }

    def _archive(self) -> _core.Archive:
        with self._lock:
            return super()._archive()

    def _unpack(self, archive: _core.Archive, metadata: dict[str, Any]) -> None:
        self._design = Design(**metadata["design"])
        self._stages = [
            StageDesign(**{**stage, "cascaded": Design(**stage["cascaded"])})
            for stage in metadata["stages"]
        ]
        self._kernels = metadata["kernels"]
        self._start(metadata["seeds"], population=metadata["population"])
        self._scheduled, self._keep = metadata["scheduled"], metadata["keep"]
        self._flags = dict(metadata.get("flags", {}))
        self._wants_lanes = metadata.get("wants_lanes", self._is_population)
        self._tracked = [tuple(row) for row in metadata["tracked"]]
        if stored := archive.take_members():
            self._built = stored[0]
            self._kept = dict(zip(metadata["kept"], stored[1:], strict=True))
            names = [stage.name for stage in self._stages]
            if (stored[0].seeds, stored[0].stage_names) != (self._member_seeds, names):
                raise CascadeError("its seeds or stages are not those of the members")

    def __repr__(self) -> str:
        layers = self._design.hidden if self._built is None else self.architecture
        stages = (
            f", stages {', '.join(stage.name for stage in self._stages)}" if self._stages else ""
        )
        seeds = f"{len(self._member_seeds):,} seeds" if self._is_population else f"seed {self.seed}"
        return f"<{type(self).__name__} {layers}{stages}, {seeds}, {self.epochs} epochs>"


def single(model: object) -> Model:
    """The model, if it is one network or cascade that has weights."""
    if not isinstance(model, Model):
        raise CascadeError(
            f"found {model!r:.80}; expected one Network, Predictor, Cascade or Transducer, "
            "such as a population's member"
        )
    with model._members():
        return model
