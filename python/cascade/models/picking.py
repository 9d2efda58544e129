"""Picking a population's best member, by the criterion that picks a fit's snapshots."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cascade.engine import Data
from cascade.engine.each import Each, listed, spread
from cascade.engine.members import Arrays, Members
from cascade.engine.training import Training
from cascade.errors import CascadeError
from cascade.tasks.arrays import target_rows
from cascade.tasks.task import Task


def best_member(members: Members, task: Task[Any], valid: dict[str, Any], select: object) -> int:
    """`valid` has the validation data, and its marks and classes. Ties go to the lower loss."""
    if isinstance(spread(valid, members.size, "valid"), Each):
        raise CascadeError("valid is an Each; members can be compared only on the same data")
    criteria = {options.get("select", "loss") for options in listed(members.options)}
    if select is None and len(criteria) > 1:
        raise CascadeError(f"the members differ in select; pass one of {', '.join(criteria)}")
    training = Training.of(valid | {"select": select or criteria.pop()})
    steps = task.valid_steps(training, members.design)

    def scores(some: Members, _: object) -> Arrays:
        found: Arrays = {"loss": task.losses(some, training["valid"], steps)}
        if training["select"] != "loss":
            wrong = _errors(some, task.as_scored(steps, some), steps)
            found |= {"errors": wrong.sum(axis=1), "run": -_leading_sequences(wrong, steps)}
        return found

    found = members.by_cohort(scores)
    sound = np.flatnonzero(~np.isnan(found["loss"]))
    if not sound.size:
        raise CascadeError("every member has diverged, so none is best")
    return int(min(sound, key=lambda i: (found[training["select"]][i], found["loss"][i])))


def _errors(members: Members, scored: Data, steps: Data) -> NDArray[np.bool_]:
    """Where the most active output is not of the target's class, (members, steps)."""
    part, units = members.part(None), members.architecture().outputs
    if steps.target_ids.size:
        due, wanted = steps.target_ids >= 0, steps.target_ids
        if steps.scored.size:
            due &= steps.scored > 0
    else:
        due, rows = target_rows(steps, units)
        wanted = np.zeros(len(due), np.int32)
        wanted[due] = rows[:, 0] > 0.5 if units == 1 else rows.argmax(axis=1)
    if units == 1:  # it is always the most active, so it answers by being on or off
        answers = members.predict(scored, part, "outputs")["outputs"][:, :, 0] > 0.5
        return np.asarray((answers != wanted) & due)
    classes = steps.output_classes if steps.output_classes.size else np.arange(units)
    answers = members.predict(scored, part, "most_active")["most_active"]
    return np.asarray((classes[answers] != classes[wanted]) & due)


def _leading_sequences(wrong: NDArray[np.bool_], steps: Data) -> NDArray[np.intp]:
    first_error = np.where(wrong.any(axis=1), wrong.argmax(axis=1), wrong.shape[1])
    return np.asarray(np.searchsorted(steps.offsets[1:], first_error, "right"))
