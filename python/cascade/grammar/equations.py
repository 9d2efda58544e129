"""The linear and polynomial equations that a grammar's probabilities satisfy."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import splu

from cascade.grammar.rules import RuleSet, Symbol, ancestors, mistake, shortest_lengths
from cascade.limits import require_memory

Reals: TypeAlias = NDArray[np.float64]
Entries: TypeAlias = Iterable[tuple[int, int, float]]

# Nearer to the edge than this, rounding cannot tell a finite mean length from an infinite one.
_EDGE = 1e-9
# A cycle that is gone round more often than this leaves fewer than six digits in the results.
_MOST_ROUNDS = 1e10


class Equations:
    """The live rules, numbered. Nonterminals count from 0, the start; word w is ~w."""

    def __init__(self, grammar: RuleSet) -> None:
        self.grammar = grammar
        self.names = list(grammar.live)
        self.size = len(self.names)
        self.rules = [rule for rules in grammar.live.values() for rule in rules]
        self.words = list(dict.fromkeys(word for rule in self.rules for word in rule.words))
        numbers = {Symbol(name, False): i for i, name in enumerate(self.names)}
        numbers |= {Symbol(word, True): ~i for i, word in enumerate(self.words)}
        self.numbered = [
            (numbers[Symbol(r.left, False)], tuple(numbers[s] for s in r.right), r.probability)
            for r in self.rules
        ]
        shortest = shortest_lengths(self.rules)
        self.shortest = [shortest[name] for name in self.names]
        wordy = ancestors(self.rules, (Symbol(word, True) for word in self.words))
        self.silent = np.array([Symbol(name, False) not in wordy for name in self.names])
        self.mean_children = self._matrix(
            (left, child, p) for left, right, p in self.numbered for child in right if child >= 0
        )

    def _matrix(self, entries: Entries) -> sparse.csc_array:
        table = np.array(list(entries), np.float64).reshape(-1, 3)
        rows, columns = table[:, :2].T.astype(np.int32)
        return sparse.csc_array((table[:, 2], (rows, columns)), shape=(self.size, self.size))

    def _solve(self, matrix: sparse.csc_array, right: Reals) -> Reals:
        """(I - matrix)^-1 right, or NaN if there is none.

        Without pivoting, elimination adds only terms of one sign off the diagonal, so zeros
        stay exact and tiny probabilities keep their digits.
        """
        system = sparse.csc_array(sparse.identity(self.size, format="csc") - matrix)
        try:
            factors = splu(system, "MMD_AT_PLUS_A", 0.0, options={"SymmetricMode": True})
        except RuntimeError:
            return np.full(right.shape, np.nan)
        return np.asarray(factors.solve(right), np.float64)

    def _grows(self, rate: float) -> list[str]:
        """Members of the cycles that multiply their nonterminals by `rate` or more a step."""
        _, cycle = connected_components(self.mean_children, connection="strong")
        children = self.mean_children.tocoo()
        children.data = children.data * (cycle[children.row] == cycle[children.col]) / rate
        # The spectral radius of M is below 1 just when (I - M) x = 1 has a positive solution.
        totals = self._solve(children.tocsc(), np.ones(self.size))
        return [self.names[i] for i in np.flatnonzero(~(totals > 0))]

    @cached_property
    def unbounded(self) -> list[str]:
        """Nonterminals whose recursion makes the expected size of a tree infinite."""
        return self._grows(1 - _EDGE)

    @cached_property
    def explosive(self) -> list[str]:
        """Nonterminals whose recursion may never end."""
        return self._grows(1 + _EDGE) if self.unbounded else []

    def mean_length(self) -> float:
        if self.unbounded:
            return np.inf
        words = np.zeros(self.size)
        for left, right, p in self.numbered:
            words[left] += p * sum(symbol < 0 for symbol in right)
        return float(np.nan_to_num(self._solve(self.mean_children, words)[0], nan=np.inf))

    def termination_probability(self) -> float:
        terms = [(a, tuple(s for s in right if s >= 0), p) for a, right, p in self.numbered]
        return float(self._least_solution(terms)[0])

    @cached_property
    def empty(self) -> list[float]:
        """The probability that each nonterminal derives no words."""
        terms = [
            (left, tuple(s for s in right if not self.silent[s]), p)
            for left, right, p in self.numbered
            if not self.silent[left] and all(s >= 0 and not self.shortest[s] for s in right)
        ]
        return list(np.where(self.silent, 1.0, self._least_solution(terms)).tolist())

    def empty_probability(self, symbol: int) -> float:
        return self.empty[symbol] if symbol >= 0 else 0.0

    def _least_solution(self, terms: list[tuple[int, tuple[int, ...], float]]) -> Reals:
        """Solve x[left] = the sum of p * prod(x[right]). From zero, Newton's method rises to it."""
        merged: defaultdict[tuple[int, tuple[int, ...]], float] = defaultdict(float)
        for left, right, p in terms:
            merged[left, right] += p
        x = np.zeros(self.size)
        for _ in range(200 if merged else 0):
            known, value, slopes = x.tolist(), np.zeros(self.size), []
            for (left, right), p in merged.items():
                factors = [known[symbol] for symbol in right]
                others, product = _products_of_others(factors)
                value[left] += p * product
                slopes += [(left, s, p * other) for s, other in zip(right, others, strict=True)]
            step = self._solve(self._matrix(slopes), value - x)
            if not np.isfinite(step).all():
                break
            x = np.clip(x + step, x, 1.0)
            if (step <= 1e-15 * x).all():
                break
        return x

    def left_corners(self) -> sparse.coo_array:
        """[A, B]: the expected number of Bs at the left edge of an A, itself included."""
        entries = []
        for left, right, p in self.numbered:
            for symbol in right:
                if symbol < 0 or not p:
                    break
                entries.append((left, symbol, p))
                p *= self.empty[symbol]
        return self._closure(entries)

    @cached_property
    def unit_chains(self) -> sparse.coo_array:
        """[A, B]: the total probability of the ways in which A derives a lone B."""
        entries = []
        for left, right, p in self.numbered:
            others, _ = _products_of_others([self.empty_probability(s) for s in right])
            entries += [
                (left, s, p * e) for s, e in zip(right, others, strict=True) if s >= 0 and e
            ]
        return self._closure(entries)

    def _closure(self, entries: Entries) -> sparse.coo_array:
        """I + P + P^2 + ..., over the nonterminals that can derive a word."""
        require_memory(80 * self.size**2, f"a grammar of {self.size:,} nonterminals")
        step = self._matrix(entry for entry in entries if not self.silent[entry[1]])
        closure = self._solve(step, np.eye(self.size))
        if not ((closure >= 0) & (closure < _MOST_ROUNDS)).all():
            raise mistake(
                self.grammar.source,
                0,
                "a cycle of rules is left with a probability too small to tell from zero, so "
                "next-word probabilities cannot be computed; raise the smallest weights",
            )
        return sparse.coo_array(closure)


def _products_of_others(factors: list[float]) -> tuple[list[float], float]:
    """For each factor the product of the others, without dividing, and the product of all."""
    others, product = [], 1.0
    for factor in factors:
        others.append(product)
        product *= factor
    after = 1.0
    for position in reversed(range(len(factors))):
        others[position] *= after
        after *= factors[position]
    return others, product
