"""The networks behind a model: one member, or a population's many, of one shape."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from typing import Any, TypeAlias
from zlib import crc32

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cascade import _core
from cascade.arguments import only_known
from cascade.engine.design import AUTO, Blueprint, Design, Sizing, StageDesign
from cascade.engine.each import Varying, each, first, listed, merged, taken
from cascade.engine.footprint import require_room_for_weights, require_room_to_begin
from cascade.engine.history import Tracked
from cascade.engine.labels import Columns, Labels, labels_of
from cascade.engine.locks import ProcessLock
from cascade.engine.options import GATE, PRIMARY
from cascade.engine.tensors import ReadOnly, Tensors, assign, named
from cascade.engine.training import Settings, Training, described
from cascade.errors import CascadeError
from cascade.limits import MAX_STAGES, require_at_most, require_memory

Built: TypeAlias = _core.Members
Arrays: TypeAlias = dict[str, NDArray[Any]]
# A stage's class for each input id; empty for k-means.
ClassesOf: TypeAlias = Callable[[StageDesign], Sequence[int]]


@dataclass(eq=False)
class Members:
    blueprints: Varying[Blueprint]
    seeds: list[int]
    kernels: str | None = None
    gate: str | dict[str, float] = AUTO  # or uniform, fitted, each member's own, or by part
    is_population: bool = False
    wants_lanes: bool = False
    sizing: Sizing = "certain"
    automatic: Settings | None = None  # for `add_stage`, if a first fit finds no stage
    given: Varying[Settings] = field(default_factory=dict)  # the options that later fits keep
    is_old: bool = False  # stored by version 0.1, whose defaults it keeps
    is_new: bool = True  # its weights are still those that its seeds give
    # The rest is what training leaves.
    built: Built | None = None  # None while the inputs and outputs are unknown
    own_settings: Columns = field(default_factory=dict)  # each as the members last differed in it
    selection: str = ""  # how it was picked from a population
    keep: list[int] = field(default_factory=list)  # of the fit under way
    kept: dict[int, Built] = field(default_factory=dict)
    tracked: list[Tracked] = field(default_factory=list)
    chosen: list[str] | None = None  # the names of the options that the last fit was given
    flags: Settings = field(default_factory=dict)  # of the `cascade train` that began it
    threads: int = 0  # for prediction: as in the last fit
    in_epoch: bool = False
    lock: ProcessLock = field(default_factory=ProcessLock)

    @property
    def design(self) -> Design:
        return first(self.blueprints).design

    @property
    def stages(self) -> tuple[StageDesign, ...]:
        return first(self.blueprints).stages

    @property
    def size(self) -> int | None:
        """Of a population."""
        return len(self.seeds) if self.is_population else None

    @property
    def labels(self) -> Labels:
        """The columns that say whose a row is. A single model needs none."""
        return labels_of(self.seeds, self.own_settings) if self.is_population else {}

    def build(
        self, primary: _core.Architecture, classes_of: ClassesOf, training: Training | None = None
    ) -> None:
        require_room_for_weights(primary, len(self.seeds))
        if training is not None:
            require_room_to_begin(primary, len(self.seeds), training)
        self._require_kernels(primary)
        designs = each(lambda own: asdict(own.design), self.blueprints)
        built = _core.Members(primary, listed(designs), self.seeds)
        for index in range(len(self.stages)):
            _attach(built, self.blueprints, index, classes_of)
        self.built = built
        self.choose_kernels()

    def choose_kernels(self, lanes: bool | None = None) -> None:
        with self.locked() as built:
            self._require_kernels(built.architecture())
            usual = self.kernels == "lanes" or (
                self.kernels is None and self.wants_lanes and built.suits_lanes
            )
            built.use_lanes(usual if lanes is None else lanes)

    def _require_kernels(self, primary: _core.Architecture) -> None:
        if self.kernels == "lanes" and primary.class_ends:
            raise CascadeError(
                "the lane kernels have no class-factored softmax; use kernels='dense'"
            )

    def add_stage(self, stage_of: Callable[[Design], StageDesign], classes_of: ClassesOf) -> None:
        with self.lock():
            grown: Varying[Blueprint] = each(
                lambda own: replace(own, stages=(*own.stages, stage_of(own.design))),
                self.blueprints,
            )
            if (name := first(grown).stages[-1].name) in self.stage_names:
                raise CascadeError(f"there is a stage named {name!r} already; give another name=")
            require_at_most(len(self.stages) + 1, MAX_STAGES, "stages")
            if self.built is not None:
                with self.locked() as built:
                    _attach(built, grown, -1, classes_of)
            self.blueprints, self.automatic = grown, None

    def resize(self, hidden: str) -> None:
        """To be built again, with other hidden layers."""

        def resized(own: Blueprint) -> Blueprint:
            return replace(own, design=replace(own.design, hidden=hidden))

        if hidden != self.design.hidden:
            self.blueprints, self.built, self.kept = each(resized, self.blueprints), None, {}

    @contextmanager
    def locked(self) -> Iterator[Built]:
        """The core's members, for this thread alone."""
        with self.lock():
            if self.in_epoch:
                raise CascadeError(
                    "the model is in the middle of an epoch, as it is for a signal handler or "
                    "for a process forked during its fit; use a callback"
                )
            if self.built is None:
                raise CascadeError("the model has no weights yet: fit it, or give it a vocabulary")
            yield self.built

    def untrained(self, positions: Sequence[int], seeds: list[int], *, population: bool) -> Members:
        """Others, not yet built, each of the design of the member at its position."""
        blueprints = each(lambda own: replace(own, scheduled=0), taken(self.blueprints, positions))
        return Members(
            blueprints,
            seeds,
            self.kernels,
            "uniform" if self.gate == "own" else self.gate,
            population,
            population,
            self.sizing,
            self.automatic,
            taken(self.given, positions),
            self.is_old,
        )

    def select(self, positions: Sequence[int], *, population: bool) -> Members:
        """Copies of some, with their training."""
        with self.lock():
            some = Members(
                taken(self.blueprints, positions),
                [self.seeds[i] for i in positions],
                self.kernels,
                self.gate,
                population,
                self.wants_lanes,
                self.sizing,
                self.automatic,
                taken(self.given, positions),
                self.is_old,
                self.is_new,
                selection=self.selection,
            )
            for name, values in self.own_settings.items() if population else ():
                some.own_settings[name] = [values[i] for i in positions]
            if self.built is None:
                return some
            with self.locked() as built:
                return replace(
                    some,
                    built=built.select(positions),
                    keep=self.keep,
                    chosen=self.chosen,
                    kept={epoch: kept.select(positions) for epoch, kept in self.kept.items()},
                    tracked=[(e, p, m, [v[i] for i in positions]) for e, p, m, v in self.tracked],
                )

    def at(self, epoch: int) -> Members:
        """Copies as they were after a kept epoch."""
        with self.lock():
            if epoch not in self.kept:
                raise CascadeError(f"epoch {epoch!r} was not kept; found {sorted(self.kept)}")
            kept = self.kept[epoch]
            return Members(
                each(Blueprint.all_scheduled, self.blueprints, len(kept.stage_names)),
                self.seeds,
                self.kernels,
                self.gate if self.gate in ("fitted", AUTO) else "own",  # the weights of that time
                self.is_population,
                self.is_population,
                given=self.given,
                is_old=self.is_old,
                is_new=False,
                built=kept.select(range(len(kept))),
                own_settings=dict(self.own_settings),
                selection=self.selection,
                tracked=[row for row in self.tracked if row[0] <= epoch],
            )

    def cohorts(self, given: object = None) -> list[tuple[list[int], Members, Any]]:
        """Those that can be scored together: they treat their context alike, and have one object of
        `given`. Their positions come first, and that object last.
        """
        found: dict[object, list[int]] = defaultdict(list)
        values = listed(given, len(self.seeds))
        with self.locked() as built:
            for member, key in enumerate(zip(built.contexts, map(id, values), strict=True)):
                found[key].append(member)
            return [
                (own, self.select(own, population=True) if len(found) > 1 else self, values[own[0]])
                for own in found.values()
            ]

    def by_cohort(self, work: Callable[[Members, Any], Arrays], given: object = None) -> Arrays:
        """What `work` finds for each of the `cohorts`, in the members' order."""
        cohorts = self.cohorts(given)
        found = [work(some, value) for _, some, value in cohorts]
        if len(found) == 1:
            return found[0]
        order = np.argsort(np.concatenate([positions for positions, _, _ in cohorts]))
        return {name: np.concatenate([own[name] for own in found])[order] for name in found[0]}

    @property
    def stage_names(self) -> list[str]:
        return [stage.name for stage in self.stages]

    @property
    def started_stages(self) -> list[str]:
        """Those that can predict, in any member."""
        with self.locked() as built:
            return [name for name in built.stage_names if any(built.started(name))]

    def part(self, name: str | int | None) -> str:
        """A part's proper name. None is the gate, which without stages is the primary."""
        name = GATE if name is None else str(name)
        only_known("part", [name], [GATE, PRIMARY, *self.stage_names])
        return name if self.stages else PRIMARY

    @property
    def epochs(self) -> int:
        with self.lock():
            return 0 if self.built is None else max(self.built.epochs)

    @property
    def diverged(self) -> NDArray[np.bool_]:
        with self.locked() as built:
            return np.array(built.diverged)

    @property
    def last_epoch(self) -> int:
        """Where the last fit ends, or 0 if none has been planned."""
        return 0 if self.built is None else max(self.built.last_epochs)

    @property
    def unfinished(self) -> list[tuple[int, int]]:
        """The present and the last epoch of each member that has some to go."""
        if (built := self.built) is None:
            return []
        states = zip(built.epochs, built.last_epochs, built.diverged, strict=True)
        return [(now, last) for now, last, diverged in states if now < last and not diverged]

    @property
    def options(self) -> Varying[Settings]:
        """Those of the last fit, with defaults filled in."""

        def of(options: _core.Options | None, own: Blueprint) -> Settings:
            return {} if options is None else described(options, self.stage_names[: own.scheduled])

        with self.lock():
            return (
                {} if self.built is None else each(of, merged(self.built.options), self.blueprints)
            )

    def was_trained_on(self, data: _core.Data) -> bool:
        """In the last fit."""
        with self.locked() as built:
            return set(built.data_prints) == {data.fingerprint}

    def context_options(self, changes: Mapping[str, object]) -> _core.Options:
        """Options that treat the context as the first member's last fit did, but for changes."""
        with self.locked() as built:
            carried, *resets = built.contexts[0]
        last = {"carry_context": carried, "reset_every": resets if resets[0] else None}
        return Training({**last, **changes}).options([])

    def fresh_offsets(
        self, offsets: NDArray[np.int64], changes: Mapping[str, object]
    ) -> NDArray[np.int64]:
        """To score sequences with these offsets: where the context starts afresh, and the end."""
        options, steps = self.context_options(changes), int(offsets[-1])
        offsets = np.array([0, steps]) if options.fit["carry_context"] else np.unique(offsets)
        lengths = np.diff(offsets)
        if len(fresh := options.fresh_steps(lengths.max(initial=0))) > 1:
            position = np.arange(steps) - np.repeat(offsets[:-1], lengths)
            offsets = np.append(np.flatnonzero(np.isin(position, fresh)), steps)
        return offsets

    def own(self, values: Any) -> Any:
        """Drop the first axis, which is of members, unless this is a population."""
        return values if self.is_population else values[0]

    def architecture(self, part: str = PRIMARY) -> _core.Architecture:
        """The primary's, or a stage's cascaded network's."""
        with self.locked() as built:
            return built.architecture(part)

    def weights(self, part: str = PRIMARY, role: _core.Role = _core.Role.own) -> Tensors:
        """Copies, as prediction uses them."""
        with self.locked() as built:
            flat = np.stack([built.weights(i, part, role) for i in range(len(built))])
            return ReadOnly(named(built.architecture(part, role), self.own(flat)))

    def set_weights(self, part: str, weights: Mapping[str, ArrayLike]) -> None:
        with self.locked() as built:
            flat = np.stack([built.weights(i, part) for i in range(len(built))])
            assign(built.architecture(part), flat, weights)
            for member, values in enumerate(flat):
                built.set_weights(member, part, values)
            self.is_new = False

    def silent(self, part: str) -> NDArray[np.bool_]:
        """Those that have diverged, or in which the part has not started."""
        with self.locked() as built:
            return np.asarray(np.array(built.diverged) | ~np.array(built.started(part)))

    def require_started(self, part: str) -> None:
        with self.locked() as built:
            if not any(built.started(part)):
                raise CascadeError(f"stage {part!r} has not started: train past its delay")

    def predict(
        self,
        data: _core.Data,
        part: str,
        *wanted: str,
        normalise: bool = False,
        reference: NDArray[np.float32] | None = None,
        states: NDArray[np.float32] | None = None,
    ) -> Arrays:
        """Run each sequence on its own. Every array starts with an axis of members.

        `wanted` names any of log_probabilities, outputs, most_active, entropies, cross_entropy,
        states, hidden (returned as hidden.0, ...), likewise cells and gates for the layers that
        have them, and for a stage clusters and cascaded_outputs. A population's `silent` members
        give NaN.
        """
        with self.locked() as built:
            self.require_started(part)
            floats = 2 * len(set(wanted) - {"cross_entropy", "states"})
            floats += built.architecture().outputs * ("outputs" in wanted)
            each_unit = ("hidden" in wanted) + ("cells" in wanted) + 4 * ("gates" in wanted)
            floats += sum(n for n, _ in built.architecture(part).hidden) * each_unit
            require_memory(4 * floats * len(built) * int(data.offsets[-1]), "the result")
            salts = self._salts(data, states) if self.is_noisy else []
            results = _core.predict(
                built, data, part, wanted, normalise, reference, states, salts, self.threads
            )
            if self.is_population and (silent := self.silent(part)).any():
                for name, values in results.items():
                    if values.dtype.kind == "f" and name != "states":
                        values[silent] = np.nan
            return results

    @property
    def is_noisy(self) -> bool:
        """From a lesion."""
        return self.built is not None and any(self.built.noises)

    def require_no_noise(self, what: str) -> None:
        if self.is_noisy:
            raise CascadeError(
                f"the model has a lesion's noise, which {what} cannot hold; lesion(noise=0) gives "
                "a copy without it"
            )

    def _salts(self, data: _core.Data, states: NDArray[np.float32] | None) -> list[int]:
        """Noise follows from the data and the state: a call repeats, but the next step differs."""
        if states is None:
            return [data.fingerprint] * len(self.seeds)
        return [data.fingerprint ^ crc32(own.tobytes()) for own in states]

    def gradient(self, data: _core.Data, window: int | None) -> tuple[float, Tensors]:
        """The first member's loss on the data, and its gradient by the primary's weights."""
        self.require_no_noise("a gradient")
        with self.locked() as built:
            loss, flat = _core.gradient(built, data, window or 0)
            return loss, named(built.architecture(), flat)


def _attach(
    built: Built, blueprints: Varying[Blueprint], index: int, classes_of: ClassesOf
) -> None:
    def settings(own: Blueprint) -> tuple[Settings, Settings]:
        stage = own.stages[index].sized(words)
        return asdict(own.design), stage.settings(classes_of(stage))

    words = built.architecture().inputs
    stage = first(blueprints).stages[index].sized(words)
    require_room_for_weights(
        stage.cascaded.architecture(stage.clusters, stage.clusters), len(built)
    )
    built.add_stage(listed(each(settings, blueprints)))
