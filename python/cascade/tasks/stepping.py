"""How one step, as a user types it for a `State` or a `Learner`, becomes what the core takes."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from cascade.data import UNKNOWN, Corpus
from cascade.data.spelling import Spelling
from cascade.errors import CascadeError
from cascade.tasks.arrays import one_step

Pattern: TypeAlias = int | NDArray[Any]  # an id, int32 ids or float32 values


class Units:
    """A model's inputs or its outputs. A marker that the `spelling` drops stands for `end`."""

    def __init__(
        self,
        what: str,
        count: int,
        words: Sequence[str] = (),
        spelling: Spelling | None = None,
        end: Sequence[str | None] = (),
    ) -> None:
        self.what, self.count, self._spelling, self._end = what, count, spelling, end
        self._ids = {word: unit for unit, word in enumerate(words)}

    def is_foreign(self, given: object) -> bool:
        """Whether it is text that is not one of the words as it stands."""
        return isinstance(given, str) and given not in self._ids

    def pieces(self, given: object) -> Sequence[object]:
        """The steps that something stands for: several for a word that the model splits."""
        if self._spelling is None or not isinstance(given, str) or given in self._ids:
            return [given]
        if given.split() != [given]:  # no word at all
            return [given]
        return self._spelling.apply(Corpus([[given]]))[0] or self._end

    def pattern(self, given: object) -> Pattern:
        if given is None:
            return -1
        if isinstance(given, str):
            unit = self._ids.get(unicodedata.normalize("NFC", given), self._ids.get(UNKNOWN))
            if unit is None:
                raise CascadeError(f"found the word {given!r:.60}, which the model does not know")
            return unit
        if isinstance(given, list | tuple | Set) and any(isinstance(each, str) for each in given):
            ordered = sorted(given, key=str) if isinstance(given, Set) else given
            words = [piece for each in ordered for piece in self.pieces(each)]
            return np.array([self.pattern(word) for word in words], np.int32)
        return one_step(given, self.what, self.count)

    def patterns(self, given: object) -> Sequence[Pattern]:
        """One for each step that it stands for."""
        if self.is_foreign(given):
            return [self.pattern(piece) for piece in self.pieces(given)]
        return (self.pattern(given),)


@dataclass(frozen=True)
class StepReader:
    inputs: Units
    targets: Units
    predicts_words: bool = False

    def observations(self, input: object, target: object) -> Iterable[tuple[Pattern, Pattern]]:
        """A word's later pieces are due after its earlier ones, and the target after its last."""
        if not (self.inputs.is_foreign(input) or self.targets.is_foreign(target)):
            return ((self.inputs.pattern(input), self.targets.pattern(target)),)
        inputs, targets = self.inputs.pieces(input), self.targets.pieces(target)
        if len(targets) > 1 and not self.predicts_words:
            raise CascadeError(f"the target {target!r:.60} is {len(targets)} words; expected one")
        inner = inputs[1:] if self.predicts_words else [None] * (len(inputs) - 1)
        due = [self.targets.pattern(each) for each in (*inner, *targets, None)]
        return zip([self.inputs.pattern(each) for each in inputs], due, strict=False)
