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
from cascade.models.options import PRIMARY, Training
from cascade.models.progress import progress_bar

_HINT = "Try a smaller learning_rate, or a tighter clip."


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
        if PRIMARY in training.frozen_parts and first > 0:
            before = members.options
            if (before.carry_context, before.reset_every) != (
                options.carry_context,
                options.reset_every,
            ):
                message = "the frozen primary was trained with another carry_context or reset_every"
                warnings.warn(
                    f"{message}, and will be scored with these", CascadeWarning, stacklevel=3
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
        _finish(model, training, data, valid)


def resume(model: Model, training: Training, data: _core.Data, valid: _core.Data | None) -> None:
    with model._members():
        if not model._is_interrupted:
            message = "no fit is unfinished, so resume does nothing; fit trains further"
            warnings.warn(message, CascadeWarning, stacklevel=3)
        _finish(model, training, data, valid)


def _finish(model: Model, training: Training, data: _core.Data, valid: _core.Data | None) -> None:
    """Run what is left of the planned fit."""
    checkpoints = Checkpoints(model, training)
    with model._members() as members:
        model._threads = training.threads or 0
        if model._unfinished():  # perhaps with no step left, but only a validation
            with progress_bar(max(1, sum(members.steps_left)), training.progress) as show:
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

    while waiting := model._unfinished():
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
            waiting = model._unfinished()
            if reached := max(members.epochs) >= until and all(now >= until for now, _ in waiting):
                if until in model._keep or training.callback is not None:
                    model._refresh(training)
                _keep(model, members, until)
        if reached and training.callback is not None:
            model._tracked += tracked(until, training.callback(model), members)
        if waiting and checkpoints.due:
            checkpoints.save()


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
    for number, name in enumerate(members.stage_names):
        if not diverged and not any(members.started(number)):
            message = f"stage {name!r} has not started: its delay is at least as long as training"
            warnings.warn(message, CascadeWarning, stacklevel=5)
