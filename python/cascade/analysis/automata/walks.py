"""Strings made by following an automaton's arcs, to try it where the data seldom goes."""

import numpy as np
from numpy.typing import NDArray

from cascade.analysis.automata.graphs import Table, paths, visited
from cascade.analysis.automata.machines import ProbabilisticAutomaton, likely
from cascade.data import Encoded
from cascade.data.ragged import Ids, Offsets, offsets_of

_WALKS = 1000
_MOST_WORDS = 200_000  # in all of them


def labeled_walks(
    table: Table, kinds: NDArray[np.intp], longest: int, seed: int
) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
    """Walks that keep clear of sinks, each with its own taste in symbols, and end at any label.

    The strings of a language are often few, so random ones would test little but the sink.
    """
    random, (count, symbols) = np.random.default_rng(seed), table.shape
    alive = ~(table == np.arange(count)[:, None]).all(axis=1)
    # For each label, the distance from each state to the nearest that has it.
    distances = np.where(kinds == np.unique(kinds)[:, None], 0, np.inf)
    for _ in range(count):
        distances = np.minimum(distances, distances[:, table].min(axis=2) + 1)
    tastes = random.dirichlet(np.full(symbols, 0.7), _WALKS) + 1e-3
    lengths, goals = (
        random.integers(longest, size=_WALKS),
        random.integers(len(distances), size=_WALKS),
    )
    states, steps = np.zeros(_WALKS, np.intp), []
    for position in range(longest + count):
        ahead, left = table[states], distances[goals, states]
        nearer = distances[goals[:, None], ahead] < left[:, None]
        allowed = np.where((position < lengths)[:, None], alive[ahead] + 1e-9, nearer)
        chosen = (tastes * allowed / random.exponential(size=tastes.shape)).argmax(axis=1)
        going = allowed.any(axis=1)
        states = np.where(going, table[states, chosen], states)
        steps.append(np.where(going, chosen, -1))
    walks = np.array(steps, np.int32).T
    return walks[walks >= 0], offsets_of((walks >= 0).sum(axis=1))


def over_untried_arcs(
    machine: ProbabilisticAutomaton, tokens: Ids, offsets: Offsets
) -> list[list[int]]:
    """A way over each arc that no sentence takes, and whose end is therefore only a guess."""
    arcs = likely(machine.probabilities) & (np.array(machine.alphabet) != machine.boundary)
    ways = paths(machine.transitions, arcs)
    arcs[visited(machine.transitions, tokens, offsets)[0], tokens] = False
    return [[*ways[state], word] for state, word in np.argwhere(arcs).tolist() if state in ways]


def likely_walks(machine: ProbabilisticAutomaton, longest: int, seed: int) -> Encoded:
    """Walks along its arcs, each with its own taste, so that the unlikely ones are tried too."""
    random, arcs = np.random.default_rng(seed), likely(machine.probabilities)
    count = max(20, min(_WALKS, (1 << 24) // (longest * arcs.shape[1])))
    tastes = random.exponential(size=(count, arcs.shape[1]))
    ends = np.array(machine.alphabet) == machine.boundary
    states, going, steps = np.zeros(count, np.intp), np.ones(count, bool), []
    for _ in range(min(longest, _MOST_WORDS // count)):
        chosen = (tastes * arcs[states] / random.exponential(size=tastes.shape)).argmax(axis=1)
        steps.append(np.where(going, chosen, -1))
        states, going = machine.transitions[states, chosen], going & ~ends[chosen]
    walks = np.array(steps, np.int32).T
    tokens = walks[walks >= 0]
    return Encoded(tokens, offsets_of((walks >= 0).sum(axis=1)), np.zeros(len(tokens), bool))
