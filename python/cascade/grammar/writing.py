"""Writing rules in the notation, so that reading them back loses nothing."""

from collections.abc import Iterable
from contextlib import suppress

from cascade.data.vocabulary import BOUNDARY
from cascade.errors import CascadeError
from cascade.grammar.rules import RuleSet, Symbol
from cascade.grammar.tokens import Token, tokens_of

_WIDTH = 100


def quote(word: str) -> str:
    if word.isalnum():
        return f"'{word}'"
    for mark in "\"'" if "'" in word else "'\"":
        with suppress(CascadeError):
            if list(tokens_of(text := mark + word + mark)) == [Token("quoted", word)]:
                return text
    raise CascadeError(f"neither kind of quote can enclose the word {word!r:.60}; change it")


def write_symbols(symbols: Iterable[Symbol]) -> str:
    return " ".join(quote(name) if is_word else name for name, is_word in symbols) or "''"


def write(grammar: RuleSet) -> str:
    lines = [f"%start {grammar.start}"]
    if grammar.boundary != BOUNDARY:
        lines.append(f"%boundary {'none' if grammar.boundary is None else quote(grammar.boundary)}")
    for left, rules in grammar.by_left.items():
        first, *rest = (f"{write_symbols(rule.right)} [{rule.probability!r}]" for rule in rules)
        lines.append(f"{left} -> {first}")
        for text in rest:
            if len(lines[-1]) + len(text) + 3 > _WIDTH:
                lines.append("   ")
            lines[-1] += f" | {text}"
    return "\n".join(lines) + "\n"
