"""What everything that predicts the next word has in common."""

from __future__ import annotations

from abc import ABC
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, Any, TypeAlias, Unpack, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cascade.arguments import whole
from cascade.data import (
    Corpus,
    Encoded,
    Text,
    Tokenizer,
    Vocabulary,
    as_corpus,
    with_boundary,
)
from cascade.data.ragged import rows_and_positions
from cascade.data.spelling import Lines, Spelling, in_passages, spelling_of
from cascade.data.vocabulary import TRAIN_WITH_UNKNOWN, encode
from cascade.engine.labels import Labels, labels_of, member_table
from cascade.engine.options import FIT, ContextOptions
from cascade.engine.training import checked
from cascade.errors import CascadeError
from cascade.limits import require_memory
from cascade.supplied import checked_logs

if TYPE_CHECKING:
    import pandas as pd

    _default = property
else:
    _default = cached_property  # unlike a property, a subclass can assign to it

Floats: TypeAlias = NDArray[np.floating[Any]]
# One model's score is a float and a population's is a table; only the caller knows which it has.
Score: TypeAlias = Any
Measures: TypeAlias = dict[str, NDArray[Any]]  # by name, (members, steps)

BYTES_A_ROW = 100  # up to seven columns, and pandas's copy of them


class _NoVocabularyError(CascadeError):
    pass


class LanguageModel(ABC):  # noqa: B024
    """A grammar, an n-gram table, a network, a part of a cascade, or a population of networks.

    Your own subclass gives `log_probabilities`, and can set `vocabulary`, `boundary` and
    `tokenizer`; the rest follows. This package's give `_distributions`, for a whole text at once.
    A population answers each question with a table that begins with its `members`' columns.

    A network treats its context as in its last fit, unless a call is given `carry_context` or
    `reset_every`.
    """

    _unknown_advice = TRAIN_WITH_UNKNOWN

    @_default
    def vocabulary(self) -> Vocabulary:
        """The words that can be predicted."""
        raise _NoVocabularyError(
            f"this {type(self).__name__} has no vocabulary, so it has surprisals but no "
            "distributions"
        )

    @_default
    def boundary(self) -> str | None:
        """The word that ends each sentence, if there is one."""
        return None

    @_default
    def tokenizer(self) -> Tokenizer:
        """How text is split before it is scored."""
        return Tokenizer()

    @property
    def _seeds(self) -> Sequence[int] | None:
        """A population's seeds, one a member. Any other model is a single member."""
        return None

    @property
    def _carries_context(self) -> bool:
        """Whether a sentence's scores depend on the sentences before it."""
        return False

    @property
    def _training_lines(self) -> Lines:
        """What the lines of its training text held, as far as that is known."""
        return "passages" if self.boundary is None else "mixed"

    @property
    def _own_spelling(self) -> Spelling:
        return spelling_of(self.tokenizer, self.vocabulary, (self.boundary,))

    @property
    def _rules_words_out(self) -> bool:
        """Whether a probability can be exactly zero, so that tables need a column to say so."""
        return False

    def log_probabilities(self, words: list[str]) -> ArrayLike:
        """Natural logarithms for one sentence, with each word given those before it.

        A model with a `vocabulary` gives the whole distribution at each word, (words, vocabulary).
        One without gives each word's own, (words,). A population's has a first axis of members.
        """
        if type(self)._distributions is LanguageModel._distributions:
            raise CascadeError(f"{type(self).__name__} must define log_probabilities(self, words)")
        scorer = scorer_of(self)
        if not words:
            raise CascadeError("found no words; expected those of one sentence")
        blocks = scorer.distributions(scorer.numbered(as_corpus([words]), None))
        with np.errstate(divide="ignore"):
            logs: Floats = np.log(np.concatenate(list(blocks), axis=1))
        return logs.squeeze(0) if scorer.seeds is None else logs

    def _distributions(self, text: Encoded) -> Iterator[Floats]:
        """Consecutive blocks (members, steps in the block, vocabulary) of bounded size.

        Row i is the distribution of `text.tokens[i]` given the words before it. Blocks need not
        end where sentences do.
        """
        return (np.exp(logs)[None] for logs in self._supplied(text, self.vocabulary))

    def _supplied(self, text: Encoded, words: Sequence[str]) -> Iterator[Floats]:
        size = len(words) if isinstance(words, Vocabulary) else None
        for start, stop in pairwise(text.offsets.tolist()):
            if sentence := [words[i] for i in text.tokens[start:stop]]:
                yield checked_logs(self.log_probabilities, sentence, size)

    def next_word(
        self, prefix: str | Sequence[str] = "", **context: Unpack[ContextOptions]
    ) -> Score:
        """A dict from each word to its probability after `prefix`, the likeliest first.

        A population gives a table with the columns seed, word and probability.
        """
        scorer = scorer_of(self, **context)
        words = prefix.split() if isinstance(prefix, str) else prefix
        known = scorer.numbered(scorer.corpus([words]), None)
        text = Encoded(
            np.append(known.tokens, np.int32(len(self.vocabulary) - 1)),  # its row ignores it
            np.array([0, len(known.tokens) + 1], np.int64),
            np.append(known.unknown, False),
        )
        last = deque(scorer.distributions(text), maxlen=1)[0][:, -1]
        if scorer.seeds is not None:
            return scorer.table({"word": np.array(self.vocabulary, object)}, {"probability": last})
        return {self.vocabulary[i]: float(last[0, i]) for i in np.argsort(-last[0], kind="stable")}

    def surprisal(
        self,
        text: Text,
        *,
        entropy: bool = False,
        entropy_reduction: bool = False,
        **context: Unpack[ContextOptions],
    ) -> pd.DataFrame:
        """One row a word: sentence and position (both from 1), word, and surprisal in bits.

        `entropy` adds the entropy, in bits, of the distribution that the word was drawn from.
        `entropy_reduction` adds that less the next word's, which a sentence's last word lacks.
        A model with `<unk>` adds the column `unknown`; such a word has no surprisal, unless it is
        written as `<unk>`. One that can give a word no probability at all adds `impossible`.
        """
        scorer = scorer_of(self, **context)
        corpus = scorer.corpus(text)
        encoded = scorer.numbered(corpus, self.boundary)
        rows = len(encoded.tokens) * scorer.count
        require_memory(rows * BYTES_A_ROW, f"a table of {rows:,} surprisals")
        values = scorer.measures(encoded, entropy=entropy, entropy_reduction=entropy_reduction)
        return scorer.table(step_labels(corpus, self.boundary), values)

    @overload
    def distributions(
        self, text: Text, *, block: None = None, **context: Unpack[ContextOptions]
    ) -> pd.DataFrame: ...
    @overload
    def distributions(
        self, text: Text, *, block: int, **context: Unpack[ContextOptions]
    ) -> Iterator[pd.DataFrame]: ...
    def distributions(
        self, text: Text, *, block: int | None = None, **context: Unpack[ContextOptions]
    ) -> pd.DataFrame | Iterator[pd.DataFrame]:
        """The probabilities that each word was drawn from, with a column for each of `vocabulary`.

        The index is the labels of `surprisal`'s rows. `block` gives the table in parts, each for
        so many words of the text.
        """
        import pandas as pd

        scorer = scorer_of(self, **context)
        corpus = scorer.corpus(text)
        encoded, labels = scorer.numbered(corpus, self.boundary), step_labels(corpus, self.boundary)
        steps, columns = len(encoded.tokens), pd.Index(self.vocabulary)
        size = steps if block is None else min(whole("block", block), steps)
        what = f"a table of distributions for {size:,} words (block= gives it in parts)"
        require_memory(16 * scorer.count * size * len(columns), what)

        def parts() -> Iterator[pd.DataFrame]:
            for number, part in enumerate(_regrouped(scorer.distributions(encoded), size)):
                own = {name: each[number * size :][:size] for name, each in labels.items()}
                index = scorer.table(own, {"": part[:, :, 0]}).drop(columns="")
                yield pd.DataFrame(
                    part.reshape(-1, len(columns)), pd.MultiIndex.from_frame(index), columns
                )

        return next(parts()) if block is None else parts()

    def perplexity(self, text: Text, **context: Unpack[ContextOptions]) -> Score:
        """Two to the power of the mean surprisal, with boundaries and `<unk>` counted as words."""
        scorer = scorer_of(self, **context)
        return scorer.score(
            "perplexity", perplexities(scorer.log_probabilities(scorer.encode(text)))
        )

    def _corpus(self, text: Text) -> Corpus:
        return as_corpus(text)

    def _scorer(self) -> Scorer:
        if not isinstance(self.tokenizer, Tokenizer):
            raise CascadeError(
                f"found the tokenizer {self.tokenizer!r:.60}; expected a cascade.Tokenizer. Keep "
                "another library's under another name"
            )
        try:
            vocabulary = self.vocabulary
        except _NoVocabularyError:
            return _OpenScorer(self)
        if not isinstance(vocabulary, Vocabulary):
            raise CascadeError(
                f"found the vocabulary {vocabulary!r:.60}; expected cascade.Vocabulary(words)"
            )
        return Scorer(self)

    def _scorer_of_text(self) -> Scorer:
        """`_scorer`, with whatever the model must read besides the text."""
        return self._scorer()

    def _in_context(self, context: Mapping[str, object]) -> LanguageModel:
        if any(context.values()):
            raise CascadeError(
                f"a {type(self).__name__} has no context to carry across sentences or to reset"
            )
        return self

    def _log_probabilities(self, text: Encoded) -> Floats:
        """Each word's, in nats, (members, steps); -inf where it is impossible."""
        chosen: Floats = self._scorer().per_step(
            text, lambda block, steps: block[:, np.arange(block.shape[1]), text.tokens[steps]]
        )
        with np.errstate(divide="ignore"):
            return np.log(chosen, dtype=np.float64)


class Scorer:
    """A model's answers as arrays with a first axis of members: what the metrics are made of."""

    def __init__(self, model: LanguageModel) -> None:
        self.model, self.seeds = model, model._seeds
        self.count = 1 if self.seeds is None else len(self.seeds)
        self.rules_words_out = model._rules_words_out

    @property
    def carries_context(self) -> bool:
        return self.model._carries_context

    @property
    def labels(self) -> Labels:
        """The columns that say which member a row is of."""
        return {} if self.seeds is None else labels_of(self.seeds, {})

    @property
    def unknown(self) -> int | None:
        """The id of `<unk>`, if the model has one."""
        return self.model.vocabulary.unknown

    @property
    def spelling(self) -> Spelling:
        return self.model._own_spelling

    @property
    def lines(self) -> Lines:
        return self.model._training_lines

    def typed(self, text: Text) -> Corpus:
        """The text in its own spelling, with a table's groups cut as the training text was."""
        corpus = self.model._corpus(text)
        whole = in_passages(corpus)
        return whole if whole is not corpus and self.lines == "passages" else corpus

    def corpus(self, text: Text) -> Corpus:
        """The text in the model's spelling."""
        return self.spelling.apply(self.typed(text))

    def encode(self, text: Text) -> Encoded:
        return self.numbered(self.corpus(text), self.model.boundary)

    def numbered(self, corpus: Corpus, boundary: str | None) -> Encoded:
        """`encode`, for text that `corpus` has split already."""
        return encode(corpus, self.model.vocabulary, boundary, self.model._unknown_advice)

    def distributions(self, text: Encoded) -> Iterator[Floats]:
        return self.model._distributions(text)

    def log_probabilities(self, text: Encoded) -> Floats:
        return self.model._log_probabilities(text)

    def table(
        self, labels: Mapping[str, NDArray[Any]], values: Mapping[str, NDArray[Any]]
    ) -> pd.DataFrame:
        return member_table(self.labels, labels, values)

    def score(self, name: str, values: Floats) -> Score:
        """One value a member as the user gets it: a float, or a population's table."""
        return float(values[0]) if self.seeds is None else self.table({}, {name: values[:, None]})

    def per_step(
        self, text: Encoded, reduce: Callable[[Floats, slice], NDArray[Any]]
    ) -> NDArray[Any]:
        """Join `reduce(block, the block's steps)`, each (members, steps in the block)."""
        results, start = [], 0
        for block in self.distributions(text):
            results.append(reduce(block, slice(start, start + block.shape[1])))
            start += block.shape[1]
        return np.concatenate(results, axis=1)

    def entropies(self, text: Encoded) -> Floats:
        """Each distribution's, in nats, (members, steps)."""
        return self.per_step(text, lambda block, _: cross_entropies(block, block))

    def measures(self, text: Encoded, *, entropy: bool, entropy_reduction: bool) -> Measures:
        """The columns of `LanguageModel.surprisal`."""
        logs = self.log_probabilities(text).astype(np.float64)
        # <unk> stands for very many words, so its probability says nothing of any one of them.
        own = np.where(text.unknown, np.nan, logs)
        values: Measures = {"surprisal": 0.0 - own / np.log(2)}  # never -0.0
        if entropy or entropy_reduction:
            bits = self.entropies(text).astype(np.float64) / np.log(2)
            if entropy:
                values["entropy"] = bits
            if entropy_reduction:
                after = np.where(np.isneginf(logs), np.nan, np.roll(bits, -1, axis=1))
                after[:, text.offsets[1:] - 1] = np.nan
                values["entropy_reduction"] = bits - after
        if self.unknown is not None:
            values["unknown"] = np.broadcast_to(text.tokens == self.unknown, logs.shape)
        if self.rules_words_out:
            values["impossible"] = np.isneginf(logs)
        return values

    def best_words(self, text: Encoded) -> NDArray[np.integer[Any]]:
        """Each distribution's likeliest word, (members, steps)."""
        return self.per_step(text, lambda block, _: block.argmax(axis=2))

    def cross_entropy(self, text: Encoded, reference: NDArray[np.float32]) -> Floats:
        """The sum of -p log q in nats, (members,), with p from `reference` (steps, vocabulary)."""
        each = self.per_step(text, lambda block, steps: cross_entropies(reference[steps], block))
        return np.asarray(each.sum(axis=1))


class _OpenScorer(Scorer):
    """For a model with no vocabulary. It numbers words as it meets them."""

    def __init__(self, model: LanguageModel) -> None:
        super().__init__(model)
        self._words: dict[str, None] = {}

    @property
    def unknown(self) -> None:
        return None

    @property
    def spelling(self) -> Spelling:
        return Spelling(self.model.tokenizer, None, (self.model.boundary,))

    def numbered(self, corpus: Corpus, boundary: str | None) -> Encoded:
        self._words |= dict.fromkeys(with_boundary(corpus, boundary).words)
        return encode(corpus, Vocabulary(self._words), boundary, "")

    def log_probabilities(self, text: Encoded) -> Floats:
        return np.concatenate(list(self.model._supplied(text, list(self._words))))[None]


def step_labels(corpus: Corpus, boundary: str | None) -> Labels:
    """The columns sentence, position and word, for text that a model has split."""
    ended = with_boundary(corpus, boundary)
    sentences, positions = rows_and_positions(ended.offsets)
    words = np.array(ended.words, object)[ended.ids]
    return {"sentence": sentences + 1, "position": positions + 1, "word": words}


def in_context(model: object, context: Mapping[str, object]) -> LanguageModel:
    """The model as it scores with these ContextOptions."""
    if not isinstance(model, LanguageModel):
        raise CascadeError(
            f"found a {type(model).__name__}; expected a grammar or a model that predicts words. "
            "The model comes before the data"
        )
    rows = {name: FIT[name] for name in ContextOptions.__annotations__}
    return model._in_context(checked(rows, context)) if context else model


def scorer_of(model: object, **context: Unpack[ContextOptions]) -> Scorer:
    return in_context(model, context)._scorer_of_text()


def in_step(*streams: Iterator[Floats]) -> Iterator[list[Floats]]:
    """Blocks of one text from several models, cut so that they cover the same steps."""
    held = [next(stream, None) for stream in streams]
    while len(blocks := [block for block in held if block is not None]) == len(streams):
        steps = min(block.shape[-2] for block in blocks)
        yield [block[..., :steps, :] for block in blocks]
        held = [
            block[..., steps:, :] if block.shape[-2] > steps else next(stream, None)
            for block, stream in zip(blocks, streams, strict=True)
        ]


def _regrouped(blocks: Iterator[Floats], size: int) -> Iterator[Floats]:
    """Blocks of `size` steps, apart from the last."""
    held, room = [], size
    for block in blocks:
        while block.shape[1]:
            held.append(block[:, :room])
            block, room = block[:, room:], room - held[-1].shape[1]
            if not room:
                yield np.concatenate(held, axis=1)
                held, room = [], size
    if held:
        yield np.concatenate(held, axis=1)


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
