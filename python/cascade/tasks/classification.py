"""Reading a whole string, and giving it one label."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from cascade.data import (
    BOUNDARY,
    Corpus,
    LabeledStrings,
    Strings,
    Text,
    Tokenizer,
    Vocabulary,
    encode,
)
from cascade.data.corpus import place_of
from cascade.data.labeled import as_strings, typed
from cascade.data.ragged import Selection, gather, offsets_of, row_chunks
from cascade.data.spelling import Spelling, are_unspaced
from cascade.data.vocabulary import given_vocabulary
from cascade.engine import Architecture, Archive, Data
from cascade.engine.design import Design
from cascade.engine.each import Varying, distinct
from cascade.engine.members import Members
from cascade.engine.options import PRIMARY
from cascade.engine.stored import Metadata
from cascade.engine.training import Settings, Training
from cascade.errors import CascadeError
from cascade.limits import MAX_CLUSTERS, require_at_most
from cascade.tasks import first_defaults
from cascade.tasks.defaults import Situation, for_strings
from cascade.tasks.lexicon import used_words
from cascade.tasks.task import Task

END = BOUNDARY  # the input at which the label is due
_MOST_TIMES = 30  # that a short string is shown in an epoch
_FEW_STRINGS = 8  # distinct ones, which may well be meant as a symbol each
_BLOCK = 1 << 23  # outputs held at once


@dataclass(frozen=True)
class Classification(Task[LabeledStrings]):
    """The outputs are the labels and then, with `next_symbol`, the inputs again."""

    tokenizer: Tokenizer
    next_symbol: bool = False
    favour_short: bool = True
    unknown: bool = False
    known: Vocabulary | None = None
    names: tuple[str, ...] = ()  # of the labels
    lengths: tuple[int, ...] = ()  # the least and the most that it has been trained on
    literal: bool = False  # as in a Spelling

    @property
    def vocabulary(self) -> Vocabulary:
        if self.known is None or not self.names:
            raise CascadeError("the model has no labels yet: fit it")
        return self.known

    @property
    def labels(self) -> NDArray[Any]:
        return typed(self.names)

    @cached_property
    def spelling(self) -> Spelling:
        """A string may not hold END, so that is a marker like any other."""
        symbols = self.known and Vocabulary(symbol for symbol in self.known if symbol != END)
        return Spelling(self.tokenizer, symbols, literal=self.literal)

    def read(self, data: object) -> LabeledStrings:
        if isinstance(data, os.PathLike):
            data = LabeledStrings.load(data)
        elif isinstance(data, tuple) and len(data) == 2:
            data = LabeledStrings(*data)
        if not isinstance(data, LabeledStrings):
            raise CascadeError(
                f"found {data!r:.60}; expected LabeledStrings(strings, labels), or "
                "LabeledStrings.load of a file"
            )
        if not len(data):
            raise CascadeError("found no strings; expected at least one")
        split = self.spelling.for_training(data.strings)
        return data if split is data.strings else LabeledStrings(split, data.labels.tolist())

    def strings(self, given: Text | LabeledStrings) -> Corpus:
        found = Strings.load(given) if isinstance(given, os.PathLike) else as_strings(given)
        return self.spelling.apply(found)

    def with_symbols_of(self, sets: Sequence[LabeledStrings]) -> Self:
        """If strings are written without spaces, as 0110 is, a symbol is a character."""
        task = self
        if are_unspaced([self.read(own).strings for own in sets], _FEW_STRINGS):
            task = replace(self, tokenizer=replace(self.tokenizer, characters=True))
        used = {symbol for own in sets for symbol in used_words(task.read(own).strings)}
        return replace(task, known=given_vocabulary(sorted(used), END, unknown=self.unknown))

    def extended(self, data: Varying[LabeledStrings]) -> Self:
        task = self if self.known else self.with_symbols_of(distinct(data))
        sets = [task.read(own) for own in distinct(data)]
        lengths = [
            *self.lengths,
            *(f(np.diff(s.strings.offsets)) for s in sets for f in (min, max)),
        ]
        task = replace(task, lengths=(int(min(lengths)), int(max(lengths))), literal=False)
        if self.names:
            return task
        labels = np.unique(typed([str(label) for own in sets for label in set(own.labels)]))
        if len(labels) < 2:
            raise CascadeError(
                f"the strings have one label only, {labels.item(0)!r:.40}; expected at least two"
            )
        require_at_most(len(labels), MAX_CLUSTERS, "distinct labels")
        return replace(task, names=tuple(map(str, labels)))

    @classmethod
    def gathered(cls, tasks: Sequence[Self]) -> Self:
        lengths = [length for task in tasks for length in task.lengths]
        like = next((task for task in tasks if task.names), tasks[0])
        return replace(like, lengths=(min(lengths), max(lengths)) if lengths else ())

    @property
    def terms(self) -> dict[str, object]:
        settings = {
            name: getattr(self, name)
            for name in ("tokenizer", "next_symbol", "favour_short", "unknown")
        }
        return {"vocabulary": self.known, "labels": self.names or None, **settings}

    def architecture(self, design: Design) -> Architecture | None:
        if self.known is None or not self.names:
            return None
        inputs = len(self.known)
        return design.architecture(inputs, len(self.names) + inputs * self.next_symbol)

    def inputs(self, strings: Corpus) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
        """Each string and then END, as ids and offsets."""
        text, end = encode(strings, self.vocabulary, None), self.vocabulary.index(END)
        for step in np.flatnonzero(text.tokens == end)[:1]:
            place = place_of(strings, int(np.searchsorted(text.offsets, step, "right")) - 1)
            raise CascadeError(
                f"{place}: found {END} in a string; the classifier adds it itself, at the end"
            )
        return np.insert(text.tokens, text.offsets[1:], end), offsets_of(np.diff(text.offsets) + 1)

    def numbers(self, data: LabeledStrings) -> NDArray[np.int32]:
        """Each string's output unit."""
        units = {name: unit for unit, name in enumerate(self.names)}
        found = np.array([units.get(str(label), -1) for label in data.labels.tolist()], np.int32)
        for row in np.flatnonzero(found < 0)[:1].tolist():
            raise CascadeError(
                f"{place_of(data.strings, row)}: found the label {data[row][1]!r:.40}; expected "
                f"one of {', '.join(self.names):.200}"
            )
        return found

    def _labeled(self, data: LabeledStrings, next_symbol: bool, rows: Selection) -> Data:
        (inputs, offsets), numbers = self.inputs(data.strings), self.numbers(data)
        targets = np.full(len(inputs), -1, np.int32)
        if next_symbol:  # of two labels, the second is for the strings of the language
            members = (numbers == 1) | (len(self.names) > 2)
            following = np.roll(inputs, -1) + len(self.names)
            np.copyto(targets, following, where=members.repeat(np.diff(offsets)))
        targets[offsets[1:] - 1] = numbers
        (inputs, ends), (targets, _) = (gather(ids, offsets, rows) for ids in (inputs, targets))
        return Data(ends, input_ids=inputs, target_ids=targets)

    def steps(self, data: LabeledStrings, design: Design) -> Data:
        data = self.read(data)  # the first fit has chosen its tokenizer since
        lengths = np.diff(data.strings.offsets) + 1
        usual = np.quantile(lengths, 0.7, method="lower")
        times = np.rint((usual / lengths) ** 2).clip(1, _MOST_TIMES if self.favour_short else 1)
        # In rounds, so that an order that is not shuffled does not repeat a string at once.
        rows = np.concatenate([np.flatnonzero(times > n) for n in range(int(times.max()))])
        return self._labeled(data, self.next_symbol, rows)

    def valid_steps(self, training: Training, design: Design) -> Data:
        if training["valid_marks"] is not None or training["valid_classes"] is not None:
            raise CascadeError("a Classifier is validated on its labels, without marks or classes")
        return self._labeled(self.read(training["valid"]), False, slice(None))

    def defaults(self, fit: Situation, data: LabeledStrings) -> Settings:
        if fit.asked["carry_context"] or fit.asked["reset_every"] is not None:
            raise CascadeError(
                "a Classifier reads each string afresh and whole, so it takes neither "
                "carry_context nor reset_every"
            )
        if fit.is_old:
            return first_defaults.for_examples(fit, "strings", len(data))
        return for_strings(fit, len(data))

    def probabilities(self, members: Members, strings: Corpus) -> NDArray[np.float32]:
        """(members, strings, labels)."""
        count = len(members.seeds)
        inputs, offsets = (
            self.inputs(self.strings(strings)) if len(strings) else (None, offsets_of([]))
        )

        def blocks() -> Iterator[NDArray[np.float32]]:
            yield np.zeros((count, 0, len(self.names)), np.float32)
            for rows in row_chunks(offsets, _BLOCK // (count * members.architecture().outputs)):
                ends = offsets[rows.start : rows.stop + 1]
                assert inputs is not None
                data = Data(ends - ends[0], input_ids=inputs[ends[0] : ends[-1]])
                outputs = members.predict(data, PRIMARY, "outputs")["outputs"]
                yield outputs[:, ends[1:] - ends[0] - 1, : len(self.names)]

        found = np.concatenate(list(blocks()), axis=1)
        return np.asarray(found / found.sum(axis=2, keepdims=True))

    def likeliest(self, members: Members, chances: NDArray[np.float32]) -> NDArray[Any]:
        """The labels of those probabilities; None for a member that has diverged."""
        labels = self.labels.astype(object)[chances.argmax(axis=2)]
        labels[members.diverged] = None
        return np.asarray(labels)

    def hits(self, members: Members, data: LabeledStrings) -> NDArray[np.float64]:
        """1 where the label is right, (members, strings); NaN for a member that has diverged."""
        right = self.probabilities(members, data.strings).argmax(axis=2) == self.numbers(data)
        return np.where(members.diverged[:, None], np.nan, right)

    def losses(self, members: Members, valid: object, steps: Data) -> NDArray[np.float64]:
        data = self.read(valid)
        found = self.probabilities(members, data.strings).astype(np.float64)
        # From the wrong labels' share, which single precision keeps where the right one's is 1.
        right = np.arange(len(self.names)) == self.numbers(data)[:, None]
        odds = (found * ~right).sum(axis=2) / (found * right).sum(axis=2).clip(1e-38)
        return np.asarray(np.log1p(odds).mean(axis=1))

    def pack(self, archive: Archive) -> Metadata:
        if self.known is not None:
            archive.input_words, archive.boundary = list(self.known), -1
            following = [f"next {word}" for word in self.known if self.next_symbol and self.names]
            archive.output_words = [*self.names, *following]
            archive.answers = len(self.names) if following else 0
        return {k: v for k, v in asdict(replace(self, known=None)).items() if k != "known"}

    @classmethod
    def unpack(cls, archive: Archive, metadata: Metadata) -> Self:
        return cls(
            Tokenizer(**metadata["tokenizer"]),
            bool(metadata["next_symbol"]),
            bool(metadata["favour_short"]),
            bool(metadata["unknown"]),
            Vocabulary(words) if (words := archive.input_words) else None,
            tuple(map(str, metadata["names"])),
            tuple(map(int, metadata["lengths"])),
            bool(metadata.get("literal", True)),
        )
