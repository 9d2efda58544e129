"""Surprisal and its kin for a file of stimuli, beside the user's own columns."""

from __future__ import annotations

import math
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
from numpy.typing import NDArray

from cascade.analysis.scores.acceptability import warn_of_tokenizer
from cascade.analysis.scores.divergence import Reference, divergences
from cascade.analysis.scores.grammaticality import prediction_errors
from cascade.data import Corpus, Text, with_boundary
from cascade.data.formats import read_stimuli
from cascade.data.ragged import offsets_of, rows_and_positions
from cascade.data.readers.files import FilePath
from cascade.data.readers.reading import Reading, ReadingOptions
from cascade.data.readers.tables import fold
from cascade.data.stimuli import Stimuli
from cascade.engine.labels import Labels
from cascade.engine.options import ContextOptions
from cascade.errors import CascadeError
from cascade.limits import require_memory
from cascade.prediction import (
    BYTES_A_ROW,
    LanguageModel,
    Measures,
    in_context,
    scorer_of,
    step_labels,
)

if TYPE_CHECKING:
    import pandas as pd

_BATCH_ROWS = 100_000


class StimulusOptions(ReadingOptions, ContextOptions, total=False):
    pass


@dataclass(frozen=True)
class Wanted:
    """What is to be measured beside surprisal, and for which rows."""

    entropy: bool = False
    entropy_reduction: bool = False
    grammar: LanguageModel | None = None
    frequencies: Text | None = None
    typed_words: bool = False
    line_numbers: bool = False

    def __post_init__(self) -> None:
        if self.frequencies is not None and self.grammar is None:
            raise CascadeError("frequencies are for the prediction error, which needs a grammar")


@dataclass(frozen=True)
class Scores:
    """For each row of a result: the row of the stimuli that it is from, its labels and values."""

    rows: NDArray[np.int64]
    labels: Labels
    values: Measures


def score_stimuli(
    model: LanguageModel,
    path: FilePath,
    *,
    column: str | None = None,
    encoding: str = "utf-8",
    entropy: bool = False,
    entropy_reduction: bool = False,
    grammar: LanguageModel | None = None,
    frequencies: Text | None = None,
    typed_words: bool = False,
    line_numbers: bool = False,
    format: str | None = None,
    **options: Unpack[StimulusOptions],
) -> pd.DataFrame:
    """`model.surprisal` for a file, after the file's other columns, which stay text.

    With `group`, and for SyntaxGym's suites, the result has the file's own rows. `typed_words`
    gives a row for each word as typed, and `grammar` adds `divergence` and `prediction_error`,
    which takes `frequencies`.
    A column with the name of one of the scores' gets the prefix `input_`.
    """
    import pandas as pd

    given: dict[str, Any] = dict(options)
    model = in_context(
        model, {k: given.pop(k) for k in ContextOptions.__annotations__ if k in given}
    )
    wanted = Wanted(entropy, entropy_reduction, grammar, frequencies, typed_words, line_numbers)
    batches = scored_batches(model, path, Reading(encoding, format, column, **given), wanted)
    return pd.concat(batches, ignore_index=True)


def scored_batches(
    model: LanguageModel, path: FilePath, reading: Reading, wanted: Wanted
) -> Iterator[pd.DataFrame]:
    """Consecutive parts of the table, of bounded size unless the model carries its context."""
    scorer, before = scorer_of(model), 0
    most = math.inf if scorer.carries_context else _BATCH_ROWS / scorer.count
    for stimuli in read_stimuli(path, reading, most):
        corpus = stimuli.corpus
        if not before:
            warn_of_tokenizer(model, corpus)
        with warnings.catch_warnings():
            if before:
                warnings.filterwarnings("ignore", "nearly every row")
            scores = measure(model, stimuli, wanted)
        if "sentence" in scores.labels:
            scores.labels["sentence"] += before
        before += len(corpus)
        table = scorer.table(scores.labels, scores.values)
        yield with_columns(table, stimuli, scores.rows)


def with_columns(table: pd.DataFrame, stimuli: Stimuli, rows: NDArray[np.int64]) -> pd.DataFrame:
    """The user's columns, and then the table, which has these rows once for each member."""
    import pandas as pd

    taken, names = set(map(fold, table.columns)), []
    for name in stimuli.columns:
        while fold(name) in taken:
            name = f"input_{name}"
        taken.add(fold(name))
        names.append(name)
    cells = stimuli.cells[np.tile(rows, len(table) // max(1, len(rows)))]
    return pd.concat([pd.DataFrame(cells, columns=names), table], axis=1) if names else table


def measure(model: LanguageModel, stimuli: Stimuli, wanted: Wanted) -> Scores:
    """A row for each of the model's words, for each typed word, or for each row that was joined."""
    corpus, scorer = stimuli.corpus, scorer_of(model)
    split = model.tokenizer.apply(corpus)
    size = (len(split.ids) + len(split)) * scorer.count
    require_memory(size * BYTES_A_ROW, f"a table of {size:,} surprisals")
    values = _by_passage(model, stimuli, wanted)
    if wanted.typed_words:
        order = np.argsort(stimuli.rows_of_words, kind="stable")
        rows = stimuli.rows_of_words[order]
        labels = {name: label[order] for name, label in step_labels(corpus, None).items()}
        values = _gathered(model, corpus, split, values, np.argsort(order), len(rows))
    elif stimuli.owners is not None:
        rows, labels = np.arange(len(stimuli.cells)), {}
        values = _gathered(model, corpus, split, values, stimuli.owners, len(rows))
    else:
        labels = step_labels(split, model.boundary)
        rows = labels["sentence"] - 1
    if wanted.line_numbers:
        if not stimuli.lines.all():
            raise CascadeError("a suite's regions have no line numbers, but items and conditions")
        labels = {"line": stimuli.lines[rows], **labels}
    return Scores(rows, labels, values)


def _by_passage(model: LanguageModel, stimuli: Stimuli, wanted: Wanted) -> Measures:
    """No passage depends on another, even for a model that carries its context."""
    corpus, edges = stimuli.corpus, stimuli.passages
    if edges is None or not scorer_of(model).carries_context:
        return _by_step(model, corpus, wanted)
    if len(edges) > len(corpus):
        return _by_step(in_context(model, {"carry_context": False}), corpus, wanted)
    parts = [_by_step(model, corpus[a:b], wanted) for a, b in pairwise(edges.tolist())]
    return {name: np.concatenate([part[name] for part in parts], axis=1) for name in parts[0]}


def _by_step(model: LanguageModel, corpus: Corpus, wanted: Wanted) -> Measures:
    scorer = scorer_of(model)
    values = scorer.measures(
        scorer.encode(corpus), entropy=wanted.entropy, entropy_reduction=wanted.entropy_reduction
    )
    if wanted.grammar is not None:
        reference = Reference(wanted.grammar, model.tokenizer.apply(corpus), sampled=False)
        values["divergence"] = reference.per_step(model, divergences)
        values["prediction_error"] = prediction_errors(reference, model, wanted.frequencies)
    return values


def _gathered(
    model: LanguageModel,
    typed: Corpus,
    split: Corpus,
    values: Measures,
    owners: NDArray[np.int64],
    count: int,
) -> Measures:
    """From a value for each step to one for each of `count` rows, which own the typed words."""
    pieces = np.array([len(model.tokenizer(word)) for word in typed.words], int)[typed.ids]
    sentences, positions = rows_and_positions(split.offsets)
    steps = with_boundary(split, model.boundary).offsets[sentences] + positions
    # A row's words follow each other.
    first_words = np.flatnonzero(np.diff(owners, prepend=-1))
    starts, filled = offsets_of(pieces)[first_words], owners[first_words]
    sizes, gathered = np.diff(starts, append=len(steps)), {}
    for name, value in values.items():
        totals = np.add.reduceat(value[:, steps], starts, axis=1, dtype=np.float64)
        gathered[name] = own = np.zeros((len(value), count), value.dtype)
        if name in ("entropy", "prediction_error"):
            own[:] = np.nan
            totals = value[:, steps[starts]] if name == "entropy" else totals / sizes
        own[:, filled] = totals
    return gathered
