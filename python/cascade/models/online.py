"""Predicting and learning one step at a time: the twins of the C++ State and Learner."""

from __future__ import annotations

import unicodedata
from typing import Any, Self, Unpack

import numpy as np
from numpy.typing import NDArray

from cascade import engine
from cascade.data.readers.files import FilePath
from cascade.engine.each import first
from cascade.engine.footprint import require_room_to_learn
from cascade.engine.gate import apply_gate
from cascade.engine.model_files import write_model
from cascade.engine.options import DEFAULTS, GATE, LEARNER, OnlineOptions
from cascade.engine.stored import archive_of
from cascade.engine.training import Training
from cascade.errors import CascadeError, DivergedError
from cascade.models.loading import restored
from cascade.models.model import Model, members_of, single, with_members
from cascade.tasks.arrays import one_step


class _Patterns:
    """Turns words, ids and vectors into what the core takes."""

    def __init__(self, source: engine.PackedModel) -> None:
        self.source = source
        self._units = source.architecture.inputs, source.architecture.outputs

    def of(self, given: object, *, target: bool = False) -> int | NDArray[Any]:
        if given is None:
            return -1
        if isinstance(given, str):
            found = self.source.find(unicodedata.normalize("NFC", given), target)
            if found is None:
                raise CascadeError(f"found the word {given!r:.60}, which the model does not know")
            return found
        if isinstance(given, list | tuple) and any(isinstance(each, str) for each in given):
            given = [self.of(each, target=target) for each in given]
        return one_step(given, "targets" if target else "inputs", self._units[target])

    def refusal(self, error: CascadeError, *given: object) -> CascadeError:
        """The core's complaint, with what it was about."""
        if isinstance(error, DivergedError):
            return error
        shown = " and ".join(f"{each!r:.60}" for each in given)
        return CascadeError(
            f"{error} (given {shown}, for {self._units[0]} inputs and {self._units[1]} outputs)"
        )


class State:
    """One stream's context, and the results of its last step.

    Of a model, it keeps the weights as they are now; `copy` shares them. Of a `Learner`, it
    predicts with whatever the weights have become. `part` is `primary` or a stage's name; the
    default is the gate.
    """

    def __init__(self, model: Model | Learner, *, part: str | int | None = None) -> None:
        if isinstance(model, Learner):
            self._patterns = model._patterns
        else:
            self._patterns = _Patterns(engine.PackedModel(archive_of(single(model))))
        self._stepper = engine.Stepper(self._patterns.source, GATE if part is None else str(part))

    def step(self, input: object) -> NDArray[np.float32]:
        """Take a word, an id, a list of either, None or (inputs,) floats; return `prediction`."""
        pattern = self._patterns.of(input)
        try:
            self._stepper.step(pattern)
        except CascadeError as error:
            raise self._patterns.refusal(error, input) from None
        return self._stepper.prediction()

    def reset(self) -> None:
        self._stepper.reset()

    def copy(self) -> Self:
        """A state that goes on from here by itself."""
        twin = object.__new__(type(self))
        twin._patterns, twin._stepper = self._patterns, self._stepper.copy()
        return twin

    def __copy__(self) -> Self:
        return self.copy()

    def __deepcopy__(self, memo: object) -> Self:
        return self.copy()

    @property
    def prediction(self) -> NDArray[np.float32]:
        """(outputs,); for a model over words, each word's probability."""
        return self._stepper.prediction()

    @property
    def hidden(self) -> list[NDArray[np.float32]]:
        """Each hidden layer of the primary or, in a stage's state, of its cascaded network."""
        layers: list[NDArray[np.float32]] = []
        while len(layer := self._stepper.hidden(len(layers))):
            layers.append(layer)
        return layers

    @property
    def clusters(self) -> NDArray[np.int32]:
        """The input's cluster in each stage that this state runs, or -1 if that has not started."""
        return self._stepper.clusters()


class Learner:
    """Trains a copy of a model one observation at a time, as `fit` does with a batch of one.

    Args:
        dense_inputs: Inputs are vectors, not ids. `dense_targets` is the same for targets.
        ids_per_step: The most input ids in one step.
        longest_episode: With `update_every=None`, a longer episode is updated after so many steps.

    The other options are `fit`'s, except that `update_every` is 10 and the rate stays constant.
    """

    def __init__(
        self,
        model: Model,
        *,
        dense_inputs: bool = False,
        dense_targets: bool = False,
        ids_per_step: int = DEFAULTS["ids_per_step"],
        longest_episode: int = DEFAULTS["longest_episode"],
        **options: Unpack[OnlineOptions],
    ) -> None:
        form = {
            "dense_inputs": bool(dense_inputs),
            "dense_targets": bool(dense_targets),
            "ids_per_step": ids_per_step,
            "longest_episode": longest_episode,
        }
        training = Training.of({**options, **form}, LEARNER)
        members = members_of(single(model)).select([0], population=False)
        for stage in first(members.blueprints).waiting:
            if stage.counted:
                raise CascadeError(
                    f"stage {stage.name!r} finds its classes in a whole text; fit the model first"
                )
            if stage.delay is not None:
                raise CascadeError(
                    f"stage {stage.name!r} has a delay in epochs, which a learner cannot count; "
                    "give add_stage delay_steps= instead"
                )
        members.blueprints = first(members.blueprints).all_scheduled()
        members.chosen = training.names
        apply_gate(members)
        with members.locked() as built:
            steps = training.given.get("update_every", 1) or longest_episode
            require_room_to_learn(built, steps + (training["window"] or 0))
        archive = archive_of(with_members(model, members))
        self._learner = engine.Learner(archive, training.for_core(members.stage_names))
        self._patterns = _Patterns(self._learner.packed())

    def observe(self, input: object, target: object = None) -> None:
        """Learn that `target` goes with `input`. Each is as in `State.step`; None is no target."""
        patterns = self._patterns.of(input), self._patterns.of(target, target=True)
        try:
            self._learner.observe(*patterns)
        except CascadeError as error:
            raise self._patterns.refusal(error, input, target) from None

    def end_episode(self) -> None:
        """End a sequence. The next starts afresh, unless the context is carried."""
        self._learner.end_episode()

    def end_epoch(self) -> None:
        """End the episode, learn from the steps since the last update, and add to the history."""
        self._learner.end_epoch()

    def model(self) -> Any:
        """A new model of the first one's class, with the weights as of the last update."""
        return restored(self._learner.archive())

    def save(self, path: FilePath, *, overwrite: bool = False) -> None:
        """The same as `model().save(path)`."""
        write_model(self, self._learner.archive(), path, overwrite)
