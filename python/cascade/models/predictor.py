"""A network that predicts the next word."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Self, Unpack

from cascade.arguments import only_known, whole
from cascade.data import Text, Tokenizer
from cascade.data.corpus import normal_word
from cascade.data.vocabulary import given_vocabulary
from cascade.engine.design import Design, hidden_layers
from cascade.engine.options import DEFAULTS, GATE, MODEL, PRIMARY, FitOptions, RunOptions
from cascade.engine.training import checked
from cascade.errors import CascadeError
from cascade.models.model import Model
from cascade.models.parts import Part, Stage
from cascade.models.reading import Reader
from cascade.tasks.defaults import SMALL_LAYERS
from cascade.tasks.words import LEARNED, Words, given_tokenizer


class Predictor(Model, Reader):
    """A Simple Recurrent Network over words.

    Args:
        hidden: The hidden layers, such as `10/10R`. R is an Elman layer; GRU and LSTM are gated.
            By default they follow from the text of the first `fit`.
        boundary: The word that ends each sentence and is the first input of the next, or None.
        vocabulary: By default the words of the first `fit`, the most frequent first.
        max_vocabulary: With `min_count`, limits on those words; `<unk>` stands for the rest.
        unknown: Have `<unk>` even if no word is cut.
        tokenizer: How text is split, in training and ever after.
        softmax_classes: The classes of a class-factored softmax. None is a full softmax, and a
            number makes classes by frequency. `learned` makes as many as the square root of the
            vocabulary's size, of words that follow the same words, and orders the vocabulary by
            them. `auto` does that over 1,000 words, or goes by frequency if they are given.

    The other arguments are as for `Network`.
    """

    _kind = "Predictor"
    _task_type = Words

    def __init__(
        self,
        hidden: str | None = None,
        *,
        activation: str = DEFAULTS["activation"],
        output: str = DEFAULTS["output"],
        loss: str | None = None,
        initial_context: float | None = None,
        init: str = DEFAULTS["init"],
        init_range: float | None = None,
        boundary: str | None = DEFAULTS["boundary"],
        vocabulary: Iterable[str] | None = None,
        max_vocabulary: int | None = None,
        min_count: int = DEFAULTS["min_count"],
        unknown: bool = DEFAULTS["unknown"],
        tokenizer: Tokenizer | None = None,
        softmax_classes: int | str | None = DEFAULTS["softmax_classes"],
        seed: int = DEFAULTS["seed"],
        kernels: str | None = None,
    ) -> None:
        if output == "linear":
            raise CascadeError(
                "linear outputs cannot be word probabilities; use softmax or logistic"
            )
        layers, sizing = hidden_layers(hidden, SMALL_LAYERS)
        design = Design(layers, activation, output, loss, initial_context, init, init_range)
        if isinstance(softmax_classes, str):
            only_known("softmax_classes", [softmax_classes], ["auto", LEARNED])
        elif softmax_classes is not None:
            whole("softmax_classes", softmax_classes)
        if softmax_classes == "auto" and not design.can_factor:
            softmax_classes = None
        boundary = None if boundary is None else normal_word(boundary)
        words = given_vocabulary(vocabulary, boundary, unknown=unknown)
        task = Words(
            None if softmax_classes == LEARNED else words,
            boundary,
            given_tokenizer(tokenizer),
            softmax_classes=softmax_classes,
            unordered=tuple(words or ()) if softmax_classes == LEARNED else (),
            **checked(
                MODEL,
                {"max_vocabulary": max_vocabulary, "min_count": min_count, "unknown": unknown},
            ),
        )
        super().__init__(task, design, seed, kernels, sizing)

    def part(self, name: str | int) -> Reader:
        """The `primary`, a stage by its name, or the `gate`, which is the model itself."""
        proper = self._members.part(name)
        return self if proper == GATE else (Part if proper == PRIMARY else Stage)(self, str(name))

    def fit(self, text: Text, **options: Unpack[FitOptions]) -> Self:
        """Train for `epochs` more. The first fit fixes the vocabulary.

        Options that are left out are as they were last given, or else follow from the text.
        """
        return self._fit(text, options)

    def resume(self, text: Text, **options: Unpack[RunOptions]) -> Self:
        """Finish an interrupted `fit`, on the same text, with its stored options."""
        return self._resume(text, options)
