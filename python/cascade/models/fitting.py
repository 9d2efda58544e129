"""Driving the core through a fit: planning it, reporting on it and resuming it."""

import warnings
from collections.abc import Callable
from contextlib import suppress

from cascade import _core
from cascade.errors import CascadeError, CascadeWarning, DivergedError
from cascade.models.checkpoints import Checkpoints, Pause
from cascade.models.footprint import require_room_to_fit
from cascade.models.history import tracked
from cascade.models.model import Model
from cascade.models.options import Training
from cascade.models.progress import progress_bar

_HINT = "Try a smaller learning_rate, or set clip."


def fit(model: Model, training: Training, data: _core.Data, valid: _core.Data | None) -> None:
    with model._members() as members:
        options = training.for_core(members.stage_names)
        require_room_to_fit(members, training, data)
        first, keep = max(members.epochs), sorted(set(training.keep))
        for epoch in keep:
            if not first <= epoch <= first + training.epochs:
                raise CascadeError(
                    f"cannot keep epoch {epoch}: this fit runs from epoch {first} "
                    f"to {first + training.epochs}"
                )
        _core.plan_fit(members, options, training.epochs, data, valid)
        while training.epochs and model._scheduled < len(model._stages):
            stage = model._stages[model._scheduled]
            members.set_delay(
                model._scheduled, stage.steps_to_wait(training.epochs, int(data.offsets[-1]))
            )
            model._scheduled += 1
        model._keep = keep
        _keep(model, members, first)
        resume(model, training, data, valid)


def resume(model: Model, training: Training, data: _core.Data, valid: _core.Data | None) -> None:
    """Run what is left of the planned fit."""
    checkpoints = Checkpoints(model, training)
    with model._members() as members:
        model._threads = training.threads or 0
        if total := sum(members.steps_left):
            with progress_bar(total, training.progress) as show:
                _run(model, members, training, (data, valid), checkpoints, show)
            _report(model, members)
        checkpoints.save()


def _run(
    model: Model,
    members: _core.Members,
    training: Training,
    data: tuple[_core.Data, _core.Data | None],
    checkpoints: Checkpoints,
    show: Callable[[int, float], None],
) -> None:
    total, done = sum(members.steps_left), 0

    def report(steps: int, loss: float) -> None:
        show(done + steps, loss)
        if steps and checkpoints.due:  # a pause before any step could repeat for ever
            raise Pause

    while waiting := _unfinished(members):
        # The core returns only where Python has something to do.
        first, last = min(now for now, _ in waiting), max(end for _, end in waiting)
        until = min([epoch for epoch in model._keep if epoch > first] + [last])
        if training.callback is not None:
            until = first + 1
        done = total - sum(members.steps_left)
        model._training = True
        try:
            with suppress(Pause):
                _core.train(members, *data, until, model._threads, report)
        finally:
            model._training = False
            waiting = _unfinished(members)
            if reached := max(members.epochs) >= until and all(now >= until for now, _ in waiting):
                _keep(model, members, until)
        if reached and training.callback is not None:
            model._tracked += tracked(until, training.callback(model), members)
        if waiting and checkpoints.due:
            checkpoints.save()


def _unfinished(members: _core.Members) -> list[tuple[int, int]]:
    """The present and the last epoch of each member that has some to go."""
    states = zip(members.epochs, members.last_epochs, members.diverged, strict=True)
    return [(now, last) for now, last, diverged in states if now < last and not diverged]


def _keep(model: Model, members: _core.Members, epoch: int) -> None:
    if epoch in model._keep:
        model._kept[epoch] = members.select(range(len(members)))
        model._kept[epoch].keep_only_weights()


def _report(model: Model, members: _core.Members) -> None:
    diverged = [seed for seed, bad in zip(members.seeds, members.diverged, strict=True) if bad]
    if diverged and not model._is_population:
        raise DivergedError(f"training diverged in epoch {members.epochs[0] + 1}. {_HINT}")
    if diverged:
        message = f"{len(diverged)} of {len(members)} members diverged, first seed {diverged[0]}."
        warnings.warn(f"{message} Their scores are NaN. {_HINT}", CascadeWarning, stacklevel=5)
