"""The words of a transducer, and the numbering of pairs by them."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from cascade.data import (
    BOUNDARY,
    UNKNOWN,
    Corpus,
    Encoded,
    Pairs,
    Text,
    Vocabulary,
    as_corpus,
    encode,
)
from cascade.data.corpus import Sentence, only_tokens, place_of, rewritten, word_counts, wrap_ids
from cascade.data.ragged import Ids, Offsets, offsets_of, renumber, rows_and_positions
from cascade.data.readers.pair_files import TAG_SEPARATOR
from cascade.data.vocabulary import look_up
from cascade.errors import CascadeError
from cascade.tasks.cueing import Prompts

PairsLike: TypeAlias = (
    Pairs
    | os.PathLike[str]
    | Iterable[tuple[Sentence, Sentence | None, Sentence] | tuple[Sentence, Sentence]]
)
Cues: TypeAlias = str | Iterable[str] | None

# The input on the step at which a pair with no cue is to be answered.
NO_CUE = "<no-cue>"


def as_pairs(pairs: PairsLike) -> Pairs:
    """A `pathlib.Path` is a file, and anything else is (source, cue, target) triples."""
    if isinstance(pairs, os.PathLike):
        return Pairs.load(pairs)
    found = pairs if isinstance(pairs, Pairs) else Pairs(pairs)
    if not found:
        raise CascadeError("found no pairs; expected at least one (source, cue, target)")
    return found


def sources_and_cues(
    sources: Text | Pairs, cue: Cues, known: Collection[str], most_tags: int
) -> tuple[Corpus, Corpus]:
    """With no `cue`, pairs bring their own, and a sentence ends with its own.

    That is its last word, or as many as are `known` tags; none if the model can do without.
    """
    corpus = sources.sources if isinstance(sources, Pairs) else as_corpus(sources)
    if cue is None and isinstance(sources, Pairs):
        return corpus, sources.cues
    if cue is None:
        return _split(corpus, _trailing_tags(corpus, known, most_tags))
    if not isinstance(cue, Iterable):
        raise CascadeError(f"cue is {cue!r:.60}; expected a word, or one for each source")
    given = [cue] * len(corpus) if isinstance(cue, str) else cue
    cues = Corpus(each.split() if isinstance(each, str) else [each] for each in given)
    if len(cues) != len(corpus):
        raise CascadeError(f"found {len(cues)} cues for {len(corpus)} sources; expected one each")
    return corpus, cues


def without_own_cues(sources: Corpus, given: Corpus, known: Collection[str]) -> Corpus:
    """A source may end with the cue that is `given` for it, but not with another."""
    counts = np.zeros(len(sources), np.int64)
    for row, (source, cue) in enumerate(zip(sources, given, strict=True)):
        own: set[str] = set()
        while len(source) > 1 and all(tag in known for tag in _tags(source[-1], known)):
            own.update(_tags(source.pop(), known))
            counts[row] += 1
        if own - {tag for word in cue for tag in _tags(word, known)}:
            raise CascadeError(
                f"{place_of(sources, row)}: the source ends with the cue "
                f"{' '.join(sorted(own))!r}, but {' '.join(cue)!r} is given too; expected one cue"
            )
    return _split(sources, counts)[0]


def _trailing_tags(corpus: Corpus, known: Collection[str], most: int) -> Offsets:
    lengths, least = np.diff(corpus.offsets), int(NO_CUE not in known)
    if (short := np.flatnonzero(lengths <= least)).size:
        raise CascadeError(
            f"{place_of(corpus, short[0])}: found {' '.join(corpus[short[0]])!r}; "
            f"expected a source{' and then its cue' * least}"
        )
    is_tag = np.array([all(t in known for t in _tags(w, known)) for w in corpus.words], np.bool_)
    counts = np.full(len(corpus), least, np.int64)
    for taken in range(least, most):
        rows = np.flatnonzero((counts == taken) & (lengths > taken + 1))
        counts[rows] += is_tag[corpus.ids[corpus.offsets[rows + 1] - 1 - taken]]
    return counts


def _split(corpus: Corpus, counts: Offsets) -> tuple[Corpus, Corpus]:
    """Each sentence without its last `counts` words, and those words."""
    rows, positions = rows_and_positions(corpus.offsets)
    last, ends = positions >= (np.diff(corpus.offsets) - counts)[rows], offsets_of(counts)
    return (
        rewritten(corpus, corpus.words, corpus.ids[~last], corpus.offsets - ends, None),
        rewritten(corpus, corpus.words, corpus.ids[last], ends, None),
    )


def _tags(word: str, known: Collection[str]) -> list[str]:
    """`V;PST` is two tags to a model that knows them, and not the whole."""
    tags = word.split(TAG_SEPARATOR)
    return tags if word not in known and all(tag in known for tag in tags) else [word]


def as_inputs(cues: Corpus, known: Collection[str]) -> Corpus:
    """Each cue as the words of its input units."""
    if np.diff(cues.offsets).all() and all(len(_tags(w, known)) == 1 for w in cues.words):
        return cues
    new = Corpus([tag for word in cue for tag in _tags(word, known)] or [NO_CUE] for cue in cues)
    return rewritten(cues, new.words, new.ids, new.offsets, None)


def used_words(corpus: Corpus) -> list[str]:
    """In alphabetical order, so that a unit's number does not depend on the order of the data."""
    return sorted(
        word for word, count in zip(corpus.words, word_counts(corpus), strict=True) if count
    )


@dataclass(frozen=True)
class Lexicon:
    """Input words (cues among them), output words, and any terminators that targets bring."""

    inputs: Vocabulary
    outputs: Vocabulary
    terminators: tuple[str, ...] | None

    @classmethod
    def of(
        cls,
        inputs: Iterable[str],
        outputs: Iterable[str],
        terminators: tuple[str, ...] | None,
        unknown: bool,
    ) -> Lexicon:
        spare = [UNKNOWN] * unknown
        inputs = dict.fromkeys([*inputs, *spare])
        outputs = dict.fromkeys([*outputs, *spare, *(terminators or [BOUNDARY])])
        return cls(Vocabulary(inputs), Vocabulary(outputs), terminators)

    @property
    def ends(self) -> NDArray[np.bool_]:
        """Which outputs end a sequence."""
        return np.array([word in (self.terminators or [BOUNDARY]) for word in self.outputs])

    def prompts(self, sources: Corpus, cues: Corpus, known_cues: tuple[str, ...]) -> Prompts:
        """`known_cues` are those of training; before any, every input word may be a cue."""
        known = Vocabulary(known_cues) if known_cues else self.inputs
        cues = as_inputs(cues, known)
        rows, positions = rows_and_positions(cues.offsets)
        if (strange := np.flatnonzero(renumber(cues.ids, look_up(known, cues.words)) < 0)).size:
            word, names = cues.words[cues.ids[strange[0]]], [w for w in known if w != NO_CUE]
            found = "no cue" if word == NO_CUE else f"the cue {word!r:.60}"
            expected = f"one of {', '.join(names[:20])}{', ...' * (len(names) > 20)}"
            raise CascadeError(
                f"{place_of(cues, rows[strange[0]])}: found {found}; expected "
                + (expected if names else "none, as in training (--columns source,target)")
            )
        text = encode(sources, self.inputs, None)
        tags = np.full((len(cues), positions.max() + 1), -1, np.int32)
        tags[rows, positions] = encode(cues, self.inputs, None).tokens
        return Prompts(text.tokens, text.offsets, tags)

    def targets(self, targets: Corpus) -> Encoded:
        """Each with its terminator, at the end and nowhere else."""
        text = encode(targets, self.outputs, None if self.terminators else BOUNDARY)
        rows, positions = rows_and_positions(text.offsets)
        lengths = np.diff(text.offsets)
        wrong = lengths == 0
        wrong[rows[self.ends[text.tokens] != (positions == lengths[rows] - 1)]] = True
        if wrong.any():
            row = int(wrong.argmax())
            raise CascadeError(
                f"{place_of(targets, row)}: found the target {' '.join(targets[row])!r:.100}; "
                f"expected a terminator ({' '.join(self.terminators or [BOUNDARY])}) as its last "
                "word and nowhere else"
            )
        return text

    def sentences(self, ids: Ids, offsets: Offsets) -> Corpus:
        """Outputs as words, less any `</s>` that `targets` added."""
        return self.stripped(wrap_ids(self.outputs[:], ids, offsets))

    def stripped(self, corpus: Corpus) -> Corpus:
        if self.terminators or BOUNDARY not in corpus.words:
            return corpus
        return only_tokens(corpus, corpus.ids != corpus.words.index(BOUNDARY))
