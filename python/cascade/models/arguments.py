"""Checks on single arguments, with messages that name the value."""

import math
from collections.abc import Collection, Iterable
from difflib import get_close_matches
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cascade.errors import CascadeError

MAX_SEED = 2**64 - 1


def whole(name: str, value: object, least: int = 1, most: int = 10**9) -> int:
    if (
        isinstance(value, bool)
        or not isinstance(value, Integral)
        or not least <= int(value) <= most
    ):
        raise CascadeError(
            f"{name} is {value!r:.60}; expected a whole number from {least} to {most:,}"
        )
    return int(value)


def whole_or_off(name: str, value: object, most: int = 10**9) -> int:
    """The core's 0 for None."""
    return 0 if value is None else whole(name, value, 1, most)


def number(name: str, value: object, *, positive: bool = False) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
        raise CascadeError(f"{name} is {value!r:.60}; expected a finite number")
    if positive and value <= 0:
        raise CascadeError(f"{name} is {value!r}; expected more than 0, or None")
    return float(value)


def rectangular(name: str, values: ArrayLike) -> NDArray[Any]:
    try:
        return np.asarray(values)
    except ValueError:
        raise CascadeError(f"{name} has rows of different lengths; expected one length") from None


def one_of(name: str, value: object, choices: Collection[str]) -> int:
    """The value's position among the choices."""
    if not isinstance(value, str) or value not in choices:
        raise CascadeError(f"{name} is {value!r:.60}; expected one of {', '.join(choices)}")
    return list(choices).index(value)


def only_known(what: str, names: Iterable[object], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            close = get_close_matches(str(name), known, n=1)
            advice = f"did you mean {close[0]!r}?" if close else f"expected {', '.join(known)}"
            raise CascadeError(f"found the {what} {name!r:.60}; {advice}")
