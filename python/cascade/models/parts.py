"""The parts of a word model, as predictors of their own. They follow it as it trains on."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from cascade.data import Text, Tokenizer, Vocabulary
from cascade.errors import CascadeError
from cascade.models.model import Model
from cascade.models.reading import Reader
from cascade.models.tensors import Tensors


class Part(Reader):
    """The primary network, or one stage."""

    def __init__(self, whole: Reader, number: int, name: str) -> None:
        self._whole, self._number = whole, number
        self.name = name

    @property
    def _source(self) -> tuple[Model, int]:
        return self._whole._source[0], self._number

    @property
    def vocabulary(self) -> Vocabulary:
        return self._whole.vocabulary

    @property
    def boundary(self) -> str | None:
        return self._whole.boundary

    @property
    def tokenizer(self) -> Tokenizer:
        return self._whole.tokenizer

    @property
    def _network(self) -> int:
        return max(0, 1 + 2 * self._number)

    @property
    def weights(self) -> Tensors:
        """The primary's, or a stage's cascaded network's."""
        return self._source[0]._weights_of(self._network)

    def set_weights(self, weights: Mapping[str, ArrayLike]) -> None:
        self._source[0]._set_weights_of(self._network, weights)

    def __repr__(self) -> str:
        return f"<part {self.name} of {self._whole!r}>"


class Stage(Part):
    """A segmentation, a cascaded network and an associator."""

    @property
    def associator_weights(self) -> Tensors:
        return self._source[0]._weights_of(self._network + 1)

    @property
    def prototypes(self) -> Any:
        """(clusters, units of the primary's first hidden layer)."""
        model = self._source[0]
        with model._members() as members:
            found = [members.segmentation(i, self._number) for i in range(len(members))]
        started = [each.prototypes for each in found if len(each.prototypes)]
        if not started:
            why = "its classes are fixed" if found[0].classes else "it has not started"
            raise CascadeError(f"stage {self.name!r} has no prototypes: {why}")
        missing = np.full_like(started[0], np.nan)  # a member that diverged before the start
        flat = np.stack([each.prototypes if len(each.prototypes) else missing for each in found])
        return model._own(flat.reshape(len(found), found[0].clusters, -1))

    def segment(self, text: Text) -> Any:
        """The cluster, from 0, of each step's input: one for each row of `surprisal`.

        A row's input is the word before the one that it scores.
        """
        return self._source[0]._own(self._read(self._encode(text), "clusters")["clusters"])
