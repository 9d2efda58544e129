"""What an experiment can measure on word models, and what any metric is given."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from cascade.analysis import acceptability
from cascade.analysis import metrics as scores
from cascade.data import Corpus, MinimalPairs
from cascade.errors import CascadeError
from cascade.experiments.sources import DataSet
from cascade.prediction import perplexities

# One number a member; or several such by the metric's name, or by (test set, metric).
Values: TypeAlias = ArrayLike | Mapping[Any, ArrayLike]
_Function = TypeVar("_Function", bound=Callable[..., Any])


@dataclass(frozen=True)
class Scene:
    """A job at one moment.

    Attributes:
        model: The Population, or the one model of a kind that has no seeds.
        sets: The phase's `train` and `valid`, and the test sets, by name.
        options: What `fit` is given in this phase, apart from the data.
    """

    model: Any
    sets: Mapping[str, DataSet]
    options: Mapping[str, Any]
    data_seed: int


@dataclass(frozen=True)
class Probe(Scene):
    """One part of the model on one test set. Unless there are stages, `part` is the model."""

    part: Any
    part_name: str
    test: DataSet
    test_name: str

    @property
    def text(self) -> Corpus:
        if not isinstance(self.test.data, Corpus):
            raise CascadeError(self.mismatch("sentences"))
        return self.test.data

    def mismatch(self, expected: str) -> str:
        return (
            f"the set {self.test_name!r} holds {type(self.test.data).__name__}, but this metric "
            f"needs {expected}; choose its sets with test_sets"
        )


def of_the_model(metric: _Function) -> _Function:
    """Mark a metric that needs no test set: it is taken once a part, on the training set."""
    metric.needs_no_test_set = True  # type: ignore[attr-defined]
    return metric


def divergence(probe: Probe) -> Values:
    if not isinstance(probe.test.data, Corpus):
        raise CascadeError(probe.mismatch("sentences"))
    return probe.test.reference.divergences(probe.part)


def perplexity(probe: Probe) -> Values:
    return perplexities(probe.part._log_probabilities(probe.part._encode(probe.text)))


def entropy(probe: Probe) -> Values:
    score = scores.entropy(probe.part, probe.text)
    return np.asarray(score if isinstance(score, float) else score["entropy"])


def class_accuracy(probe: Probe, *, classes: dict[str, str] | None = None) -> Values:
    if classes is None and probe.text.classes is None and probe.test.grammar is not None:
        classes = probe.test.grammar.word_classes
    return np.asarray(scores.class_hits(probe.part, probe.text, classes).mean(axis=1))


def accuracy(probe: Probe) -> Values:
    """On minimal pairs."""
    if not isinstance(probe.test.data, MinimalPairs):
        raise CascadeError(probe.mismatch("minimal pairs"))
    table = acceptability.minimal_pair_accuracy(probe.part, probe.test.data, by=None)
    return np.asarray(table["accuracy"])


@of_the_model
def loss(probe: Probe) -> Values:
    """The latest entries in each member's history. The gate has none."""
    if not hasattr(probe.model, "history"):
        return {}
    history = probe.model.history
    own = history[(history["part"] == probe.part_name) & (history["metric"] != "diverged")]
    return {
        name: rows.groupby("seed")["value"].last().reindex(probe.model.seeds).to_numpy()
        for name, rows in own.groupby("metric")
    }
