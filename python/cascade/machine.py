"""What this installation runs on."""

from pathlib import Path
from typing import Any

from cascade import _core


def info() -> dict[str, Any]:
    """The version, the instruction set in use, those available, the default threads, and the
    folder of the CMake package.
    """
    return {
        "version": _core.version,
        "isa": _core.isa(),
        "available_isas": _core.available_isas(),
        "threads": _core.default_threads(),
        "cmake_dir": str(Path(_core.__file__).parent / "native/lib/cmake/cascade"),
    }
