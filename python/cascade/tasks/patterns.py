"""Patterns as the core's steps."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cascade.data.patterns import Patterns, sides_of, sized
from cascade.engine import Architecture, Data
from cascade.engine.members import Arrays, Members
from cascade.errors import CascadeError
from cascade.tasks.arrays import dense_targets, numbered_classes
from cascade.tasks.defaults import layers_for_patterns


def input_arrays(patterns: Patterns) -> dict[str, Any]:
    inputs = sides_of(patterns)[0]
    return {"input_rows": inputs.dense()} if (ids := inputs.ids()) is None else {"input_ids": ids}


def pattern_steps(
    network: Architecture, patterns: Patterns, classes: ArrayLike | None = None
) -> Data:
    """Frequencies are scaled to a mean of 1, so that their unit does not change the rate."""
    patterns = sized(patterns, network.inputs, network.outputs)
    targets, frequencies = sides_of(patterns)[1], patterns.frequencies
    if not frequencies.any():
        raise CascadeError("no example has a frequency above 0")
    weights = None
    if np.ptp(frequencies):
        shares = frequencies / frequencies.max()
        weights = np.repeat(shares / shares.mean(), np.diff(patterns.offsets))
    arrays: dict[str, Any] = input_arrays(patterns) | numbered_classes(classes)
    if weights is None and (ids := targets.classes()) is not None:
        return Data(patterns.offsets, target_ids=ids, **arrays)
    arrays |= dense_targets(targets.dense(), weights)
    return Data(patterns.offsets, **arrays)


def outputs_on(
    members: Members, part: str, patterns: Patterns, context: Mapping[str, object]
) -> NDArray[np.float32]:
    """(members, steps, outputs), with the context treated as in the last fit."""
    inputs = input_arrays(patterns)

    def run(some: Members, _: object) -> Arrays:
        offsets = some.fresh_offsets(patterns.offsets, context)
        return some.predict(Data(offsets, **inputs), part, "outputs")

    return members.by_cohort(run)["outputs"]


def suited(sets: list[Patterns], given: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments of a Network for these patterns: its sizes, and outputs like their targets."""
    inputs, outputs = map(max, zip(*(each.sizes for each in sets), strict=True))
    targets = [sides_of(sized(each, inputs, outputs))[1] for each in sets]
    least, most = targets[0].bounds
    chosen = {"output": "linear"}
    if least >= 0 and most <= 1:
        one_hot = all(each.classes() is not None for each in targets)
        chosen = {"output": "softmax" if one_hot else "logistic", "loss": "cross_entropy"}
    recurs = any((np.diff(each.offsets) > 1).any() for each in sets)
    arguments = {**({} if "output" in given else chosen), **given}
    usual = layers_for_patterns(inputs, outputs, recurrent=recurs)
    hidden = str(arguments.pop("hidden", usual)).strip()
    return {
        "architecture": "/".join(filter(None, [f"{inputs}", hidden, f"{outputs}"])),
        **arguments,
    }
