"""The marks that other tools put round a sentence, and that a model would score as words."""

import re

EMPTY_SENTENCE = "</s>"  # as a line or a cell; a blank one would be skipped
START = re.compile(
    r"^(?:(?i:<s>|[<\[]\|?(?:bos|sos|cls|start|startoftext|begin_of_text)\|?[>\]])|_*[BS]OS_*$)"
)
END = re.compile(
    r"(?:(?i:<[/\\]s>|[<\[]\|?(?:eos|sep|end|stop|endoftext|end_of_text)\|?[>\]])|^_*EOS_*)$"
)


def without_markers(words: list[str]) -> list[str]:
    """The same list, less the markers at its ends. N-gram tools write several in a row."""
    first = 0
    while first < len(words) and (found := START.match(words[first])):
        words[first] = words[first][found.end() :]
        first += not words[first]
    del words[:first]
    while words and (found := END.search(words[-1])):
        if rest := words.pop()[: found.start()]:
            words.append(rest)
    return words
