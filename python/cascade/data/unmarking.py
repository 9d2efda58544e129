"""Dropping another tool's sentence markers from a text, unless they serve as words in it."""

import re
from collections import Counter
from collections.abc import Callable

import numpy as np

from cascade.data.corpus import Corpus, keeps_markers, word_counts
from cascade.data.readers.markers import END, START
from cascade.data.tokenizer import with_pieces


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
    outer, counts = (
        np.bincount(corpus.ids[at_edge], minlength=len(corpus.words)),
        word_counts(corpus),
    )
    edges: Counter[str] = Counter()
    uses: Counter[str] = Counter()
    for number, text in found.items():
        edges[text] += outer[number]
        uses[text] += counts[number]
    outermost = {text for text in uses if 2 * edges[text] > uses[text]}
    common = {text for text in uses if 2 * edges[text] >= len(corpus)}
    return {"<s>"} | (outermost & {"</s>", *common})
