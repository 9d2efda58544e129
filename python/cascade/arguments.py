"""Checks on single arguments, with messages that name the value."""

import math
import os
from collections.abc import Collection, Iterable, Iterator
from contextvars import ContextVar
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
            f"{name} is {value!r:.60}; expected a whole number from {least} to {most:,}",
            culprit=name,
        )
    return int(value)


# An experiment supplies the seeds that its own code leaves out, so that it can be run again.
supplied_seeds: ContextVar[Iterator[int] | None] = ContextVar("supplied_seeds", default=None)


def seed_or_fresh(seed: object) -> int:
    """The seed that was given or, for None, a new one that is short enough to type again."""
    if seed is None and (supplied := supplied_seeds.get()):
        return next(supplied)
    return int.from_bytes(os.urandom(6)) if seed is None else whole("seed", seed, 0, MAX_SEED)


def plain(value: object) -> object:
    """A NumPy scalar as Python's."""
    return value.item() if isinstance(value, np.generic) else value


def number(name: str, value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
        raise CascadeError(f"{name} is {value!r:.60}; expected a finite number", culprit=name)
    return float(value)


def rectangular(name: str, values: ArrayLike) -> NDArray[Any]:
    try:
        return np.asarray(values)
    except ValueError:
        raise CascadeError(f"{name} has rows of different lengths; expected one length") from None


def one_of(name: str, value: object, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        expected = f"expected one of {', '.join(choices)}"
        raise CascadeError(f"{name} is {value!r:.60}; {expected}", culprit=name)
    return value


def only_known(what: str, names: Iterable[object], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            close = get_close_matches(str(name), known, n=1)
            advice = f"did you mean {close[0]!r}?" if close else f"expected {', '.join(known)}"
            raise CascadeError(f"found the {what} {name!r:.60}; {advice}", culprit=str(name))
