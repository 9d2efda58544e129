"""What the viewer shows of the data: its steps, and what was due at each."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cascade.analysis.excerpts import beginning
from cascade.analysis.scores.divergence import Reference
from cascade.analysis.subject import Names, Steps, Subject
from cascade.data import UNKNOWN, Corpus, Patterns
from cascade.errors import CascadeError
from cascade.grammar import Grammar
from cascade.models.network import Network, Sequences
from cascade.models.predictor import Predictor
from cascade.prediction import Floats
from cascade.tasks.arrays import sequences_of

MOST_SEQUENCES = 40

Rows = NDArray[np.float32]


@dataclass(frozen=True)
class Script:
    """The arrays have an entry for each step that is shown.

    Attributes:
        rows: Those steps, among all that `steps.data` runs.
        due: The output unit that should be on, or -1.
        wanted: The grammar's probabilities or the target vectors, with NaN for none.
        vectors: A Network's inputs.
        notes: What has been left out.
    """

    steps: Steps
    rows: NDArray[np.int64]
    labels: dict[str, NDArray[Any]]
    classes: Names | None
    due: NDArray[np.integer[Any]]
    wanted: Rows | None
    vectors: Rows | None
    notes: list[str]


def script_of(
    subject: Subject, data: Any, targets: Sequences | None, grammar: Grammar | None, most: int
) -> Script:
    """For at most so many steps."""
    model = subject.model
    # A word more than is shown, so that a text that is cut does not seem to end there.
    shown, _, total = beginning(model, data, most + 1, MOST_SEQUENCES)
    steps = subject.steps(shown)
    count = _whole_sequences(steps.labels["sentence"], most)
    due, wanted, vectors, classes = subject.due(shown, steps), None, None, steps.classes
    if targets is not None and (isinstance(shown, Patterns) or not isinstance(model, Network)):
        raise CascadeError("targets= is for a Network's arrays; other data holds its own")
    if isinstance(shown, Patterns):
        vectors, wanted = np.concatenate(shown.inputs), np.concatenate(shown.targets)
    elif isinstance(model, Network):
        vectors = _vectors(subject, shown, steps, count)
        if targets is not None:
            due, wanted = _targets(subject, data, targets, count)
    if grammar is not None:
        wanted = _truth(grammar, model, shown, due)
        classes = subject.classes_of(steps, grammar.word_classes if classes is None else None)

    sentences, notes = steps.labels["sentence"], []
    last = int(sentences[count - 1])
    if last < total:
        notes.append(f"These are the first {last} of {total:,} sequences.")
    if count < len(sentences) and sentences[count] == last:
        notes.append(f"Only the first {count} steps of the sequence are shown.")
    if UNKNOWN in steps.labels["word"][:count]:
        notes.append(f"{UNKNOWN} stands for every unknown word; its bar is not that of any one.")
    return Script(
        steps,
        steps.rows[:count],
        {name: values[:count] for name, values in steps.labels.items()},
        None if classes is None else classes[:count],
        due[:count],
        None if wanted is None else wanted[:count],
        None if vectors is None else vectors[:count],
        notes,
    )


def _whole_sequences(sentences: NDArray[np.int64], most: int) -> int:
    """How many steps to show: up to the end of a sequence, unless the first is too long."""
    if not len(sentences):
        raise CascadeError("the data has no steps")
    if len(sentences) <= most:
        return len(sentences)
    return int(np.searchsorted(sentences, sentences[most])) or most


def _vectors(subject: Subject, inputs: Sequences, steps: Steps, count: int) -> Rows:
    if not (ids := steps.data.input_ids).size:
        return np.concatenate([each for each in map(np.asarray, inputs) if len(each)]).astype("f")
    subject.run(steps.data, "states")  # the core checks the ids
    rows = np.zeros((count, subject.architecture.inputs + 1), np.float32)  # the last is for -1
    np.add.at(rows, (np.arange(count)[:, None], ids.reshape(len(steps.rows), -1)[:count]), 1)
    return rows[:, :-1]


def _targets(
    subject: Subject, inputs: Sequences, targets: Sequences, count: int
) -> tuple[NDArray[np.integer[Any]], Rows | None]:
    data, units = sequences_of(subject.architecture, inputs, targets), subject.architecture.outputs
    if (ids := data.target_ids).size:
        if ids.min() < -1 or ids.max() >= units:
            raise CascadeError(
                f"found targets from {ids.min()} to {ids.max()}; expected -1 to {units - 1}"
            )
        return ids, None
    rows, weights = data.target_rows.reshape(-1, units), data.target_weights
    known = weights.reshape(rows.shape) if weights.size else data.scored[:, None]
    return np.full(count, -1), np.where(known, rows, np.float32("nan"))


def _truth(grammar: Grammar, model: object, text: Corpus, due: NDArray[Any]) -> Rows:
    if not isinstance(grammar, Grammar):
        raise CascadeError(f"grammar is {grammar!r:.60}; expected a Grammar, as from Grammar.load")
    if not isinstance(model, Predictor):
        raise CascadeError(
            f"a grammar gives the next word's probabilities, which a {type(model).__name__} does "
            "not predict; leave it out"
        )
    blocks: list[Rows] = []

    def keep(truth: Rows, predicted: Floats) -> Floats:
        blocks.append(truth)
        return predicted[:, :, 0]

    Reference(grammar.with_boundary(model.boundary), text, sampled=False).per_step(model, keep)
    # Without a boundary to read first, the first word is never predicted.
    rows = np.roll(np.concatenate(blocks), -(model.boundary is None), axis=0)
    rows[(due < 0) | ~rows.any(axis=1)] = np.nan
    return rows
