"""What everything that lives in a model file has in common."""

from __future__ import annotations

import json
from abc import ABC, abstractmethod
from typing import Any, ClassVar

from cascade import _core
from cascade.data.files import FilePath, check_writable


class Stored(ABC):
    _kind: ClassVar[str]

    @abstractmethod
    def _pack(self, archive: _core.Archive) -> dict[str, Any]:
        """Put the arrays in the archive, and return the rest as plain values."""

    @abstractmethod
    def _unpack(self, archive: _core.Archive, metadata: dict[str, Any]) -> None:
        """Fill a blank instance from what `_pack` gave."""

    def _archive(self) -> _core.Archive:
        archive = _core.Archive()
        metadata = {"kind": self._kind, **self._pack(archive)}
        archive.metadata = json.dumps(metadata, default=lambda value: value.item())  # NumPy scalars
        return archive

    def save(self, path: FilePath) -> None:
        """Write a file that `cascade.load` opens. If that fails, any old file stays whole."""
        check_writable(path)
        self._archive().save(path)

    def __getstate__(self) -> bytes:
        return self._archive().encode()

    def __setstate__(self, state: bytes) -> None:
        archive = _core.Archive.decode(state)
        self._unpack(archive, json.loads(archive.metadata))
