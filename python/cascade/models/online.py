"""Predicting and learning one step at a time: the twins of the C++ State and Learner."""

from __future__ import annotations

from typing import Any, Generic, NoReturn, Self, Unpack, cast

import numpy as np
from numpy.typing import NDArray
from typing_extensions import TypeVar

from cascade import engine
from cascade.cascades.stages import schedule_for_learner
from cascade.data.readers.files import FilePath
from cascade.engine.each import first
from cascade.engine.footprint import require_room_to_learn
from cascade.engine.options import DEFAULTS, GATE, LEARNER, OnlineOptions
from cascade.engine.training import Training, lasting_options
from cascade.errors import CascadeError, DivergedError
from cascade.models.model import Single, require_single
from cascade.models.stored import OwnFiles, from_archive
from cascade.tasks.stepping import StepReader

Learning = TypeVar("Learning", bound=Single, covariant=True, default=Any)


def _about(error: CascadeError, reader: StepReader, *given: object) -> CascadeError:
    """The core's complaint, with what it was about."""
    if isinstance(error, DivergedError):
        return error
    shown = " and ".join(f"{each!r:.60}" for each in given)
    units = f"{reader.inputs.count} inputs and {reader.targets.count} outputs"
    return CascadeError(f"{error} (given {shown}, for {units})")


class State:
    """One stream's context, and the results of its last step.

    Of a model, it keeps the weights as they are now; `copy` shares them. Of a `Learner`, it
    predicts with whatever the weights have become. `part` is `primary` or a stage's name; the
    default is the gate.
    """

    def __init__(self, model: Single | Learner, *, part: str | int | None = None) -> None:
        self._part = GATE if part is None else str(part)
        if isinstance(model, Learner):
            packed, self._reader, self._of = model._learner.packed(), model._reader, repr(model)
        else:
            packed = engine.PackedModel(require_single(model).archive())
            self._reader, self._of = model.task.step_reader(), repr(model)
        self._stepper = engine.Stepper(packed, self._part)

    def step(self, input: object) -> NDArray[np.float32]:
        """Take a word, an id, a list of either, None or (inputs,) floats; return `prediction`.

        A word is put in the model's spelling, so `sleeps.` may take two steps.
        """
        for pattern in self._reader.inputs.patterns(input):
            try:
                self._stepper.step(pattern)
            except CascadeError as error:
                raise _about(error, self._reader, input) from None
        return self._stepper.prediction()

    def reset(self) -> None:
        """Start afresh."""
        self._stepper.reset()

    def copy(self) -> Self:
        """A state that goes on from here by itself."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), _stepper=self._stepper.copy())
        return twin

    def __copy__(self) -> Self:
        return self.copy()

    def __deepcopy__(self, memo: object) -> Self:
        return self.copy()

    def __repr__(self) -> str:
        part = "" if self._part == GATE else f"part {self._part} of "
        return f"<State of {part}{self._of[1:]}"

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


class Learner(Generic[Learning]):
    """Trains a copy of a model one observation at a time, as `fit` does with a batch of one.

    Args:
        dense_inputs: Inputs are vectors, not ids. `dense_targets` is the same for targets.
        ids_per_step: The most input ids in one step.
        longest_episode: With `update_every=None`, a longer episode is updated after so many steps.

    The other options are `fit`'s, and those that the model was given hold on. Otherwise
    `update_every` is 10. The rate stays constant.
    """

    def __init__(
        self,
        model: Learning,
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
        networks = require_single(model).networks.member(0)
        asked, earlier = Training.of({**options, **form}, LEARNER), first(networks.lasting)
        training = asked.after(lasting_options(earlier, LEARNER))
        networks.lasting, networks.is_fresh = lasting_options(asked.after(earlier).given), False
        networks.record.named_options = training.names
        schedule_for_learner(networks)
        with networks.locked() as built:
            steps = training.given.get("update_every", 1) or longest_episode
            require_room_to_learn(built, steps + (training["window"] or 0))
        copy = model.assemble(model.task.with_ids_per_step(ids_per_step), networks)
        self._learner = engine.Learner(copy.archive(), training.for_core(networks.stage_names))
        self._reader, self._files = model.task.step_reader(), OwnFiles()
        self._repr = f"<Learner from {repr(model)[1:-1]}, by {training['optimizer']}>"

    def observe(self, input: object, target: object = None) -> None:
        """Learn that `target` goes with `input`. Each is as in `State.step`; None is no target.

        Of a word that the model splits, each piece is learnt when that word is the input.
        """
        for pattern, wanted in self._reader.observations(input, target):
            try:
                self._learner.observe(pattern, wanted)
            except CascadeError as error:
                raise _about(error, self._reader, input, target) from None

    def __repr__(self) -> str:
        return self._repr

    def __reduce__(self) -> NoReturn:
        raise CascadeError("a Learner cannot be copied; make another from its model()")

    def end_episode(self) -> None:
        """End a sequence. The next starts afresh, unless the context is carried."""
        self._learner.end_episode()

    def end_epoch(self) -> None:
        """End the episode, learn from the steps since the last update, and add to the history."""
        self._learner.end_epoch()

    def model(self) -> Learning:
        """A new model of the first one's class, with the weights as of the last update."""
        return cast(Learning, from_archive(self._learner.archive()))

    def save(self, path: FilePath, *, overwrite: bool = False) -> None:
        """The same as `model().save(path)`."""
        self._files.write(self._learner.archive(), path, overwrite)
