"""A network that predicts the next word."""

from __future__ import annotations

import math
import warnings
from collections.abc import Iterable
from dataclasses import asdict
from typing import Any, Self, Unpack

import numpy as np

from cascade import _core
from cascade.data import BOUNDARY, Corpus, Encoded, Text, Tokenizer, Vocabulary
from cascade.data.corpus import normal_word
from cascade.data.encoding import UnknownWordError
from cascade.data.vocabulary import given_vocabulary
from cascade.errors import CascadeError, CascadeWarning
from cascade.models import fitting
from cascade.models.arguments import whole
from cascade.models.defaults import LARGE_VOCABULARY, for_text
from cascade.models.design import Design, parse_layers
from cascade.models.model import GATE_PART, PRIMARY_PART, Model
from cascade.models.options import FitOptions, RunOptions, Training
from cascade.models.parts import Part, Stage
from cascade.models.reading import Reader
from cascade.models.steps import output_classes

_LONG_SENTENCE = 2000


class Predictor(Model, Reader):
    """A Simple Recurrent Network over words.

    Args:
        hidden: The hidden layers, such as `10/10R`, where R is recurrent.
        boundary: The word that ends each sentence and is the first input of the next, or None.
        vocabulary: By default the words of the first `fit`, the most frequent first.
        max_vocabulary: With `min_count`, limits on those words; `<unk>` stands for the rest.
        tokenizer: How text is split, in training and ever after.
        softmax_classes: The classes of a class-factored softmax. None is a full softmax; `auto`
            is the square root of the vocabulary's size, if that is over 1,000 words.

    The other arguments are as for `Network`.
    """

    _kind = "Predictor"

    def __init__(
        self,
        hidden: str = "32/32R",
        *,
        activation: str = "tanh",
        output: str = "softmax",
        loss: str | None = None,
        initial_context: float | None = None,
        init: str = "uniform",
        init_range: float | None = None,
        boundary: str | None = BOUNDARY,
        vocabulary: Iterable[str] | None = None,
        max_vocabulary: int | None = None,
        min_count: int = 1,
        tokenizer: Tokenizer | None = None,
        softmax_classes: int | str | None = "auto",
        seed: int = 0,
        kernels: str | None = None,
    ) -> None:
        if output == "linear":
            raise CascadeError(
                "linear outputs cannot be word probabilities; use softmax or logistic"
            )
        design = Design(hidden, activation, output, loss, initial_context, init, init_range)
        super().__init__(design, seed, kernels)
        if softmax_classes not in ("auto", None):
            whole("softmax_classes", softmax_classes)
        if tokenizer is not None and not isinstance(tokenizer, Tokenizer):
            raise CascadeError(f"tokenizer is {tokenizer!r:.60}; expected a cascade.Tokenizer")
        self._softmax_classes = softmax_classes
        self._boundary = None if boundary is None else normal_word(boundary)
        self._tokenizer = tokenizer or Tokenizer()
        self._max_vocabulary = (
            None if max_vocabulary is None else whole("max_vocabulary", max_vocabulary)
        )
        self._min_count = whole("min_count", min_count)
        self._vocabulary = given_vocabulary(vocabulary, self._boundary)
        self._build()

    @property
    def vocabulary(self) -> Vocabulary:
        if self._vocabulary is None:
            raise CascadeError("the model has no words yet: fit it, or give it a vocabulary")
        return self._vocabulary

    @property
    def boundary(self) -> str | None:
        return self._boundary

    @property
    def tokenizer(self) -> Tokenizer:
        return self._tokenizer

    @property
    def _source(self) -> tuple[Model, int]:
        return self, self._part_number(None)

    def part(self, name: str | int) -> Reader:
        """The `primary`, a stage by its name, or the `gate`, which is the model itself."""
        number = self._part_number(name)
        if number == GATE_PART:
            return self
        return (Part if number == PRIMARY_PART else Stage)(self, number, str(name))

    def _architecture(self) -> _core.Architecture | None:
        if self._vocabulary is None:
            return None
        size, design = len(self._vocabulary), self._design
        classes = self._softmax_classes
        if isinstance(classes, str):
            possible = (
                design.output == "softmax"
                and design.loss != "squared"
                and parse_layers(design.hidden)
            )
            classes = math.isqrt(size) if possible and size > LARGE_VOCABULARY else None
        # Under Zipf's law these classes hold equal sums of the square roots of frequencies, which
        # makes the class of an average token small.
        classes = min(classes or 0, size)
        ends = sorted({-(-size * c * c // classes**2) for c in range(1, classes + 1)})
        return design.architecture(size, size, ends)

    def fit(self, text: Text, **options: Unpack[FitOptions]) -> Self:
        """Train for `epochs` more. The first fit fixes the vocabulary.

        With over 1,000 words, the defaults of `batch_size`, `learning_rate`, `dropout`,
        `weight_decay` and `patience` follow from the sizes of the text and the network.
        """
        training = Training.of(options)
        corpus = self._corpus(text)
        with self._lock:
            training.for_core([stage.name for stage in self._stages])
            blank = self._vocabulary is None
            try:
                if blank:
                    self._vocabulary = Vocabulary.of(
                        corpus,
                        boundary=self._boundary,
                        max_size=self._max_vocabulary,
                        min_count=self._min_count,
                    )
                    self._build(training)
                self._review(corpus, training)
                encoded = self._encode(corpus)
                data, valid = self._text_data(encoded), self._valid_data(training)
                self._prepare(encoded, training)
                training = for_text(
                    training,
                    [*options, "dropout"] if self._kernels == "lanes" else options,  # lanes lack it
                    tokens=max(1, int(data.offsets[-1])),
                    words=len(self.vocabulary),
                    units=max((units for units, _ in parse_layers(self._design.hidden)), default=0),
                )
                fitting.fit(self, training, data, valid)
            except BaseException:
                if blank and not self._has_begun:  # a mistake must not fix the vocabulary
                    self._vocabulary = self._built = None
                raise
            self._fitted(training)
        return self

    def resume(self, text: Text, **options: Unpack[RunOptions]) -> Self:
        """Finish an interrupted `fit`, on the same text, with its stored options."""
        training = Training.of(options, RunOptions.__annotations__)
        with self._lock:
            fitting.resume(
                self, training, self._text_data(self._encode(text)), self._valid_data(training)
            )
            self._fitted(training)
        return self

    def _review(self, corpus: Corpus, training: Training) -> None:
        """Object to a fit before it starts."""
        longest = int(np.diff(corpus.offsets).max(initial=0))
        in_streams = training.carry_context and training.batch_size > 1 and len(corpus) > longest
        if longest > _LONG_SENTENCE and training.update_every is None and not in_streams:
            warnings.warn(
                f"a sentence has {longest:,} words, and all of it is one update. For running text, "
                "set carry_context and update_every (--carry-context --update-every 32)",
                CascadeWarning,
                stacklevel=3,
            )

    def _prepare(self, text: Encoded, training: Training) -> None:
        """Called when a fit is about to start."""

    def _fitted(self, training: Training) -> None:
        """Called when a fit has ended."""

    def _text_data(self, text: Encoded, **extras: Any) -> _core.Data:
        return _core.Data(text.offsets, target_ids=text.tokens, start=self._start_id, **extras)

    def _valid_data(self, training: Training) -> _core.Data | None:
        if training.valid is None:
            return None
        try:
            text = self._encode(training.valid)
        except UnknownWordError as error:
            hint = "To train <unk> on the rarest words, use --min-count 2 (min_count=2 in Python)"
            raise CascadeError(f"{error}{'' if str(error)[-1] == '?' else '.'} {hint}") from None
        extras = {}
        if training.valid_marks is not None:
            extras["scored"] = _marks(training.valid_marks, text)
        if training.valid_classes is not None:
            extras["output_classes"] = output_classes(training.valid_classes, self.vocabulary)
        return self._text_data(text, **extras)

    def _pack(self, archive: _core.Archive) -> dict[str, Any]:
        if self._vocabulary is not None:
            archive.input_words, archive.boundary = list(self._vocabulary), self._start_id
        return {
            **super()._pack(archive),
            "boundary": self._boundary,
            "tokenizer": asdict(self._tokenizer),
            "max_vocabulary": self._max_vocabulary,
            "min_count": self._min_count,
            "softmax_classes": self._softmax_classes,
        }

    def _unpack(self, archive: _core.Archive, metadata: dict[str, Any]) -> None:
        super()._unpack(archive, metadata)
        self._vocabulary = Vocabulary(words) if (words := archive.input_words) else None
        self._boundary = metadata["boundary"]
        self._tokenizer = Tokenizer(**metadata["tokenizer"])
        self._max_vocabulary, self._min_count = metadata["max_vocabulary"], metadata["min_count"]
        self._softmax_classes = metadata["softmax_classes"]


def _marks(marks: Iterable[Iterable[bool]], text: Encoded) -> Any:
    rows = [np.asarray(row, bool).ravel() for row in marks]
    lengths = np.diff(text.offsets)
    if len(rows) != len(lengths):
        raise CascadeError(f"found valid_marks for {len(rows)} sentences; expected {len(lengths)}")
    for number, (row, length) in enumerate(zip(rows, lengths, strict=True), 1):
        if len(row) != length:
            raise CascadeError(
                f"found {len(row)} valid_marks for sentence {number}; expected {length}, "
                "one for each word and any boundary"
            )
    return np.concatenate(rows).view(np.uint8)
