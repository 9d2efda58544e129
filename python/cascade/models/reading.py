"""How networks read text: a LanguageModel whose answers come from the core."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cascade import _core
from cascade.data import Encoded
from cascade.data.ragged import Ids, row_chunks
from cascade.models.generation import Generative, State
from cascade.models.model import Model
from cascade.prediction import Floats, Score

_BLOCK = 1 << 22  # probabilities held at once


class Reader(Generative):
    @property
    @abstractmethod
    def _source(self) -> tuple[Model, int]:
        """The model that predicts, and the core's number for the part of it."""

    @property
    def _seeds(self) -> Sequence[int] | None:
        model = self._source[0]
        return model._member_seeds if model._is_population else None

    def _score(self, name: str, values: Floats) -> Score:
        if self._seeds is not None:  # a diverged member's most active units are no answers
            with self._source[0]._members() as members:
                values = np.where(members.diverged, np.nan, values)
        return super()._score(name, values)

    @property
    def _carries_context(self) -> bool:
        with self._source[0]._members() as members:
            return members.options.carry_context

    @property
    def _start_id(self) -> int:
        """The input before the first word."""
        return -1 if self.boundary is None else self.vocabulary.index(self.boundary)

    def _steps(self, text: Encoded) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
        """Each step's input, and where the context starts afresh, as it did in training."""
        with self._source[0]._members() as members:
            carried, reset_every = members.options.carry_context, members.options.reset_every
        offsets = np.array([0, len(text.tokens)]) if carried else np.unique(text.offsets)
        inputs = np.roll(text.tokens, 1)
        inputs[offsets[: -1 if len(inputs) else 0]] = self._start_id
        if reset_every:
            position = np.arange(len(inputs)) - np.repeat(offsets[:-1], np.diff(offsets))
            offsets = np.append(np.flatnonzero(position % reset_every == 0), len(inputs))
        return inputs, offsets

    def _data(self, text: Encoded) -> _core.Data:
        inputs, offsets = self._steps(text)
        return _core.Data(offsets, input_ids=inputs, target_ids=text.tokens)

    def _read(
        self, text: Encoded, *wanted: str, reference: NDArray[np.float32] | None = None
    ) -> dict[str, NDArray[Any]]:
        """`Model._predict` on a text. Step i has read word i - 1 and predicts word i."""
        model, part = self._source
        return model._predict(self._data(text), part, wanted, normalise=True, reference=reference)

    def _distributions(self, text: Encoded) -> Iterator[Floats]:
        model, part = self._source
        inputs, offsets = self._steps(text)
        most = max(1, _BLOCK // (self._member_count * len(self.vocabulary)))
        for rows in row_chunks(offsets, most):
            ends, states = offsets[rows.start : rows.stop + 1], None
            # Only a lone sequence can be too long, and it is then read on from its state.
            for first in range(ends[0], ends[-1], most):
                last = min(first + most, ends[-1])
                data = _core.Data(ends.clip(first, last) - first, input_ids=inputs[first:last])
                wanted = ["outputs"] + ["states"] * bool(last < ends[-1])
                found = model._predict(data, part, wanted, normalise=True, states=states)
                states = found.get("states")
                yield found["outputs"]

    def _advance(self, last: Ids | None, state: State, position: int) -> tuple[Floats, State]:
        model, part = self._source
        with model._members() as members:
            reset_every = members.options.reset_every
        inputs = np.array([self._start_id], np.int32) if last is None else last.copy()
        data = _core.Data(np.arange(len(inputs) + 1), input_ids=inputs)
        afresh = state is None or (reset_every and position % reset_every == 0)
        states = None if afresh else np.asarray(state)[None]
        found = model._predict(data, part, ["outputs", "states"], normalise=True, states=states)
        return found["outputs"][0], found["states"][0]

    def _log_probabilities(self, text: Encoded) -> Floats:
        return self._read(text, "log_probabilities")["log_probabilities"]

    def _entropies(self, text: Encoded) -> Floats:
        return self._read(text, "entropies")["entropies"]

    def _best_words(self, text: Encoded) -> NDArray[np.integer[Any]]:
        return self._read(text, "most_active")["most_active"]

    def _cross_entropy(self, text: Encoded, reference: NDArray[np.float32]) -> Floats:
        return self._read(text, "cross_entropy", reference=reference)["cross_entropy"]
