"""The parts of a model, as models of their own. They follow it as it trains on."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cascade.data import Text
from cascade.engine import Role
from cascade.engine.tensors import ReadOnly, Tensors
from cascade.errors import CascadeError
from cascade.models.model import Model, ModelView
from cascade.models.reading import Reader, network_scorer


class PartView(ModelView):
    def __init__(self, whole: Model, name: str) -> None:
        self._whole, self.name = whole, name

    @property
    def _model(self) -> Model:  # type: ignore[override]
        return self._whole

    @property
    def _part(self) -> str:  # type: ignore[override]
        return self.name

    def __repr__(self) -> str:
        return f"<part {self.name} of {self._whole!r}>"


class StageView(PartView):
    @property
    def associator_weights(self) -> Tensors:
        """Of a `nested` or `loose` stage, `shares`: each word's of its class."""
        members = self.networks
        with members.locked() as built:
            shares = [built.segmentation(i, self.name).shares for i in range(len(built))]
        if shares[0]:
            return ReadOnly({"shares": members.own(np.array(shares, np.float32))})
        return members.weights(self.name, Role.associator)

    @property
    def prototypes(self) -> NDArray[np.float32]:
        """(clusters, units of the primary's first hidden layer)."""
        members = self.networks
        with members.locked() as built:
            found = [built.segmentation(i, self.name) for i in range(len(built))]
        started = [each.prototypes for each in found if len(each.prototypes)]
        if not started:
            why = "its classes are fixed" if found[0].classes else "it has not started"
            raise CascadeError(f"stage {self.name!r} has no prototypes: {why}")
        missing = np.full_like(started[0], np.nan)  # a member that diverged before the start
        flat = np.stack([each.prototypes if len(each.prototypes) else missing for each in found])
        flat.flags.writeable = False
        return np.asarray(members.own(flat.reshape(len(found), found[0].clusters, -1)))


class Part(PartView, Reader):
    """A word model's primary network, or one stage."""


class Stage(StageView, Part):
    """A segmentation, a cascaded network and an associator."""

    @property
    def classes(self) -> Any:
        """A dict from each word to its class, or for a population a list of them."""
        members = self.networks
        with members.locked() as built:
            members.require_started(self.name)
            found = [built.segmentation(i, self.name).classes for i in range(len(built))]
        if not found[0]:
            raise CascadeError(
                f"stage {self.name!r} has k-means clusters, which depend on the context; see "
                "cascade.analysis.cluster_words"
            )
        return members.own([dict(zip(self.vocabulary, own, strict=True)) for own in found])

    def segment(self, text: Text) -> NDArray[np.int32]:
        """The cluster, from 0, of each step's input: one for each row of `surprisal`.

        A row's input is the word before the one that it scores.
        """
        scorer = network_scorer(self)
        return np.asarray(
            scorer.members.own(scorer.read(scorer.encode(text), "clusters")["clusters"])
        )
