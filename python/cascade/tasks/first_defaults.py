"""The defaults of version 0.1, which the models that it stored keep. Its numbers never change."""

import math

from cascade.cascades.stages import with_counted_stages
from cascade.engine import Steps
from cascade.engine.networks import Networks
from cascade.engine.options import Settings
from cascade.engine.training import Training
from cascade.tasks.defaults import Situation

_FOR_EXAMPLES = {  # updates, most epochs, and options for any optimiser and for Adam
    "pairs": (30_000, 1000, {"clip": 1.0}, {"weight_decay": 0.1}),
    "strings": (5000, 1000, {"clip": 1.0}, {"learning_rate": 0.01}),
    "patterns": (10_000, 2000, {}, {"learning_rate": 0.02}),
}


def chosen_first(asked: Training, networks: Networks, steps: Steps) -> Training:
    """These came before a task's own, and so owe nothing to them."""
    asked = with_counted_stages(asked, networks.stages, steps)
    return asked.over({"dropout": 0.0}) if networks.kernels == "lanes" else asked


def for_examples(fit: Situation, kind: str, examples: int) -> Settings:
    updates, most, usual, for_adam = _FOR_EXAMPLES[kind]
    epochs = math.ceil(updates / math.ceil(examples / fit.asked["batch_size"]))
    return {"epochs": min(max(epochs, 10), most), **usual, **(for_adam if fit.uses_adam else {})}


def for_text(fit: Situation) -> Settings:
    layers, words, tokens = fit.network.hidden, fit.network.outputs, fit.steps
    if words <= 1000 or not layers or not fit.uses_adam:
        return {}
    units = max(units for units, _ in layers)
    batch_size = 32 if tokens < 250_000 else 64 if tokens < 500_000 else 128
    batch = min(fit.asked.given.get("batch_size", batch_size), 128)
    rate = min(0.008, 0.0075 * math.sqrt(batch / units))
    dropout = min(0.5, max(0.0, 0.15 + 0.14 * math.log(units * words / tokens)))
    gated = [cell not in ("", "R") for _, cell in layers]
    chosen: Settings = {
        "batch_size": batch_size,
        "learning_rate": round(2 * rate if any(gated) else rate, 5),
        "dropout": round(dropout / 2 if gated[0] else dropout, 2),
        "weight_decay": 0.1 * min(1.0, 1e6 / tokens),
        "stages": {"learning_rate": 0.003, "weight_decay": 0.0},
    }
    if fit.asked["valid"] is not None:
        chosen["patience"] = max(3, fit.asked["epochs"] // 4)
    return chosen
