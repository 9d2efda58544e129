"""How a text becomes words: split further, and rid of another tool's markers."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import numpy as np

from cascade.data.boundaries import END, START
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


def keeps_markers(corpus: Corpus) -> bool:
    """Whether they are words: the user has said so, or a grammar has written them."""
    return corpus.origin.keeps_markers or corpus.classes is not None


def verbatim(corpus: Corpus) -> Corpus:
    """The same text, of which no model drops a marker, without the words that it does not use."""
    used, ids = np.unique(corpus.ids, return_inverse=True)
    words = tuple(corpus.words[i] for i in used.tolist())
    new = rewritten(corpus, words, ids.astype(np.int32), corpus.offsets, corpus.classes)
    new.origin = replace(new.origin, keeps_markers=True)
    return new


def unmarked_words(corpus: Corpus, is_learnt: Callable[[str], bool]) -> list[str]:
    """Each of `corpus.words` less its markers, which may leave nothing."""
    words = list(corpus.words)
    if keeps_markers(corpus):
        return words
    for pattern in (START, END):
        found = {
            number: match[0]
            for number, word in enumerate(words)
            if (match := pattern.search(word)) and not is_learnt(word)
        }
        markers = _markers_among(found, corpus, pattern) if found else set()
        for number, text in found.items():
            if text in markers:
                words[number] = pattern.sub("", words[number])
    return words


def unmarked(corpus: Corpus, is_learnt: Callable[[str], bool]) -> Corpus:
    words = unmarked_words(corpus, is_learnt)
    return corpus if tuple(words) == corpus.words else with_pieces(corpus, map(str.split, words))


def _markers_among(found: dict[int, str], corpus: Corpus, pattern: re.Pattern[str]) -> set[str]:
    """`<sep>` between two halves, or SOS in one sentence of many, is a word."""
    marked = np.array([bool(pattern.search(word)) for word in corpus.words])[corpus.ids]
    filled = np.diff(corpus.offsets) > 0
    # A token is at its sentence's edge if nothing, or another marker, is beyond it.
    at_edge = np.roll(marked, 1 if pattern is START else -1)
    at_edge[(corpus.offsets[:-1] if pattern is START else corpus.offsets[1:] - 1)[filled]] = True
    outer = np.bincount(corpus.ids[at_edge], minlength=len(corpus.words))
    counts = word_counts(corpus)
    edges: Counter[str] = Counter()
    uses: Counter[str] = Counter()
    for number, text in found.items():
        edges[text] += outer[number]
        uses[text] += counts[number]
    outermost = {text for text in uses if 2 * edges[text] > uses[text]}
    common = {text for text in uses if 2 * edges[text] >= len(corpus)}
    return {"<s>"} | (outermost & {"</s>", *common})
