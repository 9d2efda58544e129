"""Where a sentence starts and ends: at another tool's markers, or by its punctuation."""

import re
from collections.abc import Iterator, Sequence

EMPTY_SENTENCE = "</s>"  # as a line or a cell; a blank one would be skipped
START = re.compile(
    r"^(?:(?i:<s>|[<\[]\|?(?:bos|sos|cls|start|startoftext|begin_of_text)\|?[>\]])|_*[BS]OS_*$)"
)
END = re.compile(
    r"(?:(?i:<[/\\]s>|[<\[]\|?(?:eos|sep|end|stop|endoftext|end_of_text)\|?[>\]])|^_*EOS_*)$"
)
SENTENCE_END = re.compile(r"[.?!。？！…]['\"’”»)\]]*$")
_CLOSING = re.compile(r"['’”»)\].?!]+")
_SHORT_FORMS = "mr|mrs|ms|dr|prof|st|mt|jr|sr|vs|gov|sen|capt|lt|sgt|inc|corp|ltd"
_ABBREVIATION = re.compile(rf"\W*(?:(?i:{_SHORT_FORMS}|[a-z](?:\.[a-z])+)|[A-HJ-Z])\.")


def without_markers(words: list[str]) -> list[str]:
    """The same list, less the markers at its ends. N-gram tools write several in a row."""
    first = 0
    while first < len(words) and (found := START.match(words[first])):
        words[first] = words[first][found.end() :]
        if not words[first]:
            first += 1
    del words[:first]
    while words and (found := END.search(words[-1])):
        if rest := words.pop()[: found.start()]:
            words.append(rest)
    return words


def _letters(words: Sequence[str]) -> Iterator[str]:
    return (letter for word in words for letter in START.sub("", word) if letter.isalpha())


def is_prose(words: Sequence[str]) -> bool:
    """Whether it starts with a capital and has small letters, so that capitals show sentences."""
    letters = "".join(_letters(words))
    return letters[:1].isupper() and not letters.isupper()


def sentence_edges(words: Sequence[str]) -> list[int]:
    """Where each sentence starts within running text, and the last ends."""
    cased = next(_letters(words), "").isupper()
    edges, ended = [0], False
    for index, word in enumerate(words):
        if ended and (_CLOSING.fullmatch(word) or END.fullmatch(word)):
            continue
        if ended and not (cased and word[0].islower()):
            edges.append(index)
        ended = bool(SENTENCE_END.search(word)) and not _ABBREVIATION.fullmatch(word)
    return [*edges, len(words)]
