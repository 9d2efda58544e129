"""The gate that `auto` sets from a training text, which keeps what the stages know of its gaps.

docs/reference/auto.md gives the reasons for the numbers here.
"""

from __future__ import annotations

from collections.abc import Callable
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from cascade.cascades.classes import COUNTED, nesting_of
from cascade.cascades.gate import Shares, hedged, likeliest_shares, part_names
from cascade.data import Encoded
from cascade.engine import Steps
from cascade.engine.design import LARGE_VOCABULARY, LOOSE, NESTED, StageDesign, most_classes
from cascade.engine.each import per_member
from cascade.engine.networks import Networks
from cascade.engine.options import PRIMARY

BUDGET = 0.17  # bits a word that filling gaps may cost on the training text
_GRID = np.linspace(0, 0.85, 18)  # of the nested stage's share
_HEDGES = (0.4, 0.3, 0.2, 0.15, 0.1, 0.05)  # of the loose stage's
_HEDGING = 0.05  # bits a word that it may cost, where no gap was found
_OVERFITTED = 0.15  # what is taken from a primary that has a weight for every token


def shares_for_text(
    networks: Networks, sample: Steps, tokens: int, sentences: Callable[[], Encoded]
) -> Shares:
    """From a sample of a training text of so many tokens. `sentences` gives all of it."""
    # The training text flatters the primary, the more so the more weights it has.
    flattery = _OVERFITTED * min(1.0, networks.architecture().weight_count / tokens)
    if counted := counted_stages(networks):
        return _counted_shares(networks, sample, counted, flattery)
    if networks.has_first_defaults:
        return hedged(likeliest_shares(networks, sample))
    if (size := _size_of_gaps(sentences(), networks.architecture().inputs)) > 0:
        return _equal_shares(networks, sample, size)
    return hedged(likeliest_shares(networks, sample), flattery)


def counted_stages(networks: Networks) -> tuple[int, int] | None:
    """The places of the first nested and the first loose stage that have started. Where there is
    only one of them, it stands for both.
    """
    started = networks.started_stages
    places: dict[str, int] = {}
    for place, stage in enumerate(networks.stages):
        if stage.is_counted and stage.name in started:
            places.setdefault(stage.segmentation, place)
    if not places:
        return None
    either = next(iter(places.values()))
    return places.get(NESTED, either), places.get(LOOSE, either)


def _counted_shares(
    networks: Networks, sample: Steps, places: tuple[int, int], flattery: float
) -> Shares:
    nested, loose = places
    primary = networks.log_probabilities(sample, PRIMARY)
    stages = [networks.log_probabilities(sample, networks.stage_names[place]) for place in places]
    shares = np.zeros((len(networks.seeds), len(part_names(networks))))
    for member, own in enumerate(per_member(networks.blueprints, len(shares))):
        # How many times likelier than the primary each stage finds each word.
        ratios = np.exp([(logs[member] - primary[member]).clip(-80, 80) for logs in stages])
        main, hedge = _main_and_hedge(ratios, own.stages[nested], own.stages[loose], flattery)
        shares[member, 0], shares[member, 1 + nested] = 1 - main - hedge, main
        shares[member, 1 + loose] += hedge
    return shares


def _main_and_hedge(
    ratios: NDArray[np.float32], nested: StageDesign, loose: StageDesign, flattery: float
) -> tuple[float, float]:
    def costs(hedge: float) -> NDArray[np.float64]:
        """In bits a word beyond the primary's, for each share of the grid that leaves it some."""
        main = _GRID[_GRID + hedge < 0.96, None].astype(np.float32)
        mixed = 1 - main - hedge + main * ratios[0] + hedge * ratios[1]
        return np.asarray(-np.log2(mixed).mean(axis=1, dtype=np.float64))

    hedge = _HEDGES[-1] if loose.hedges else 0.0
    if nested.gaps and (affordable := _GRID[costs(hedge) <= BUDGET]).size:
        return float(affordable[-1]), hedge
    if loose.hedges:
        most = costs(0).min() + _HEDGING
        hedge = next((share for share in _HEDGES if costs(share).min() <= most), 0.0)
    likeliest = float(_GRID[costs(hedge).argmin()])
    if nested.clean:  # any gap that was missed is in its classes, and so is learnt all the better
        likeliest = min(likeliest, (1 - hedge) / 2)
    spare = flattery * (1 - likeliest - hedge)
    return likeliest + 0.8 * spare, hedge + 0.2 * spare


def _size_of_gaps(text: Encoded, words: int) -> float:
    """In bits a word: what the two classes before a word say of it beyond its nested class."""
    if words > LARGE_VOCABULARY:  # such a text does not nest
        return 0.0
    tokens, most = text.tokens[:COUNTED], most_classes(NESTED, words)
    found = nesting_of(text, words, most, most)
    if not found.gaps:
        return 0.0
    fine, nested = np.array(found.fine)[tokens], np.array(found.nested)[tokens]
    context = (np.roll(nested, 2) * most + np.roll(nested, 1)) * most
    given_class = _entropy(fine) - _entropy(nested)
    return given_class - (_entropy(context + fine) - _entropy(context + nested))


def _entropy(labels: NDArray[np.int64]) -> float:
    """In bits, with Miller and Madow's correction."""
    shares = np.unique(labels, return_counts=True)[1] / len(labels)
    return float(-shares @ np.log2(shares) + (len(shares) - 1) / (2 * len(labels) * np.log(2)))


def _equal_shares(networks: Networks, sample: Steps, size: float) -> Shares:
    """For stages that were not counted, in a text with gaps of this size.

    They may cost what the gaps do, times the part of their own loss that the gaps explain.
    """
    names = networks.stage_names
    logs = {
        part: networks.log_probabilities(sample, part)
        for part in (PRIMARY, *networks.started_stages)
    }
    in_use = ~np.array([networks.silent(name) for name in names]).T
    shares = np.zeros((len(networks.seeds), 1 + len(names)))
    shares[:, 0] = 1
    for member in np.flatnonzero(in_use.any(axis=1)):
        stages = np.array([logs[name][member] for name in compress(names, in_use[member])])
        ratio = np.exp((stages - logs[PRIMARY][member]).clip(-80, 80)).mean(axis=0)
        costs = -np.log2(1 + _GRID[:, None] * (ratio - 1)).mean(axis=1)
        explained = size / max(size, -np.log2(ratio).mean())
        share = _GRID[costs <= min(BUDGET, size * explained)].max(initial=0)
        shares[member] = 1 - share, *(in_use[member] * share / len(stages))
    return shares
