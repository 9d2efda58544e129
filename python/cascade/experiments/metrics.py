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
        require(self.test, self.test_name, "sentences", has_sentences)
        corpus: Corpus = self.test.data
        return corpus

    def mismatch(self, expected: str) -> str:
        return _mismatch(self.test_name, expected)


def _mismatch(name: str, expected: str) -> str:
    return f"a metric needs {expected}, unlike the set {name!r}; choose its sets with test_sets"


def require(test: DataSet, name: str, expected: str, suits: Callable[[DataSet], bool]) -> None:
    if not suits(test):
        raise CascadeError(_mismatch(name, expected))


def has_sentences(test: DataSet) -> bool:
    return isinstance(test.data, Corpus)


def needs(expected: str, suits: Callable[[DataSet], bool]) -> Callable[[_Function], _Function]:
    """Say what a metric's test sets must be, so that a wrong one is refused before training."""

    def mark(metric: _Function) -> _Function:
        metric.needs = expected, suits  # type: ignore[attr-defined]
        return metric

    return mark


def of_the_model(metric: _Function) -> _Function:
    """Mark a metric that needs no test set: it is taken once a part, on the training set."""
    metric.needs_no_test_set = True  # type: ignore[attr-defined]
    return metric


@needs("sentences with a grammar", lambda test: has_sentences(test) and test.grammar is not None)
def divergence(probe: Probe) -> Values:
    return probe.test.reference.divergences(probe.part)


@needs("sentences", has_sentences)
def perplexity(probe: Probe) -> Values:
    return perplexities(probe.part._log_probabilities(probe.part._encode(probe.text)))


@needs("sentences", has_sentences)
def entropy(probe: Probe) -> Values:
    score = scores.entropy(probe.part, probe.text)
    return np.asarray(score if isinstance(score, float) else score["entropy"])


@needs("sentences", has_sentences)
def class_accuracy(probe: Probe, *, classes: dict[str, str] | None = None) -> Values:
    if classes is None and probe.text.classes is None and probe.test.grammar is not None:
        classes = probe.test.grammar.word_classes
    return np.asarray(scores.class_hits(probe.part, probe.text, classes).mean(axis=1))


@needs("minimal pairs", lambda test: isinstance(test.data, MinimalPairs))
def accuracy(probe: Probe) -> Values:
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
