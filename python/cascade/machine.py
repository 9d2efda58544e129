"""What this installation runs on."""

from typing import Any

from cascade import _core


def info() -> dict[str, Any]:
    """The version, the instruction set in use, those available, and the default threads."""
    return {
        "version": _core.version,
        "isa": _core.isa(),
        "available_isas": _core.available_isas(),
        "threads": _core.default_threads(),
    }
