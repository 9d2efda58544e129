"""Predicting and learning one step at a time: the twins of the C++ State and Learner."""

from __future__ import annotations

import unicodedata
from collections.abc import Container, Iterable, Sequence, Set
from dataclasses import replace
from typing import Any, NoReturn, Self, TypeAlias, Unpack

import numpy as np
from numpy.typing import NDArray

from cascade import engine
from cascade.data import Corpus
from cascade.data.readers.files import FilePath
from cascade.data.spelling import Spelling
from cascade.engine.design import AUTO
from cascade.engine.each import first
from cascade.engine.footprint import require_room_to_learn
from cascade.engine.gate import apply_gate, share_with_waiting_stages
from cascade.engine.model_files import write_model
from cascade.engine.options import DEFAULTS, GATE, LEARNER, OnlineOptions
from cascade.engine.stored import archive_of
from cascade.engine.training import Training, lasting
from cascade.errors import CascadeError, DivergedError
from cascade.models.loading import restored
from cascade.models.model import Model, single, with_members
from cascade.tasks.arrays import one_step
from cascade.tasks.classification import Classification
from cascade.tasks.transduction import Transduction
from cascade.tasks.vectors import Vectors
from cascade.tasks.words import Words

Pattern: TypeAlias = int | NDArray[Any]


class _Patterns:
    """Turns words, ids and vectors into what the core takes."""

    def __init__(self, source: engine.PackedModel, model: Model) -> None:
        self.source, task = source, model.task
        self._predicts_words = isinstance(task, Words)
        # For inputs and for targets: how they are spelt, and the words that are taken as they are.
        self._spellings: list[Spelling | None] = [None, None]
        self._known: list[Container[str]] = [(), ()]
        self._for_marker: list[str | None] = []
        if isinstance(task, Words):
            self._spellings, self._known = [task.spelling] * 2, [task.vocabulary] * 2
            self._for_marker = [task.boundary]
        elif isinstance(task, Transduction):
            self._spellings = [task.spelling, task.target_spelling]
            self._known = [task.lexicon.inputs, task.lexicon.outputs]
        elif isinstance(task, Classification):
            self._spellings[0], self._known[0] = task.spelling, task.vocabulary
        self._units = source.architecture.inputs, source.architecture.outputs

    def is_foreign(self, given: object, target: bool = False) -> bool:
        """Whether it is text that is not one of the model's words as it stands."""
        return isinstance(given, str) and given not in self._known[target]

    def pieces(self, given: object, *, target: bool = False) -> Sequence[object]:
        """The steps that something stands for: several for a word that the model splits."""
        spelling = self._spellings[target]
        if spelling is None or not self.is_foreign(given, target):
            return [given]
        assert isinstance(given, str)
        if given.split() != [given]:  # the name of a fed-back unit, or no word at all
            return [given]
        return spelling.apply(Corpus([[given]]))[0] or self._for_marker

    def steps(self, given: object) -> list[Pattern]:
        return [self.of(piece) for piece in self.pieces(given)]

    def observations(self, input: object, target: object) -> Iterable[tuple[Pattern, Pattern]]:
        """A word's later pieces are due after its earlier ones, and the target after its last."""
        inputs, targets = self.pieces(input), self.pieces(target, target=True)
        if len(targets) > 1 and not self._predicts_words:
            raise CascadeError(f"the target {target!r:.60} is {len(targets)} words; expected one")
        inner = inputs[1:] if self._predicts_words else [None] * (len(inputs) - 1)
        due = [self.of(each, target=True) for each in (*inner, *targets, None)]
        return zip(self.steps(input), due, strict=False)

    def of(self, given: object, *, target: bool = False) -> Pattern:
        if given is None:
            return -1
        if isinstance(given, str):
            found = self.source.find(unicodedata.normalize("NFC", given), target)
            if found is None:
                raise CascadeError(f"found the word {given!r:.60}, which the model does not know")
            return found
        if isinstance(given, list | tuple | Set) and any(isinstance(each, str) for each in given):
            ordered = sorted(given, key=str) if isinstance(given, Set) else given
            words = [piece for each in ordered for piece in self.pieces(each, target=target)]
            return np.array([self.of(word, target=target) for word in words], np.int32)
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
            self._patterns = _Patterns(engine.PackedModel(archive_of(single(model))), model)
        self._stepper = engine.Stepper(self._patterns.source, GATE if part is None else str(part))

    def step(self, input: object) -> NDArray[np.float32]:
        """Take a word, an id, a list of either, None or (inputs,) floats; return `prediction`.

        A word is put in the model's spelling, so `sleeps.` may take two steps.
        """
        patterns = self._patterns
        steps = patterns.steps(input) if patterns.is_foreign(input) else (patterns.of(input),)
        for pattern in steps:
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

    The other options are `fit`'s, and those that the model was given hold on. Otherwise
    `update_every` is 10. The rate stays constant.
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
        members = single(model).networks.select([0], population=False)
        earlier = first(members.given)
        asked = Training.of({**options, **form}, LEARNER)
        training = asked.after(lasting(earlier, LEARNER))
        members.given, members.is_new = lasting(asked.after(earlier).given), False
        if members.automatic is not None:
            raise CascadeError("the cascade has no stages yet; add one, or fit it first")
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
        if members.gate == AUTO and first(members.blueprints).waiting:
            share_with_waiting_stages(members)
        members.blueprints = first(members.blueprints).all_scheduled()
        members.chosen = training.names
        apply_gate(members)
        with members.locked() as built:
            steps = training.given.get("update_every", 1) or longest_episode
            require_room_to_learn(built, steps + (training["window"] or 0))
        task = model.task
        if isinstance(task, Vectors) and ids_per_step > 1:
            task = replace(task, several_ids=True)
        archive = archive_of(with_members(model, members, task=task))
        self._learner = engine.Learner(archive, training.for_core(members.stage_names))
        self._patterns = _Patterns(self._learner.packed(), model)

    def observe(self, input: object, target: object = None) -> None:
        """Learn that `target` goes with `input`. Each is as in `State.step`; None is no target.

        Of a word that the model splits, each piece is learnt when that word is the input.
        """
        patterns = self._patterns
        if patterns.is_foreign(input) or patterns.is_foreign(target, True):
            observations = patterns.observations(input, target)
        else:
            observations = ((patterns.of(input), patterns.of(target, target=True)),)
        for pattern, wanted in observations:
            try:
                self._learner.observe(pattern, wanted)
            except CascadeError as error:
                raise patterns.refusal(error, input, target) from None

    def __reduce__(self) -> NoReturn:
        raise CascadeError("a Learner cannot be copied; make another from its model()")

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
