"""Classes that the pickled models of release 0.1 name, and that live nowhere else."""

from typing import Any


class Population:
    """It stood in front of a model with many members, and becomes that model."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        from cascade.models.populations import population_of

        population = population_of(state["_model"])
        self.__class__, self.__dict__ = type(population), vars(population)  # type: ignore[assignment]


class Opening:
    """A pickled `NGram` may hold one, and discards it."""
