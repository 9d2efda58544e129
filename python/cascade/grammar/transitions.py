"""A grammar compiled into the tables that the chart follows. All weights are natural logs."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from scipy import sparse

from cascade.data import Vocabulary
from cascade.grammar.equations import Equations
from cascade.grammar.links import IndexedLinks, Links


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
        moves: From a state to those reached by passing its symbol.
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
        moves = Links.of(
            (state, target, weight)
            for state, (_, _, following) in enumerate(self._dotted)
            for target, weight in self._skips(following, 0.0)
        )
        self.moves = IndexedLinks(moves, self.states)
        links = Links.of(starts)
        self.word_starts = IndexedLinks(
            links.where(links.sources >= self.nonterminals), self.symbols
        )
        self.phrase_starts = links.where(links.sources < self.nonterminals)
        self.first_words = IndexedLinks(Links.of(first_words), self.symbols)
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
        down, up = _logs(equations.left_corners()), _logs(equations.unit_chains.T)
        # The root is its own left corner again after each empty sentence of a stream.
        stream = equations.grammar.boundary is None
        again = -math.log1p(-self._empty[0]) if stream else 0.0
        below = down.where(down.sources == 0)
        from_root = Links(below.sources + self.root, below.targets, below.weights + again)
        from_root = from_root.joined(Links.of([(self.root, self.root, again)]))
        self.left_corners = IndexedLinks(down.joined(from_root), self.symbols)
        self.unit_chains = IndexedLinks(up, self.symbols)


def _logs(matrix: sparse.coo_array) -> Links:
    return Links(matrix.row.astype(np.int64), matrix.col.astype(np.int64), np.log(matrix.data))
