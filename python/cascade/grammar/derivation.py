"""Drawing one derivation at a time from a grammar's own probabilities."""

from __future__ import annotations

from bisect import bisect
from collections.abc import Callable
from itertools import accumulate
from typing import TypeAlias

from cascade.grammar.equations import Equations
from cascade.grammar.rules import label_of
from cascade.grammar.tree import Tree

Uniform: TypeAlias = Callable[[], float]

# A derivation that is still going after so many symbols is stuck in a cycle that adds no words.
_STEPS_A_WORD = 200
_SPARE_STEPS = 2_000_000


class Deriver:
    """A derivation is its rules' numbers in preorder, and its leaves.

    A *leaf* numbers a word together with its class, since one word can have several classes.
    """

    def __init__(self, equations: Equations) -> None:
        self.equations = equations
        leaves: dict[tuple[str, str], int] = {}
        #: Each rule's right side, last symbol first, with leaf l as ~l.
        self.pushes: list[tuple[int, ...]] = []
        #: How many words each rule adds to the shortest sentence that can still come out.
        self._growth: list[int] = []
        self.rules_of: list[list[int]] = [[] for _ in equations.names]
        for number, (left, right, _) in enumerate(equations.numbered):
            rule = equations.rules[number]
            symbols = [
                s if s >= 0 else ~leaves.setdefault((name, rule.class_of(name)), len(leaves))
                for s, (name, _) in zip(right, rule.right, strict=True)
            ]
            self.pushes.append(tuple(reversed(symbols)))
            shortest = sum(equations.shortest[s] if s >= 0 else 1 for s in right)
            self._growth.append(shortest - equations.shortest[left])
            self.rules_of[left].append(number)
        self.leaf_words = [word for word, _ in leaves]
        self.leaf_classes = [name for _, name in leaves]
        self._labels = [label_of(rule.left) for rule in equations.rules]
        self._firsts = [numbers[0] for numbers in self.rules_of]
        self._thresholds = [
            list(accumulate(equations.rules[number].probability for number in numbers[:-1]))
            for numbers in self.rules_of
        ]

    def draw(self, uniform: Uniform, longest: int) -> tuple[list[int], list[int] | None]:
        """Rules and leaves. The leaves are None if the sentence would pass `longest` words."""
        firsts, thresholds = self._firsts, self._thresholds
        pushes, growth = self.pushes, self._growth
        rules: list[int] = []
        leaves: list[int] = []
        pending, room = [0], longest - self.equations.shortest[0]
        steps = _SPARE_STEPS
        while pending:
            symbol = pending.pop()
            if symbol < 0:
                leaves.append(~symbol)
                continue
            rule = firsts[symbol] + bisect(thresholds[symbol], uniform())
            rules.append(rule)
            room -= growth[rule]
            if room < 0:
                return rules, None
            pending += pushes[rule]
            if not (steps := steps - 1):
                steps = self.steps_left(symbol, len(rules), longest - room)
        return rules, leaves

    def steps_left(self, symbol: int, used: int, words: int) -> int:
        """How many more rules a derivation of so many words may use; an error if none."""
        if (steps := _SPARE_STEPS + _STEPS_A_WORD * words - used) > 0:
            return min(steps, _SPARE_STEPS)
        name = self.equations.names[symbol]
        raise self.equations.grammar.mistake(
            name,
            f"one derivation used {used:,} rules for {words:,} words and was still at {name}; "
            "lower the probability of the rules that go round without adding a word",
        )

    def tree(self, rules: list[int]) -> Tree:
        built: list[Tree] = []
        for rule in reversed(rules):
            children = [
                built.pop() if symbol >= 0 else self.leaf_words[~symbol]
                for symbol in reversed(self.pushes[rule])
            ]
            built.append(Tree(self._labels[rule], children))
        return built[0]
