"""How networks read text: a LanguageModel whose answers come from the core."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cascade.data import Corpus, Encoded, Text, Tokenizer, Vocabulary
from cascade.data.ragged import Ids, row_chunks
from cascade.data.spelling import Lines, Spelling
from cascade.engine import Data
from cascade.engine.each import Each
from cascade.engine.labels import Labels
from cascade.engine.members import Arrays, Members
from cascade.errors import CascadeError
from cascade.models.generation import Generative, State
from cascade.models.model import ModelView, require_task
from cascade.prediction import Floats, LanguageModel, Score, Scorer, in_step
from cascade.tasks.words import Words

_BLOCK = 1 << 22  # probabilities held at once


class Reader(ModelView, Generative):
    _context: Mapping[str, object] = {}  # where scoring departs from the last fit

    @property
    def vocabulary(self) -> Vocabulary:
        """The words, in the order of the input and output units."""
        return _words(self).vocabulary

    @property
    def boundary(self) -> str | None:
        return _words(self).boundary

    @property
    def tokenizer(self) -> Tokenizer:
        return _words(self).tokenizer

    @property
    def _seeds(self) -> Sequence[int] | None:
        return self.networks.seeds if self.networks.is_population else None

    @property
    def _training_lines(self) -> Lines:
        return _words(self).lines or super()._training_lines

    @property
    def _own_spelling(self) -> Spelling:
        return _words(self).spelling

    @property
    def _carries_context(self) -> bool:
        with self.networks.locked() as built:
            return bool(self._context.get("carry_context", max(built.contexts)[0]))

    def _corpus(self, text: Text) -> Corpus:
        if isinstance(text, Each):
            raise CascadeError(
                "found an Each, but a population scores one text; for a text each, score "
                "population[i]"
            )
        return super()._corpus(text)

    def _scorer(self) -> NetworkScorer:
        return NetworkScorer(self)

    def _in_context(self, context: Mapping[str, object]) -> LanguageModel:
        return _InContext(self, {**self._context, **context})

    def _distributions(self, text: Encoded) -> Iterator[Floats]:
        return self._scorer().distributions(text)

    def _advance(self, last: Ids | None, state: State, position: int) -> tuple[Floats, State]:
        members = self.networks
        inputs = np.array([_words(self).start], np.int32) if last is None else last.copy()
        data = Data(np.arange(len(inputs) + 1), input_ids=inputs)
        afresh = members.context_options(self._context).fresh_steps(position + 1)[-1] == position
        states = None if afresh else np.asarray(state)[None]
        found = members.predict(
            data, self.part_name, "outputs", "states", normalise=True, states=states
        )
        return found["outputs"][0], found["states"][0]


class _InContext(Reader):
    def __init__(self, reader: Reader, context: Mapping[str, object]) -> None:
        self._model, self._part, self._context = reader.whole, reader.part_name, context


def _words(view: object) -> Words:
    return require_task(view, Words, "a model that predicts words")


class NetworkScorer(Scorer):
    def __init__(self, model: Reader) -> None:
        super().__init__(model)
        self.task, self.members, self.part = _words(model), model.networks, model.part_name
        self._context = model._context

    @property
    def labels(self) -> Labels:
        return self.members.labels

    def score(self, name: str, values: Floats) -> Score:
        if self.seeds is not None:  # a diverged member's most active units are no answers
            values = np.where(self.members.diverged, np.nan, values)
        return super().score(name, values)

    def data(self, text: Encoded, members: Members | None = None) -> Data:
        """For members that treat their context alike."""
        inputs, offsets = self.task.inputs(text, members or self.members, self._context)
        return Data(offsets, input_ids=inputs, target_ids=text.tokens)

    def read(
        self, text: Encoded, *wanted: str, reference: NDArray[np.float32] | None = None
    ) -> Arrays:
        """`Members.predict` on a text. Step i has read word i - 1 and predicts word i."""
        return self.members.by_cohort(
            lambda some, _: some.predict(
                self.data(text, some), self.part, *wanted, normalise=True, reference=reference
            )
        )

    def distributions(self, text: Encoded) -> Iterator[Floats]:
        cohorts = self.members.cohorts()
        streams = [self._blocks(text, some) for _, some, _ in cohorts]
        if len(streams) == 1:
            return streams[0]
        order = np.argsort(np.concatenate([positions for positions, _, _ in cohorts]))
        return (np.concatenate(blocks)[order] for blocks in in_step(*streams))

    def _blocks(self, text: Encoded, members: Members) -> Iterator[Floats]:
        inputs, offsets = self.task.inputs(text, members, self._context)
        most = max(1, _BLOCK // (self.count * len(self.task.vocabulary)))
        for rows in row_chunks(offsets, most):
            ends, states = offsets[rows.start : rows.stop + 1], None
            # Only a lone sequence can be too long, and it is then read on from its state.
            for first in range(ends[0], ends[-1], most):
                last = min(first + most, ends[-1])
                data = Data(ends.clip(first, last) - first, input_ids=inputs[first:last])
                wanted = ["outputs"] + ["states"] * bool(last < ends[-1])
                found = members.predict(data, self.part, *wanted, normalise=True, states=states)
                states = found.get("states")
                yield found["outputs"]

    def log_probabilities(self, text: Encoded) -> Floats:
        return self.read(text, "log_probabilities")["log_probabilities"]

    def entropies(self, text: Encoded) -> Floats:
        return self.read(text, "entropies")["entropies"]

    def best_words(self, text: Encoded) -> NDArray[np.integer[Any]]:
        return self.read(text, "most_active")["most_active"]

    def cross_entropy(self, text: Encoded, reference: NDArray[np.float32]) -> Floats:
        return self.read(text, "cross_entropy", reference=reference)["cross_entropy"]


def network_scorer(model: object) -> NetworkScorer:
    """For those who look inside a word model, one of its parts or a population."""
    _words(model)
    assert isinstance(model, Reader)
    return model._scorer()
