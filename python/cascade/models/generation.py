"""Drawing sentences from a model, a word at a time and many sentences at once."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from cascade.arguments import number, seed_or_fresh, whole
from cascade.data import BOUNDARY, Corpus, encode
from cascade.data.ragged import Ids, offsets_of
from cascade.errors import CascadeError, warn
from cascade.limits import MAX_SENTENCE_LENGTH, require_memory
from cascade.prediction import LanguageModel, NextWords, Score, scorer_of
from cascade.scorers import Floats, MarkingScorer, Memory, Scorer

_BLOCK = 1 << 21  # probabilities, or words drawn, held at once


class Generative(LanguageModel[Score, NextWords]):
    def generate(
        self,
        n: int = 10,
        *,
        seed: int | None = None,
        prefix: str | Sequence[str] = "",
        temperature: float = 1.0,
        max_length: int = 200,
    ) -> Corpus:
        """Draw `n` sentences, each from a fresh context. A larger `n` extends the sample.

        Args:
            seed: Fixes the sample. Without one, each call draws another.
            prefix: Words that every sentence starts with.
            temperature: Probabilities are raised to the power of one over this. At 0, the
                likeliest word is taken.
            max_length: A sentence is cut off after this many words beyond the prefix.
        """
        if (scorer := scorer_of(self)).labels:
            raise CascadeError("a population cannot generate; take a member: population[0]")
        whole("n", n, 0)
        seed = seed_or_fresh(seed)
        whole("max_length", max_length, 1, MAX_SENTENCE_LENGTH)
        if number("temperature", temperature) < 0:
            raise CascadeError(f"temperature is {temperature}; expected 0 or more")
        given = scorer.corpus([prefix.split() if isinstance(prefix, str) else prefix])
        if isinstance(scorer, MarkingScorer) and scorer.start is not None:
            marker = self.vocabulary[scorer.start]
            if given[0] and given[0][0] != marker:
                given = Corpus([[marker, *given[0]]])
        start = encode(given, self.vocabulary, None).tokens
        shortest = len(start) + (max_length if self.boundary is None else 1)
        require_memory(n * (16 + 8 * shortest), f"a sample of {n:,} sentences")

        first = scorer.advance(None, None, 0)
        for position in range(len(start)):
            first = scorer.advance(start[position : position + 1], first[1], position + 1)
        # A prefix keeps its spelling, even where the model read it as <unk>.
        words = [*self.vocabulary, *given[0]]
        spelt = np.arange(len(self.vocabulary), len(words), dtype=np.int32)
        size = max(1, _BLOCK // max(len(self.vocabulary), len(start) + max_length))
        ids, lengths, cut = [np.zeros(0, np.int32)], [np.zeros(0, np.int64)], 0
        for batch, done in enumerate(range(0, n, size)):
            count = min(size, n - done)
            drawn = np.full((count, len(start) + max_length), -1, np.int32)
            drawn[:, : len(start)] = spelt
            cut += _continue(scorer, drawn, len(start), first, (seed, batch), temperature)
            ids.append(drawn[drawn >= 0])
            lengths.append((drawn >= 0).sum(axis=1))
        if cut and self.boundary is not None:
            warn(f"{cut:,} of {n:,} sentences were cut off after {max_length:,} words")
        return Corpus.from_ids(words, np.concatenate(ids), offsets_of(np.concatenate(lengths)))


def _continue(
    scorer: Scorer,
    drawn: Ids,
    start: int,
    first: tuple[Floats, Memory],
    key: tuple[int, int],
    temperature: float,
) -> int:
    """Fill the rows of `drawn` from column `start`, and return how many did not end."""
    end = -1 if scorer.boundary is None else scorer.vocabulary.index(scorer.boundary)
    going = np.arange(len(drawn))
    same = np.zeros_like(going)
    probabilities, memory = first[0][same], None if first[1] is None else first[1][same]
    for position in range(start, drawn.shape[1]):
        if position > start:
            probabilities, memory = scorer.advance(drawn[going, position - 1], memory, position)
        # NumPy keeps a generator's raw bits the same across releases, unlike its distributions.
        bits = np.random.PCG64([position, *key[::-1]]).random_raw(len(drawn))[going]
        chosen = _draw(probabilities, (bits >> np.uint64(11)) / 2.0**53, temperature)
        ended = chosen == end
        drawn[going, position] = np.where(ended & (scorer.boundary == BOUNDARY), -1, chosen)
        going, memory = going[~ended], None if memory is None else memory[~ended]
        if not len(going):
            break
    return len(going)


def _draw(probabilities: Floats, uniform: Floats, temperature: float) -> NDArray[np.intp]:
    """One word for each row, by where `uniform` (rows,) falls in its cumulative distribution."""
    if temperature == 0:
        return np.asarray(probabilities.argmax(axis=1))
    if temperature != 1:
        relative = probabilities / probabilities.max(axis=1, keepdims=True)
        probabilities = relative.astype(np.float64) ** (1 / temperature)
    totals = np.cumsum(probabilities, axis=1, dtype=np.float64)
    return np.asarray((totals > (uniform * totals[:, -1])[:, None]).argmax(axis=1))
