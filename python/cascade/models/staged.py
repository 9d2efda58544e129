"""Stages, and the gate that mixes their predictions with the primary's."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, Self

import numpy as np

from cascade.arguments import whole
from cascade.data.corpus import normal_word
from cascade.engine.design import AUTO, LOOSE, NESTED, StageDesign
from cascade.engine.each import spread
from cascade.engine.gate import Gate, fit_gate, set_gate
from cascade.engine.options import DEFAULTS, PRIMARY
from cascade.engine.tensors import ReadOnly
from cascade.errors import CascadeError
from cascade.limits import MAX_CLUSTERS
from cascade.models.explaining import explanation
from cascade.models.model import ModelView
from cascade.tasks.words import Words


class Staged(ModelView):
    def add_stage(
        self,
        clusters: int | str | None = None,
        *,
        classes: Mapping[str, Hashable] | Sequence[int] | None = None,
        segmentation: str = DEFAULTS["segmentation"],
        name: str | None = None,
        hidden: str | None = None,
        activation: str | None = None,
        output: str | None = None,
        loss: str | None = None,
        initial_context: float | None = None,
        cluster_rate: float = DEFAULTS["cluster_rate"],
        neighbourhood: float = DEFAULTS["neighbourhood"],
        delay: float | None = None,
        delay_steps: int | None = None,
    ) -> Self:
        """Attach a segmentation, a cascaded network and an associator. The next `fit` trains them.

        Args:
            clusters: K, for k-means on the primary's first hidden layer. `auto` adds several stages
                and sets the gate to `auto`: `nested` and `loose` ones, or for a Network K = 2, 4, 8
                and 16.
            classes: In place of that, each word's class (for a Network, each input id's).
            segmentation: `kmeans` follows the primary as it learns. For a Cascade, `information`
                trains four primaries for `delay` epochs first, and fixes the partition of the words
                with the most mutual information between successive clusters. `nested` and `loose`
                find word classes that see through gaps, and need no K.
            name: By default, K.
            hidden: The cascaded network's hidden layers; by default 2K recurrent units, 8 to 64.
            activation: This and `initial_context` default to the primary's.
            output: With `loss`, the cascaded network's. It defaults to softmax.
            cluster_rate: How far a prototype moves towards each point that it wins.
            neighbourhood: Above 0, the first width of a self-organising map's.
            delay: Epochs before it starts, or `delay_steps`; by default a fifth of the next fit,
                and at most ten epochs.
        """
        given = {k: v for k, v in locals().items() if k not in ("self", "classes")}
        if isinstance(clusters, str) and clusters.lower() == AUTO:
            if (classes, name, segmentation) != (None, None, DEFAULTS["segmentation"]):
                raise CascadeError("auto chooses its stages' classes, names and segmentations")
            for own in self.task.automatic_stages():
                self.add_stage(**{**given, "clusters": None, **own})
            set_gate(self.networks, AUTO)
            return self
        if (clusters is None) == (classes is None) and segmentation not in (NESTED, LOOSE):
            raise CascadeError("a stage needs either a number of clusters or classes=")
        numbered, count = (None, clusters) if classes is None else _numbered(classes)
        given |= {"clusters": count, "name": None if name is None else str(name)}
        self.networks.add_stage(
            lambda primary: StageDesign.of(primary, given, numbered), self.task.stage_classes
        )
        return self

    @property
    def stages(self) -> list[str]:
        """The stages' names."""
        return self.networks.stage_names

    @property
    def gate(self) -> dict[str, Any]:
        """Each part's share; a population's are arrays. A stage has none until it starts."""
        members = self.networks
        with members.locked() as built:
            shares = np.array(built.gate_shares).T
        names = [PRIMARY, *self.stages]
        own = shares if members.is_population else shares[:, 0].tolist()
        return ReadOnly(dict(zip(names, own, strict=True)))

    def explain(self) -> str:
        """The stages' classes, the gaps that they fill, and the gate's shares and reasons."""
        return "\n".join("\n  ".join([heading, *items]) for heading, items in explanation_of(self))

    def set_gate(self, gate: Gate, valid: object = None) -> None:
        """Choose how the parts are mixed.

        Args:
            gate: `uniform` or None; weights by part, for a population either numbers or arrays as
                in `gate`; or `fitted`: on `valid` now, and on its validation data after each fit.
                Validation data has the training data's gaps, so a fitted gate undoes what stages
                generalise to them. `auto` is set from the training data after each fit, or from
                `valid` now, and keeps that.
            valid: Text, or a Network's (inputs, targets).
        """
        members = self.networks
        task = self.task
        ways = {"fitted": task.fitted_gate, AUTO: task.automatic_gate}
        fitting = ways.get(gate) if isinstance(gate, str) else None
        is_in_use = members.epochs and members.started_stages
        if fitting and valid is None and is_in_use and gate != members.gate:
            raise CascadeError(
                f"the {gate} gate of a trained model is set from data; expected "
                f"set_gate({gate!r}, text)"
            )
        if fitting and valid is not None:
            fit_gate(members, spread(valid, members.size, "valid"), fitting)
        set_gate(members, gate)


def explanation_of(model: ModelView) -> list[tuple[str, list[str]]]:
    members, task = model.networks, model.task
    if not members.epochs:
        raise CascadeError("the model has chosen nothing yet: fit it")
    inputs = map(str, range(members.architecture().inputs))
    return explanation(members, list(task.vocabulary if isinstance(task, Words) else inputs))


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
