"""Which file a model may replace: another model's, unless that is a run that has not finished."""

import json
import os
from pathlib import Path
from weakref import WeakKeyDictionary

from cascade import _core
from cascade.data.outputs import OVERWRITE, Output, check_output, is_occupied, kind_of
from cascade.data.readers.files import FilePath
from cascade.errors import CascadeError

# For each model, the files that it was loaded from or saved to, as they were then.
_own_files: WeakKeyDictionary[object, dict[Path, bytes]] = WeakKeyDictionary()


def _checksum(path: FilePath) -> bytes:
    with Path(path).open("rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - 4))
        return file.read()


def claim(model: object, path: FilePath) -> None:
    """Let the model replace the file that is there now."""
    if is_occupied(path):
        _own_files.setdefault(model, {})[Path(path).resolve()] = _checksum(path)


def files_of(model: object) -> list[Path]:
    return list(_own_files.get(model, {}))


def owns(model: object, path: FilePath) -> bool:
    known = _own_files.get(model, {}).get(Path(path).resolve())
    return known is not None and is_occupied(path) and known == _checksum(path)


def beside(path: FilePath) -> Path:
    """Where a run is kept for as long as a finished model has its name."""
    return Path(f"{Path(path).resolve() if Path(path).is_symlink() else path}.unfinished")


def holds_model(path: FilePath) -> bool:
    return os.path.isfile(path) and kind_of(path) is Output.MODEL  # noqa: PTH113  any name will do


def holds_run(path: FilePath) -> bool:
    """Whether the file is a model with epochs to go, or one that `--best` has yet to pick from."""
    if not holds_model(path):
        return False
    try:
        archive = _core.Archive.load(path)
    except CascadeError:  # it is damaged, and nothing can resume it
        return False
    metadata = json.loads(archive.metadata or "{}")
    if metadata.get("population") and "best" in metadata.get("flags", {}):
        return True
    for built in archive.take_members()[:1]:
        states = zip(built.epochs, built.last_epochs, built.diverged, strict=True)
        return any(now < last and not diverged for now, last, diverged in states)
    return False


def check_model_file(model: object, path: FilePath, overwrite: bool = False) -> None:
    allowed = overwrite or owns(model, path)
    check_output(path, Output.MODEL, allowed)
    if not allowed and holds_run(path):
        raise CascadeError(
            f"{path} holds a run that has not finished; finish it with --resume (in Python, load "
            f"it and call resume), or discard it with {OVERWRITE}"
        )


def write_model(model: object, archive: _core.Archive, path: FilePath, overwrite: bool) -> None:
    check_model_file(model, path, overwrite)
    archive.save(path)
    claim(model, path)
    if owns(model, beside(path)):  # an earlier state of what has just been saved
        beside(path).unlink()
