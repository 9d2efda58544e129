"""A grammar as plain data, and what can be read off its rules without arithmetic."""

from __future__ import annotations

import heapq
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from cascade.errors import CascadeError


class Symbol(NamedTuple):
    name: str
    is_word: bool


@dataclass(frozen=True, slots=True)
class Rule:
    left: str
    right: tuple[Symbol, ...]
    probability: float
    line: int = field(default=0, compare=False)

    @property
    def nonterminals(self) -> list[str]:
        return [symbol.name for symbol in self.right if not symbol.is_word]

    @property
    def words(self) -> list[str]:
        return [symbol.name for symbol in self.right if symbol.is_word]

    @property
    def is_lexical(self) -> bool:
        return len(self.right) == 1 and self.right[0].is_word

    def class_of(self, word: str) -> str:
        """A word that is a whole alternative belongs to its parent; any other stands alone."""
        return label_of(self.left) if self.is_lexical else word


def label_of(nonterminal: str) -> str:
    """`NP^2` is a copy of `NP` with other probabilities, and is still an NP."""
    return nonterminal.partition("^")[0] or nonterminal


def place(source: str, line: int) -> str:
    return f"{source}, line {line}" if line else source


def mistake(source: str, line: int, problem: str) -> CascadeError:
    return CascadeError(f"{place(source, line)}: {problem}")


@dataclass(frozen=True)
class RuleSet:
    """Rules whose probabilities sum to one for each left side, in the order of first mention."""

    rules: tuple[Rule, ...]
    start: str
    boundary: str | None
    source: str = field(compare=False)

    @cached_property
    def by_left(self) -> dict[str, list[Rule]]:
        return group(self.rules)

    @cached_property
    def live(self) -> dict[str, list[Rule]]:
        """The rules that a sentence can use, by left side, the start first."""
        possible = group(rule for rule in self.rules if rule.probability > 0)
        return {name: possible[name] for name in reachable(possible, self.start)}

    def mistake(self, nonterminal: str, problem: str) -> CascadeError:
        """An error that points at a nonterminal's first rule."""
        return mistake(self.source, self.by_left[nonterminal][0].line, problem)


def group(rules: Iterable[Rule]) -> dict[str, list[Rule]]:
    groups = defaultdict(list)
    for rule in rules:
        groups[rule.left].append(rule)
    return dict(groups)


def reachable(by_left: dict[str, list[Rule]], start: str) -> list[str]:
    found, seen = [start], {start}
    for name in found:
        for rule in by_left.get(name, ()):
            for child in rule.nonterminals:
                if child not in seen:
                    seen.add(child)
                    found.append(child)
    return found


def shortest_lengths(rules: Sequence[Rule]) -> dict[str, int]:
    """The fewest words that each nonterminal derives; one that derives nothing is left out.

    This is Knuth's generalisation of Dijkstra's algorithm.
    """
    waiting = [len(rule.nonterminals) for rule in rules]
    lengths = [len(rule.right) - count for rule, count in zip(rules, waiting, strict=True)]
    uses = defaultdict(list)
    for number, rule in enumerate(rules):
        for name in rule.nonterminals:
            uses[name].append(number)
    ready = sorted((lengths[i], rule.left) for i, rule in enumerate(rules) if not waiting[i])
    shortest: dict[str, int] = {}
    while ready:
        length, name = heapq.heappop(ready)
        if name in shortest:
            continue
        shortest[name] = length
        for number in uses[name]:
            lengths[number] += length
            waiting[number] -= 1
            if not waiting[number]:
                heapq.heappush(ready, (lengths[number], rules[number].left))
    return shortest


def ancestors(rules: Iterable[Rule], symbols: Iterable[Symbol]) -> set[Symbol]:
    """The symbols, and every nonterminal that derives a string with one of them in it."""
    parents = defaultdict(list)
    for rule in rules:
        for symbol in rule.right:
            parents[symbol].append(rule.left)
    found = set(symbols)
    pending = list(found)
    while pending:
        new = {Symbol(name, False) for name in parents[pending.pop()]} - found
        found |= new
        pending += new
    return found
