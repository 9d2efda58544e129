"""Choosing a stage's partition of the words by the mutual information of successive clusters.

One primary at one moment may not have separated the words well. So a few are trained briefly as
scouts, k-means partitions the words by each scout's first hidden layer at several epochs, and the
partition whose clusters say most about the next cluster is kept. Only training text is used.
"""

from __future__ import annotations

import hashlib
import math
import warnings
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from cascade import _core
from cascade.data import Encoded
from cascade.errors import CascadeWarning
from cascade.models import fitting
from cascade.models.model import PRIMARY_PART, Model
from cascade.models.options import Training

_SCOUTS = 4
_CHECKPOINTS = 5
_COUNTED = 1 << 20  # tokens whose successions are counted
_SAMPLED = 1024  # tokens that k-means sees, or 16 a cluster if that is more


class Successions:
    """How often each word follows each other one in a text."""

    def __init__(self, text: Encoded, across_sentences: bool) -> None:
        tokens = text.tokens[:_COUNTED]
        self.shuffled = tokens[_core.shuffled(len(tokens), 0, 0)]
        pairs = tokens[:-1].astype(np.int64) << 32 | tokens[1:]
        if not across_sentences:
            pairs = pairs[~np.isin(np.arange(1, len(tokens)), text.offsets)]
        distinct, self._counts = np.unique(pairs, return_counts=True)
        self._first, self._second = distinct >> 32, distinct & 0xFFFFFFFF

    def information(self, classes: NDArray[np.int32], count: int) -> float:
        """Between a word's class and the next word's, in nats."""
        cells = classes[self._first] * count + classes[self._second]
        joint = np.bincount(cells, self._counts, count * count).reshape(count, count)
        joint = joint / max(joint.sum(), 1)
        seen = joint > 0
        chance = np.outer(joint.sum(axis=1), joint.sum(axis=0))
        return float(joint[seen] @ np.log(joint[seen] / chance[seen]))


def choose_classes(
    model: Model, stages: Mapping[int, int], text: Successions, data: _core.Data, training: Training
) -> None:
    """Give each member its partitions. `stages` has the epochs to scout for, by position."""
    best: dict[tuple[int, int], float] = {}

    def consider(source: Model, due: list[int]) -> None:
        scouts_each = len(source._member_seeds) // len(model._member_seeds)
        for position, points in enumerate(_word_states(source) if due else []):
            for stage in due if np.isfinite(points).all() else []:
                count, place = model._stages[stage].clusters, (position // scouts_each, stage)
                classes = _partition(points, text.shuffled, count, source._member_seeds[position])
                if (score := text.information(classes, count)) > best.get(place, -math.inf):
                    best[place] = score
                    with model._members() as members:
                        members.set_classes(*place, classes.tolist())

    def after_epoch(scouts: Model) -> None:
        consider(scouts, [s for s, last in stages.items() if scouts.epochs in _checkpoints(last)])

    if model.epochs:
        consider(model, list(stages))
    seeds = [_scout_seed(seed, n) for seed in model._member_seeds for n in range(_SCOUTS)]
    scouts = model._twin(seeds, population=True)
    scouts._stages = []
    scouts._build()
    briefly = replace(
        training,
        epochs=max(stages.values()),
        callback=after_epoch,
        select="loss",
        valid_every=None,
        patience=None,
        keep=(),
        frozen=(),
        stages={},
    )
    with warnings.catch_warnings():  # a scout that diverges is only one candidate fewer
        warnings.filterwarnings("ignore", ".* members diverged", CascadeWarning)
        fitting.fit(scouts, briefly, data, None)


def _checkpoints(last: int) -> set[int]:
    return {math.ceil(last * (n + 1) / _CHECKPOINTS) for n in range(_CHECKPOINTS)}


def _scout_seed(seed: int, number: int) -> int:
    """A member's scouts are its own, whatever population it is in."""
    return int.from_bytes(hashlib.sha256(f"scout {seed} {number}".encode()).digest()[:8], "little")


def _word_states(model: Model) -> NDArray[np.float32]:
    """The first hidden layer after each word alone, (members, words, units)."""
    with model._members() as members:
        words = members.architecture(0).inputs
    alone = _core.Data(np.arange(words + 1), input_ids=np.arange(words, dtype=np.int32))
    return model._predict(alone, PRIMARY_PART, ["hidden"])["hidden.0"]


def _partition(
    points: NDArray[np.float32], tokens: NDArray[np.int32], count: int, seed: int
) -> NDArray[np.int32]:
    """K-means on a sample of tokens, so that words count by their frequency."""
    sample = np.resize(tokens, max(_SAMPLED, 16 * count))
    return _core.Segmentation(count, 0.0, 0.0, []).adapted(points[sample], seed).nearest(points)
