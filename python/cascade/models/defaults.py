"""Training options for real text, which follow from its size. Toy languages keep the plain ones.

The constants were chosen on the Penn Treebank's validation file. docs/corpora.md has the rules.
"""

import math
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from cascade.models.options import Training

LARGE_VOCABULARY = 1000  # words


def for_text(
    training: Training, given: Collection[str], *, tokens: int, words: int, units: int
) -> Training:
    """Set the options that were not `given`, for a network whose widest layer has `units`."""
    if words <= LARGE_VOCABULARY or not units or training.optimizer != "adam":
        return training
    # Adam visits every weight in each update, so larger batches are much faster.
    batch_size = 32 if tokens < 250_000 else 64 if tokens < 500_000 else 128
    batch = min(training.batch_size, 128) if "batch_size" in given else batch_size
    # Rounded, so that a library's last bit cannot change a run.
    chosen: dict[str, Any] = {
        "batch_size": batch_size,
        "learning_rate": round(min(0.008, 0.0075 * math.sqrt(batch / units)), 5),
        "dropout": round(min(0.5, max(0.0, 0.15 + 0.14 * math.log(units * words / tokens))), 2),
        "weight_decay": 0.1 * min(1.0, 1e6 / tokens),
    }
    if training.valid is not None:
        # A long fit can stand still for a while and gain again as its rate falls.
        chosen["patience"] = max(3, training.epochs // 4)
    chosen = {name: value for name, value in chosen.items() if name not in given}
    # A stage has few weights, and its associator's high rate would multiply the decay.
    plain: Mapping[str, Any] = {
        name: getattr(training, name)
        for name in ("learning_rate", "weight_decay")
        if name in chosen
    }
    return replace(training, **chosen, stages={**plain, **training.stages})
