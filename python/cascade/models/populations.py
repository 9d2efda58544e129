"""Many seeds of one model, trained and scored together."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Iterator
from copy import copy
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Any, Self, Unpack, overload

from cascade.arguments import MAX_SEED, whole
from cascade.data import Patterns, Text, Vocabulary
from cascade.data.readers.files import FilePath
from cascade.engine.each import Varying
from cascade.engine.gate import Gate
from cascade.engine.labels import named
from cascade.engine.options import MODEL, FitOptions, RunOptions
from cascade.engine.training import checked
from cascade.errors import CascadeError
from cascade.limits import MAX_SEEDS
from cascade.models.classifier import Classifier, Classifying, Labeled
from cascade.models.ensemble import Ensemble
from cascade.models.gathering import gather
from cascade.models.generation import Generative
from cascade.models.model import Model, Trainable, selected, with_members
from cascade.models.network import Forwarding, NetworkPart, NetworkStage, Sequences
from cascade.models.parts import Part, Stage
from cascade.models.picking import best_member
from cascade.models.reading import Reader
from cascade.models.staged import Staged
from cascade.models.transducer import Transducer, Transforming
from cascade.tasks.lexicon import PairsLike

if TYPE_CHECKING:
    import pandas as pd


class Population(Trainable, Reader, Staged, Forwarding, Transforming, Classifying):
    """Untrained models of the same design as `model`, one for each seed.

    Of the methods and properties below, it has those that its model has. Their tables gain the
    columns of `members`, their arrays a first axis of members, and single scores become tables.
    `population[i]` is a copy of the member at position i, as an ordinary model; a slice is a
    population.
    """

    _model: Any  # of whichever class was given

    def __init__(
        self, model: Model, seeds: int | Iterable[int], *, kernels: str | None = None
    ) -> None:
        _require_model(model)
        if not isinstance(seeds, Iterable):
            seeds = range(whole("the number of seeds", seeds, 1, MAX_SEEDS))
        given = [whole("a seed", seed, 0, MAX_SEED) for seed in _some(seeds, "seeds")]
        if not model.networks.is_new:
            raise CascadeError(
                "the model has been trained or changed, but each seed would start afresh; pass an "
                "untrained model or, for copies of this one, use Population.of([model] * n)"
            )
        members = model.networks.untrained([0], given, population=True)
        members.kernels = checked(MODEL, {"kernels": kernels})["kernels"] or members.kernels
        self._model = with_members(model, members)

    @classmethod
    def of(cls, models: Iterable[Model | Population], *, kernels: str | None = None) -> Population:
        """Copies of models of one shape and vocabulary as they are, trained or not.

        Trained ones keep their kernel set, unless they differ in it or `kernels` is given.
        """
        if not isinstance(models, Iterable):
            raise CascadeError(f"found {models!r:.60}; expected a list of models")
        every = (one for model in models for one in _with_settings(model))
        given, settings = zip(*_some(every, "models"), strict=True)
        for model in given:
            _require_model(model)
        kernels = checked(MODEL, {"kernels": kernels})["kernels"]
        return population_of(gather(given, settings, kernels))

    @property
    def members(self) -> pd.DataFrame:
        """A row for each: member (its position), seed, and each setting in which they differ.

        `data` and `valid` number their distinct sets from 0. A setting stays as in the last fit
        in which it differed. If any has diverged, the column `diverged` says which.
        """
        import pandas as pd

        members = self.networks
        table = pd.DataFrame({"member": range(len(self)), **members.labels})
        lost = members.built is not None and members.diverged.any()
        return table.assign(diverged=members.diverged) if lost else table

    @property
    def ensemble(self) -> Ensemble:
        """One language model: the mean of the members' probabilities."""
        return Ensemble(self)

    def best(
        self,
        valid: object,
        *,
        select: str | None = None,
        valid_marks: object = None,
        valid_classes: object = None,
    ) -> Any:
        """A copy of the member that does best on validation data. The arguments are as for `fit`,
        and `select` is by default that of the last one.

        Its score there flatters it, so it says that it was picked: test it on other data.
        """
        members = self.networks
        given = {"valid": valid, "valid_marks": valid_marks, "valid_classes": valid_classes}
        member = best_member(members, self.task, given, select)
        model = self[member]
        picked = f"picked on validation data as the best of {len(self):,}"
        model.networks.selection = f"{picked} ({named(members.labels, member)})"
        return model

    @property
    def seeds(self) -> list[int]:
        """In the members' order."""
        return list(self.networks.seeds)

    @property
    def diverged(self) -> list[int]:
        """The seeds whose last fit blew up. They keep the weights of their last whole epoch."""
        return [seed for seed, bad in zip(self.seeds, self.networks.diverged, strict=True) if bad]

    @property
    def vocabulary(self) -> Vocabulary:
        """The input words, which all members share."""
        return (
            self._model.vocabulary
            if isinstance(self._model, Transducer | Classifier)
            else super().vocabulary
        )

    @overload
    def fit(
        self, data: Varying[Text | PairsLike | Labeled | Patterns], /, **options: Unpack[FitOptions]
    ) -> Self: ...
    @overload
    def fit(
        self, inputs: Varying[Sequences], targets: Varying[Sequences], **options: Unpack[FitOptions]
    ) -> Self: ...
    def fit(self, *data: object, **options: object) -> Self:
        """Train every member for `epochs` more, on the data and with the options of the model's
        `fit`. The data and any option may be an `Each`. A callback is given the population.
        """
        self._call(self._model.fit, *data, **options)
        return self

    @overload
    def resume(
        self, data: Varying[Text | PairsLike | Labeled | Patterns], /, **options: Unpack[RunOptions]
    ) -> Self: ...
    @overload
    def resume(
        self, inputs: Varying[Sequences], targets: Varying[Sequences], **options: Unpack[RunOptions]
    ) -> Self: ...
    def resume(self, *data: object, **options: object) -> Self:
        """Finish an interrupted `fit`, on the same data, with its stored options."""
        self._call(self._model.resume, *data, **options)
        return self

    def _call(self, method: Callable[..., object], /, *given: object, **options: object) -> Any:
        """A method of the model, with populations wherever it would show the model."""
        if callable(callback := options.get("callback")):
            options["callback"] = lambda _: callback(self)
        found = method(*given, **options)
        if found is self._model:
            return self
        return population_of(found) if isinstance(found, Model) else found

    def at(self, epoch: int) -> Population:
        """A copy of the population as it was after an epoch that `fit` was told to `keep`."""
        return population_of(self._model.at(epoch))

    def save(self, path: FilePath, *, overwrite: bool = False) -> None:
        """Write every member to one file that `cascade.load` opens."""
        self._model.save(path, overwrite=overwrite)

    @property
    def primary(self) -> Part | NetworkPart:
        """The members' primary networks, without their stages."""
        found: Part | NetworkPart = self._model.primary
        return found

    def stage(self, name: str | int) -> Stage | NetworkStage:
        """The members' stages of this name."""
        found: Stage | NetworkStage = self._model.stage(name)
        return found

    def part(self, name: str | int) -> Any:
        """The `primary`, a stage by its name, or the `gate`, which is the population itself."""
        return self._call(self._model.part, name)

    def set_gate(self, gate: Gate = None, valid: object = None, *, weights: Gate = None) -> None:
        """As `Cascade.set_gate`. `weights` and `gate` are two names for one argument."""
        super().set_gate(weights if gate is None else gate, valid)

    def __len__(self) -> int:
        return len(self.networks.seeds)

    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            if not (positions := range(len(self))[index]):
                raise CascadeError(f"{index} of {len(self)} members is empty")
            return population_of(selected(self._model, positions, population=True))
        if not -len(self) <= operator.index(index) < len(self):
            raise IndexError(f"found position {index}; the population has {len(self)} members")
        return selected(self._model, [index % len(self)], population=False)

    def __iter__(self) -> Iterator[Any]:
        return (self[i] for i in range(len(self)))

    def __copy__(self) -> Population:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), _model=copy(self._model))
        return twin

    def __repr__(self) -> str:
        return f"<Population of {repr(self._model)[1:]}"

    def __dir__(self) -> list[str]:
        return [n for n in super().__dir__() if n not in _OF_SOME_KINDS or n in dir(self._model)]

    if not TYPE_CHECKING:
        # `hasattr` tells what this kind of population can do, and what a user's subclass of the
        # model adds or changes is reached too.
        def __getattribute__(self, name: str) -> object:
            if name.startswith("_") or name in _ITS_OWN or name in vars(self):
                return super().__getattribute__(name)
            model = self._model
            home = next((kind for kind in type(model).__mro__ if name in vars(kind)), None)
            if name in vars(model) or (home and not home.__module__.startswith("cascade.")):
                found = getattr(model, name)
                return partial(self._call, found) if hasattr(found, "__self__") else found
            if name in _OF_SOME_KINDS and home is None:
                raise AttributeError(f"a population of {type(model).__name__}s has no {name!r}")
            if name in ("seed", "gradients", "from_primary"):
                raise AttributeError(
                    f"a population has no {name!r}; take a member: population[0].{name}"
                )
            return super().__getattribute__(name)


_ITS_OWN = {"seeds", "diverged", "vocabulary", *dir(Generative)}
_OF_SOME_KINDS = {
    name
    for kind in (Staged, Forwarding, Transforming, Classifying)
    for name in vars(kind)
    if name[0] != "_"
} | {"primary", "stage", "part"}


def _with_settings(model: Model | Population) -> Iterator[tuple[Model, dict[str, object]]]:
    """Each member, with what its population remembers of it."""
    if not isinstance(model, Population):
        yield model, {}
        return
    columns = model.networks.own_settings
    for n, member in enumerate(model):
        yield member, {name: column[n] for name, column in columns.items()}


def _require_model(model: object) -> None:
    if not isinstance(model, Model):
        raise CascadeError(
            f"found {model!r:.60}; expected a Network, Predictor, Cascade, Transducer or Classifier"
        )


def _some(given: Iterable[Any], what: str) -> list[Any]:
    if not 0 < len(some := list(islice(given, MAX_SEEDS + 1))) <= MAX_SEEDS:
        raise CascadeError(
            f"found {'too many' if some else 'no'} {what}; expected 1 to {MAX_SEEDS:,}"
        )
    return some


def population_of(model: Model) -> Population:
    """The population that stands in front of a model with many members."""
    population = object.__new__(Population)
    population._model = model
    return population
