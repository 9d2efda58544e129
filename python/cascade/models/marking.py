"""Scoring plain text with a model that has learnt another tool's sentence markers."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from cascade.data import Encoded
from cascade.data.boundaries import START
from cascade.data.ragged import offsets_of
from cascade.engine.labels import Labels
from cascade.prediction import Floats, Score, Scorer

_TRIED = 8  # words, after each of which an end marker is tried


class MarkingScorer(Scorer):
    """For a model that expects markers round a sentence. Where they lack, it reads them unscored.

    An end marker's step then stands for the boundary's, which is certain after it.
    """

    def __init__(self, plain: Scorer, start: int | None, end: int | None) -> None:
        super().__init__(plain.model)
        self._plain, self.start, self._end = plain, start, end

    @classmethod
    def if_needed(cls, plain: Scorer) -> Scorer:
        """A marker may be in the vocabulary for other reasons, so the model itself is asked."""
        vocabulary, markers = plain.model.vocabulary, plain.spelling.known_markers
        starts = (vocabulary.index(word) for word in markers if START.match(word))
        start = next((marker for marker in starts if _opens(plain, marker)), None)
        ends = (vocabulary.index(word) for word in markers if not START.match(word))
        end = next((marker for marker in ends if _closes(plain, start, marker)), None)
        return plain if start is None and end is None else cls(plain, start, end)

    @property
    def labels(self) -> Labels:
        return self._plain.labels

    def score(self, name: str, values: Floats) -> Score:
        return self._plain.score(name, values)

    def _marked(self, text: Encoded) -> tuple[Encoded, NDArray[np.bool_]]:
        """The text with its markers, and which of those steps are scored."""
        sentences: list[list[int]] = []
        scored: list[bool] = []
        for first, last in pairwise(text.offsets.tolist()):
            words = text.tokens[first:last].tolist()
            own = [True] * len(words)
            if self._end is not None and self._end not in words:
                words, own = [*words[:-1], self._end, words[-1]], [*own, False]
            if self.start is not None and words[:1] != [self.start]:
                words, own = [self.start, *words], [False, *own]
            sentences.append(words)
            scored += own
        return _encoded(sentences), np.array(scored)

    def distributions(self, text: Encoded) -> Iterator[Floats]:
        (marked, scored), done = self._marked(text), 0
        for block in self._plain.distributions(marked):
            if (own := scored[done : done + block.shape[1]]).any():
                yield block[:, own]
            done += block.shape[1]

    def log_probabilities(self, text: Encoded) -> Floats:
        marked, scored = self._marked(text)
        return self._plain.log_probabilities(marked)[:, scored]


def _encoded(sentences: list[list[int]]) -> Encoded:
    tokens = np.array([token for sentence in sentences for token in sentence], np.int32)
    return Encoded(tokens, offsets_of(list(map(len, sentences))), np.zeros(len(tokens), bool))


def _opens(plain: Scorer, marker: int) -> bool:
    """Whether the model expects a sentence to begin with it."""
    return bool((np.exp(plain.log_probabilities(_encoded([[marker]]))) > 0.5).any())


def _closes(plain: Scorer, start: int | None, marker: int) -> bool:
    """Whether the boundary follows it, at the places where the model expects it."""
    vocabulary, boundary = plain.model.vocabulary, plain.model.boundary
    if boundary is None:
        return False
    special = {boundary, *plain.spelling.known_markers}
    words = [number for number, word in enumerate(vocabulary[:_TRIED]) if word not in special]
    opening, ending = [] if start is None else [start], [marker, vocabulary.index(boundary)]
    text = _encoded([[*opening, *words[:count], *ending] for count in range(len(words) + 1)])
    chances, ends = np.exp(plain.log_probabilities(text)), text.offsets[1:]
    expected, followed = chances[:, ends - 2], chances[:, ends - 1]
    return bool(np.nansum(expected * followed) > 0.5 * np.nansum(expected))
