"""Text as a model sees it: ids in its vocabulary, with sentence boundaries."""

from __future__ import annotations

from dataclasses import dataclass
from difflib import get_close_matches

import numpy as np
from numpy.typing import NDArray

from cascade.data.corpus import (
    Corpus,
    normal_word,
    place_of,
    rewritten,
    warn_of_single_words,
    word_counts,
)
from cascade.data.ragged import Ids, Offsets, offsets_of, renumber
from cascade.data.vocabulary import Vocabulary, lacks_boundary, look_up, require_words
from cascade.errors import CascadeError

TRAIN_WITH_UNKNOWN = " (a network trained with --unknown has one)"


class UnknownWordError(CascadeError):
    """A word is not in a vocabulary that has no `<unk>`."""


@dataclass(frozen=True, eq=False)
class Encoded:
    """One step a word, boundaries included.

    Attributes:
        tokens: Ids in a model's vocabulary, (steps,).
        offsets: Where each sentence starts, and the last ends, (sentences + 1,).
        unknown: Which words were replaced by `<unk>`, (steps,).
    """

    tokens: Ids
    offsets: Offsets
    unknown: NDArray[np.bool_]


def with_boundary(corpus: Corpus, boundary: str | None) -> Corpus:
    """The corpus with `boundary` ending every sentence. An added boundary is its own class."""
    if boundary is None:
        return corpus
    boundary = normal_word(boundary)
    return _append(corpus, boundary, lacks_boundary(corpus, boundary))


def _append(corpus: Corpus, word: str, chosen: NDArray[np.bool_]) -> Corpus:
    words = corpus.words if word in corpus.words else (*corpus.words, word)
    ids = np.insert(corpus.ids, corpus.offsets[1:][chosen], words.index(word))
    classes = None if corpus.classes is None else _append(corpus.classes, word, chosen)
    return rewritten(corpus, words, ids, corpus.offsets + offsets_of(chosen), classes)


def encode(corpus: Corpus, vocabulary: Vocabulary, boundary: str | None) -> Encoded:
    """Number a corpus's words. An unknown one is an error unless the vocabulary has `<unk>`."""
    return encode_or_advise(corpus, vocabulary, boundary, TRAIN_WITH_UNKNOWN)


def encode_or_advise(
    corpus: Corpus, vocabulary: Vocabulary, boundary: str | None, advice: str
) -> Encoded:
    """`encode`, with the `advice` that suits the model when it has no `<unk>`."""
    require_words(corpus)
    warn_of_single_words(corpus)
    if boundary is not None and normal_word(boundary) not in vocabulary:
        raise CascadeError(f"the vocabulary lacks the boundary word {boundary!r}")
    ended = with_boundary(corpus, boundary)
    # Adding boundaries has made a copy already, which can be overwritten.
    scratch = None if ended is corpus else ended.ids
    tokens = renumber(ended.ids, look_up(vocabulary, ended.words), scratch)
    unknown = tokens < 0
    if unknown.any():
        if vocabulary.unknown is None:
            raise _unknown_word(corpus, vocabulary, advice)
        tokens[unknown] = vocabulary.unknown
    return Encoded(tokens, ended.offsets, unknown)


def _unknown_word(corpus: Corpus, vocabulary: Vocabulary, advice: str) -> CascadeError:
    missing = np.array(look_up(vocabulary, corpus.words)) < 0
    step = int(missing[corpus.ids].argmax())
    word = corpus.words[corpus.ids[step]]
    sentence = int(np.searchsorted(corpus.offsets, step, "right")) - 1
    message = f"{place_of(corpus, sentence)}: the word {word!r:.80} is not in the vocabulary"
    if others := int(np.count_nonzero(word_counts(corpus)[missing])) - 1:
        message += f" (nor {'is 1 other' if others == 1 else f'are {others:,} others'})"
    message += ", which has no <unk>" + advice
    if close := get_close_matches(word[:80].lower(), vocabulary[:20_000], n=1, cutoff=0.75):
        message += f"; did you mean {close[0]!r}?"
    return UnknownWordError(message)
