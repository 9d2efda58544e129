"""What Frank & Mathis's studies share: their conditions side by side, and a network writing."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import pandas as pd

from cascade.analysis import style
from cascade.arguments import whole
from cascade.limits import require_memory
from cascade.papers.findings import Findings, draw_dots
from cascade.papers.runs import Runs
from cascade.papers.scores import Scores

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Conditions = Mapping[Any, Runs]
Columns = Mapping[str, tuple[str, str]]  # each one's metric and test set

MAIN_AUXILIARY = "The main auxiliary is scored on sentences whose first auxiliary is another."
_BYTES_A_TREE = 4000
_VISIBLE = 0.05  # the least activation that earns an output unit a row in a figure


def require_room(name: str, count: int) -> None:
    require_memory(whole(name, count, 2) * _BYTES_A_TREE, f"drawing {count:,} {name}")


def pair_count(runs: Runs) -> int:
    sizes = runs.scores("pairs")
    return 0 if sizes.each.empty else round(sizes.mean)


def measures(runs: Runs, columns: Columns) -> dict[str, Scores]:
    return {name: runs.on(test_set).scores(metric) for name, (metric, test_set) in columns.items()}


def in_per_cent(heading: str, conditions: Conditions, columns: Columns) -> list[dict[str, object]]:
    """A table's rows, one for each condition."""
    return [
        {heading: condition} | {name: x * 100 for name, x in measures(runs, columns).items()}
        for condition, runs in conditions.items()
    ]


def dot_figure(
    heading: str,
    conditions: Conditions,
    columns: Columns,
    findings: Findings,
    caption: str = "Small dots are networks.",
) -> Axes:
    (ax,) = findings.figure(caption, size=(6.4, 4.2))
    rows = {condition: measures(runs, columns) for condition, runs in conditions.items()}
    draw_dots(
        ax, {name: {condition: rows[condition][name] for condition in rows} for name in columns}
    )
    ax.set(xlabel=heading, ylabel="share of test sentences")
    return ax


def draw_outputs(ax: Axes, activations: pd.DataFrame, title: str, target: str) -> None:
    """A transducer's `activations` as it writes, with the target outlined."""
    from matplotlib.patches import Rectangle

    wanted = target.split()
    grid = activations.pivot(index="word", columns="position", values="activation")
    steps = max(len(wanted), grid.shape[1])
    words = list(dict.fromkeys([*wanted, *grid.index[grid.max(axis=1) >= _VISIBLE]]))
    shown = grid.reindex(index=words, columns=range(1, steps + 1)).to_numpy(float)
    image = ax.imshow(shown, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    for step, word in enumerate(wanted):
        corner = step - 0.5, words.index(word) - 0.5
        ax.add_patch(Rectangle(corner, 1, 1, fill=False, edgecolor=style.colour(1), linewidth=1.5))
    ax.set_xticks(range(len(wanted)), map(style.literal, wanted))
    ax.set_yticks(range(len(words)), map(style.literal, words))
    ax.set(xlabel="target at each step", ylabel="output unit")
    ax.set_title(style.literal(title), fontsize="medium")
    ax.figure.colorbar(image, ax=ax, label="activation")
