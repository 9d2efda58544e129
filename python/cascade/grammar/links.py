"""Sparse matrices of log weights."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from cascade.grammar.equations import Reals

Indices: TypeAlias = NDArray[np.int64]

# Below this, going through every link is quicker than looking the right ones up.
_FEW_LINKS = 4096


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


class IndexedLinks:
    """Links that are followed many times, sorted so that only live sources cost anything."""

    def __init__(self, links: Links, sources: int) -> None:
        order = links.sources.argsort(kind="stable")
        self._links = Links(links.sources[order], links.targets[order], links.weights[order])
        self._firsts = np.searchsorted(self._links.sources, np.arange(sources + 1))

    def leaving(self, sources: Indices) -> Links:
        """The links from these sources, each renamed to its position in `sources`."""
        firsts = self._firsts[sources]
        counts = self._firsts[sources + 1] - firsts
        each = np.repeat(np.arange(len(sources)), counts)
        chosen = np.arange(len(each)) + (firsts + counts - np.cumsum(counts))[each]
        return Links(each, self._links.targets[chosen], self._links.weights[chosen])

    def follow(self, values: Reals) -> tuple[Indices, Reals]:
        if len(self._links.sources) < _FEW_LINKS:
            return self._links.follow(values)
        (alive,) = (values > -np.inf).nonzero()
        return self.leaving(alive).follow(values[alive])


def totals(targets: Indices, weights: Reals, size: int) -> Reals:
    """The log of the sum of each target's weights, (size,)."""
    sums = np.full(size, -np.inf)
    np.logaddexp.at(sums, targets, weights)
    return sums


def merged(keys: Indices, weights: Reals) -> tuple[Indices, Reals]:
    """Each key once, with the log of the sum of its weights."""
    if len(keys) < 2:
        return keys, weights
    order = keys.argsort(kind="stable")
    keys = keys[order]
    new = np.ones(len(keys), np.bool_)
    np.not_equal(keys[1:], keys[:-1], out=new[1:])
    (firsts,) = new.nonzero()
    return keys[firsts], np.logaddexp.reduceat(weights[order], firsts)
