"""Online k-means on its own."""

from __future__ import annotations

from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cascade.arguments import MAX_SEED, rectangular, whole
from cascade.engine import Archive, Segmentation, shuffled
from cascade.engine.networks import ProcessLock
from cascade.engine.options import STAGE, checked
from cascade.engine.packing import Metadata
from cascade.errors import CascadeError, warn
from cascade.models.stored import Stored

_NOT_FITTED = "there are no prototypes yet: call fit"
_LARGEST = 1e15  # squared distances stay finite in single precision


class KMeans(Stored):
    """The segmentation of a cascade, for any points.

    It starts from the best of ten k-means++ draws, each given ten Lloyd steps. Then each point
    pulls its nearest prototype `rate` of the way towards it, and prototypes that stop winning are
    reseeded. A `neighbourhood` above 0 makes it a self-organising chain of that first width.
    """

    def __init__(
        self, clusters: int, *, rate: float = 0.01, neighbourhood: float = 0.0, seed: int = 0
    ) -> None:
        given = {"clusters": clusters, "cluster_rate": rate, "neighbourhood": neighbourhood}
        self._state = Segmentation(checked(STAGE, given))
        self._seed = whole("seed", seed, 0, MAX_SEED)
        self._epochs = 0
        self._lock = ProcessLock()

    @property
    def prototypes(self) -> NDArray[np.float32]:
        """(clusters, dimensions)."""
        if not len(flat := self._state.prototypes):
            raise CascadeError(_NOT_FITTED)
        flat.flags.writeable = False
        return flat.reshape(self._state.clusters, -1)

    def fit(self, points: ArrayLike, *, epochs: int = 1, shuffle_seed: int | None = 0) -> Self:
        """Go through (count, dimensions) `epochs` more times; `shuffle_seed=None` is in order."""
        rows = self._checked(points)
        if shuffle_seed is not None:
            whole("shuffle_seed", shuffle_seed, 0, MAX_SEED)
        with self._lock():
            for _ in range(whole("epochs", epochs, 0)):
                ordered = rows
                if shuffle_seed is not None:
                    ordered = rows[shuffled(len(rows), shuffle_seed, self._epochs)]
                self._state = self._state.adapted(ordered, self._seed)
                self._epochs += 1
        if len(self._state.prototypes):
            distinct = len({prototype.tobytes() for prototype in self.prototypes})
            if distinct < self._state.clusters:
                warn(
                    f"only {distinct} of the {self._state.clusters} prototypes differ, because "
                    "there are too few distinct points; ask for fewer clusters"
                )
        return self

    def predict(self, points: ArrayLike) -> NDArray[np.int32]:
        """The nearest prototype of each point, (count,)."""
        if not self._dimensions:
            raise CascadeError(_NOT_FITTED)
        return self._state.nearest(self._checked(points))

    def __repr__(self) -> str:
        clusters, dimensions = self._state.clusters, self._dimensions
        where = f" in {dimensions} dimensions" if dimensions else ""
        epochs = "1 epoch" if self._epochs == 1 else f"{self._epochs} epochs"
        return f"<KMeans of {clusters} clusters{where}, seed {self._seed}, {epochs}>"

    @property
    def _dimensions(self) -> int:
        """0 before the first fit."""
        return len(self._state.prototypes) // self._state.clusters

    def _checked(self, points: ArrayLike) -> NDArray[np.float32]:
        rows, dimensions = rectangular("points", points), self._dimensions
        shaped = rows.ndim == 2 and rows.size and dimensions in (0, rows.shape[1])
        if not shaped or rows.dtype.kind not in "fiub":
            raise CascadeError(
                f"found points of {rows.dtype} shaped {rows.shape}; "
                f"expected numbers shaped (count, {dimensions or 'dimensions'})"
            )
        if not -_LARGEST < float(rows.min()) <= float(rows.max()) < _LARGEST:
            raise CascadeError(
                f"found points from {rows.min()} to {rows.max()}; expected within ±{_LARGEST:g}"
            )
        return np.ascontiguousarray(rows, np.float32)

    def _pack(self, archive: Archive) -> Metadata:
        with self._lock():
            archive.segmentations = [self._state]
            return {"kind": "KMeans", "seed": self._seed, "epochs": self._epochs}

    def _unpack(self, archive: Archive, metadata: Metadata) -> None:
        self._state = archive.segmentations[0]
        self._seed, self._epochs = metadata["seed"], metadata["epochs"]
        self._lock = ProcessLock()
