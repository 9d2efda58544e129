"""Opening a model file of any kind."""

import json
import os
from pathlib import Path
from typing import Any

from cascade import _core
from cascade.data.files import FilePath
from cascade.errors import CascadeError
from cascade.limits import require_memory
from cascade.models.cascades import Cascade
from cascade.models.kmeans import KMeans
from cascade.models.model import Model
from cascade.models.network import Network
from cascade.models.population import Population
from cascade.models.predictor import Predictor
from cascade.models.stored import Stored
from cascade.models.transducer import Transducer
from cascade.models.undescribed import description_of

_KINDS: dict[str, type[Stored]] = {
    kind._kind: kind for kind in (Cascade, KMeans, Network, Predictor, Transducer)
}


def load(path: FilePath) -> Any:
    """Open what any model's `save` wrote. Loading runs no code from the file."""
    require_memory(2 * Path(path).stat().st_size, f"opening {os.fspath(path)}")
    archive = _core.Archive.load(path)
    try:
        return restored(archive)
    except (AttributeError, LookupError, RecursionError, TypeError, ValueError) as error:
        raise CascadeError(f"{os.fspath(path)}: its description is unusable: {error}") from error


def restored(archive: _core.Archive) -> Any:
    metadata = json.loads(archive.metadata) if archive.metadata else description_of(archive)
    if metadata["kind"] not in _KINDS:
        raise CascadeError(f"it holds a {metadata['kind']!r:.40}, which this release lacks")
    model = object.__new__(_KINDS[metadata["kind"]])
    model._unpack(archive, metadata)
    return Population._around(model) if isinstance(model, Model) and model._is_population else model
