"""Putting text as the user typed it in the form that a model was trained on."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from cascade.data.corpus import Corpus, cut_lines, keeps_markers, only_tokens
from cascade.data.readers.markers import END, START
from cascade.data.respelling import Respeller
from cascade.data.tokenizer import Tokenizer, with_pieces
from cascade.data.unmarking import unmarked_words
from cascade.data.vocabulary import BOUNDARY, Vocabulary

# What a text's lines hold: a sentence each, now and then several, or mostly several.
Lines: TypeAlias = Literal["sentences", "mixed", "passages"]

_LONGEST_SENTENCE = 200  # words; a longer line is running text, with or without full stops
_LINES_LOOKED_AT = 1000
_FEW_WORDS = 20  # distinct ones, below which they may well be meant as symbols
_NEARLY_ALL = 0.9


@dataclass(frozen=True)
class Spelling:
    """Drops markers, applies the tokenizer, and respells the words that are then unknown.

    Attributes:
        vocabulary: None if every word is known, or the text is about to fix the vocabulary.
        ends: The words that end the model's sequences, which are not markers to it.
        literal: For a model of release 0.1, which was trained on its text just as it stood.
    """

    tokenizer: Tokenizer
    vocabulary: Vocabulary | None
    ends: tuple[str | None, ...] = ()
    literal: bool = False

    def __call__(self, word: str) -> list[str]:
        pieces = self.tokenizer(word)
        if self._respeller is None:
            return pieces
        pieces = [known for piece in pieces for known in self._respeller(piece)]
        if self.tokenizer.split_punctuation and not self.tokenizer.characters:
            return self._respeller.without_unknown_marks(pieces)
        return pieces

    def apply(self, corpus: Corpus) -> Corpus:
        if (doubled := self.spare_ends(corpus, last=False)) is not None:
            corpus = only_tokens(corpus, ~doubled)
        if self.tokenizer == Tokenizer() and all(map(self._knows, corpus.words)):
            return corpus
        pieces = self.pieces(corpus)
        unchanged = pieces == [[word] for word in corpus.words]
        return corpus if unchanged else with_pieces(corpus, pieces)

    def for_training(self, corpus: Corpus) -> Corpus:
        """An unfinished fit must go on with the very steps that it began with."""
        if self.literal and self.vocabulary is not None:
            return self.tokenizer.apply(corpus)
        return self.apply(corpus)

    def pieces(self, corpus: Corpus) -> list[list[str]]:
        """What each of `corpus.words` becomes."""
        return [self(word) for word in unmarked_words(corpus, self.is_learnt)]

    def spare_ends(self, corpus: Corpus, *, last: bool) -> NDArray[np.bool_] | None:
        """Any tokens `</s>` that stand before another, as n-gram tools pad, or stand `last`."""
        if BOUNDARY not in self.ends or BOUNDARY not in corpus.words or keeps_markers(corpus):
            return None
        is_end = corpus.ids == corpus.words.index(BOUNDARY)
        spare = np.roll(is_end, -1) & (not self.literal)
        spare[corpus.offsets[1:][np.diff(corpus.offsets) > 0] - 1] = last
        return spare & is_end if (spare & is_end).any() else None

    def is_learnt(self, marker: str) -> bool:
        pieces = self.tokenizer(marker)
        if marker in self.ends:
            return True
        return (self.literal or len(pieces) == 1) and all(map(self._knows, pieces))

    @cached_property
    def known_markers(self) -> list[str]:
        words = (word for word in self.vocabulary or () if word not in self.ends)
        return [word for word in words if START.fullmatch(word) or END.fullmatch(word)]

    def _knows(self, word: str) -> bool:
        return self.vocabulary is not None and word in self.vocabulary

    @cached_property
    def _respeller(self) -> Respeller | None:
        return None if self.vocabulary is None else Respeller(self.vocabulary)


# A spelling's tables are slow to make for a large vocabulary, and a model keeps one vocabulary.
spelling_of = lru_cache(maxsize=8)(Spelling)


def lines_in(corpus: Corpus) -> Lines:
    some = corpus[:: max(1, len(corpus) // _LINES_LOOKED_AT)]
    lengths = np.diff(some.offsets)
    several = lengths > _LONGEST_SENTENCE
    several[~several] = np.diff(cut_lines(some[~several])[1]) > 1
    if 2 * lengths[several].sum() > lengths.sum():
        return "passages"
    return "mixed" if several.any() else "sentences"


def are_unspaced(corpora: Sequence[Corpus], fewest: int = _FEW_WORDS) -> bool:
    """Whether the sequences are single words, so many that their letters must be the symbols."""
    lengths = np.concatenate([np.diff(corpus.offsets) for corpus in corpora])
    if np.mean(lengths <= 1) < _NEARLY_ALL:
        return False
    words = {corpus.words[i] for corpus in corpora for i in np.unique(corpus.ids).tolist()}
    return len(words) > fewest and max(map(len, words)) > 1
