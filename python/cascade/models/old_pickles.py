"""Classes that the pickled models of release 0.1 name, and that live nowhere else.

They also name the modules of the public classes, `parts`, `ensemble`, and in `data` the tokenizer
and the vocabulary, so those stay where they are.
"""

from typing import Any, Generic, TypeVar

T = TypeVar("T")


class Population(Generic[T]):  # as every model is, or Python would not let its class change
    """It stood in front of a model with many members, and becomes that model."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__class__, self.__dict__ = type(state["_model"]), vars(state["_model"])


class Opening:
    """A pickled `NGram` may hold one, which nothing reads."""
