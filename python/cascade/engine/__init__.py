"""The only package that touches the compiled core. The rest take its plain types from here."""

from pathlib import Path
from typing import Any

from cascade import _core
from cascade._core import (
    Architecture,
    Archive,
    Learner,
    Nesting,
    PackedModel,
    Role,
    Segmentation,
    Stepper,
    cpu_architecture,
    default_threads,
    isa,
    measure_peak,
    parse_network,
    shuffled,
    stage_settings,
    version,
)
from cascade._core import Data as Steps

__version__ = version
__all__ = [
    "Architecture",
    "Archive",
    "Learner",
    "Nesting",
    "PackedModel",
    "Role",
    "Segmentation",
    "Stepper",
    "Steps",
    "__version__",
    "cpu_architecture",
    "default_threads",
    "info",
    "isa",
    "measure_peak",
    "parse_network",
    "shuffled",
    "stage_settings",
    "version",
]


def info() -> dict[str, Any]:
    """The version, the CPU's architecture, the instruction set in use, those available, the
    default threads, and the folder of the CMake package.
    """
    return {
        "version": version,
        "architecture": cpu_architecture(),
        "isa": isa(),
        "available_isas": _core.available_isas(),
        "threads": default_threads(),
        "cmake_dir": str(Path(_core.__file__).parent / "native/lib/cmake/cascade"),
    }
