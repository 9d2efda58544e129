"""Reading a source and a cue, and writing the transformed sequence."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Self, cast

import numpy as np

from cascade.arguments import whole
from cascade.data import Corpus, Pairs, Text, Tokenizer, Vocabulary, as_corpus
from cascade.data.corpus import normal_word
from cascade.data.pairs import pairs_of
from cascade.data.spelling import Spelling, are_unspaced, spelling_of
from cascade.data.tokenizer import unmarked
from cascade.engine import Architecture, Archive, Data
from cascade.engine.design import Design
from cascade.engine.each import Varying, distinct
from cascade.engine.members import Members
from cascade.engine.stored import Metadata
from cascade.engine.training import Settings, Training
from cascade.errors import CascadeError
from cascade.limits import MAX_SENTENCE_LENGTH
from cascade.tasks import first_defaults
from cascade.tasks.arrays import output_classes
from cascade.tasks.cueing import Prompts, Wiring
from cascade.tasks.decoding import Ragged, decode
from cascade.tasks.defaults import Situation, for_pairs
from cascade.tasks.lexicon import (
    Cues,
    Lexicon,
    PairsLike,
    as_inputs,
    as_pairs,
    sources_and_cues,
    used_words,
    without_own_cues,
)
from cascade.tasks.task import Task


@dataclass(frozen=True)
class Transduction(Task[Pairs]):
    hold_cue: bool
    feedback: bool
    terminators: tuple[str, ...] | None
    tokenizer: Tokenizer
    known: Lexicon | None = None
    cues: tuple[str, ...] = ()  # that it has been trained on
    longest_target: int = 0
    most_tags: int = 1  # in one of those cues
    unknown: bool = False
    cues_in_sources: tuple[str, ...] = ()  # those that have been words of a source too
    literal: bool = False  # as in a Spelling

    @property
    def lexicon(self) -> Lexicon:
        if self.known is None:
            raise CascadeError("the model has no words yet: fit it, or give it a vocabulary")
        return self.known

    @property
    def wiring(self) -> Wiring:
        return Wiring(self.hold_cue, len(self.lexicon.inputs) if self.feedback else None)

    @property
    def spelling(self) -> Spelling:
        """Of sources."""
        return spelling_of(self.tokenizer, self.known and self.known.inputs, (), self.literal)

    @property
    def target_spelling(self) -> Spelling:
        """Letter by letter, a letter in another case is a mistake, so it is not respelt."""
        words = self.known and self.known.outputs
        if self.tokenizer.characters and not self.literal:
            words = None
        return spelling_of(self.tokenizer, words, self.terminators or (), self.literal)

    def read(self, data: object) -> Pairs:
        """The pairs, in this model's spelling."""
        given = as_pairs(cast(PairsLike, data))
        sources = self.spelling.for_training(given.sources)
        targets = self.target_spelling.for_training(given.targets)
        return pairs_of([sources, given.cues, targets], given.labels)

    def with_words_of(self, sets: Sequence[Pairs]) -> Self:
        """If sources and targets are single words, as in inflection, a step is a letter."""

        def words(corpora: Iterable[Corpus]) -> list[str]:
            return sorted({word for corpus in corpora for word in used_words(corpus)})

        task, sets = self, [self.read(pairs) for pairs in sets]
        if are_unspaced([p.sources for p in sets]) and are_unspaced([p.targets for p in sets]):
            task = replace(self, tokenizer=replace(self.tokenizer, characters=True))
            sets = [task.read(pairs) for pairs in sets]
        inputs = [*words(p.sources for p in sets), *words(as_inputs(p.cues, ()) for p in sets)]
        outputs = words(pairs.targets for pairs in sets)
        return replace(task, known=Lexicon.of(inputs, outputs, self.terminators, self.unknown))

    def extended(self, data: Varying[Pairs]) -> Self:
        task = replace(self if self.known else self.with_words_of(distinct(data)), literal=False)

        def trained_on(pairs: Pairs) -> Any:
            pairs = task.read(pairs)
            cues = as_inputs(pairs.cues, task.lexicon.inputs)
            return replace(
                task,
                cues_in_sources=tuple({*used_words(cues)} & {*used_words(pairs.sources)}),
                most_tags=int(np.diff(cues.offsets).max()),
                cues=tuple(used_words(cues)),
                longest_target=int(np.diff(pairs.targets.offsets).max()),
            )

        return self.gathered([task, *map(trained_on, distinct(data))])

    @classmethod
    def gathered(cls, tasks: Sequence[Self]) -> Self:
        return replace(
            next((task for task in tasks if task.known is not None), tasks[0]),
            most_tags=max(task.most_tags for task in tasks),
            cues=tuple({cue: 0 for task in tasks for cue in task.cues}),
            cues_in_sources=tuple(sorted({cue for task in tasks for cue in task.cues_in_sources})),
            longest_target=max(task.longest_target for task in tasks),
        )

    @property
    def terms(self) -> dict[str, object]:
        return {
            "vocabulary": self.known and self.known.inputs,
            "output vocabulary": self.known and self.known.outputs,
            "terminators": self.terminators or "none",
            **{n: getattr(self, n) for n in ("hold_cue", "feedback", "tokenizer", "unknown")},
        }

    def architecture(self, design: Design) -> Architecture | None:
        if self.known is None:
            return None
        inputs, outputs = len(self.known.inputs), len(self.known.outputs)
        return design.architecture(inputs + outputs * self.feedback, outputs)

    def steps(
        self, data: Pairs, design: Design, classes: Mapping[str, object] | None = None
    ) -> Data:
        data = self.read(data)  # the first fit has chosen its tokenizer since
        prompts = self.lexicon.prompts(data.sources, data.cues, self.cues)
        targets = self.lexicon.targets(data.targets)
        numbers = None if classes is None else output_classes(classes, self.lexicon.outputs)
        return self.wiring.teaching(prompts, targets.tokens, targets.offsets, numbers)[0]

    def valid_steps(self, training: Training, design: Design) -> Data:
        if training["valid_marks"] is not None:
            raise CascadeError("a Transducer takes no valid_marks: it is scored on every target")
        return self.steps(self.read(training["valid"]), design, training["valid_classes"])

    def defaults(self, fit: Situation, data: Pairs) -> Settings:
        if fit.asked["carry_context"] or fit.asked["reset_every"] is not None:
            raise CascadeError(
                "a Transducer starts afresh at each pair, so it takes neither carry_context nor "
                "reset_every"
            )
        if fit.is_old:
            return first_defaults.for_examples(fit, "pairs", len(data))
        return for_pairs(fit)

    def prompts(self, sources: Text | Pairs, cue: Cues = None) -> Prompts:
        if not isinstance(sources, Pairs):  # an end marker would be taken for the cue
            sources = unmarked(as_corpus(sources), self.spelling.is_learnt)
        corpus, cues = sources_and_cues(sources, cue, self.cues, self.most_tags)
        if cue is not None and not isinstance(sources, Pairs):
            corpus = without_own_cues(corpus, cues, {*self.cues} - {*self.cues_in_sources})
        return self.lexicon.prompts(self.spelling.apply(corpus), cues, self.cues)

    def decode(
        self, members: Members, prompts: Prompts, max_length: int | None = None
    ) -> list[Ragged]:
        if max_length is None:
            limits = 2 * np.maximum(np.diff(prompts.offsets), self.longest_target) + 2
        else:
            limits = np.full(len(prompts), whole("max_length", max_length, 1, MAX_SENTENCE_LENGTH))
        return decode(members, self.wiring, prompts, self.lexicon.ends, limits)

    def written(
        self,
        members: Members,
        sources: Text | Pairs,
        cue: Cues = None,
        max_length: int | None = None,
    ) -> list[Corpus]:
        """What each member writes."""
        decoded = self.decode(members, self.prompts(sources, cue), max_length)
        return [self.lexicon.sentences(*ragged) for ragged in decoded]

    def pack(self, archive: Archive) -> Metadata:
        if (words := self.known) is not None:
            # No word holds a space, so these names cannot be mistaken for words.
            fed_back = [f"previous {word}" for word in words.outputs if self.feedback]
            archive.input_words = [*words.inputs, *fed_back]
            archive.output_words = list(words.outputs)
            archive.boundary = int(words.ends.argmax())
        plain = asdict(replace(self, known=None))
        return {name: value for name, value in plain.items() if name != "known"}

    @classmethod
    def unpack(cls, archive: Archive, metadata: Metadata) -> Self:
        feedback, ends = bool(metadata["feedback"]), terminators_of(metadata["terminators"])
        known = None
        if outputs := archive.output_words:
            inputs = archive.input_words[: -len(outputs) if feedback else None]
            known = Lexicon(Vocabulary(inputs), Vocabulary(outputs), ends)
        return cls(
            bool(metadata["hold_cue"]),
            feedback,
            ends,
            Tokenizer(**metadata["tokenizer"]),
            known,
            tuple(metadata["cues"]),
            whole("longest_target", metadata["longest_target"], 0),
            whole("most_tags", metadata.get("most_tags", 1)),
            bool(metadata.get("unknown")),
            tuple(metadata.get("cues_in_sources", ())),
            bool(metadata.get("literal", True)),
        )


def terminators_of(given: Iterable[str] | None) -> tuple[str, ...] | None:
    if given is None:
        return None
    words = [given] if isinstance(given, str) or not isinstance(given, Iterable) else list(given)
    if not words:
        raise CascadeError("terminators is empty; expected words such as ['.', '?'], or None")
    return tuple(dict.fromkeys(map(normal_word, words)))
