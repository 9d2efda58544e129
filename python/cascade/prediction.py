"""What everything that predicts the next word has in common."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from cascade.data import (
    Corpus,
    Encoded,
    Text,
    Tokenizer,
    Vocabulary,
    as_corpus,
    encode,
    with_boundary,
)
from cascade.data.ragged import rows_and_positions
from cascade.limits import require_memory

if TYPE_CHECKING:
    import pandas as pd

Floats: TypeAlias = NDArray[np.floating[Any]]
# One model's score is a float and a population's is a table; only the caller knows which it has.
Score: TypeAlias = Any

_BYTES_A_ROW = 100  # up to seven columns, and pandas's copy of them


class LanguageModel(ABC):
    """A grammar, an n-gram table, a network, a part of a cascade, or a population of networks.

    A subclass gives `vocabulary`, `boundary` and `_distributions`; the rest follows from them.
    A population answers each question with a table that has a `seed` column.
    """

    @property
    @abstractmethod
    def vocabulary(self) -> Vocabulary:
        """The words that can be predicted."""

    @property
    @abstractmethod
    def boundary(self) -> str | None:
        """The word that ends each sentence, if there is one."""

    @property
    def tokenizer(self) -> Tokenizer:
        """How text is split before it is scored."""
        return Tokenizer()

    @property
    def _seeds(self) -> Sequence[int] | None:
        """A population's seeds, one a member. Any other model is a single member."""
        return None

    @property
    def _member_count(self) -> int:
        return 1 if self._seeds is None else len(self._seeds)

    @property
    def _rules_words_out(self) -> bool:
        """Whether a probability can be exactly zero, so that tables need a column to say so."""
        return False

    @property
    def _carries_context(self) -> bool:
        """Whether a sentence's scores depend on the sentences before it."""
        return False

    @abstractmethod
    def _distributions(self, text: Encoded) -> Iterator[Floats]:
        """Consecutive blocks (members, steps in the block, vocabulary) of bounded size.

        Row i is the distribution of `text.tokens[i]` given the words before it. Blocks need not
        end where sentences do.
        """

    def next_word(self, prefix: str | Sequence[str] = "") -> Score:
        """A dict from each word to its probability after `prefix`, the likeliest first.

        A population gives a table with the columns seed, word and probability.
        """
        words = prefix.split() if isinstance(prefix, str) else prefix
        known = encode(self._corpus([words]), self.vocabulary, None)
        text = Encoded(
            np.append(known.tokens, np.int32(0)),  # any word will do: its row ignores it
            np.array([0, len(known.tokens) + 1], np.int64),
            np.append(known.unknown, False),
        )
        last = deque(self._distributions(text), maxlen=1)[0][:, -1]
        if self._seeds is not None:
            return self._table({"word": np.array(self.vocabulary, object)}, {"probability": last})
        return {self.vocabulary[i]: float(last[0, i]) for i in np.argsort(-last[0], kind="stable")}

    def surprisal(self, text: Text, *, entropy: bool = False) -> pd.DataFrame:
        """One row a word: sentence and position (both from 1), word, and surprisal in bits.

        `entropy` adds the entropy, in bits, of the distribution that the word was drawn from.
        A model with `<unk>` adds the column `unknown`, and one that can give a word no
        probability at all adds `impossible`.
        """
        corpus = self._corpus(text)
        encoded = encode(corpus, self.vocabulary, self.boundary)
        rows = len(encoded.tokens) * self._member_count
        require_memory(rows * _BYTES_A_ROW, f"a table of {rows:,} surprisals")
        ended = with_boundary(corpus, self.boundary)
        sentences, positions = rows_and_positions(encoded.offsets)
        labels = {
            "sentence": sentences + 1,
            "position": positions + 1,
            "word": np.array(ended.words, object)[ended.ids],
        }
        logs = self._log_probabilities(encoded).astype(np.float64)
        values: dict[str, NDArray[Any]] = {"surprisal": 0.0 - logs / np.log(2)}  # never -0.0
        if entropy:
            values["entropy"] = self._entropies(encoded).astype(np.float64) / np.log(2)
        if self.vocabulary.unknown is not None:
            values["unknown"] = np.broadcast_to(encoded.unknown, logs.shape)
        if self._rules_words_out:
            values["impossible"] = np.isneginf(logs)
        return self._table(labels, values)

    def perplexity(self, text: Text) -> Score:
        """Two to the power of the mean surprisal, with boundaries counted as words."""
        return self._score("perplexity", perplexities(self._log_probabilities(self._encode(text))))

    def _corpus(self, text: Text) -> Corpus:
        return self.tokenizer.apply(as_corpus(text))

    def _encode(self, text: Text) -> Encoded:
        return encode(self._corpus(text), self.vocabulary, self.boundary)

    def _table(
        self, labels: Mapping[str, NDArray[Any]], values: Mapping[str, NDArray[Any]]
    ) -> pd.DataFrame:
        """A long table from `labels`, each (rows,), and `values`, each (members, rows)."""
        import pandas as pd

        members, rows = next(iter(values.values())).shape
        columns = {} if self._seeds is None else {"seed": np.repeat(self._seeds, rows)}
        columns |= {name: np.tile(label, members) for name, label in labels.items()}
        return pd.DataFrame(columns | {name: value.ravel() for name, value in values.items()})

    def _score(self, name: str, values: Floats) -> Score:
        """One value a member as the user gets it: a float, or a population's table."""
        return float(values[0]) if self._seeds is None else self._table({}, {name: values[:, None]})

    def _per_step(
        self, text: Encoded, reduce: Callable[[Floats, slice], NDArray[Any]]
    ) -> NDArray[Any]:
        """Join `reduce(block, the block's steps)`, each (members, steps in the block)."""
        results, start = [], 0
        for block in self._distributions(text):
            results.append(reduce(block, slice(start, start + block.shape[1])))
            start += block.shape[1]
        return np.concatenate(results, axis=1)

    def _log_probabilities(self, text: Encoded) -> Floats:
        """Each word's, in nats, (members, steps); -inf where it is impossible."""
        chosen: Floats = self._per_step(
            text, lambda block, steps: block[:, np.arange(block.shape[1]), text.tokens[steps]]
        )
        with np.errstate(divide="ignore"):
            return np.log(chosen, dtype=np.float64)

    def _entropies(self, text: Encoded) -> Floats:
        """Each distribution's, in nats, (members, steps)."""
        return self._per_step(text, lambda block, _: cross_entropies(block, block))

    def _best_words(self, text: Encoded) -> NDArray[np.integer[Any]]:
        """Each distribution's likeliest word, (members, steps)."""
        return self._per_step(text, lambda block, _: block.argmax(axis=2))

    def _cross_entropy(self, text: Encoded, reference: NDArray[np.float32]) -> Floats:
        """The sum of -p log q in nats, (members,), with p from `reference` (steps, vocabulary)."""
        each = self._per_step(text, lambda block, steps: cross_entropies(reference[steps], block))
        return np.asarray(each.sum(axis=1))


def perplexities(logs: Floats) -> Floats:
    """One a member, from log probabilities (members, steps). An impossible word makes it inf."""
    with np.errstate(over="ignore"):
        finite = np.exp(-logs.mean(axis=1, dtype=np.float64))
    return np.where(np.isneginf(logs).any(axis=1), np.inf, finite)


def cross_entropies(p: Floats, q: Floats) -> Floats:
    """The sum of -p log q over the last axis, where 0 log 0 is 0. `p` broadcasts to `q`."""
    with np.errstate(divide="ignore"):
        logs = np.log(q, out=np.zeros(q.shape), where=p > 0, dtype=np.float64)
    return np.asarray(0.0 - (p * logs).sum(axis=-1))
