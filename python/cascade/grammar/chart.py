"""Exact next-word probabilities by Stolcke's probabilistic Earley parser (1995).

An *item* is a dotted rule and the position where it began, packed as `origin * states + state`.
Its weight is its forward probability divided by the probability of the prefix. Weights are logs,
since scaling alone would lose a reading that a long prefix makes 1e-400 times less likely than
another, and that the next word may prove right.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from cascade.grammar.equations import Reals
from cascade.grammar.links import Indices, Links, merged, totals
from cascade.grammar.transitions import Transitions
from cascade.limits import require_memory

_CACHE_BYTES = 64_000_000
_COLUMN_OVERHEAD = 1_500  # bytes of Python objects
# Shortcuts pay where few items are alive, and cost more than they save in a dense chart.
_MOST_SHORTCUTS = 24


@dataclass(eq=False, slots=True)
class Column:
    """All that later words need to know about one position. It never changes once built.

    Attributes:
        expected: The forward weight of each symbol being predicted here, (symbols,). For a
            terminal, that is its probability as the next word.
        links: From a symbol that begins here to the items that it advances.
        effects: What completing one nonterminal that began here leads to, kept on first use.
    """

    expected: Reals
    links: Links
    effects: dict[int, tuple[Indices, Reals]] = field(default_factory=dict)


class Chart:
    """Parses sentences from left to right, and shares the columns of their common prefixes."""

    def __init__(self, tables: Transitions) -> None:
        self._tables = tables
        nothing = np.zeros(0, np.int64)
        root = totals(np.array([tables.root]), np.zeros(1), tables.symbols)
        self._first = self._predict([], root, Links(nothing, nothing, np.zeros(0)))
        self._cache: dict[tuple[Column, int], Column] = {}
        self._cached_bytes = 0

    def expectations(self, terminals: Sequence[int]) -> Iterator[Reals]:
        """Before each terminal, `Column.expected`. It stops after an impossible one."""
        size = len(terminals) * (_COLUMN_OVERHEAD + self._first.expected.nbytes)
        require_memory(size, f"parsing a sentence of {len(terminals):,} words")
        columns = [self._first]
        for position, terminal in enumerate(terminals, start=1):
            last = columns[-1]
            yield last.expected
            if position == len(terminals) or last.expected[terminal] == -np.inf:
                return
            column = self._cache.get((last, terminal))
            if column is None:
                column = self._scan(columns, terminal)
                self._remember(last, terminal, column)
            columns.append(column)

    def _remember(self, last: Column, terminal: int, column: Column) -> None:
        self._cached_bytes += _COLUMN_OVERHEAD + column.expected.nbytes
        self._cached_bytes += 3 * column.links.weights.nbytes
        if self._cached_bytes > _CACHE_BYTES:
            self._cache, self._cached_bytes = {}, 0
        self._cache[last, terminal] = column

    def _scan(self, columns: list[Column], terminal: int) -> Column:
        """The next column: pass the terminal, then complete phrases from the shortest up."""
        tables, last = self._tables, columns[-1]
        inner = np.full(tables.symbols, -np.inf)
        inner[terminal] = -last.expected[terminal]
        states, weights = tables.word_starts.follow(inner)
        weights = weights + last.expected[tables.parent[states]]
        begun = weights > -np.inf
        items, forward = last.links.follow(inner)
        items = np.concatenate([items, states[begun] + (len(columns) - 1) * tables.states])
        forward = np.concatenate([forward, weights[begun]])

        waiting_items, waiting_forward = [], []
        while True:
            complete = items % tables.states < tables.nonterminals
            waiting_items.append(items[~complete])
            waiting_forward.append(forward[~complete])
            items, forward = items[complete], forward[complete]
            if not len(items):
                break
            origin = int(items.max()) // tables.states
            parents = items - origin * tables.states
            now = parents >= 0
            advanced, weights = self._complete(columns[origin], parents[now], forward[now])
            items = np.concatenate([items[~now], advanced])
            forward = np.concatenate([forward[~now], weights])
            if len(items) > 512:
                items, forward = merged(items, forward)
        items, forward = merged(np.concatenate(waiting_items), np.concatenate(waiting_forward))
        states = items % tables.states
        awaited = totals(tables.awaited[states], forward, tables.symbols)
        return self._predict(columns, awaited, self._moves(items, states, forward))

    def _complete(self, origin: Column, parents: Indices, forward: Reals) -> tuple[Indices, Reals]:
        """The items advanced by phrases that began at `origin` and have these forward weights."""
        tables = self._tables
        inner = totals(parents, forward - origin.expected[parents], tables.nonterminals)
        return origin.links.follow(totals(*tables.unit_chains.follow(inner), tables.symbols))

    def _moves(self, items: Indices, states: Indices, forward: Reals) -> Links:
        tables = self._tables
        each, targets, weights = tables.moves.leaving(states)
        origins = (items - states)[each]
        return Links(tables.awaited[states[each]], origins + targets, forward[each] + weights)

    def _predict(self, columns: list[Column], awaited: Reals, moves: Links) -> Column:
        tables = self._tables
        expected = totals(*tables.left_corners.follow(awaited), tables.symbols)
        words = totals(*tables.first_words.follow(expected), tables.symbols)
        expected[tables.nonterminals :] = np.logaddexp(words, awaited)[tables.nonterminals :]
        symbols, states, weights = tables.phrase_starts
        weights = weights + expected[tables.parent[states]]
        starts = Links(symbols, states + len(columns) * tables.states, weights)
        links = self._shortcut(columns, moves).joined(starts.where(weights > -np.inf))
        return Column(expected, links)

    def _shortcut(self, columns: list[Column], moves: Links) -> Links:
        """Replace moves that only end a phrase by what ending it leads to (after Leo, 1991).

        Without this, right recursion unwinds its whole chain of phrases after every word.
        """
        tables = self._tables
        ending = moves.targets % tables.states < tables.nonterminals
        (chosen,) = (ending & (moves.sources < tables.nonterminals)).nonzero()
        if not len(chosen) or len(chosen) > _MOST_SHORTCUTS**2:
            return moves
        ends = moves.targets[chosen].tolist()
        if len(set(ends)) > _MOST_SHORTCUTS:
            return moves
        kept, parts = np.ones(len(ending), np.bool_), []
        for move, end in zip(chosen.tolist(), ends, strict=True):
            items, weights = self._effect(columns[end // tables.states], end % tables.states)
            if len(items) <= _MOST_SHORTCUTS:
                kept[move] = False
                parts.append(
                    (items * tables.symbols + moves.sources[move], weights + moves.weights[move])
                )
        if not parts:
            return moves
        keys, weights = merged(*map(np.concatenate, zip(*parts, strict=True)))
        items, symbols = np.divmod(keys, tables.symbols)
        return moves.where(kept).joined(Links(symbols, items, weights))

    def _effect(self, origin: Column, parent: int) -> tuple[Indices, Reals]:
        if parent not in origin.effects:
            origin.effects[parent] = merged(
                *self._complete(origin, np.array([parent]), np.zeros(1))
            )
        return origin.effects[parent]
