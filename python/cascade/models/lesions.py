"""Damage to a network's units and connections."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cascade.arguments import MAX_SEED, number, only_known, rectangular, seed_or_fresh, whole
from cascade.engine import Architecture
from cascade.engine.each import Each, listed, spread
from cascade.engine.labels import differences
from cascade.engine.members import Members
from cascade.engine.options import GATE, PRIMARY
from cascade.engine.tensors import Tensors, size_of, views_of
from cascade.errors import CascadeError

INPUT = "input"
_OFF = -100.0  # a bias at which a logistic unit is silent


@dataclass(frozen=True)
class Lesion:
    """The arguments of `lesion`, for one member."""

    layer: int | str | None
    share: float | None
    units: Iterable[int] | None
    weights: str | Sequence[str] | None
    connections: Iterable[tuple[int, int]] | None
    weight_noise: float
    noise: float

    def __post_init__(self) -> None:
        for name in ("weight_noise", "noise"):
            if not 0 <= number(name, getattr(self, name)) <= 1e6:
                raise CascadeError(f"{name} is {getattr(self, name)}; expected 0 to 1,000,000")
        if self.share is not None and not 0 <= number("share", self.share) <= 1:
            raise CascadeError(f"share is {self.share}; expected 0 to 1", culprit="share")
        if self.weights is not None and (self.layer is not None or self.units is not None):
            raise CascadeError("found weights with layer or units; expected one kind of lesion")
        removes = any(each is not None for each in (self.share, self.units, self.connections))
        placed = self.layer is not None or self.weights is not None
        if placed and self.noise and not (removes or self.weight_noise):
            raise CascadeError(
                "noise is on every hidden layer, so it takes neither layer nor weights; for noise "
                "on connections, pass weight_noise"
            )

    def changes(self, network: Architecture, random: np.random.Generator) -> NDArray[np.float32]:
        """For each weight, the share of it that is kept and what is added: (2, weights)."""
        changes = np.zeros((2, size_of(network)), np.float32)
        changes[0] = 1
        kept, added = (views_of(network, each) for each in changes)
        names = [self.weights] if isinstance(self.weights, str) else list(self.weights or [])
        only_known("weights", names, kept)
        if self.weight_noise:
            start = "" if self.layer is None else f"{self._layer(network, hidden=False)}."
            for name in names or [n for n in kept if n.startswith(start) and "bias" not in n]:
                added[name] += random.normal(0, self.weight_noise, added[name].shape)
        if self.connections is not None:
            if len(names) != 1 or kept[names[0]].ndim != 2:
                raise CascadeError("connections needs one matrix, such as weights='0.recurrent'")
            kept[names[0]][
                tuple(_places("connections", self.connections, kept[names[0]].shape))
            ] = 0
        for name in names if self.share else []:
            lost = self._drawn(kept[name].size, random)
            kept[name][np.unravel_index(lost, kept[name].shape)] = 0
        silent = []
        if not names and (self.share is not None or self.units is not None):
            silent = self._remove_units(network, kept, random)
        changes[1] *= changes[0]
        if silent:
            added[f"{self._layer(network)}.bias"][silent] = _OFF
        return changes

    def _layer(self, network: Architecture, *, hidden: bool = True) -> int:
        """The inputs are layer -1, but their weights are those of layer 0."""
        if self.layer == INPUT:
            return -hidden
        if not (count := len(network.hidden) + (not hidden)):
            raise CascadeError("the network has no hidden layer; expected layer='input' or weights")
        return whole(f"layer (unless {INPUT!r})", self.layer or 0, 0, count - 1)

    def _drawn(self, count: int, random: np.random.Generator) -> NDArray[np.int64]:
        return random.permutation(count)[: int((self.share or 0) * count + 0.5)]

    def _remove_units(
        self, network: Architecture, kept: Tensors, random: np.random.Generator
    ) -> list[int]:
        """Returns those that would be active without any input."""
        layer = self._layer(network)
        count, cell = (network.inputs, "") if layer < 0 else network.hidden[layer]
        chosen = _places("units", [] if self.units is None else self.units, (count,))[0]
        lost = np.union1d(chosen, self._drawn(count, random))
        for name, values in kept.items():
            own, _, kind = name.partition(".")
            if int(own) == layer:
                values[np.isin(np.arange(len(values)) % count, lost)] = 0
            if int(own) == (layer if kind == "recurrent" else layer + 1) and values.ndim == 2:
                values[:, lost] = 0
        logistic = layer >= 0 and cell in ("", "R") and network.settings["activation"] == "logistic"
        return lost.tolist() if logistic else []


def _places(name: str, given: Any, shape: tuple[int, ...]) -> NDArray[np.int64]:
    """(axes, places)."""
    places = rectangular(name, list(given) if isinstance(given, Iterable) else [given])
    if not places.size:
        return np.zeros((len(shape), 0), np.int64)
    fits = places.dtype.kind in "iu" and places.shape[1:] == ((2,) if len(shape) == 2 else ())
    if not fits or (places < 0).any() or (places >= shape).any():
        expected = f"pairs (to, from) below {shape}" if shape[1:] else f"0 to {shape[0] - 1}"
        raise CascadeError(f"{name} is {given!r:.60}; expected {expected}")
    return places.reshape(len(places), -1).T.astype(np.int64)


def lesioned(
    members: Members, part: str | int | None, seed: object, regrow: bool, **given: Any
) -> Members:
    """Copies. A single model gives a population if any argument is an `Each`."""
    if all(given[each.name] is None for each in fields(Lesion)[1:] if each.name != "weights"):
        raise CascadeError(
            "found no damage; expected share, units, connections, weight_noise or noise"
        )
    several = [len(own.values) for own in (seed, *given.values()) if isinstance(own, Each)]
    if 0 in several:
        raise CascadeError("found an empty Each; expected a value for each copy")
    given = {name: list(own) if isinstance(own, Iterator) else own for name, own in given.items()}
    seed = seed if isinstance(seed, Each) else seed_or_fresh(seed)
    count = members.size or next(iter(several), None)
    part = PRIMARY if (part := members.part(part)) == GATE else part
    network = members.architecture(part)
    positions = range(count or 1) if members.is_population else [0] * (count or 1)
    copies = members.select(positions, population=count is not None)
    columns = {
        name: listed(spread(own, count, name), len(positions))
        for name, own in {**given, "seed": seed}.items()
    }
    with copies.locked() as built:
        for member in range(len(positions)):
            own = {name: column[member] for name, column in columns.items()}
            key = [
                whole("seed", own.pop("seed"), 0, MAX_SEED),
                member * (not isinstance(seed, Each)),
            ]
            amounts: dict[str, Any] = {name: own[name] or 0 for name in ("weight_noise", "noise")}
            lesion = Lesion(**own | amounts)
            if lesion.noise and (part != PRIMARY or not network.hidden):
                raise CascadeError("noise is for the hidden layers of a primary network")
            random = np.random.default_rng(key)
            kept, added = lesion.changes(network, random)
            built.damage(member, part, kept, added, regrow)
            if own["noise"] is not None:
                built.set_noise(member, float(lesion.noise), int(random.integers(2**63)), True)
    copies.kept, copies.selection, copies.is_new = {}, "", False
    if count is not None:
        settings = [{f"lesion_{k}": c[n] for k, c in columns.items()} for n in range(count)]
        copies.own_settings |= differences(settings)
    return copies
