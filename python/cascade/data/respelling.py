"""Finding an unknown word among the known ones, under another case, form or punctuation."""

import re
import unicodedata
from functools import cached_property
from itertools import product

from cascade.data.tokenizer import is_punctuation
from cascade.data.vocabulary import Vocabulary

_LONGEST = 64  # characters in a word that is worth the search
# What typesetting puts for a typewriter's characters, or adds unseen.
_TYPED = str.maketrans("’‘ʼ“”„‐İ", "'''\"\"\"-I", "\u00ad\u200b\u2060\ufeff")
_SIGNS = "-#%&*/@\\_§"  # punctuation that changes a word's meaning, so it is never dropped
# Treebanks part words so: do n't, dog 's, l' eau, well - known.
_JOINTS = [re.compile(joint) for joint in (r"(?i)(n't)$", r"('\w+)$", r"^(\w+')", r"([-–—'/])")]


def _form(word: str) -> str:
    """Without ligatures, wide letters and curly quotes. Raised letters are phonetic, and stay."""
    if word.isascii():
        return word
    plain = (
        character
        if unicodedata.decomposition(character).startswith(("<super>", "<sub>"))
        else unicodedata.normalize("NFKC", character)
        for character in word
    )
    return "".join(plain).translate(_TYPED)


class Respeller:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary

    @cached_property
    def _by_form(self) -> dict[str, str]:
        """Of several words with one key, here and below, the first in the vocabulary wins."""
        return {_form(word): word for word in self._vocabulary[::-1]}

    @cached_property
    def _by_lower_case(self) -> dict[str, str]:
        return {_form(word).lower(): word for word in self._vocabulary[::-1]}

    @cached_property
    def _letters_have_case(self) -> bool:
        """Whether `A` and `a` are different symbols, as in an alphabet of phonemes."""
        capitals = (word for word in self._by_form if len(word) == 1 and word.isupper())
        return any(letter.lower() in self._by_form for letter in capitals)

    def __call__(self, word: str) -> list[str]:
        """The known words that it stands for; failing that, itself, apart from any known marks."""
        if word in self._vocabulary or len(word) > _LONGEST:
            return [word]
        inside = [i for i, character in enumerate(word) if not is_punctuation(character)]
        if not inside:
            return self._known(word) or self._all_known(list(word)) or [word]
        first, last = inside[0], inside[-1] + 1
        # As few marks as possible are parted from it, since "mr." and "'s" may be words.
        spans = product(range(first + 1), range(last, len(word) + 1))
        for start, stop in sorted(spans, key=lambda span: span[0] - span[1]):
            if found := self._known(word[start:stop]) or self._parted(word[start:stop]):
                before, after = self._marks(word[:start]), self._marks(word[stop:])
                if before is not None and after is not None:
                    return [*before, *found, *after]
        before, after = self._marks(word[:first]), self._marks(word[last:])
        if before is None or after is None or not (before or after):
            return [word]
        return [*before, word[first:last], *after]

    def without_unknown_marks(self, pieces: list[str]) -> list[str]:
        """For a word that a tokenizer has parted from its marks already."""
        marks = {piece for piece in pieces if len(piece) == 1 and is_punctuation(piece)}
        if marks.issuperset(pieces):
            return pieces
        return [piece for piece in pieces if piece not in marks or self._marks(piece) != []]

    def _known(self, word: str) -> list[str]:
        """The one word that differs from it only in case or form, or none."""
        form = _form(word)
        found = word if word in self._vocabulary else self._by_form.get(form)
        if not found and not (len(form) == 1 and self._letters_have_case):
            found = self._by_form.get(form.lower()) or self._by_lower_case.get(form.lower())
        return [found] if found else []

    def _all_known(self, pieces: list[str]) -> list[str]:
        found = [known for piece in pieces for known in self._known(piece)]
        return found if len(found) == len(pieces) else []

    def _parted(self, word: str) -> list[str]:
        for joint in _JOINTS:
            pieces = [piece for piece in joint.split(_form(word)) if piece]
            if len(pieces) > 1 and (found := self._all_known(pieces)):
                return found
        return []

    def _marks(self, marks: str) -> list[str] | None:
        """Those that are known; None if one is unknown and cannot be dropped."""
        if whole := self._known(marks):
            return whole
        if any(mark in _SIGNS and not self._known(mark) for mark in marks):
            return None
        return [known for mark in marks for known in self._known(mark)]
