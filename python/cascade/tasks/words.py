"""Predicting the next word."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Self, cast

import numpy as np
from numpy.typing import NDArray

from cascade.data import Corpus, Encoded, Text, Tokenizer, Vocabulary, as_corpus, encode
from cascade.data.corpus import word_counts
from cascade.data.spelling import Lines, Spelling, in_passages, lines_in, spelling_of
from cascade.data.vocabulary import UnknownWordError, commonest_words, require_words
from cascade.engine import Architecture, Archive, Data
from cascade.engine.design import LOOSE, NESTED, Blueprint, Design, StageDesign
from cascade.engine.each import Each, Varying, distinct, each, listed
from cascade.engine.fitting import Fit
from cascade.engine.gate import Shares, best_shares, hedged
from cascade.engine.members import Members
from cascade.engine.stored import Metadata
from cascade.engine.training import Settings, Training
from cascade.errors import CascadeError
from cascade.tasks import first_defaults
from cascade.tasks.arrays import output_classes
from cascade.tasks.defaults import LARGE_VOCABULARY, Situation, for_text, layers_for_text
from cascade.tasks.nesting import (
    find_classes,
    gate_for,
    gate_over_gaps,
    in_sentences,
    overfitting,
    sample_of,
    size_of_gaps,
)
from cascade.tasks.pilots import Successions, choose_classes
from cascade.tasks.task import Task
from cascade.tasks.word_classes import ends_by_frequency, learned_classes

LEARNED = "learned"


@dataclass(frozen=True)
class Words(Task[Corpus]):
    known: Vocabulary | None
    boundary: str | None
    tokenizer: Tokenizer
    max_vocabulary: int | None
    min_count: int
    softmax_classes: int | str | None
    unknown: bool = False
    class_ends: tuple[int, ...] = ()  # of learned classes
    unordered: tuple[str, ...] = ()  # a given vocabulary, until learned classes put it in order
    lines: Lines | None = None  # of its first training text
    literal: bool = False  # as in a Spelling

    @property
    def vocabulary(self) -> Vocabulary:
        if self.known is None:
            raise CascadeError("the model has no words yet: fit it, or give it a vocabulary")
        return self.known

    @property
    def start(self) -> int:
        """The input before the first word."""
        return -1 if self.boundary is None else self.vocabulary.index(self.boundary)

    @property
    def spelling(self) -> Spelling:
        return spelling_of(self.tokenizer, self.known, (self.boundary,), self.literal)

    def read(self, data: object) -> Corpus:
        corpus = as_corpus(cast(Text, data))
        return self.spelling.for_training(
            in_passages(corpus) if self.lines == "passages" else corpus
        )

    def encode(self, corpus: Corpus) -> Encoded:
        """The first training text was read before there was a vocabulary to respell it by."""
        return encode(self.spelling.for_training(corpus), self.vocabulary, self.boundary)

    def extended(self, data: Varying[Corpus]) -> Self:
        known, ends, corpora = self.known, self.class_ends, distinct(data)
        if isinstance(data, Each):
            each(require_words, data)
        if known is None:
            limits = self.max_vocabulary, self.min_count, self.unknown
            words = commonest_words(corpora, self.boundary, *limits)
            if given := dict.fromkeys(self.unordered):
                words = [*{**dict.fromkeys(word for word in words if word in given), **given}]
            known = Vocabulary(words)
        # A model that version 0.1 stored is literal, and its `auto` goes by frequency.
        is_large = len(known) > LARGE_VOCABULARY and not self.literal
        learns = self.softmax_classes == LEARNED or (self.softmax_classes == "auto" and is_large)
        if self.known is None and learns:
            numbering = replace(self, known=known, literal=False)
            tokens = np.concatenate([numbering.encode(own).tokens for own in corpora])
            classes = learned_classes(tokens, len(known))
            known = Vocabulary(known[i] for i in np.argsort(classes, kind="stable").tolist())
            ends = tuple(np.bincount(classes).cumsum().tolist())
        lines = self.lines or lines_in(corpora[0])
        return replace(self, known=known, class_ends=ends, unordered=(), lines=lines, literal=False)

    @classmethod
    def gathered(cls, tasks: Sequence[Self]) -> Self:
        return next((task for task in tasks if task.known is not None), tasks[0])

    @property
    def terms(self) -> dict[str, object]:
        limits = self.max_vocabulary, self.min_count, self.unknown, self.softmax_classes
        return {
            "vocabulary": self.known,
            "given vocabulary": None if self.known else sorted(self.unordered),
            "boundary": self.boundary or "none",
            "tokenizer": self.tokenizer,
            "max_vocabulary, min_count, unknown and softmax_classes": None
            if self.known
            else limits,
        }

    def architecture(self, design: Design) -> Architecture | None:
        if self.known is None:
            return None
        size, classes = len(self.known), self.softmax_classes
        if classes == "auto" and not design.can_factor:
            return design.architecture(size, size)
        if isinstance(classes, str):
            classes = math.isqrt(size) if size > LARGE_VOCABULARY else None
        ends = self.class_ends or ends_by_frequency(size, classes or 0)
        return design.architecture(size, size, ends)

    def layers_for(self, data: Varying[Corpus]) -> str:
        longest = max(distinct(data), key=lambda text: len(text.ids))
        return layers_for_text(self.encode(longest).tokens, len(self.vocabulary))

    def stage_classes(self, stage: StageDesign) -> Sequence[int]:
        if isinstance(stage.classes, list):
            raise CascadeError("give a Cascade's classes= as a dict from word to class")
        if stage.classes is None:
            _require_enough(stage, len(self.vocabulary))
            chosen = stage.informative or bool(stage.counted)
            return [0] * len(self.vocabulary) * chosen  # until the first fit has chosen
        for word in self.vocabulary:
            if word not in stage.classes and word != self.boundary:
                raise CascadeError(f"the classes of stage {stage.name!r} lack the word {word!r}")
        return [stage.classes.get(word, -1) for word in self.vocabulary]

    def steps(self, data: Corpus, design: Design) -> Data:
        text = self.encode(data)
        return Data(text.offsets, target_ids=text.tokens, start=self.start)

    def valid_steps(self, training: Training, design: Design) -> Data:
        try:
            text = self.encode(self.read(training["valid"]))
        except UnknownWordError as error:
            hint = "To train <unk> on the rarest words, use --min-count 2 as well"
            raise CascadeError(f"{error}{'' if str(error)[-1] == '?' else '.'} {hint}") from None
        marks, classes = training["valid_marks"], training["valid_classes"]
        return Data(
            text.offsets,
            target_ids=text.tokens,
            start=self.start,
            scored=None if marks is None else _marks(marks, text),
            output_classes=None if classes is None else output_classes(classes, self.vocabulary),
        )

    def gate_steps(self, valid: object, members: Members) -> Data:
        return self.as_scored(self.steps(self.read(valid), members.design), members)

    def as_scored(self, steps: Data, members: Members) -> Data:
        text = Encoded(steps.target_ids, steps.offsets, np.zeros(0, bool))
        inputs, offsets = self.inputs(text, members, {})
        return Data(offsets, input_ids=inputs, target_ids=text.tokens)

    def inputs(
        self, text: Encoded, members: Members, context: Mapping[str, object]
    ) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
        """To score a text: each step's input, and where the context starts afresh."""
        inputs = np.roll(text.tokens, 1)
        carried = members.context_options(context).fit["carry_context"]
        starts = text.offsets[:1] if carried else text.offsets[:-1]
        inputs[starts[starts < len(inputs)]] = self.start
        return inputs, members.fresh_offsets(text.offsets, context)

    def prepare(self, fit: Fit, data: Varying[Corpus]) -> None:
        def successions(training: Training, text: Corpus, own: Blueprint) -> Successions | None:
            """If there are classes to choose by them."""
            if waiting := [stage for stage in own.waiting if stage.classes is None]:
                used = np.array(text.words, object)[word_counts(text) > 0]
                for stage in waiting:
                    _require_enough(stage, len({*used, self.boundary}))
            if not (training["epochs"] and any(stage.informative for stage in waiting)):
                return None
            across = training["carry_context"] or self.boundary is not None
            return Successions(self.encode(text), across)

        if any(listed(found := each(successions, fit.training, data, fit.members.blueprints))):
            choose_classes(fit, found)

        def to_count(training: Training, text: Corpus, own: Blueprint) -> Corpus | None:
            return text if training["epochs"] and any(s.counted for s in own.waiting) else None

        texts = each(to_count, fit.training, data, fit.members.blueprints)
        if any(text is not None for text in listed(texts)):
            encoded = each(lambda text: text and in_sentences(self.encode(text), self.start), texts)
            find_classes(fit.members, encoded, self.vocabulary)

    def automatic_stages(self) -> list[dict[str, Any]]:
        return [{"segmentation": NESTED}, {"segmentation": LOOSE}]

    def automatic_gate(self, members: Members, data: object) -> Shares:
        text = self.read(data)
        sample = self.gate_steps(sample_of(text), members)
        started = members.started_stages
        tokens = len(text.ids) + len(text)
        if any(stage.counted for stage in members.stages if stage.name in started):
            return gate_for(members, sample, tokens)
        if members.is_old:
            return hedged(best_shares(members, sample))
        size = size_of_gaps(in_sentences(self.encode(text), self.start), len(self.vocabulary))
        if size > 0:
            return gate_over_gaps(members, sample, size)
        return hedged(best_shares(members, sample), overfitting(members, tokens))

    def defaults(self, fit: Situation, data: Corpus) -> Settings:
        return first_defaults.for_text(fit) if fit.is_old else for_text(fit)

    def pack(self, archive: Archive) -> Metadata:
        if self.known is not None:
            archive.input_words, archive.boundary = list(self.known), self.start
        plain = asdict(replace(self, known=None))
        left_out = {"known", *(name for name in ("class_ends", "unordered") if not plain[name])}
        return {name: value for name, value in plain.items() if name not in left_out}

    @classmethod
    def unpack(cls, archive: Archive, metadata: Metadata) -> Self:
        return cls(
            Vocabulary(words) if (words := archive.input_words) else None,
            metadata["boundary"],
            Tokenizer(**metadata["tokenizer"]),
            metadata["max_vocabulary"],
            metadata["min_count"],
            metadata["softmax_classes"],
            bool(metadata.get("unknown")),
            tuple(metadata.get("class_ends", ())),
            tuple(metadata.get("unordered", ())),
            metadata.get("lines"),
            bool(metadata.get("literal", True)),
        )


def given_tokenizer(tokenizer: object) -> Tokenizer:
    if not isinstance(tokenizer, Tokenizer | None):
        raise CascadeError(f"tokenizer is {tokenizer!r:.60}; expected a cascade.Tokenizer")
    return tokenizer or Tokenizer()


def _require_enough(stage: StageDesign, words: int) -> None:
    if stage.clusters > words and not stage.counted:
        raise CascadeError(
            f"asked for {stage.clusters} clusters of {words} distinct words; "
            f"expected at most {words}"
        )


def _marks(marks: Iterable[Iterable[bool]], text: Encoded) -> NDArray[np.uint8]:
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
