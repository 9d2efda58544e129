"""Any model as the analyses see it: one network, and data as that network's labelled steps."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass
from numbers import Integral
from typing import Any, TypeAlias, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cascade.arguments import whole
from cascade.data import (
    Corpus,
    Encoded,
    LabeledStrings,
    Pairs,
    Text,
    Tokenizer,
    Vocabulary,
    encode,
    with_boundary,
)
from cascade.data.corpus import normal_word
from cascade.data.patterns import Patterns, sized
from cascade.data.ragged import Offsets, rows_and_positions
from cascade.data.spelling import Spelling
from cascade.engine import Data
from cascade.engine.members import Arrays
from cascade.engine.options import GATE, PRIMARY
from cascade.errors import CascadeError
from cascade.models.classifier import classification_of
from cascade.models.model import Model
from cascade.models.network import Sequences
from cascade.models.parts import PartView
from cascade.models.populations import Population
from cascade.models.reading import network_scorer
from cascade.models.transducer import transduction_of
from cascade.tasks.arrays import as_sequence, input_steps, sequences_of
from cascade.tasks.classification import Classification
from cascade.tasks.patterns import input_arrays
from cascade.tasks.vectors import Vectors
from cascade.tasks.words import Words

Example: TypeAlias = (
    Sequence[object] | NDArray[np.generic] | Patterns
)  # words, a pair, ids or vectors
Examples: TypeAlias = Text | Pairs | LabeledStrings | Patterns | Sequences
Held: TypeAlias = ArrayLike | Set[int] | None  # an input, or several that are repeated
Classes = Mapping[Any, Any]
Names = NDArray[np.object_]

NO_INPUT = "(none)"
VECTOR = "(vector)"
_ONE_MEMBER = "found a population; analyse one member, such as population[0]"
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

    data: Data
    rows: NDArray[np.int64]
    following: NDArray[np.int64]
    labels: Arrays
    classes: Names | None = None

    @classmethod
    def every(
        cls, data: Data, classes: Names | None = None, ends: Offsets | None = None, **labels: Names
    ) -> Steps:
        """`ends` are the sequences' offsets, if the context does not start afresh just there."""
        offsets = data.offsets if ends is None else ends
        sentences, positions = rows_and_positions(offsets)
        rows = np.arange(len(sentences))
        following = np.where(np.isin(rows + 1, offsets), -1, rows + 1)
        places = {"sentence": sentences + 1, "position": positions + 1}
        return cls(data, rows, following, places | labels, classes)


class Subject(ABC):
    """The primary network of a model, or the cascaded network of a stage."""

    def __init__(self, model: Model, part: str) -> None:
        self.model, self.members, self.part = model, model.networks, part
        self.is_stage = part != PRIMARY
        self.architecture = self.members.architecture(part)
        self._primary = self.members.architecture()

    def run(self, data: Data, *wanted: str) -> Arrays:
        if not data.offsets[-1]:
            raise CascadeError("the data has no steps")
        return {k: v[0] for k, v in self.members.predict(data, self.part, *wanted).items()}

    @abstractmethod
    def steps(self, data: Examples) -> Steps: ...

    def one(self, sequence: Example) -> Examples:
        """A single sequence as data."""
        return cast(Examples, [sequence])

    def named(self, word: str) -> Held:
        """The input that a step's label stands for."""
        return None if word == NO_INPUT else word

    def held(self, inputs: Held) -> NDArray[np.float64]:
        """The vectors, (inputs, units), that this network receives while `inputs` are repeated."""
        given = self._cycle(inputs)
        if not len(given):
            raise CascadeError("found no input to hold; expected one, or a sequence to repeat")
        if self.is_stage:
            data = as_sequence(np.concatenate([given] * _SETTLING))
            given = self.run(data, "clusters")["clusters"][-len(given) :]
        if given.dtype.kind == "f":
            return given.astype(np.float64)
        units = np.arange(self.architecture.inputs)
        return np.asarray((given.reshape(len(given), -1, 1) == units).sum(axis=1), np.float64)

    @abstractmethod
    def _cycle(self, inputs: Held) -> NDArray[Any]:
        """The primary's inputs, as ids or rows."""

    @property
    def outputs(self) -> Sequence[str]:
        """A name for each output unit of the whole model."""
        return [str(unit) for unit in range(self._primary.outputs)]

    @property
    def inputs(self) -> Sequence[str]:
        """A name for each input unit of the whole model."""
        return [str(unit) for unit in range(self._primary.inputs)]

    def due(self, data: Examples, steps: Steps) -> NDArray[np.integer[Any]]:
        """The output unit that should be on at each row, or -1."""
        return np.full(len(steps.rows), -1)

    def classify(self, words: Sequence[str] | Names, classes: Classes) -> Names:
        """Each word's class. A word that `classes` lacks is a class of its own."""
        if not isinstance(classes, Mapping):
            raise CascadeError(f"classes is {classes!r:.60}; expected a dict from word to class")
        split = getattr(self.model.task, "spelling", Tokenizer())
        named = {" ".join(split(normal_word(str(w)))): str(name) for w, name in classes.items()}
        return np.array([named.get(word, word) for word in words], object)

    def classes_of(self, steps: Steps, classes: Classes | None) -> Names | None:
        return steps.classes if classes is None else self.classify(steps.labels["word"], classes)


class _Numbers(Subject):
    def steps(self, data: Examples) -> Steps:
        if isinstance(data, Patterns):
            return self._of_patterns(sized(data, self._primary.inputs, self._primary.outputs))
        made = sequences_of(self._primary, data)
        names = [_name_of(step) for sequence in cast(list[Any], data) for step in sequence]
        return Steps.every(made, word=np.array(names, object))

    def _of_patterns(self, patterns: Patterns) -> Steps:
        """The context is treated as in the last fit, as in `score_patterns`."""
        arrays, lengths = input_arrays(patterns), np.diff(patterns.offsets)
        made = Data(self.members.fresh_offsets(patterns.offsets, {}), **arrays)
        examples = np.array(patterns.names, object).repeat(lengths)
        # A recurrent network's inputs can be held, so their labels must say which units are on.
        if (lengths == 1).all() and not any(cell for _, cell in self._primary.hidden):
            words = examples
        else:
            words = np.array([_name_of(step) for step in next(iter(arrays.values()))], object)
        return Steps.every(made, None, patterns.offsets, word=words, example=examples)

    def one(self, sequence: Example) -> Examples:
        return sequence if isinstance(sequence, Patterns) else super().one(sequence)

    def named(self, word: str) -> Held:
        return None if word == NO_INPUT else set(map(int, word.split("+")))

    def _cycle(self, inputs: Held) -> NDArray[Any]:
        given = np.atleast_1d(np.asarray(set() if inputs is None else inputs))
        given = np.atleast_2d(given) if given.dtype.kind == "f" and given.size else given
        steps = input_steps(given, self._primary.inputs)
        if len(steps):
            self.run(as_sequence(steps), "states")  # the core checks the values
        return given if given.dtype.kind == "f" else steps


def _name_of(step: object) -> str:
    values = (
        np.array(sorted(step), int) if isinstance(step, Set) else np.atleast_1d(np.asarray(step))
    )
    if values.dtype.kind not in "iu":
        return VECTOR
    return "+".join(map(str, values[values >= 0])) or NO_INPUT


class _Words(Subject):
    def __init__(self, model: Model, part: str) -> None:
        super().__init__(model, part)
        self._scorer = network_scorer(model)

    @property
    def outputs(self) -> Sequence[str]:
        return self._scorer.task.vocabulary

    inputs = outputs

    def due(self, data: Examples, steps: Steps) -> NDArray[np.integer[Any]]:
        return np.where(steps.following < 0, -1, steps.data.target_ids[steps.rows])

    def steps(self, data: Examples) -> Steps:
        reader = self._scorer.task
        corpus = self._scorer.corpus(cast(Text, data))
        text = reader.encode(corpus)
        # A step reads the word before the one that it predicts, so one more is needed at each end.
        ends = text.offsets[-1:] if self._scorer.carries_context else text.offsets[1:]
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
        return Steps(self._scorer.data(padded), rows, following, labels, known)

    def held(self, inputs: Held) -> NDArray[np.float64]:
        listed: Any = [inputs] if isinstance(inputs, Integral) else inputs
        numbered = isinstance(listed, list | tuple) and listed and isinstance(listed[0], Integral)
        if self.is_stage and numbered:
            units = self.architecture.inputs
            return np.eye(units)[[whole("a cluster", each, 0, units - 1) for each in listed]]
        return super().held(inputs)

    def _cycle(self, inputs: Held) -> NDArray[Any]:
        return _word_ids(self._scorer.task.vocabulary, self._scorer.spelling, inputs)


def _word_ids(vocabulary: Vocabulary, spelling: Spelling, words: Held) -> NDArray[np.int32]:
    if words is None:
        return np.array([-1], np.int32)
    if isinstance(words, str) and words in vocabulary:  # such as </s>, which must not split
        return np.array([vocabulary.index(words)], np.int32)
    if not isinstance(words, str | list | tuple):
        raise CascadeError(f"found the input {words!r:.60}; expected a word or several, or None")
    return encode(spelling.apply(Corpus([words])), vocabulary, None).tokens


def _token_classes(corpus: Corpus) -> Names | None:
    classes = corpus.classes
    return None if classes is None else np.array(classes.words, object)[classes.ids]


class _Pairs(Subject):
    def __init__(self, model: Model, part: str) -> None:
        super().__init__(model, part)
        self._task = transduction_of(model)

    @property
    def outputs(self) -> Sequence[str]:
        return self._task.lexicon.outputs

    @property
    def inputs(self) -> Sequence[str]:
        fed_back = [f"previous {word}" for word in self.outputs if self._task.feedback]
        return [*self._task.lexicon.inputs, *fed_back]

    def due(self, data: Examples, steps: Steps) -> NDArray[np.integer[Any]]:
        return steps.data.target_ids

    def one(self, sequence: Example) -> Examples:
        return Pairs([sequence]) if isinstance(sequence, tuple) else super().one(sequence)

    def steps(self, data: Examples) -> Steps:
        """With pairs it is led along their targets; with sources and cues it goes its own way."""
        task = self._task
        prompts = task.prompts(cast(Text, data))
        if isinstance(data, Pairs):
            pairs = task.read(data)
            targets = task.lexicon.targets(pairs.targets)
            ids, offsets, of_sources = (
                targets.tokens,
                targets.offsets,
                _token_classes(pairs.sources),
            )
        else:
            (ids, offsets), of_sources = task.decode(self.members, prompts)[0], None
        made, writing = task.wiring.teaching(prompts, ids, offsets)
        inputs = np.array(task.lexicon.inputs, object)
        words = np.full(made.offsets[-1], NO_INPUT, object)
        reading = np.delete(np.arange(len(words)), writing)
        words[reading] = inputs[prompts.ids]
        cues = np.array([" ".join(inputs[tags[tags >= 0]]) for tags in prompts.cues], object)
        if task.hold_cue:
            words[writing] = cues.repeat(np.diff(offsets))
        words[writing[offsets[:-1]]] = cues
        written = np.full(len(words), "", object)
        written[writing] = np.array(self.outputs, object)[ids]
        classes = None
        if of_sources is not None:
            classes = words.copy()
            classes[reading] = of_sources
        return Steps.every(made, classes, None, word=words, output=written)

    def _cycle(self, inputs: Held) -> NDArray[Any]:
        return _word_ids(self._task.lexicon.inputs, self._task.spelling, inputs)


class _Strings(Subject):
    def __init__(self, model: Model, part: str) -> None:
        super().__init__(model, part)
        self._task = classification_of(model)

    @property
    def outputs(self) -> Sequence[str]:
        following = [f"next {word}" for word in self.inputs if self._task.next_symbol]
        return [*self._task.names, *following]

    @property
    def inputs(self) -> Sequence[str]:
        return self._task.vocabulary

    def due(self, data: Examples, steps: Steps) -> NDArray[np.integer[Any]]:
        due = super().due(data, steps)
        if isinstance(data, LabeledStrings):
            due[steps.following < 0] = self._task.numbers(data)
        return due

    def steps(self, data: Examples) -> Steps:
        ids, offsets = self._task.inputs(self._task.strings(cast(Text, data)))
        words = np.array(self._task.vocabulary, object)[ids]
        return Steps.every(Data(offsets, input_ids=ids), word=words)

    def _cycle(self, inputs: Held) -> NDArray[Any]:
        return _word_ids(self._task.vocabulary, self._task.spelling, inputs)


def subject_of(model: object, part: str | int | None = None) -> Subject:
    """A cascade's own network is its primary; `part` names another."""
    if isinstance(model, PartView) and part is None:
        owner, name = model.whole, model.name
    elif isinstance(model, Population):
        raise CascadeError(_ONE_MEMBER)
    elif isinstance(model, Model):
        owner, name = model, model.networks.part(part)
    else:
        raise CascadeError(
            f"found {model!r:.60}; expected a Predictor, Cascade, Transducer, Classifier or "
            "Network, or without part= a part of a cascade"
        )
    if owner.networks.is_population:
        raise CascadeError(_ONE_MEMBER)
    kinds: dict[type, type[Subject]] = {Words: _Words, Vectors: _Numbers, Classification: _Strings}
    return kinds.get(type(owner.task), _Pairs)(owner, PRIMARY if name == GATE else name)
