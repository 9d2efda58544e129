"""Predicting and learning one step at a time: the twins of the C++ State and Learner."""

from __future__ import annotations

import unicodedata
from typing import Any, Self, TypedDict, Unpack

import numpy as np
from numpy.typing import NDArray

from cascade import _core
from cascade.data.files import FilePath, check_writable
from cascade.errors import CascadeError, DivergedError
from cascade.limits import require_memory
from cascade.models.arguments import whole
from cascade.models.cascades import Cascade
from cascade.models.loading import restored
from cascade.models.model import Model, single
from cascade.models.options import GATE, Training
from cascade.models.steps import one_step

_DIVERGED = 7  # the core's status
_MOST_STEPS = 1_000_000  # between two updates
_MOST_IDS = 4096  # in a step


class LearnerOptions(TypedDict, total=False):
    """Those of `fit` that make sense without an end, a batch or validation data."""

    optimizer: str
    learning_rate: float | None
    associator_rate: float | None
    momentum: float | None
    clip: float | None
    weight_decay: float
    dropout: float
    update_every: int | None
    window: int | None
    carry_context: bool
    reset_every: int | None
    frozen: Any
    stages: Any


class _Patterns:
    """Turns words, ids and vectors into what the core takes."""

    def __init__(self, source: _core.Source) -> None:
        self.source = source
        self._units = source.architecture.inputs, source.architecture.outputs

    def of(self, given: Any, *, target: bool = False) -> int | NDArray[Any]:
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

    def refuse(self, status: int, *given: Any) -> CascadeError:
        message = _core.describe_status(status)
        if status == _DIVERGED:
            return DivergedError(message)
        shown = " and ".join(f"{each!r:.60}" for each in given)
        return CascadeError(
            f"{message} (given {shown}, for {self._units[0]} inputs and {self._units[1]} outputs)"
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
            self._patterns = _Patterns(_core.Source(single(model)._archive()))
        self._stepper = _core.Stepper(self._patterns.source, GATE if part is None else str(part))

    def step(self, input: Any) -> NDArray[np.float32]:
        """Take a word, an id, a list of either, None or (inputs,) floats; return `prediction`."""
        if status := self._stepper.step(self._patterns.of(input)):
            raise self._patterns.refuse(status, input)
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
        ids_per_step: int = 1,
        longest_episode: int = 1000,
        **options: Unpack[LearnerOptions],
    ) -> None:
        Training.of(options, LearnerOptions.__annotations__)
        fixed = {"schedule": "constant", "batch_size": 1, "shuffle_seed": None}
        training = Training.of({"update_every": 10, **options, **fixed})
        whole("ids_per_step", ids_per_step, 1, _MOST_IDS)
        whole("longest_episode", longest_episode, 1, _MOST_STEPS)
        twin = single(model)._selection([0], population=False)
        for stage in twin._stages[twin._scheduled :]:
            if stage.delay is not None:
                raise CascadeError(
                    f"stage {stage.name!r} has a delay in epochs, which a learner cannot count; "
                    "give add_stage delay_steps= instead"
                )
        twin._scheduled = len(twin._stages)
        if isinstance(twin, Cascade):
            twin._apply_gate(None)
        for_core = training.for_core([stage.name for stage in twin._stages])
        _require_room(twin, (training.update_every or longest_episode) + (training.window or 0))
        self._learner = _core.Learner(
            twin._archive(),
            for_core,
            0 if dense_inputs else ids_per_step,
            bool(dense_targets),
            longest_episode,
        )
        self._patterns = _Patterns(self._learner.source())

    def observe(self, input: Any, target: Any = None) -> None:
        """Learn that `target` goes with `input`. Each is as in `State.step`; None is no target."""
        patterns = self._patterns
        if status := self._learner.observe(patterns.of(input), patterns.of(target, target=True)):
            raise patterns.refuse(status, input, target)

    def end_episode(self) -> None:
        """End a sequence. The next starts afresh, unless the context is carried."""
        if status := self._learner.end_episode():
            raise self._patterns.refuse(status, "the end of an episode")

    def end_epoch(self) -> None:
        """End the episode, learn from the steps since the last update, and add to the history."""
        self._learner.end_epoch()

    def model(self) -> Any:
        """A new model of the first one's class, with the weights as of the last update."""
        return restored(self._learner.archive())

    def save(self, path: FilePath) -> None:
        """The same as `model().save(path)`."""
        check_writable(path)
        self._learner.archive().save(path)


def _require_room(model: Model, steps: int) -> None:
    with model._members() as members:
        networks = [members.architecture(i) for i in range(1 + 2 * len(members.stage_names))]
    # Weights, transposes, gradients and moments; activations, contexts and errors.
    floats = sum(6 * each.weight_count for each in networks)
    floats += steps * sum(5 * (units + 8) for each in networks for units, _ in each.hidden)
    require_memory(4 * floats, f"a learner with {steps:,} steps between updates")
