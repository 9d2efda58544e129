"""Any model as the analyses see it: one network, and data as that network's labelled steps."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cascade import _core
from cascade.data import Corpus, Encoded, Pairs, Tokenizer, encode, with_boundary
from cascade.data.corpus import normal_word
from cascade.data.ragged import rows_and_positions
from cascade.errors import CascadeError
from cascade.models.arguments import whole
from cascade.models.model import PRIMARY_PART, Model
from cascade.models.network import Network
from cascade.models.parts import Part
from cascade.models.population import Population
from cascade.models.reading import Reader
from cascade.models.steps import sequences_of
from cascade.models.transducer import Transducer

Classes = Mapping[Any, Any]
Names = NDArray[np.object_]

NO_INPUT = "(none)"
VECTOR = "(vector)"
_SETTLING = 50  # repetitions before a recurrent first layer's clusters are taken as settled


@dataclass(frozen=True)
class Steps:
    """Data for the core, and which of its steps are shown.

    Attributes:
        rows: The steps that are shown.
        following: For each of those, the step that reads the next input, or -1.
        labels: Columns with one entry a row: sentence, position, word, and perhaps more.
        classes: Each row's class, if the data knows it.
    """

    data: _core.Data
    rows: NDArray[np.int64]
    following: NDArray[np.int64]
    labels: dict[str, NDArray[Any]]
    classes: Names | None = None

    @classmethod
    def every(cls, data: _core.Data, classes: Names | None = None, **labels: Names) -> Steps:
        sentences, positions = rows_and_positions(data.offsets)
        rows = np.arange(len(sentences))
        following = np.where(np.isin(rows + 1, data.offsets), -1, rows + 1)
        places = {"sentence": sentences + 1, "position": positions + 1}
        return cls(data, rows, following, places | labels, classes)


class Subject(ABC):
    """The primary network of a model, or the cascaded network of a stage."""

    def __init__(self, model: Model, part: int) -> None:
        self.model, self.part = model, part
        self.is_stage = part >= 0
        self.network = max(0, 1 + 2 * part)
        with model._members() as members:
            self.architecture = members.architecture(self.network)
            self._primary = members.architecture(0)

    def run(self, data: _core.Data, *wanted: str) -> dict[str, NDArray[Any]]:
        if not data.offsets[-1]:
            raise CascadeError("the data has no steps")
        return {k: v[0] for k, v in self.model._predict(data, self.part, wanted).items()}

    @abstractmethod
    def steps(self, data: Any) -> Steps: ...

    def one(self, sequence: Any) -> Any:
        """A single sequence as data."""
        return [sequence]

    def named(self, word: str) -> Any:
        """The input that a step's label stands for."""
        return None if word == NO_INPUT else word

    def held(self, inputs: Any) -> NDArray[np.float64]:
        """The vectors, (inputs, units), that this network receives while `inputs` are repeated."""
        given = self._cycle(inputs)
        if not len(given):
            raise CascadeError("found no input to hold; expected one, or a sequence to repeat")
        if self.is_stage:
            data = sequences_of(self._primary, [np.concatenate([given] * _SETTLING)])
            given = self.run(data, "clusters")["clusters"][-len(given) :]
        if given.dtype.kind == "f":
            return given.astype(np.float64)
        units = np.arange(self.architecture.inputs)
        return np.asarray((given.reshape(len(given), -1, 1) == units).sum(axis=1), np.float64)

    @abstractmethod
    def _cycle(self, inputs: Any) -> NDArray[Any]:
        """The primary's inputs, as ids or rows."""

    @property
    def outputs(self) -> Sequence[str]:
        """A name for each output unit of the whole model."""
        return [str(unit) for unit in range(self._primary.outputs)]

    def classify(self, words: Sequence[str] | Names, classes: Classes) -> Names:
        """Each word's class. A word that `classes` lacks is a class of its own."""
        if not isinstance(classes, Mapping):
            raise CascadeError(f"classes is {classes!r:.60}; expected a dict from word to class")
        split = getattr(self.model, "_tokenizer", Tokenizer())
        named = {" ".join(split(normal_word(str(w)))): str(name) for w, name in classes.items()}
        return np.array([named.get(word, word) for word in words], object)

    def classes_of(self, steps: Steps, classes: Classes | None) -> Names | None:
        return steps.classes if classes is None else self.classify(steps.labels["word"], classes)


class _Numbers(Subject):
    def steps(self, data: Any) -> Steps:
        made = sequences_of(self._primary, data)
        names = [_name_of(step) for sequence in data for step in sequence]
        return Steps.every(made, word=np.array(names, object))

    def named(self, word: str) -> Any:
        return None if word == NO_INPUT else [list(map(int, word.split("+")))]

    def _cycle(self, inputs: Any) -> NDArray[Any]:
        given = np.atleast_1d(-1 if inputs is None else inputs)
        given = np.atleast_2d(given) if given.dtype.kind == "f" and given.size else given
        if given.size:
            self.run(sequences_of(self._primary, [given]), "states")  # the core checks the values
        return given


def _name_of(step: Any) -> str:
    values = np.atleast_1d(step)
    if values.dtype.kind not in "iu":
        return VECTOR
    return "+".join(map(str, values[values >= 0])) or NO_INPUT


class _Words(Subject):
    def __init__(self, model: Model, part: int, reader: Reader) -> None:
        super().__init__(model, part)
        self._reader = reader

    @property
    def outputs(self) -> Sequence[str]:
        return self._reader.vocabulary

    def steps(self, data: Any) -> Steps:
        reader = self._reader
        corpus = reader._corpus(data)
        text = reader._encode(corpus)
        # A step reads the word before the one that it predicts, so one more is needed at each end.
        ends = text.offsets[-1:] if reader._carries_context else text.offsets[1:]
        offsets = text.offsets + np.searchsorted(ends, text.offsets, "right")
        tokens = np.insert(text.tokens, ends, 0)
        padded = Encoded(tokens, offsets, np.zeros(len(tokens), bool))
        predicting = np.delete(np.arange(len(tokens)), ends + np.arange(len(ends)))
        sentences, positions = rows_and_positions(text.offsets)
        if reader.boundary is None:
            rows, read = predicting + 1, np.arange(len(predicting))
            following = np.where(np.isin(rows, predicting), rows + 1, -1)
        else:  # the boundary is read first, so every sentence is turned by one
            rows, following = predicting, predicting + 1
            read = np.where(positions, np.arange(len(rows)), text.offsets[1:][sentences]) - 1
        labels = {
            "sentence": sentences + 1,
            "position": positions + (reader.boundary is None),
            "word": np.array(reader.vocabulary, object)[text.tokens[read]],
        }
        classes = _token_classes(with_boundary(corpus, reader.boundary))
        known = None if classes is None else classes[read]
        return Steps(reader._data(padded), rows, following, labels, known)

    def held(self, inputs: Any) -> NDArray[np.float64]:
        listed = [inputs] if isinstance(inputs, Integral) else inputs
        numbered = isinstance(listed, list | tuple) and listed and isinstance(listed[0], Integral)
        if self.is_stage and numbered:
            units = self.architecture.inputs
            return np.eye(units)[[whole("a cluster", each, 0, units - 1) for each in listed]]
        return super().held(inputs)

    def _cycle(self, inputs: Any) -> NDArray[Any]:
        return _word_ids(self._reader, self._reader.tokenizer, inputs)


def _word_ids(model: Reader | Transducer, tokenizer: Tokenizer, words: Any) -> NDArray[np.int32]:
    if words is None:
        return np.array([-1], np.int32)
    if isinstance(words, str) and words in model.vocabulary:  # such as </s>, which must not split
        return np.array([model.vocabulary.index(words)], np.int32)
    if not isinstance(words, str | list | tuple):
        raise CascadeError(f"found the input {words!r:.60}; expected a word or several, or None")
    return encode(tokenizer.apply(Corpus([words])), model.vocabulary, None).tokens


def _token_classes(corpus: Corpus) -> Names | None:
    classes = corpus.classes
    return None if classes is None else np.array(classes.words, object)[classes.ids]


class _Pairs(Subject):
    model: Transducer

    @property
    def outputs(self) -> Sequence[str]:
        return self.model.output_vocabulary

    def one(self, sequence: Any) -> Any:
        return Pairs([sequence]) if isinstance(sequence, tuple) else [sequence]

    def steps(self, data: Any) -> Steps:
        """With pairs it is led along their targets; with sources and cues it goes its own way."""
        model = self.model
        prompts = model._prompts(data, None)
        if isinstance(data, Pairs):
            pairs = model._pairs(data)
            targets = model._lexicon.targets(pairs.targets)
            ids, offsets, of_sources = (
                targets.tokens,
                targets.offsets,
                _token_classes(pairs.sources),
            )
        else:
            (ids, offsets), of_sources = model._decode(prompts, None)[0], None
        made, writing = model._wiring.teaching(prompts, ids, offsets)
        inputs = np.array(model.vocabulary, object)
        words = np.full(made.offsets[-1], NO_INPUT, object)
        reading = np.delete(np.arange(len(words)), writing)
        words[reading] = inputs[prompts.ids]
        if model._hold_cue:
            words[writing] = inputs[prompts.cues].repeat(np.diff(offsets))
        words[writing[offsets[:-1]]] = inputs[prompts.cues]
        written = np.full(len(words), "", object)
        written[writing] = np.array(self.outputs, object)[ids]
        classes = None
        if of_sources is not None:
            classes = words.copy()
            classes[reading] = of_sources
        return Steps.every(made, classes, word=words, output=written)

    def _cycle(self, inputs: Any) -> NDArray[Any]:
        return _word_ids(self.model, self.model._tokenizer, inputs)


def subject_of(model: object, part: str | int | None = None) -> Subject:
    """A cascade's own network is its primary; `part` names another."""
    if isinstance(model, Part) and part is None:
        owner, number = model._source
    elif isinstance(model, Population):
        owner, number = model._model, PRIMARY_PART
    elif isinstance(model, Model):
        owner, number = model, max(PRIMARY_PART, model._part_number(part))
    else:
        raise CascadeError(
            f"found {model!r:.60}; expected a Predictor, Cascade, Transducer or Network, "
            "or without part= a part of a cascade"
        )
    if owner._is_population:
        raise CascadeError("found a population; analyse one member, such as population[0]")
    if isinstance(owner, Reader):
        return _Words(owner, number, owner)
    return (_Numbers if isinstance(owner, Network) else _Pairs)(owner, number)
