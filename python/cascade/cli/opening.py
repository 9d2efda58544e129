"""Opening the model or grammar that a command names."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import cascade
from cascade.errors import CascadeError, CascadeWarning

if TYPE_CHECKING:
    from cascade.prediction import LanguageModel


def open_model(
    name: str, part: str | None = None, encoding: str = "utf-8", *, ensemble: bool = False
) -> Any:
    """A saved model of any kind or a grammar, the named part of a model, or its members' mean."""
    from cascade.models.ensemble import Ensemble
    from cascade.models.model import ModelView

    model = cascade.load(name) if _is_model_file(name, encoding) else open_grammar(name, encoding)
    if isinstance(model, ModelView) and model.networks.unfinished:
        message = f"{name} is from a run that has not finished; `cascade train --resume` goes on"
        warnings.warn(message, CascadeWarning, stacklevel=1)
    if isinstance(model, ModelView) and (selection := model.networks.selection):
        print(f"{name} was {selection}", file=sys.stderr)
    if ensemble and not isinstance(model, cascade.Population):
        raise CascadeError(
            f"{name} is a {type(model).__name__}; --ensemble needs a population, as from "
            "`cascade train --seeds N`"
        )
    if part is not None:
        if not hasattr(model, "part"):
            raise CascadeError(f"{name} is a {type(model).__name__}, which has no part {part!r}")
        model = model.part(part)
    return Ensemble(model) if ensemble else model


def labels_of(model: object) -> list[str]:
    """The columns with which a population's tables begin."""
    from cascade.models.model import ModelView

    return list(model.networks.labels) if isinstance(model, ModelView) else []


def open_grammar(name: str, encoding: str) -> cascade.Grammar:
    return cascade.Grammar.load(name, encoding=encoding)


def as_language_model(
    model: object, name: str, context: Mapping[str, object] = {}
) -> LanguageModel:
    from cascade.prediction import LanguageModel, in_context

    if not isinstance(model, LanguageModel):
        raise CascadeError(
            f"{name} is a {type(model).__name__}; sentences are scored by a grammar "
            "or a model that predicts words"
        )
    return in_context(model, context)


def read_for(model: object, name: str, path: str, reading: dict[str, Any]) -> Any:
    """Data that suits the model. Any table is of labeled strings for a classifier, and of patterns
    for a Network.
    """
    from cascade.data import read_data
    from cascade.models.classifier import is_classifier

    load: Any = read_data
    if reading["format"] is None and (is_classifier(model) or is_network(model)):
        load = cascade.LabeledStrings.load if is_classifier(model) else cascade.Patterns.load
    data = load(path, **reading)
    require_fit(model, name, data, path)
    return data


def is_network(model: object) -> bool:
    from cascade.models.model import ModelView
    from cascade.tasks.vectors import Vectors

    return isinstance(model, ModelView) and isinstance(model.task, Vectors)


def require_fit(model: object, name: str, data: object, path: str) -> None:
    """Pairs go with a transducer and labeled strings with a classifier, and nothing else does."""
    from cascade.models.classifier import is_classifier
    from cascade.models.transducer import is_transducer

    if isinstance(data, cascade.Patterns) != is_network(model):
        raise CascadeError(
            f"{name} is a Network, but {path} does not hold patterns"
            if is_network(model)
            else f"{path} holds patterns, but {name} is no Network; for text, pass --format text"
        )
    if isinstance(data, cascade.LabeledStrings) and not is_classifier(model):
        raise CascadeError(
            f"{path} holds labeled strings, but {name} is no Classifier; to read them as text, "
            "pass --column text or --format text"
        )
    if is_classifier(model) and not isinstance(data, cascade.LabeledStrings):
        raise CascadeError(
            f"{name} is a Classifier, but {path} does not hold labeled strings; if it does, pass "
            "--format labeled"
        )
    if isinstance(data, cascade.Pairs) and not is_transducer(model):
        raise CascadeError(
            f"{path} holds pairs, which a {type(model).__name__} cannot transform; "
            "if it is plain text, pass --format text"
        )
    if is_transducer(model) and not isinstance(data, cascade.Pairs):
        raise CascadeError(
            f"{name} is a Transducer, but {path} does not hold pairs (source cue TAB target); "
            "if it does, pass --format pairs"
        )


def _is_model_file(name: str, encoding: str) -> bool:
    """A damaged model file is one too, so that it gets the model reader's message."""
    from cascade.data.readers.files import MODEL_MAGIC, compression_of, on_disk

    path = Path(on_disk(name))
    if path.suffix.lower() == ".cascade":
        return True
    if not path.is_file():
        return False
    with path.open("rb") as file:
        start = file.read(1024)
    # Compressed and UTF-16 grammars hold NUL bytes too.
    text = (
        compression_of(start) or start.startswith((b"\xff\xfe", b"\xfe\xff")) or encoding != "utf-8"
    )
    return start.startswith(MODEL_MAGIC) or (b"\0" in start and not text)
