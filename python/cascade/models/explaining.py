"""What a cascade's stages and gate have come to, in words."""

from __future__ import annotations

from collections import defaultdict

import numpy as np

from cascade.engine.design import LOOSE, NESTED
from cascade.engine.each import Each
from cascade.engine.members import Members
from cascade.engine.options import PRIMARY
from cascade.tasks.nesting import BUDGET

_MOST_CLASSES, _MOST_WORDS = 24, 10


def explanation(members: Members, words: list[str]) -> list[tuple[str, list[str]]]:
    """Headings, each with its items. `words` name the inputs."""
    whose = ", in the first member" * isinstance(members.blueprints, Each)
    found: list[tuple[str, list[str]]] = []
    started = members.started_stages
    with members.locked() as built:
        shares = np.mean(built.gate_shares, axis=0).tolist()
        for stage in members.stages:
            classes = built.segmentation(0, stage.name).classes
            if stage.name not in started:
                found.append((f"Stage {stage.name} has not started.", []))
            elif not classes:
                found.append((f"Stage {stage.name} has {stage.clusters} k-means clusters.", []))
            else:
                lines = _classes(classes, words)
                count = len(set(classes) - {-1})
                found.append(
                    (f"Stage {stage.name} has {count} class{'es' * (count > 1)}{whose}:", lines)
                )
            if stage.gaps and stage.name in started:
                found.append(("It fills these gaps:", list(stage.gaps)))
    named = zip([PRIMARY, *members.stage_names], shares, strict=True)
    mean = "mean " * members.is_population
    listed = ", ".join(f"{name} {share:.0%}" for name, share in named)
    return [*found, (f"The gate's {mean}shares are: {listed}.", _reasons(members, whose))]


def _classes(classes: list[int], words: list[str]) -> list[str]:
    members: dict[int, list[str]] = defaultdict(list)
    for word, kind in zip(words, classes, strict=True):
        members[kind].append(word)
    members.pop(-1, None)
    lines = [
        " ".join(own[:_MOST_WORDS]) + f" ... ({len(own):,} words)" * (len(own) > _MOST_WORDS)
        for own in members.values()
    ]
    more = len(lines) - _MOST_CLASSES
    return lines[:_MOST_CLASSES] + [f"and {more} more"] * (more > 0)


def _reasons(members: Members, whose: str) -> list[str]:
    if members.gate != "auto":
        return []
    started = members.started_stages
    kinds = {stage.counted: stage for stage in reversed(members.stages) if stage.name in started}
    if not kinds:
        return []
    if not (main := kinds.get(NESTED) or kinds.get(LOOSE)):
        return [
            "They suit the training data, with an allowance for overfitting and, in a text, for "
            "any gaps that the stages may fill."
        ]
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
    if (loose := kinds.get(LOOSE)) and loose.hedges:
        reasons.append(
            f"Stage {loose.name} is a hedge: it joins classes whose differences could be gaps, "
            "but could also be agreement or case."
        )
    return reasons
