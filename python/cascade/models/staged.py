"""Models that can carry stages, and the gate that mixes their predictions."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from cascade import _core
from cascade.data.corpus import normal_word
from cascade.errors import CascadeError
from cascade.limits import MAX_CLUSTERS, MAX_STAGES, require_at_most
from cascade.models.arguments import number, one_of, only_known, whole
from cascade.models.design import StageDesign, parse_layers
from cascade.models.model import PRIMARY_PART, Model
from cascade.models.options import PRIMARY

SEGMENTATIONS = ("kmeans", "information")


class Staged(Model):
    def add_stage(
        self,
        clusters: int | None = None,
        *,
        classes: Mapping[str, Hashable] | Sequence[int] | None = None,
        segmentation: str = "kmeans",
        name: str | None = None,
        hidden: str | None = None,
        activation: str | None = None,
        output: str | None = None,
        loss: str | None = None,
        initial_context: float | None = None,
        cluster_rate: float = 0.01,
        neighbourhood: float = 0.0,
        delay: float | None = None,
        delay_steps: int | None = None,
    ) -> Self:
        """Attach a segmentation, a cascaded network and an associator. The next `fit` trains them.

        Args:
            clusters: K, for k-means on the primary's first hidden layer.
            classes: In place of that, each word's class (for a Network, each input id's).
            segmentation: `kmeans` follows the primary as it learns. For a Cascade, `information`
                trains four primaries for `delay` epochs first, and fixes the partition of the words
                with the most mutual information between successive clusters.
            name: By default, K.
            hidden: The cascaded network's hidden layers; by default 2K recurrent units, 8 to 64.
            activation: This and `initial_context` default to the primary's.
            output: With `loss`, the cascaded network's. It defaults to softmax.
            cluster_rate: How far a prototype moves towards each point that it wins.
            neighbourhood: Above 0, the first width of a self-organising map's.
            delay: Epochs before it starts, or `delay_steps`; by default a fifth of the next fit,
                and at most ten epochs.
        """
        if (clusters is None) == (classes is None):
            raise CascadeError("a stage needs either a number of clusters or classes=")
        if not parse_layers(self._design.hidden):
            raise CascadeError("a stage segments the first hidden layer, and the primary has none")
        numbered, count = _numbered(classes) if classes is not None else (None, clusters)
        count = whole("the number of clusters", count, 1, MAX_CLUSTERS)
        inherits_context = initial_context is None and activation is None
        cascaded = replace(
            self._design,
            hidden=f"{min(max(2 * count, 8), 64)}R" if hidden is None else hidden,
            activation=activation or self._design.activation,
            output=output or "softmax",
            loss=loss,
            initial_context=self._design.initial_context if inherits_context else initial_context,
        )
        name = str(count if name is None else name)
        informative = bool(one_of("segmentation", segmentation, SEGMENTATIONS))
        stage = StageDesign(
            name,
            count,
            cascaded,
            cluster_rate,
            neighbourhood,
            numbered,
            delay,
            delay_steps,
            informative,
        )
        with self._lock:
            if name in self.stages:
                raise CascadeError(f"there is a stage named {name!r} already; give another name=")
            require_at_most(len(self._stages) + 1, MAX_STAGES, "stages")
            if self._built is not None:
                with self._members() as members:
                    self._attach(members, stage)
            self._stages.append(stage)
        return self

    @property
    def stages(self) -> list[str]:
        """The stages' names."""
        return [stage.name for stage in self._stages]

    @property
    def gate(self) -> dict[str, Any]:
        """Each part's share in the prediction. A stage has none until it starts."""
        with self._members() as members:
            shares = np.array(members.gate_shares).T
        names = [PRIMARY, *self.stages]
        return {
            n: s if self._is_population else float(s[0]) for n, s in zip(names, shares, strict=True)
        }

    def _gate_weights(self, weights: Mapping[Any, float]) -> list[float]:
        names = [PRIMARY, *self.stages]
        given = {str(name): number(f"the weight of {name}", w) for name, w in weights.items()}
        only_known("part", given, names)
        if not given or min(given.values()) < 0 or max(given.values()) == 0:
            raise CascadeError(f"found the gate {given}; expected weights of 0 or more, not all 0")
        return [given.get(name, 0.0) / max(given.values()) for name in names]

    def _set_gate(self, weights: Sequence[float]) -> None:
        with self._members() as members:
            for member in range(len(members)):
                members.set_gate(member, weights)

    def _fit_gate(self, data: _core.Data) -> None:
        """Give each member the mixture under which the data is likeliest."""
        with self._members() as members:
            parts = [PRIMARY_PART] + [
                s for s in range(len(self._stages)) if any(members.started(s))
            ]
            wanted = ["log_probabilities"]
            logs = [self._predict(data, p, wanted, normalise=True)[wanted[0]] for p in parts]
            for member in np.flatnonzero(np.logical_not(members.diverged)):
                weights = np.zeros(len(self._stages) + 1)
                weights[np.add(parts, 1)] = likeliest_mixture(np.array([x[member] for x in logs]))
                members.set_gate(int(member), weights.tolist())


def likeliest_mixture(logs: NDArray[np.float64]) -> NDArray[np.float64]:
    """Expectation-maximisation, from the parts' log probabilities (parts, steps)."""
    likelihoods = np.exp(logs - logs.max(axis=0))
    weights = np.full(len(logs), 1 / len(logs))
    for _ in range(500):
        before = weights
        weights = weights * (likelihoods @ (1 / (weights @ likelihoods))) / logs.shape[1]
        if np.abs(weights - before).max() < 1e-5:
            break
    return weights


def _numbered(
    classes: Mapping[str, Hashable] | Sequence[int],
) -> tuple[dict[str, int] | list[int], int]:
    """Classes as numbers from 0 (those of words in order of first mention), and their count."""
    if isinstance(classes, Mapping):
        numbers: dict[Hashable, int] = {}
        by_word = {normal_word(w): numbers.setdefault(c, len(numbers)) for w, c in classes.items()}
        return by_word, len(numbers)
    by_id = [whole("an input's class", label, -1, MAX_CLUSTERS - 1) for label in classes]
    return by_id, max(by_id, default=-1) + 1
