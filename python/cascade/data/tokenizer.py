"""How a line becomes words."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from cascade.data.corpus import Corpus, rewritten, word_counts
from cascade.data.ragged import gather, offsets_of, renumber, row_chunks

_CHARACTER = re.compile(r"<unk>|</s>|.")


def is_punctuation(character: str) -> bool:
    return unicodedata.category(character).startswith("P")


@dataclass(frozen=True)
class Tokenizer:
    """Splits text on white space, after normalising it to NFC. `<unk>` and `</s>` stay whole.

    Attributes:
        lowercase: Lower-case every word.
        split_punctuation: Make a word of each punctuation mark at either end of a word.
            Marks inside one stay, as in `don't` and `3.5`.
        characters: Make a word of each character other than white space.
    """

    lowercase: bool = False
    split_punctuation: bool = False
    characters: bool = False

    def __call__(self, line: str) -> list[str]:
        return [piece for word in line.split() for piece in self._pieces(word)]

    def _pieces(self, word: str) -> list[str]:
        word = unicodedata.normalize("NFC", word.lower() if self.lowercase else word)
        if self.characters:
            return _CHARACTER.findall(word)
        if not self.split_punctuation:
            return [word]
        inside = [i for i, character in enumerate(word) if not is_punctuation(character)]
        if not inside:
            return list(word)
        start, stop = inside[0], inside[-1] + 1
        return [*word[:start], word[start:stop], *word[stop:]]

    def apply(self, corpus: Corpus) -> Corpus:
        """Split a corpus's words further. Doing so twice changes nothing more."""
        if self == Tokenizer():
            return corpus
        return with_pieces(corpus, map(self._pieces, corpus.words))


def with_pieces(corpus: Corpus, replacements: Iterable[list[str]]) -> Corpus:
    """The text with each of `corpus.words` replaced by any number of words."""
    # A token is a row of this ragged array.
    pieces = Corpus(replacements)
    sizes = np.diff(pieces.offsets)
    if (sizes == 1).all():
        ids = renumber(corpus.ids, pieces.ids)
        return rewritten(corpus, pieces.words, ids, corpus.offsets, corpus.classes)
    ids = np.empty(word_counts(corpus) @ sizes, np.int32)
    offsets = offsets_of(np.zeros(len(corpus), np.int64))
    for rows in row_chunks(corpus.offsets):
        part, start = corpus[rows], offsets[rows.start]
        split, starts = gather(pieces.ids, pieces.offsets, part.ids)
        ids[start : start + len(split)] = split
        offsets[rows.start : rows.stop + 1] = start + starts[part.offsets]
    classes = corpus.classes
    if classes is not None:
        repeated = np.repeat(classes.ids, sizes[corpus.ids])
        classes = rewritten(classes, classes.words, repeated, offsets, None)
    return rewritten(corpus, pieces.words, ids, offsets, classes)
