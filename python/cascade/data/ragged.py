"""Ragged arrays: all rows in one flat array, and the offset at which each row starts."""

from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Ids: TypeAlias = NDArray[np.int32]
Offsets: TypeAlias = NDArray[np.int64]
# Which rows: a slice, their numbers, or a mask. NumPy leaves an integer's width open.
Selection: TypeAlias = slice | NDArray[np.integer[Any]] | NDArray[np.bool_]

# NumPy widens indices to eight bytes, so a pass over a whole corpus would triple its memory.
CHUNK = 1 << 18


def chunks(length: int, size: int = CHUNK) -> Iterator[slice]:
    return (slice(start, min(start + size, length)) for start in range(0, length, size))


def row_chunks(offsets: Offsets, size: int = CHUNK) -> Iterator[slice]:
    """Slices of whole rows with at most `size` items each; a longer row comes alone."""
    start = 0
    while start < len(offsets) - 1:
        stop = max(start + 1, int(np.searchsorted(offsets, offsets[start] + size, "right")) - 1)
        yield slice(start, stop)
        start = stop


def offsets_of(lengths: ArrayLike) -> Offsets:
    return np.concatenate([np.zeros(1, np.int64), np.cumsum(lengths, dtype=np.int64)])


def rows_and_positions(offsets: Offsets) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Each item's row, and its position in that row, both from 0."""
    rows = np.repeat(np.arange(len(offsets) - 1, dtype=np.int64), np.diff(offsets))
    return rows, np.arange(offsets[-1], dtype=np.int64) - offsets[rows]


def renumber(ids: NDArray[np.integer[Any]], numbers: ArrayLike, out: Ids | None = None) -> Ids:
    """`numbers[ids]`, with no large temporary array. `out` may be `ids`."""
    table = np.asarray(numbers, np.int32)
    out = np.empty(len(ids), np.int32) if out is None else out
    for chunk in chunks(len(ids)):
        out[chunk] = table[ids[chunk]]
    return out


def items_of(offsets: Offsets, rows: Selection) -> tuple[NDArray[np.int64], Offsets]:
    """Where the chosen rows' items are, and the offsets that those rows have by themselves."""
    starts, stops = offsets[:-1][rows], offsets[1:][rows]
    chosen = offsets_of(stops - starts)
    return np.repeat(starts - chosen[:-1], stops - starts) + np.arange(chosen[-1]), chosen


def gather(ids: Ids, offsets: Offsets, rows: Selection) -> tuple[Ids, Offsets]:
    """The chosen rows, as a ragged array. Consecutive rows are not copied."""
    if isinstance(rows, slice) and rows.step in (None, 1) and len(starts := offsets[:-1][rows]):
        end = offsets[1:][rows][-1]
        return ids[starts[0] : end], np.append(starts, end) - starts[0]
    items, chosen = items_of(offsets, rows)
    return ids[items], chosen
