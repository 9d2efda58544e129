"""The whole algorithm in plain float64 NumPy, one step at a time.

It is written to be read beside Bodén's paper, whose equation numbers it gives, and it is the
yardstick for the compiled core in the tests. It checks no input and is slow.

A step's input is an id, an array of ids (-1 is none) or a vector of floats. Its target is an id,
a vector, or -1 for none. Weights are named and shaped as `Network.weights`.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

__all__ = ["Descent", "KMeans", "Network", "Stage", "start_prototypes", "train"]

Vector = NDArray[np.float64]
Tensors = dict[str, Vector]


def _logistic(net: Vector) -> Vector:
    return np.exp(-np.logaddexp(0, -net))


def _log_softmax(net: Vector) -> Vector:
    shifted: Vector = net - net.max()
    return shifted - float(np.log(np.exp(shifted).sum()))


# Each activation function, and its slope as a function of its own value.
_UNITS: dict[str, tuple[Callable[[Vector], Vector], Callable[[Vector], Vector]]] = {
    "logistic": (_logistic, lambda x: x * (1 - x)),
    "tanh": (np.tanh, lambda x: 1 - x * x),
    "relu": (lambda net: np.maximum(net, 0), lambda x: np.sign(x)),
}


def _vector(value: Any, size: int) -> Vector:
    """Ids as a bit vector; floats as they are."""
    array = np.asarray(value)
    if array.dtype.kind == "f":
        return array.astype(np.float64)
    return np.bincount(array[array >= 0], minlength=size).astype(np.float64)


@dataclass
class _Step:
    """What the way back needs to know of one step."""

    x: list[Vector]  # the input, then each hidden layer
    context: list[Vector]  # each hidden layer one step earlier
    masks: tuple[Any, Any]  # dropout on the way into the hidden layers, and out of them
    y: Vector = field(init=False)


class Network:
    """Layers of weights. `class_ends` gives the ranges of a class-factored softmax."""

    def __init__(
        self,
        weights: Mapping[str, Any],
        *,
        activation: str = "tanh",
        output: str = "softmax",
        loss: str | None = None,
        initial_context: float | None = None,
        class_ends: Sequence[int] = (),
    ) -> None:
        self.weights: Tensors = {name: np.array(w, np.float64) for name, w in weights.items()}
        self._top = max(int(name.split(".")[0]) for name in weights)
        self._f, self._slope = _UNITS[activation]
        self._output = output
        self._loss = loss or ("cross_entropy" if output == "softmax" else "squared")
        self._initial = self._f(np.zeros(1))[0] if initial_context is None else initial_context
        self._classes = [slice(a, b) for a, b in zip([0, *class_ends], class_ends, strict=False)]

    def _step(self, u: Any, before: _Step | None, masks: tuple[Any, Any] = (1, 1)) -> _Step:
        w = self.weights
        step = _Step([_vector(u, w["0.weight"].shape[1])], [], masks)
        for n in range(self._top):
            # Equations 1, 3, 4 and 8: x(n) = f(W below(n) + b + R x(n - 1))
            net = (w[f"{n}.weight"] @ step.x[n] + w[f"{n}.bias"]) * (masks[0] if n == 0 else 1)
            step.context.append(before.x[n + 1] if before else np.full(len(net), self._initial))
            if f"{n}.recurrent" in w:
                net += w[f"{n}.recurrent"] @ step.context[n]
            step.x.append(self._f(net))
        # Equations 2, 5, 9 and 10
        net = self._net(step, "")
        if self._classes:
            of_class = np.exp(_log_softmax(self._net(step, "class_")))
            within = [np.exp(_log_softmax(net[words])) for words in self._classes]
            step.y = np.concatenate([p * q for p, q in zip(of_class, within, strict=True)])
        elif self._output == "softmax":
            step.y = np.exp(_log_softmax(net))
        else:
            step.y = _logistic(net) if self._output == "logistic" else net
        return step

    def _net(self, step: _Step, head: str) -> Any:
        name = f"{self._top}.{head}"
        return (
            self.weights[name + "weight"] @ (step.x[-1] * step.masks[1])
            + self.weights[name + "bias"]
        )

    def _cost(self, step: _Step, t: Vector) -> tuple[Any, Tensors]:
        """Equations 11 to 13, negated, and their slopes by each head's net inputs."""
        y, net = step.y, self._net(step, "")
        if self._classes:
            wanted = np.array([t[words].sum() for words in self._classes])
            words, delta = self._classes[wanted.argmax()], np.zeros(len(y))
            of_class, within = _log_softmax(self._net(step, "class_")), _log_softmax(net[words])
            delta[words] = np.exp(within) - t[words]
            return -wanted @ of_class - t[words] @ within, {
                "": delta,
                "class_": np.exp(of_class) - wanted,
            }
        if self._loss == "squared":
            miss = y - t
            if self._output == "softmax":
                return miss @ miss / 2, {"": y * (miss - y @ miss)}
            return miss @ miss / 2, {"": miss * (y * (1 - y) if self._output == "logistic" else 1)}
        if self._output == "softmax":
            return -t @ _log_softmax(net), {"": y * t.sum() - t}
        return (np.logaddexp(0, net) - t * net).sum(), {"": y - t}

    def _learn(self, steps: Sequence[_Step], target: Any, gradient: Tensors) -> float:
        """Send the last step's error back through all of `steps`. Returns its cost."""
        if np.ndim(target) == 0 and target < 0:
            return 0.0
        w, last = self.weights, steps[-1]
        cost, deltas = self._cost(last, _vector(target, len(last.y)))
        error = [np.zeros(len(x)) for x in last.x]  # dC/dx at the step that has been reached
        for head, delta in deltas.items():
            gradient[f"{self._top}.{head}weight"] += np.outer(delta, last.x[-1] * last.masks[1])
            gradient[f"{self._top}.{head}bias"] += delta
            error[-1] += w[f"{self._top}.{head}weight"].T @ delta * last.masks[1]
        for step in reversed(steps):
            for n in reversed(range(self._top)):
                delta = error[n + 1] * self._slope(step.x[n + 1])
                error[n + 1] = np.zeros(len(delta))
                if f"{n}.recurrent" in w:
                    gradient[f"{n}.recurrent"] += np.outer(delta, step.context[n])
                    error[n + 1] = w[f"{n}.recurrent"].T @ delta
                delta = delta * (step.masks[0] if n == 0 else 1)
                gradient[f"{n}.weight"] += np.outer(delta, step.x[n])
                gradient[f"{n}.bias"] += delta
                error[n] += w[f"{n}.weight"].T @ delta
        return float(cost)

    def _run(self, inputs: Sequence[Any]) -> list[_Step]:
        steps: list[_Step] = []
        for u in inputs:
            steps.append(self._step(u, steps[-1] if steps else None))
        return steps

    def _zeros(self) -> Tensors:
        return {name: np.zeros_like(w) for name, w in self.weights.items()}

    def forward(self, inputs: Sequence[Any]) -> Vector:
        """The outputs for one sequence, (steps, outputs)."""
        return np.array([step.y for step in self._run(inputs)])

    def gradients(
        self, inputs: Sequence[Any], targets: Sequence[Any], *, window: int | None = None
    ) -> tuple[float, Tensors]:
        """One sequence's summed cost, and its gradient."""
        steps, gradient = self._run(inputs), self._zeros()
        reach = window or len(steps)
        costs = [self._learn(steps[: n + 1][-reach:], t, gradient) for n, t in enumerate(targets)]
        return sum(costs), gradient


@dataclass
class Descent:
    """How one network learns, and the state of its optimiser. The names are those of `fit`."""

    network: Network
    optimizer: str = "sgd"
    learning_rate: float = 0.1
    schedule: str = "constant"
    momentum: float = 0.0
    clip: float | None = None
    weight_decay: float = 0.0
    window: int | None = None
    masks: Callable[[int], tuple[Any, Any]] = lambda step: (1, 1)  # dropout, by step number

    def __post_init__(self) -> None:
        self._gradient, self._mean, self._square = (self.network._zeros() for _ in range(3))
        self._updates = 0
        self._past: defaultdict[int, list[_Step]] = defaultdict(list)  # by slot of the batch
        self._since_update: defaultdict[int, int] = defaultdict(int)

    def _see(self, slot: int, fresh: bool, u: Any, target: Any, number: int) -> Vector:
        """Take one step of one slot of the batch, and return the outputs."""
        past = self._past[slot] = [] if fresh else self._past[slot]
        past.append(self.network._step(u, past[-1] if past else None, self.masks(number)))
        self._since_update[slot] += 1
        del past[: -(self.window or self._since_update[slot])]
        self.network._learn(past, target, self._gradient)
        return past[-1].y

    def _update(self, left: float) -> None:
        """Apply the summed gradient, with the share `left` of the fit still to go."""
        scale = {"constant": 1, "linear": left, "late": min(1, 2 * left)}[self.schedule]
        rate, beta = self.learning_rate * scale, self.momentum
        norm = np.sqrt(sum((g * g).sum() for g in self._gradient.values()))
        shrink = self.clip / norm if self.clip and norm > self.clip else 1
        self._updates += 1
        for name, w in self.network.weights.items():
            g, mean, square = self._gradient[name] * shrink, self._mean[name], self._square[name]
            if self.optimizer == "adam":
                mean[...] = beta * mean + (1 - beta) * g
                square[...] = 0.999 * square + 0.001 * g * g
                spread = np.sqrt(square / (1 - 0.999**self._updates)) + 1e-8
                direction = mean / (1 - beta**self._updates) / spread
            else:
                direction = mean[...] = beta * mean + g
            w -= rate * (direction + self.weight_decay * w)
        self._gradient = self.network._zeros()
        self._since_update.clear()


def _distances(points: Vector, prototypes: Vector) -> Vector:
    return np.asarray(((points[:, None] - prototypes) ** 2).sum(axis=2))


def start_prototypes(points: Vector, clusters: int, random: np.random.Generator) -> Vector:
    """The best of ten k-means++ draws, each given ten Lloyd steps."""
    draws = []
    for _ in range(10):
        centres = points[random.integers(len(points), size=1)]
        while len(centres) < clusters:
            gaps = _distances(points, centres).min(axis=1) + 1e-300
            centres = np.vstack([centres, points[random.choice(len(points), p=gaps / gaps.sum())]])
        for _ in range(10):
            winners = _distances(points, centres).argmin(axis=1)
            for j in np.unique(winners):
                centres[j] = points[winners == j].mean(axis=0)
        draws.append(centres)
    return min(draws, key=lambda centres: _distances(points, centres).min(axis=1).sum())


class KMeans:
    """Online k-means from given prototypes; with a neighbourhood, a self-organising chain."""

    def __init__(self, prototypes: Any, *, rate: float = 0.01, neighbourhood: float = 0.0) -> None:
        self.prototypes: Vector = np.array(prototypes, np.float64)
        self._rate, self._neighbourhood = rate, neighbourhood
        self._period, self._winners = 1, list[int]()

    def nearest(self, x: Vector) -> int:
        """Equation 6."""
        return int(_distances(x[None], self.prototypes).argmin())

    def adapt(self, points: Vector) -> None:
        """Assign all the points, then move the prototypes towards each in turn."""
        w, winners = self.prototypes, [self.nearest(x) for x in points]
        reach = 1 + self._neighbourhood / self._period
        for x, winner in zip(points, winners, strict=True):
            gain = np.maximum(0, 1 - np.abs(np.arange(len(w)) - winner) / reach)
            w += self._rate * gain[:, None] * (x - w)
        self._winners += winners
        if len(self._winners) >= max(1000, 100 * len(w)):
            for dead in sorted(set(range(len(w))) - set(self._winners)) if self._rate else []:
                if (gaps := _distances(points, w).min(axis=1)).max() > 0:
                    w[dead] = points[gaps.argmax()]
            self._period, self._winners = self._period + 1, []


@dataclass
class Stage:
    """A stage that has started."""

    segmentation: KMeans
    cascaded: Descent
    associator: Descent

    def forward(self, primary: Network, inputs: Sequence[Any]) -> Vector:
        """Equations 6 to 10 for one sequence, (steps, outputs)."""
        clusters = [self.segmentation.nearest(step.x[1]) for step in primary._run(inputs)]
        return self.associator.network.forward(list(self.cascaded.network.forward(clusters)))


# For each slot of the batch: the input, the target, and the next input if there is one.
_Tick = list[tuple[Any, Any, Any]]


def _ticks(
    sequences: list[_Tick], batch_size: int, carry_context: bool
) -> Iterator[tuple[int, _Tick, bool]]:
    """One epoch: each tick's place in its batch, its steps, and whether sequences end there."""
    if not carry_context:
        for first in range(0, len(sequences), batch_size):
            batch = sorted(sequences[first : first + batch_size], key=len, reverse=True)
            for n in range(len(batch[0])):
                yield n, [steps[n] for steps in batch if n < len(steps)], n + 1 == len(batch[0])
        return
    joined = [step for steps in sequences for step in steps]
    streams = np.array_split(np.arange(len(joined)), min(batch_size, len(joined)))
    mean_length = -(-len(joined) // len(sequences))
    ends = set(np.cumsum([len(steps) for steps in sequences]).tolist())
    for n in range(len(streams[0])):
        ended = n + 1 in ends if len(streams) == 1 else (n + 1) % mean_length == 0
        yield n, [joined[stream[n]] for stream in streams if n < len(stream)], ended


def train(
    primary: Descent,
    inputs: Sequence[Any],
    targets: Sequence[Any],
    *,
    stages: Sequence[Stage] = (),
    epochs: int = 1,
    batch_size: int = 1,
    update_every: int | None = None,
    carry_context: bool = False,
    reset_every: int | None = None,
    targets_are_next_inputs: bool = False,
) -> None:
    """Train on the sequences in their order, every network on its own cost.

    `targets_are_next_inputs` is true of text, where even a last step has an input to follow it.
    """
    sequences = [
        list(zip(u, t, t if targets_are_next_inputs else [*u[1:], None], strict=True))
        for u, t in zip(inputs, targets, strict=True)
        if len(u)
    ]
    planned, number = epochs * sum(map(len, sequences)), 0
    learners = [primary, *(each for s in stages for each in (s.cascaded, s.associator))]
    clean: dict[int, _Step] = {}  # the primary's last step in each slot, without dropout
    for _ in range(epochs):
        ticks = list(_ticks(sequences, batch_size, carry_context))
        waited, first, points = 0, number, []
        for index, (n, tick, ended) in enumerate(ticks):
            fresh = n % reset_every == 0 if reset_every else n == 0
            for slot, (u, target, following) in enumerate(tick):
                primary._see(slot, fresh, u, target, number)
                if stages:
                    now = clean[slot] = primary.network._step(u, None if fresh else clean[slot])
                    ahead = None if following is None else primary.network._step(following, now)
                    points.append(now.x[1])
                    for stage in stages:
                        # Equations 7 and 12: from this input's cluster, predict the next one's.
                        cluster = stage.segmentation.nearest(now.x[1])
                        wanted = stage.segmentation.nearest(ahead.x[1]) if ahead else -1
                        y = stage.cascaded._see(slot, fresh, cluster, wanted, number)
                        stage.associator._see(slot, fresh, y, target, number)
                number += 1
            waited += 1
            if (waited == update_every if update_every else ended) or index + 1 == len(ticks):
                for learner in learners:
                    learner._update(1 - first / planned)
                for stage in stages:
                    stage.segmentation.adapt(np.array(points))
                waited, first, points = 0, number, []
