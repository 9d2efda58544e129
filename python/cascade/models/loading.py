"""Opening a model file of any kind."""

import os
from pathlib import Path
from typing import Any

from cascade.data.readers.files import FilePath, on_disk
from cascade.engine import Archive
from cascade.engine.model_files import claim
from cascade.engine.stored import Stored, metadata_of, unpacked
from cascade.errors import CascadeError
from cascade.limits import require_memory
from cascade.models.cascades import Cascade
from cascade.models.classifier import Classifier
from cascade.models.kmeans import KMeans
from cascade.models.model import Model
from cascade.models.network import Network
from cascade.models.ngram import NGram
from cascade.models.populations import Population, population_of
from cascade.models.predictor import Predictor
from cascade.models.transducer import Transducer

_KINDS: dict[str, type[Stored]] = {
    kind.__name__: kind
    for kind in (Cascade, Classifier, KMeans, Network, NGram, Predictor, Transducer)
}


def load(path: FilePath) -> Any:
    """Open what any model's `save` wrote. Loading runs no code from the file."""
    path = on_disk(path)
    require_memory(2 * Path(path).stat().st_size, f"opening {os.fspath(path)}")
    archive = Archive.load(path)
    try:
        model = restored(archive)
    except (AttributeError, LookupError, RecursionError, TypeError, ValueError) as error:
        raise CascadeError(f"{os.fspath(path)}: its description is unusable: {error}") from error
    claim(model.whole if isinstance(model, Population) else model, path)
    return model


def restored(archive: Archive) -> Stored | Population:
    metadata = metadata_of(archive)
    if metadata["kind"] not in _KINDS:
        raise CascadeError(f"it holds a {metadata['kind']!r:.40}, which this release lacks")
    model = unpacked(_KINDS[metadata["kind"]], archive, metadata)
    if isinstance(model, Model) and model.networks.is_population:
        return population_of(model)
    return model
