"""A network that reads a whole string, and gives it one label."""

from __future__ import annotations

from collections.abc import Iterable
from os import PathLike
from typing import Any, Self, TypeAlias, Unpack

import numpy as np
from numpy.typing import NDArray

from cascade.arguments import one_of
from cascade.data import LabeledStrings, Text, Tokenizer, Vocabulary
from cascade.data.corpus import is_one_line
from cascade.data.vocabulary import given_vocabulary
from cascade.engine.design import Design, hidden_layers
from cascade.engine.labels import member_table
from cascade.engine.options import DEFAULTS, MODEL, FitOptions, RunOptions
from cascade.engine.training import checked
from cascade.errors import CascadeError
from cascade.models.model import Model, ModelView, require_task
from cascade.tasks.classification import END, Classification
from cascade.tasks.words import given_tokenizer

Labeled: TypeAlias = LabeledStrings | PathLike[str]


def is_classifier(model: object) -> bool:
    """Whether it is a Classifier or a population of them."""
    return isinstance(model, ModelView) and isinstance(model.task, Classification)


def classification_of(model: object, name: str = "the model") -> Classification:
    return require_task(model, Classification, "a Classifier", name)


class Classifying(ModelView):
    """Labelling strings. A population's arrays have a first axis of members."""

    @property
    def labels(self) -> list[Any]:
        """In the order of the output units, and of the columns of `predict_proba`."""
        return list(classification_of(self).labels.tolist())

    def predict_proba(self, strings: Text | LabeledStrings) -> NDArray[np.float32]:
        """(strings, labels), or (labels,) for one string."""
        task, members = classification_of(self), self.networks
        found = task.probabilities(members, task.strings(strings))
        return np.asarray(members.own(found[:, 0] if is_one_line(strings) else found))

    def predict(self, strings: Text | LabeledStrings) -> Any:
        """The likeliest label of a string, or a list of those of several.

        A member that has diverged gives None.
        """
        task, members = classification_of(self), self.networks
        found = task.likeliest(members, task.probabilities(members, task.strings(strings)))
        return members.own((found[:, 0] if is_one_line(strings) else found).tolist())

    def accuracy(self, data: Labeled, *, by: str | None = None) -> Any:
        """The share of strings that get their label; for a population, a table.

        `by="length"` or `"label"` gives a table with a row for each: `strings`, `accuracy`, and for
        lengths whether they are within those that it was `trained` on.
        """
        task, members = classification_of(self), self.networks
        hits = task.hits(members, data := task.read(data))
        if by is None:
            means = hits.mean(axis=1, keepdims=True)
            table = member_table(members.labels, {}, {"accuracy": means})
            return table if members.is_population else means.item()
        lengths = one_of("by", by, ("length", "label")) == "length"
        keys = np.diff(data.strings.offsets) if lengths else data.labels
        groups, which, counts = np.unique(keys, return_inverse=True, return_counts=True)
        columns = {by: groups, "strings": counts}
        if lengths:
            columns["trained"] = (task.lengths[0] <= groups) & (groups <= task.lengths[1])
        means = np.array([np.bincount(which, own) for own in hits]) / counts
        return member_table(members.labels, columns, {"accuracy": means})


class Classifier(Model, Classifying):
    """A recogniser. It reads a string one symbol a step, then `</s>`, and there gives its label.

    Args:
        hidden: The hidden layers, by default `32R`. R is an Elman layer; GRU and LSTM are gated.
        next_symbol: Also learn to predict each next symbol: of two labels in the strings that have
            the second, such as 1, and of more in all.
        favour_short: Show a string that is k times shorter than most k² times an epoch, up to 30.
        vocabulary: The symbols; by default those of the first `fit`.
        unknown: Read a symbol that it does not know as `<unk>`, instead of refusing it.
        tokenizer: How strings are split, in training and ever after.

    The other arguments are as for `Network`.
    """

    _kind = "Classifier"
    _task_type = Classification

    def __init__(
        self,
        hidden: str | None = None,
        *,
        next_symbol: bool = DEFAULTS["next_symbol"],
        favour_short: bool = DEFAULTS["favour_short"],
        activation: str = DEFAULTS["activation"],
        initial_context: float | None = None,
        init: str = "orthogonal",
        init_range: float | None = None,
        vocabulary: Iterable[str] | None = None,
        unknown: bool = DEFAULTS["unknown"],
        tokenizer: Tokenizer | None = None,
        seed: int = DEFAULTS["seed"],
        kernels: str | None = None,
    ) -> None:
        layers, sizing = hidden_layers(hidden, "32R")
        design = Design(layers, activation, "softmax", None, initial_context, init, init_range)
        if not any(cell for _, cell in design.layers):
            raise CascadeError(
                f"the layers {hidden!r} cannot remember a string; mark one with R, as in '16R'"
            )
        task = Classification(
            given_tokenizer(tokenizer),
            **checked(
                MODEL,
                {"next_symbol": next_symbol, "favour_short": favour_short, "unknown": unknown},
            ),
            known=given_vocabulary(vocabulary, END, unknown=unknown),
        )
        super().__init__(task, design, seed, kernels, sizing)

    @property
    def vocabulary(self) -> Vocabulary:
        """The symbols and `</s>`, in the order of the input units."""
        return classification_of(self).vocabulary

    def fit(self, data: Labeled, **options: Unpack[FitOptions]) -> Self:
        """Train for `epochs` more. The first fit fixes the symbols and the labels.

        Options that are left out are as they were last given, or else follow from the strings.
        """
        return self._fit(data, options)

    def resume(self, data: Labeled, **options: Unpack[RunOptions]) -> Self:
        """Finish an interrupted `fit`, on the same strings, with its stored options."""
        return self._resume(data, options)
