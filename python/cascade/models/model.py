"""What every network model shares: members in the engine, a task, and the one way to fit them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from operator import itemgetter
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeVar

from numpy.typing import ArrayLike

from cascade.engine import Archive, Data
from cascade.engine.checkpoints import reserve, save_run
from cascade.engine.design import AUTO, Blueprint, Design, Sizing, layers_of
from cascade.engine.each import Varying, each, first, gathered, listed, spread
from cascade.engine.fitting import Fit, finish
from cascade.engine.gate import apply_gate, fit_gate, has_enough_data
from cascade.engine.history import history_table
from cascade.engine.members import Members
from cascade.engine.options import GATE, MODEL, RUN, VALIDATION
from cascade.engine.stored import Metadata, Stored, pack_members, take_up_run, unpack_members
from cascade.engine.tensors import Tensors
from cascade.engine.training import Settings, Training, briefly, checked, lasting
from cascade.errors import CascadeError, warn
from cascade.models.lesions import lesioned
from cascade.tasks import first_defaults
from cascade.tasks.defaults import Situation, completed
from cascade.tasks.nesting import with_counted_stages
from cascade.tasks.task import Task

if TYPE_CHECKING:
    import pandas as pd


class ModelView:
    """Whatever answers from a model's members: the model, its population, or one of its parts."""

    _model: Model
    _part: str = GATE

    @property
    def whole(self) -> Model:
        return self._model

    @property
    def task(self) -> Task[Any]:
        return self._model._task

    @property
    def networks(self) -> Members:
        return self._model._members

    @property
    def part_name(self) -> str:
        return self.networks.part(self._part)

    @property
    def weights(self) -> Tensors:
        """Read-only copies of the primary's weights (of a stage, its cascaded network's) as
        prediction uses them.

        `0.weight` is (out, in), `0.recurrent` is (out, out), then come `0.bias`, `1.weight`, ...
        A population's have a first axis of members.
        """
        return self.networks.weights(self._part)

    def set_weights(self, weights: Mapping[str, ArrayLike]) -> None:
        """Assign some or all of `weights`. Training goes on from them, with a fresh optimiser."""
        self.networks.set_weights(self._part, weights)


class Trainable(ModelView):
    """What a whole model, or a population, knows of its training."""

    @property
    def epochs(self) -> int:
        """How many whole epochs it has been trained for."""
        return self.networks.epochs

    @property
    def options(self) -> Settings:
        """What the last fit used, with defaults filled in; empty before the first.

        `fit(data, **model.options)` trains the same way again. Validation data is not among them,
        and `stages` has only what a stage does not inherit. Where members differ, it has an `Each`.
        """
        options = self.networks.options
        some = next(filter(None, listed(options)), {})  # stands in for the untrained
        return gathered(each(lambda own: some and briefly(own or some), options))

    @property
    def kernels(self) -> str:
        """The kernel set that runs it: `dense` or `lanes`."""
        with self.networks.locked() as built:
            return "lanes" if built.runs_in_lanes else "dense"

    @property
    def architecture(self) -> str:
        """The primary's layers, such as `27/10/10R/27`."""
        return layers_of(self.networks.architecture())

    @property
    def history(self) -> pd.DataFrame:
        """A long table: epoch, part, metric, value. Losses are means per target, in nats."""
        members = self.networks
        if members.built is None:
            return history_table(None, [], members.labels)
        with members.locked() as built:
            return history_table(built, members.tracked, members.labels)

    def lesion(
        self,
        layer: Varying[int | str | None] = None,
        *,
        share: Varying[float | None] = None,
        units: Varying[Iterable[int] | None] = None,
        weights: Varying[str | Sequence[str] | None] = None,
        connections: Varying[Iterable[tuple[int, int]] | None] = None,
        weight_noise: Varying[float | None] = None,
        noise: Varying[float | None] = None,
        part: str | int | None = None,
        regrow: bool = False,
        seed: Varying[int] | None = None,
    ) -> Any:
        """A damaged copy. Each member gets its own damage, and with an `Each` so does each copy of
        a single model, which then gives a population.

        Args:
            layer: The hidden layer, from 0 (the default), or `input`, whose units are removed.
            share: Of its units, drawn at random; with `weights`, of those connections.
            units: Chosen units, from 0.
            weights: One or more names, as in `model.weights`.
            connections: Chosen pairs (to, from) of one such matrix.
            weight_noise: The standard deviation of noise on `weights`, or else on the connections
                into `layer`, or else on all connections.
            noise: That of noise on every hidden unit's net input, at each step.
            part: A stage, whose cascaded network is damaged in place of the primary.
            regrow: Let training restore what was removed.
            seed: Of the random damage; by default a fresh one.
        """
        from cascade.models.populations import population_of

        copies = lesioned(
            self.networks,
            part,
            seed,
            bool(regrow),
            layer=layer,
            share=share,
            units=units,
            weights=weights,
            connections=connections,
            weight_noise=weight_noise,
            noise=noise,
        )
        twin = with_members(self.whole, copies)
        return population_of(twin) if copies.is_population else twin


class Model(Trainable, Stored):
    """One or several members of one design. With several, a Population stands in front of it."""

    _task_type: ClassVar[type[Task[Any]]]

    def __init__(
        self,
        task: Task[Any],
        design: Design,
        seed: int,
        kernels: str | None,
        sizing: Sizing = "certain",
    ) -> None:
        given = checked(MODEL, {"seed": seed, "kernels": kernels})
        self._task = task
        self._members = Members(Blueprint(design), [given["seed"]], given["kernels"], sizing=sizing)
        self._build()

    @property
    def _model(self) -> Model:  # type: ignore[override]
        return self

    def _build(self, training: Training | None = None) -> None:
        members = self._members
        if members.built is not None:
            return
        primary = self._task.architecture(members.design)
        if members.sizing == "typed":
            members.design.require_hidden_only(primary)
        if primary is not None:
            members.build(primary, self._task.stage_classes, training)
            apply_gate(members)

    def _fit(self, given: object, options: Mapping[str, object]) -> Self:
        with self._members.lock():
            finish(self._planned(given, options))
        return self

    def _resume(self, given: object, options: Mapping[str, object]) -> Self:
        if not self._members.unfinished:
            take_up_run(self)
        training = Training.of_each(options, self._members.size, RUN)
        with self._members.lock():
            fit = self._fit_of(self._read(given), training)
            with self._members.locked():
                if not self._members.unfinished:
                    warn("no fit is unfinished, so resume does nothing; fit trains further")
            finish(fit)
        return self

    def _read(self, given: object) -> Varying[object]:
        return each(self._task.read, spread(given, self._members.size, "the data"))

    def _planned(self, given: object, options: Mapping[str, object]) -> Fit:
        members = self._members
        asked = each(Training.after, Training.of_each(options, members.size), members.given)
        data, last = self._read(given), members.options
        if members.gate == "fitted" and any(own["valid"] is None for own in listed(asked)):
            raise CascadeError("a fitted gate needs validation data: pass valid=")
        task, before = self._task, dict(vars(members))
        try:
            if any(own["epochs"] for own in listed(asked)):
                self._add_automatic_stages()
            first(asked).options(members.stage_names)  # refuses a mistake before any work
            self._task = task.extended(data)
            if members.sizing == "open" and members.is_new:
                members.resize(self._task.layers_for(data) or members.design.hidden)
            self._build(first(asked))
            fit = self._fit_of(data, asked)
            complete = partial(self._completed, is_trained=members.epochs > 0)
            fit = replace(fit, training=each(complete, asked, data, fit.data, last))
            self._task.prepare(fit, data)
            apply_gate(members)
            fit.plan(asked)
        except BaseException:  # a refused fit must not fix the words, the size or the stages
            self._task = task
            vars(members).update(before)
            raise
        members.given = each(lambda own: lasting(own.given), asked)
        return fit

    def _add_automatic_stages(self) -> None:
        """Only a cascade has any."""

    def _completed(
        self, asked: Training, data: object, steps: Data, last: Settings, *, is_trained: bool
    ) -> Training:
        members = self._members
        if not asked["epochs"]:  # such a fit changes only what it names
            asked = asked.over(last)
        if members.is_old:
            asked = first_defaults.chosen_first(asked, members, steps)
        situation = Situation(
            asked, steps, members.architecture(), last if is_trained else {}, members.is_old
        )
        training = completed(situation, self._task.defaults(situation, data))
        return with_counted_stages(training, members.stages, steps)

    def _fit_of(self, data: Varying[object], training: Varying[Training]) -> Fit:
        task, members = self._task, self._members
        held = {name: each(itemgetter(name), training) for name in VALIDATION}
        valid = held["valid"]
        has_valid = all(own is not None for own in listed(valid))
        trains = any(own["epochs"] for own in listed(training))

        def held_out(*own: object) -> Data | None:
            given = Training(dict(zip(VALIDATION, own, strict=True)))
            return None if given["valid"] is None else task.valid_steps(given, members.design)

        def refresh() -> None:
            if members.gate == "fitted" and has_valid:
                fit_gate(members, valid, task.fitted_gate)
            elif members.gate == AUTO and members.started_stages and trains:
                fit_gate(members, data, task.automatic_gate, has_enough_data(members, steps))

        steps, checks = each(task.steps, data, members.design), each(held_out, *held.values())
        if members.gate == "fitted" and has_valid:
            each(task.gate_steps, valid, members)  # refuses data that cannot serve, before training
        if (checkpoint := first(training)["checkpoint"]) is not None:
            reserve(self, checkpoint, first(training)["overwrite"])
        return Fit(
            members, training, steps, checks, self, partial(save_run, self, members), refresh
        )

    @property
    def seed(self) -> int:
        return self._members.seeds[0]

    def at(self, epoch: int) -> Self:
        """A copy of the model as it was after an epoch that `fit` was told to `keep`."""
        then: Self = with_members(self, self._members.at(epoch))
        return then

    def _pack(self, archive: Archive) -> Metadata:
        with self._members.lock():
            return pack_members(self._members, archive) | self._task.pack(archive)

    def _unpack(self, archive: Archive, metadata: Metadata) -> None:
        self._members = unpack_members(archive, metadata)
        self._task = self._task_type.unpack(archive, metadata)

    def __repr__(self) -> str:
        members = self._members
        layers = members.design.hidden if members.built is None else self.architecture
        stages = f", stages {', '.join(members.stage_names)}" if members.stages else ""
        seeds = f"{len(members.seeds):,} seeds" if members.is_population else f"seed {self.seed}"
        picked = members.selection and f", {members.selection}"
        epochs = f"{self.epochs} epoch{'s' * (self.epochs != 1)}"
        return f"<{type(self).__name__} {layers}{stages}, {seeds}, {epochs}{picked}>"


# The package's own way in. None of it is public.

T = TypeVar("T", bound=Task[Any])


def require_task(view: object, kind: type[T], expected: str, name: str = "the model") -> T:
    if isinstance(view, ModelView) and isinstance(task := view.task, kind):
        return task
    found = type(view._model if isinstance(view, ModelView) else view).__name__
    raise CascadeError(f"{name} is a {found}; expected {expected}")


def with_members(
    model: Model, members: Members, kind: type[Model] | None = None, task: Task[Any] | None = None
) -> Any:
    """A model like this one, or of another class, on other members. They are built if need be."""
    twin = object.__new__(kind or type(model))
    vars(twin).update(vars(model), _members=members, _task=task or model._task)
    twin._build()
    return twin


def selected(model: Model, positions: Sequence[int], *, population: bool) -> Any:
    """A model like this one, with copies of some of its members."""
    some = model._members.select(positions, population=population)
    return with_members(model, some)


def planned(model: Model, data: object, options: Mapping[str, object]) -> Fit:
    """`fit` up to its first step, for `finish` to run beside others."""
    return model._planned(data, options)


def add_automatic_stages(model: Model) -> None:
    model._add_automatic_stages()


def was_trained_on(model: Model, data: object) -> bool:
    """Whether this is the data of its last fit."""
    try:
        steps = model._task.steps(model._task.read(data), model._members.design)
    except CascadeError:  # it has words that the model lacks
        return False
    return model._members.was_trained_on(steps)


def single(model: object) -> Model:
    """The model, if it is one network or cascade that has weights."""
    if not isinstance(model, Model):
        raise CascadeError(
            f"found {model!r:.80}; expected one Network, Predictor, Cascade, Transducer or "
            "Classifier, such as a population's member"
        )
    with model._members.locked():
        return model
