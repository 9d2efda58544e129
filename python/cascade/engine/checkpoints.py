"""Saving a model now and then while it trains, without harm to a finished one of that name."""

from collections.abc import Callable
from pathlib import Path
from time import monotonic

from cascade.data.readers.files import FilePath
from cascade.engine.members import Members
from cascade.engine.model_files import beside, check_model_file, claim, holds_model, holds_run
from cascade.engine.stored import Stored
from cascade.engine.training import Training

_LEAST_SECONDS = 10
_WORK_PER_SAVE = 50  # so that saving takes 2% of the time at most, however large the model


class Pause(Exception):
    """Raised from the core's progress report, to make it store its state and return."""


def run_file(path: FilePath) -> FilePath:
    """Where a run that will end in this file is kept until then."""
    holds_finished = holds_model(path) and not holds_run(path)
    return beside(path) if holds_finished or holds_run(beside(path)) else path


def reserve(model: Stored, path: FilePath, overwrite: bool) -> None:
    """Before any work, refuse a file that the model's run may not replace."""
    files = [path, run_file(path)]
    for file in files:
        check_model_file(model, file, overwrite)
    for file in files:
        claim(model, file)


def save_run(model: Stored, members: Members, path: FilePath) -> None:
    to_pick_from = members.is_population and "best" in members.flags
    is_finished = not (members.unfinished or to_pick_from or members.diverged.all())
    model.save(path if is_finished else run_file(path))


class Checkpoints:
    def __init__(self, save: Callable[[FilePath], None], training: Training) -> None:
        self._save, self._every = save, training["checkpoint_every"]
        self._path = training["checkpoint"]
        self._repeats = False
        if self._path is not None:
            # A pipe would get one model after another.
            self._repeats = Path(self._path).is_file() or not Path(self._path).exists()
        self._next = monotonic() + (self._every or _LEAST_SECONDS)

    @property
    def due(self) -> bool:
        return self._repeats and monotonic() >= self._next

    def save(self) -> None:
        if self._path is None:
            return
        start = monotonic()
        self._save(self._path)
        cost = monotonic() - start
        self._next = monotonic() + (self._every or max(_LEAST_SECONDS, _WORK_PER_SAVE * cost))
