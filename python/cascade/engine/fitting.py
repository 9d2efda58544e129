"""Driving the core through fits: planning them, reporting on them and resuming them."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from itertools import cycle

from cascade import _core
from cascade.data.readers.files import FilePath
from cascade.engine.checkpoints import Checkpoints, Pause
from cascade.engine.design import Blueprint
from cascade.engine.each import Varying, each, first, listed
from cascade.engine.footprint import require_room_to_fit
from cascade.engine.history import tracked
from cascade.engine.labels import data_differences, differences, named
from cascade.engine.members import Built, Members
from cascade.engine.options import PRIMARY, RUN
from cascade.engine.progress import progress_bar
from cascade.engine.training import Training
from cascade.errors import CascadeError, DivergedError, warn

_HINT = "Try a smaller learning_rate, or a tighter clip."


@dataclass(frozen=True)
class Fit:
    """One call of `fit` or `resume`.

    Attributes:
        model: What the callback is given.
        save: Writes a checkpoint.
        refresh: Called before a callback, a kept epoch or the last checkpoint sees the model.
        calls: The epochs after which the callback is wanted, if not all.
    """

    members: Members
    training: Varying[Training]
    data: Varying[_core.Data]
    valid: Varying[_core.Data | None] = None
    model: object = None
    save: Callable[[FilePath], None] = lambda path: None
    refresh: Callable[[], None] = lambda: None
    calls: Collection[int] | None = None

    def plan(self, asked: Varying[Training]) -> None:
        """From here on the members have an unfinished fit. `asked` lacks a task's defaults."""
        members, count = self.members, len(self.members.seeds)
        with members.locked() as built:
            options = each(Training.options, self.training, members.stage_names)
            require_room_to_fit(built, listed(self.training), listed(self.data))
            trainings, keep = listed(self.training, count), first(self.training)["keep"] or []
            begun, last = members.epochs, members.epochs + max(t["epochs"] for t in trainings)
            for epoch in keep:
                if not begun <= epoch <= last:
                    raise CascadeError(
                        f"cannot keep epoch {epoch}: this fit runs from epoch {begun} to {last}"
                    )
            if begun:
                self._require_same_context(built, listed(options, count), trainings)
            _core.plan_fit(built, listed(options), listed(self.data), listed(self.valid))
            self._note(built, listed(asked))
            self._schedule(built)
            members.keep = keep
            self._keep(built, begun)

    def _require_same_context(
        self, built: Built, options: list[_core.Options], trainings: list[Training]
    ) -> None:
        """A frozen primary is scored as the fit says, so that must be as it was trained."""
        for now, training, last in zip(options, trainings, cycle(built.options)):
            if last is None or PRIMARY not in (training["frozen"] or []):
                continue
            for name in ("carry_context", "reset_every"):
                if now.fit[name] != last.fit[name]:
                    raise CascadeError(
                        f"{name} is {now.fit[name]}, but the frozen primary was trained with "
                        f"{last.fit[name]}, and would be scored otherwise; expected the same"
                    )

    def _note(self, built: Built, asked: list[Training]) -> None:
        """Which options were named, and how the members differ."""
        members = self.members
        inherited = [] if all(own["epochs"] for own in asked) else members.chosen or []
        members.chosen = sorted({*inherited, *(n for own in asked for n in own.names)} - {*RUN})
        given = [{k: v for k, v in own.given.items() if k not in RUN} for own in asked]
        members.own_settings |= data_differences(built) | differences(given)
        members.is_new = members.is_new and not members.last_epoch

    def _schedule(self, built: Built) -> None:
        def delays(own: Blueprint, training: Training, data: _core.Data) -> dict[str, int]:
            epochs, steps = training["epochs"], int(data.offsets[-1])
            return {s.name: s.steps_to_wait(epochs, steps) for s in own.waiting if epochs}

        members = self.members
        if not any(own.waiting for own in listed(members.blueprints)):
            return
        found = each(delays, members.blueprints, self.training, self.data)
        for member, own in enumerate(listed(found, len(built))):
            for stage, steps in own.items():
                built.set_delay(member, stage, steps)
        members.blueprints = each(
            lambda own, begins: own.all_scheduled() if begins else own,
            members.blueprints,
            each(bool, found),
        )

    @property
    def _has_callback(self) -> bool:
        return first(self.training)["callback"] is not None

    def next_stop(self) -> int:
        """The core returns only where Python has something to do."""
        waiting = self.members.unfinished
        now, last = min(epoch for epoch, _ in waiting), max(end for _, end in waiting)
        calls = [now + 1] if self.calls is None else self.calls
        stops = [*self.members.keep, *(calls if self._has_callback else []), last]
        return min(epoch for epoch in stops if epoch > now)

    def arrive(self, built: Built, epoch: int) -> bool:
        """After the core has returned, for whatever reason. Says whether the callback is due."""
        members = self.members
        members.in_epoch = False
        if members.epochs < epoch or any(now < epoch for now, _ in members.unfinished):
            return False
        due = self._has_callback and (self.calls is None or epoch in self.calls)
        if due or epoch in members.keep:
            self.refresh()
        self._keep(built, epoch)
        return due

    def _keep(self, built: Built, epoch: int) -> None:
        if epoch in self.members.keep:
            kept = self.members.kept[epoch] = built.select(range(len(built)))
            kept.keep_only_weights()

    def report(self, built: Built) -> None:
        diverged = [member for member, bad in enumerate(built.diverged) if bad]
        if diverged and not self.members.is_population:
            raise DivergedError(f"training diverged in epoch {built.epochs[0] + 1}. {_HINT}")
        if diverged:
            warn(
                f"{len(diverged)} of {len(built)} members diverged, first "
                f"{named(self.members.labels, diverged[0])}. Their scores are NaN. {_HINT}"
            )
        for name in [] if diverged else built.stage_names:
            if waiting := built.started(name).count(False):
                some = f" in {waiting} of {len(built)} members" * (waiting < len(built))
                warn(
                    f"stage {name!r} has not started{some}: its delay is at least as long as "
                    "training"
                )


def finish(*fits: Fit) -> None:
    """Run what is left of planned fits, whose members share lanes where they can.

    The first one's options say how: its threads, progress bar and checkpoints.
    """
    how = first(fits[0].training)
    checkpoints = Checkpoints(fits[0].save, how)
    with ExitStack() as stack:
        every = [(fit, stack.enter_context(fit.members.locked())) for fit in fits]
        for fit in fits:
            fit.members.threads = how["threads"] or 0
        # Perhaps with no step left, but only a validation.
        if going := [(fit, built) for fit, built in every if fit.members.unfinished]:
            with progress_bar(max(1, _steps_left(going)), how["progress"]) as show:
                _run(going, checkpoints, show)
        for fit, built in going:
            fit.report(built)
        for fit in fits:
            fit.refresh()
        checkpoints.save()


def _steps_left(fits: Sequence[tuple[Fit, Built]]) -> int:
    return sum(sum(built.steps_left) for _, built in fits)


def _run(
    fits: Sequence[tuple[Fit, Built]], checkpoints: Checkpoints, show: Callable[[int, float], None]
) -> None:
    total, done = _steps_left(fits), 0

    def report(steps: int, loss: float) -> None:
        show(done + steps, loss)
        if steps and checkpoints.due:  # a pause before any step could repeat for ever
            raise Pause

    while legs := [(fit, built, fit.next_stop()) for fit, built in fits if fit.members.unfinished]:
        done = total - _steps_left(fits)
        work = [(built, listed(fit.data), listed(fit.valid), end) for fit, built, end in legs]
        try:
            for fit, _, _ in legs:
                fit.members.in_epoch = True
            with suppress(Pause):
                _core.train(work, fits[0][0].members.threads, report)
        finally:
            due = [(fit, built, end) for fit, built, end in legs if fit.arrive(built, end)]
        for fit, built, end in due:
            fit.members.tracked += tracked(end, first(fit.training)["callback"](fit.model), built)
        if checkpoints.due and fits[0][0].members.unfinished:
            checkpoints.save()
