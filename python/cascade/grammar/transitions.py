"""A grammar compiled into the tables that the chart follows. All weights are natural logs."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from cascade.data import Vocabulary
from cascade.grammar.equations import Equations, Reals

Indices: TypeAlias = NDArray[np.int64]


class Links(NamedTuple):
    """A sparse matrix in log space, as three arrays of one length."""

    sources: Indices
    targets: Indices
    weights: Reals

    @classmethod
    def of(cls, entries: Iterable[tuple[int, int, float]]) -> Links:
        table = np.array(list(entries), np.float64).reshape(-1, 3)
        return cls(table[:, 0].astype(np.int64), table[:, 1].astype(np.int64), table[:, 2].copy())

    def follow(self, values: Reals) -> tuple[Indices, Reals]:
        """The targets that `values`, one a source, reach, and with what weight; with repeats."""
        weights = values[self.sources] + self.weights
        (alive,) = (weights > -np.inf).nonzero()
        return self.targets[alive], weights[alive]

    def where(self, chosen: NDArray[np.bool_]) -> Links:
        return Links(self.sources[chosen], self.targets[chosen], self.weights[chosen])

    def joined(self, other: Links) -> Links:
        return Links(
            np.concatenate([self.sources, other.sources]),
            np.concatenate([self.targets, other.targets]),
            np.concatenate([self.weights, other.weights]),
        )


def totals(targets: Indices, weights: Reals, size: int) -> Reals:
    """The log of the sum of each target's weights, (size,)."""
    sums = np.full(size, -np.inf)
    np.logaddexp.at(sums, targets, weights)
    return sums


class Transitions:
    """The moves between dotted rules, with empty rules and cycles folded in.

    *Symbols* are the grammar's nonterminals, a root above them, then the terminals. A terminal
    stands for all the words that the rules cannot tell apart, so a large lexicon costs the chart
    nothing. *States* are "A is complete", numbered as A is, then the dotted rules.

    Attributes:
        terminal_of: Each vocabulary word's terminal, (vocabulary,).
        share: Each word's log probability given its terminal, (vocabulary,).
        end: The terminal that the root awaits after a whole sentence.
        awaited: The symbol after each state's dot, (states,).
        parent: Each state's left side, (states,).
        moves: From a state to those reached by passing its symbol, sorted by source.
        first_move: Where each state's moves start, and the last ends, (states + 1,).
        word_starts, phrase_starts: From a terminal or nonterminal to the states of the rules
            that it can begin.
        first_words: From a nonterminal to the terminals that begin its own rules.
        left_corners: From a nonterminal to those at its left edge.
        unit_chains: From a nonterminal to those that derive it alone.
    """

    def __init__(self, equations: Equations, vocabulary: Vocabulary) -> None:
        self.root = equations.size
        self.nonterminals = equations.size + 1
        self._empty = [*equations.empty, 0.0]
        self._states: dict[tuple[int, int, int], int] = {}
        self._dotted = [(left, -1, -1) for left in range(self.nonterminals)]
        rules = self._merge_words(equations, vocabulary)
        # With no boundary, one sentence runs into the next.
        rules[self.root, (0, self.root if equations.grammar.boundary is None else self.end)] = 1.0

        starts, first_words = [], []
        for (left, right), probability in rules.items():
            for state, weight in self._skips(self._state(left, right), math.log(probability)):
                _, symbol, following = self._dotted[state]
                if symbol >= self.nonterminals:
                    first_words.append((left, symbol, weight))
                starts += [
                    (symbol, target, after)
                    for target, after in self._skips(following, weight)
                    # A rule that one nonterminal begins and ends is in the unit chains.
                    if target >= self.nonterminals or symbol >= self.nonterminals
                ]
        self.states = len(self._dotted)
        self.parent, self.awaited, _ = np.array(self._dotted, np.int64).T.copy()
        self.moves = Links.of(
            (state, target, weight)
            for state, (_, _, following) in enumerate(self._dotted)
            for target, weight in self._skips(following, 0.0)
        )
        self.first_move = np.searchsorted(self.moves.sources, np.arange(self.states + 1))
        links = Links.of(starts)
        self.word_starts = links.where(links.sources >= self.nonterminals)
        self.phrase_starts = links.where(links.sources < self.nonterminals)
        self.first_words = Links.of(first_words)
        self._add_closures(equations)

    def _merge_words(
        self, equations: Equations, vocabulary: Vocabulary
    ) -> dict[tuple[int, tuple[int, ...]], float]:
        """Give one terminal to words whose rules are all lexical and in the same proportions."""
        parents: list[defaultdict[int, float]] = [defaultdict(float) for _ in equations.words]
        in_phrases: set[int] = set()
        for left, right, probability in equations.numbered:
            if len(right) == 1 and right[0] < 0:
                parents[~right[0]][left] += probability
            else:
                in_phrases.update(right)
        kinds: dict[object, int] = {}
        terminals, masses = [], []
        for word, weights in enumerate(parents):
            alone = ~word in in_phrases or equations.words[word] == equations.grammar.boundary
            masses.append(1.0 if alone else sum(weights.values()))
            kind = word if alone else tuple((a, p / masses[-1]) for a, p in weights.items())
            terminals.append(self.nonterminals + kinds.setdefault(kind, len(kinds)))
        self.end = self.nonterminals + len(kinds)
        self.symbols = self.end + 3
        ids = [vocabulary.index(word) for word in equations.words]
        # Two terminals are in no rule: one for a boundary that only marks the end, and one for
        # words whose rules are never used.
        self.terminal_of = np.full(len(vocabulary), self.end + 2)
        if equations.grammar.boundary is not None:
            self.terminal_of[vocabulary.index(equations.grammar.boundary)] = self.end + 1
        self.terminal_of[ids] = terminals
        self.share = np.zeros(len(vocabulary))
        self.share[ids] = np.log(masses) - np.log(np.bincount(terminals, masses)[terminals])

        rules: defaultdict[tuple[int, tuple[int, ...]], float] = defaultdict(float)
        for left, right, probability in equations.numbered:
            if right:
                rules[left, tuple(s if s >= 0 else terminals[~s] for s in right)] += probability
        return rules

    def _state(self, left: int, right: tuple[int, ...]) -> int:
        """The state before all of `right`. Rules of one parent share their common endings."""
        state = left
        for symbol in reversed(right):
            dotted = (left, symbol, state)
            state = self._states.setdefault(dotted, len(self._dotted))
            if state == len(self._dotted):
                self._dotted.append(dotted)
        return state

    def _skips(self, state: int, weight: float) -> Iterator[tuple[int, float]]:
        """The state, and those that lie past nonterminals which derive no words."""
        while state >= 0:
            yield state, weight
            _, symbol, state = self._dotted[state]
            if not 0 <= symbol < self.nonterminals or not self._empty[symbol]:
                return
            weight += math.log(self._empty[symbol])

    def _add_closures(self, equations: Equations) -> None:
        corners, units = equations.left_corners(), equations.unit_chains
        self.left_corners = Links(
            corners.row.astype(np.int64), corners.col.astype(np.int64), np.log(corners.data)
        )
        self.unit_chains = Links(
            units.col.astype(np.int64), units.row.astype(np.int64), np.log(units.data)
        )
        # The root is its own left corner again after each empty sentence of a stream.
        stream = equations.grammar.boundary is None
        again = -math.log1p(-min(self._empty[0], 1 - 1e-16)) if stream else 0.0
        below = self.left_corners.where(self.left_corners.sources == 0)
        self.left_corners = self.left_corners.joined(
            Links(below.sources + self.root, below.targets, below.weights + again)
        ).joined(Links.of([(self.root, self.root, again)]))
