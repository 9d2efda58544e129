"""What a cascade's stages and gate have come to, in words."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from cascade.cascades.gaps import BUDGET, counted_stages
from cascade.cascades.gate import part_names
from cascade.engine.design import AUTO
from cascade.engine.each import Each
from cascade.engine.networks import Networks

_MOST_CLASSES, _MOST_WORDS = 24, 10


def explanation(networks: Networks, words: Sequence[str]) -> list[tuple[str, list[str]]]:
    """Headings, each with its items. `words` name the primary's inputs."""
    whose = ", in the first member" if isinstance(networks.blueprints, Each) else ""
    found: list[tuple[str, list[str]]] = []
    with networks.locked() as built:
        shares = np.mean(built.gate_shares, axis=0).tolist()
        for stage in networks.stages:
            if stage.name not in networks.started_stages:
                found.append((f"Stage {stage.name} has not started.", []))
                continue
            if classes := built.segmentation(0, stage.name).classes:
                count = len(set(classes) - {-1})
                counted = f"{count} classes" if count > 1 else f"{count} class"
                found.append((f"Stage {stage.name} has {counted}{whose}:", _lines(classes, words)))
            else:
                found.append((f"Stage {stage.name} has {stage.clusters} k-means clusters.", []))
            if stage.gaps:
                found.append(("It fills these gaps:", list(stage.gaps)))
    parts = zip(part_names(networks), shares, strict=True)
    what = "mean shares" if networks.is_population else "shares"
    percentages = ", ".join(f"{name} {share:.0%}" for name, share in parts)
    return [*found, (f"The gate's {what} are: {percentages}.", _reasons(networks, whose))]


def _lines(classes: list[int], words: Sequence[str]) -> list[str]:
    """One for each class."""
    by_class: dict[int, list[str]] = defaultdict(list)
    for word, number in zip(words, classes, strict=True):
        if number >= 0:
            by_class[number].append(word)
    lines = []
    for own in list(by_class.values())[:_MOST_CLASSES]:
        more = f" ... ({len(own):,} words)" if len(own) > _MOST_WORDS else ""
        lines.append(" ".join(own[:_MOST_WORDS]) + more)
    if len(by_class) > len(lines):
        lines.append(f"and {len(by_class) - len(lines)} more")
    return lines


def _reasons(networks: Networks, whose: str) -> list[str]:
    if networks.gate != AUTO or not networks.started_stages:
        return []
    if (places := counted_stages(networks)) is None:
        return [
            "They suit the training data, with an allowance for overfitting and, in a text, for "
            "any gaps that the stages may fill."
        ]
    main, loose = (networks.stages[place] for place in places)
    if main.gaps:
        reasons = [
            f"Gaps were found{whose}, so stage {main.name} has the most, up to 85%, that costs the "
            f"training text under {BUDGET} bits a word. If they are real, use the primary."
        ]
    else:
        why = (
            "No gap was found" if main.clean else "Nothing nests cleanly, as is usual in real text"
        )
        reasons = [
            f"{why}{whose}. So the shares follow what suits the training text, with an "
            "allowance for overfitting."
        ]
    if loose.hedges:
        reasons.append(
            f"Stage {loose.name} is a hedge: it joins classes whose differences could be gaps, "
            "but could also be agreement or case."
        )
    return reasons
