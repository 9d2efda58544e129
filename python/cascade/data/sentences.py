"""Where one sentence ends and the next begins, within running text."""

import re
from collections.abc import Sequence

from cascade.data.readers.markers import END, START

SENTENCE_END = re.compile(r"[.?!。？！…]['\"’”»)\]]*$")
_CLOSING = re.compile(r"['’”»)\].?!]+")
_SHORT_FORMS = "mr|mrs|ms|dr|prof|st|mt|jr|sr|vs|gov|sen|capt|lt|sgt|inc|corp|ltd"
_ABBREVIATION = re.compile(rf"\W*(?:(?i:{_SHORT_FORMS}|[a-z](?:\.[a-z])+)|[A-HJ-Z])\.")


def _letters(words: Sequence[str]) -> str:
    return "".join(filter(str.isalpha, "".join(START.sub("", word) for word in words)))


def is_prose(words: Sequence[str]) -> bool:
    """Whether it starts with a capital and has small letters, so that capitals show sentences."""
    letters = _letters(words)
    return letters[:1].isupper() and not letters.isupper()


def sentence_starts(words: Sequence[str]) -> list[int]:
    """Where a sentence begins within running text, apart from the first."""
    cased = _letters(words)[:1].isupper()
    starts, ended = [], False
    for index, word in enumerate(words):
        if ended and (_CLOSING.fullmatch(word) or END.fullmatch(word)):
            continue
        if ended and not (cased and word[0].islower()):
            starts.append(index)
        ended = bool(SENTENCE_END.search(word)) and not _ABBREVIATION.fullmatch(word)
    return starts
