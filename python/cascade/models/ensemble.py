"""A population's members as one language model."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

import numpy as np
from numpy.typing import NDArray

from cascade.data import Corpus, Encoded, Text, Tokenizer, Vocabulary
from cascade.data.ragged import Ids
from cascade.data.spelling import Lines, Spelling
from cascade.errors import CascadeError
from cascade.models.generation import Generative, State
from cascade.models.model import require_task
from cascade.models.reading import NetworkScorer, network_scorer
from cascade.prediction import Floats, LanguageModel, in_context
from cascade.tasks.words import Words


class Ensemble(Generative):
    """The mean of the members' probabilities. It follows them as they train on.

    Members that have diverged are left out.
    """

    def __init__(self, population: LanguageModel) -> None:
        self._population = population
        expected = "a population that predicts words, whose probabilities an ensemble averages"
        require_task(population, Words, expected, "each member")

    @property
    def _members(self) -> NetworkScorer:
        return network_scorer(self._population)

    @property
    def vocabulary(self) -> Vocabulary:
        return self._population.vocabulary

    @property
    def boundary(self) -> str | None:
        return self._population.boundary

    @property
    def tokenizer(self) -> Tokenizer:
        return self._population.tokenizer

    @property
    def _carries_context(self) -> bool:
        return self._members.carries_context

    @property
    def _training_lines(self) -> Lines:
        return self._members.lines

    @property
    def _own_spelling(self) -> Spelling:
        return self._members.spelling

    def _corpus(self, text: Text) -> Corpus:
        return self._members.typed(text)

    def _in_context(self, context: Mapping[str, object]) -> Ensemble:
        return Ensemble(in_context(self._population, context))

    def _voters(self) -> NDArray[np.bool_]:
        scorer = self._members
        if (silent := scorer.members.silent(scorer.part)).all():
            raise CascadeError("every member has diverged, so the ensemble cannot predict")
        return ~silent

    def _distributions(self, text: Encoded) -> Iterator[Floats]:
        voters = self._voters()
        for block in self._members.distributions(text):
            yield block[voters].mean(axis=0, dtype=np.float64, keepdims=True)

    def _log_probabilities(self, text: Encoded) -> Floats:
        logs = self._members.log_probabilities(text)[self._voters()]
        total = np.logaddexp.reduce(logs, axis=0, dtype=np.float64, keepdims=True)
        return np.asarray(total - np.log(len(logs)))

    def _advance(self, last: Ids | None, state: State, position: int) -> tuple[Floats, State]:
        apart = self._in_context({"carry_context": False})  # the sentences do not follow each other
        return Generative._advance(apart, last, state, position)

    def __repr__(self) -> str:
        return f"<Ensemble of {repr(self._population)[1:]}"
