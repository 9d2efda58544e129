"""The weights by which the gate mixes the primary's and the stages' predictions."""

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from cascade import _core
from cascade.arguments import number, one_of, only_known
from cascade.engine.design import AUTO
from cascade.engine.each import Varying, listed
from cascade.engine.members import Members
from cascade.engine.options import PRIMARY
from cascade.errors import CascadeError

Gate: TypeAlias = str | Mapping[Any, Any] | None
Shares: TypeAlias = NDArray[np.float64]  # (members, parts)

SAMPLED = 8192  # about so many steps of the training data set an automatic gate


def set_gate(members: Members, gate: Gate) -> None:
    """A population's weight for a part can be one number, or one for each member."""
    with members.lock():
        if not isinstance(gate, Mapping):
            members.gate = one_of(
                "gate", "uniform" if gate is None else gate, ("uniform", AUTO, "fitted")
            )
        elif not any(map(np.ndim, gate.values())):
            members.gate = dict(zip(_names(members), _weights(members, gate), strict=True))
        else:
            count = len(members.seeds)
            if any(np.shape(weight) not in ((), (count,)) for weight in gate.values()):
                raise CascadeError(
                    f"found the gate {gate!r:.80}; expected 1 or {count} weight(s) for a part"
                )
            columns = {name: np.broadcast_to(weight, count) for name, weight in gate.items()}
            rows = [_weights(members, {n: c[i] for n, c in columns.items()}) for i in range(count)]
            with members.locked() as built:
                for member, row in enumerate(rows):
                    built.set_gate(member, row)
            members.gate = "own"
        apply_gate(members)


def apply_gate(members: Members) -> None:
    """Bring the core's weights up to date. A gate that comes from data stays as it is."""
    if members.gate not in ("fitted", AUTO, "own") and members.built is not None:
        weights = [] if isinstance(members.gate, str) else _weights(members, members.gate)
        with members.locked() as built:
            for member in range(len(built)):
                built.set_gate(member, weights)


def share_with_waiting_stages(members: Members) -> None:
    """Where no data will set the gate, each gets the mean weight of the parts that have begun."""
    with members.locked() as built:
        started = np.array([built.started(part)[0] for part in _names(members)])
        built.set_gate(0, np.where(started, built.gate_shares[0], 1 / started.sum()).tolist())


def _names(members: Members) -> list[str]:
    return [PRIMARY, *members.stage_names]


def _weights(members: Members, weights: Mapping[Any, object]) -> list[float]:
    given = {str(name): number(f"the weight of {name}", w) for name, w in weights.items()}
    only_known("part", given, _names(members))
    if not given or min(given.values()) < 0 or max(given.values()) == 0:
        raise CascadeError(f"found the gate {given}; expected weights of 0 or more, not all 0")
    return [given.get(name, 0.0) / max(given.values()) for name in _names(members)]


def fit_gate(
    members: Members,
    data: object,
    shares_of: Callable[[Members, Any], Shares],
    due: NDArray[np.bool_] | bool = True,
) -> None:
    """Give each member that is `due` the shares that follow from its own data."""
    with members.locked() as built:
        if not (chosen := np.flatnonzero(~members.diverged & due).tolist()):
            return
        shares = members.by_cohort(lambda some, own: {"": shares_of(some, own)}, data)[""]
        for member in chosen:
            built.set_gate(member, shares[member].tolist())


def has_enough_data(members: Members, steps: Varying[_core.Data]) -> NDArray[np.bool_]:
    """A little more training data is no reason to change a gate that much more has set."""
    with members.locked() as built:
        return np.asarray(
            2 * np.array([own.offsets[-1] for own in listed(steps)]) >= built.most_steps
        )


def best_shares(
    members: Members,
    data: _core.Data,
    wanted: str = "log_probabilities",
    solve: Callable[[NDArray[Any]], NDArray[np.float64]] | None = None,
) -> Shares:
    """By default, those under which the data is likeliest. `solve` gets a row for each part."""
    with members.locked() as built:
        started = np.array([built.started(part) for part in _names(members)]).T
    found = {
        index: members.predict(data, part, wanted, normalise=solve is None)[wanted]
        for index, part in enumerate(_names(members))
        if started[:, index].any()
    }
    shares = np.zeros(started.shape)
    for member in np.flatnonzero(~members.diverged):
        parts = np.flatnonzero(started[member]).tolist()
        rows = np.array([found[part][member] for part in parts])
        shares[member, parts] = (solve or likeliest_mixture)(rows)
    return shares


def hedged(shares: Shares, spread: float = 0.1) -> Shares:
    """The training data flatters the part that fits it most closely, so some is shared evenly."""
    return np.asarray((1 - spread) * shares + spread / shares.shape[1])


def likeliest_mixture(logs: NDArray[np.float64]) -> NDArray[np.float64]:
    """Expectation-maximisation, from the parts' log probabilities (parts, steps)."""
    likelihoods = np.exp(logs - logs.max(axis=0))
    weights = np.full(len(logs), 1 / len(logs))
    for _ in range(500):
        before = weights
        weights = weights * (likelihoods @ (1 / (weights @ likelihoods))) / logs.shape[1]
        if np.abs(weights - before).max() < 1e-5:
            break
    return weights
