"""Many seeds of one model, trained and scored together."""

from __future__ import annotations

import operator
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any, Self

from cascade.data import Tokenizer, Vocabulary
from cascade.errors import CascadeError
from cascade.limits import MAX_SEEDS
from cascade.models.arguments import MAX_SEED, one_of, whole
from cascade.models.model import KERNEL_SETS, Model
from cascade.models.reading import Reader

# These make sense for one member only.
_SINGLE = ("seed", "gradients", "from_primary")


class Population(Reader):
    """Untrained models of the same design as `model`, one for each seed.

    It has the model's methods and properties. Their tables gain a `seed` column, their arrays a
    first axis of members, and single scores become tables. `population[i]` is a copy of the
    member at position i, as an ordinary model; a slice is a population.
    """

    def __init__(
        self, model: Model, seeds: int | Iterable[int], *, kernels: str | None = None
    ) -> None:
        if not isinstance(model, Model):
            raise CascadeError(
                f"found {model!r:.60}; expected a Network, Predictor, Cascade or Transducer"
            )
        if not isinstance(seeds, Iterable):
            seeds = range(whole("the number of seeds", seeds, 1, MAX_SEEDS))
        listed = list(islice(seeds, MAX_SEEDS + 1))
        if not 0 < len(listed) <= MAX_SEEDS:
            raise CascadeError(
                f"found {'too many' if listed else 'no'} seeds; expected 1 to {MAX_SEEDS:,}"
            )
        listed = [whole("a seed", seed, 0, MAX_SEED) for seed in listed]
        if (repeated := Counter(listed).most_common(1)[0])[1] > 1:
            raise CascadeError(f"seed {repeated[0]} is listed {repeated[1]} times; expected once")
        self._model = model._twin(listed, population=True)
        if kernels is not None:
            self._model._kernels = KERNEL_SETS[one_of("kernels", kernels, KERNEL_SETS)]
        self._model._build()

    @classmethod
    def _around(cls, model: Model) -> Self:
        population = object.__new__(cls)
        population._model = model
        return population

    @property
    def seeds(self) -> list[int]:
        return list(self._model._member_seeds)

    @property
    def diverged(self) -> list[int]:
        """The seeds whose last fit blew up. They keep the weights of their last whole epoch."""
        with self._model._members() as members:
            return [seed for seed, bad in zip(members.seeds, members.diverged, strict=True) if bad]

    def __len__(self) -> int:
        return len(self._model._member_seeds)

    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            if not (positions := range(len(self))[index]):
                raise CascadeError(f"{index} of {len(self)} members is empty")
            return self._around(self._model._selection(positions, population=True))
        if not -len(self) <= operator.index(index) < len(self):
            raise IndexError(f"found position {index}; the population has {len(self)} members")
        return self._model._selection([index % len(self)], population=False)

    def __iter__(self) -> Iterator[Any]:
        return (self[i] for i in range(len(self)))

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if name in _SINGLE:
            raise AttributeError(
                f"a population has no {name!r}; take a member: population[0].{name}"
            )
        found = getattr(self._model, name)
        return self._forwarding(found) if hasattr(found, "__self__") else found

    def __dir__(self) -> list[str]:
        own = (
            name for name in dir(self._model) if not name.startswith("_") and name not in _SINGLE
        )
        return sorted({*super().__dir__(), *own})

    def _forwarding(self, method: Callable[..., Any]) -> Callable[..., Any]:
        """The method, with populations wherever it would show the model behind this one."""

        def outside(value: Any) -> Any:
            if value is self._model:
                return self
            return self._around(value) if isinstance(value, Model) else value

        def call(*arguments: Any, **options: Any) -> Any:
            if callable(callback := options.get("callback")):
                options["callback"] = lambda model: callback(outside(model))
            return outside(method(*arguments, **options))

        call.__doc__ = method.__doc__
        return call

    @property
    def _reader(self) -> Reader:
        if not isinstance(self._model, Reader):
            raise CascadeError(
                f"a population of {type(self._model).__name__}s does not predict words"
            )
        return self._model

    @property
    def _source(self) -> tuple[Model, int]:
        return self._model, self._model._part_number(None)

    @property
    def vocabulary(self) -> Vocabulary:
        found: Vocabulary = getattr(self._model, "vocabulary", None) or self._reader.vocabulary
        return found

    @property
    def boundary(self) -> str | None:
        return self._reader.boundary

    @property
    def tokenizer(self) -> Tokenizer:
        return self._reader.tokenizer

    def __repr__(self) -> str:
        return f"<Population of {repr(self._model)[1:]}"
