"""Pictures of automata: Graphviz's notation, and a drawing that needs only Matplotlib."""

from __future__ import annotations

from collections import defaultdict
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from cascade.analysis import style
from cascade.analysis.page import svg_of
from cascade.limits import require_at_most

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_DRAWN = 40  # states
_MOST_SYMBOLS = 6  # on one arc
_RADIUS = 0.32  # of a state, where neighbours are about two apart
_BEND = 0.2


class Picture(NamedTuple):
    names: list[str]
    accepting: list[bool]
    arcs: list[tuple[int, int, str]]
    caption: str

    @property
    def joined(self) -> dict[tuple[int, int], list[str]]:
        found = defaultdict(list)
        for source, target, text in self.arcs:
            found[source, target].append(text)
        return found


def dot(picture: Picture) -> str:
    def quoted(text: str) -> str:
        return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") + '"'

    lines = ["rankdir=LR", "start [shape=point]", "start -> 0"]
    if picture.caption:
        lines.append(f"label={quoted(picture.caption)}")
    for state, (name, accepts) in enumerate(zip(picture.names, picture.accepting, strict=True)):
        lines.append(f"{state} [shape={'double' * accepts}circle, label={quoted(name)}]")
    for (source, target), texts in picture.joined.items():
        lines.append(f"{source} -> {target} [label={quoted(', '.join(texts))}]")
    return "digraph {\n" + "".join(f"  {line};\n" for line in lines) + "}"


def svg(picture: Picture) -> str:
    figure: Any = plot(picture, None).figure
    return svg_of(figure).decode()


def plot(picture: Picture, ax: Axes | None) -> Axes:
    """The states stand in a ring, clockwise from the start at the left."""
    from matplotlib.patches import Circle, FancyArrowPatch

    count = len(picture.names)
    require_at_most(count, MOST_DRAWN, "states to draw; save it as .dot instead")
    angles = np.pi - 2 * np.pi * np.arange(count) / count
    outward = np.column_stack([np.cos(angles), np.sin(angles)])
    ring = max(1.0, count / 2.6)
    places, reach = outward * ring * (count > 1), ring + 1.5
    ax = style.axes(ax, size=(min(14, 2 + 1.2 * reach),) * 2)
    ax.set(xlim=(-reach, reach), ylim=(-reach, reach), aspect="equal")
    ax.set_axis_off()
    ax.set_title(picture.caption, fontsize="small")
    centred: dict[str, Any] = {"ha": "center", "va": "center", "zorder": 4}
    discs = [Circle(tuple(place), _RADIUS, fc="white", ec="black", zorder=3) for place in places]
    for disc, place, name, accepts in zip(
        discs, places, picture.names, picture.accepting, strict=True
    ):
        ax.add_patch(disc)
        if accepts:
            ax.add_patch(Circle(tuple(place), 0.82 * _RADIUS, fill=False, ec="black", zorder=3))
        ax.text(place[0], place[1], style.literal(name), size=9, **centred)

    def arrow(start: Any, end: Any, bend: float, **ends: Any) -> None:
        looks: dict[str, Any] = {"arrowstyle": "-|>", "mutation_scale": 11, "color": "0.35"}
        ax.add_patch(
            FancyArrowPatch(start, end, connectionstyle=f"arc3,rad={bend}", **looks, **ends)
        )

    arrow(places[0] + [-0.6, 0.9], places[0], 0, patchB=discs[0])
    for (source, target), texts in picture.joined.items():
        a, b = places[source], places[target]
        if source == target:
            out = outward[source] * _RADIUS
            side = np.array([out[1], -out[0]])
            arrow(
                a + 0.87 * out - 0.5 * side, a + 0.87 * out + 0.5 * side, -2.6, shrinkA=0, shrinkB=0
            )
            spot = a + 3.1 * out
        else:
            arrow(a, b, _BEND, patchA=discs[source], patchB=discs[target])
            control = (a + b) / 2 + _BEND * np.array([b[1] - a[1], a[0] - b[0]])
            spot = 0.36 * a + 0.48 * control + 0.16 * b  # two fifths along, as arcs cross midway
        shown = [*texts[:_MOST_SYMBOLS], *["…"] * (len(texts) > _MOST_SYMBOLS)]
        text = ("\n" if max(map(len, texts)) > 3 else ", ").join(shown)
        backing = {"fc": "white", "ec": "none", "pad": 1}
        ax.text(
            spot[0],
            spot[1],
            style.literal(text),
            size=8,
            color=style.colour(0),
            bbox=backing,
            **centred,
        )
    return ax
