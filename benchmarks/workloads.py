"""The training workloads, and cascade's side of them through its public API."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

import cascade

Weights = dict[str, Any]

GATES = {"": 1, "R": 1, "GRU": 3, "LSTM": 4}
# For whole sentences: plain Adam, and one order for the members that share a corpus.
ON_SENTENCES = {"learning_rate": 0.003, "weight_decay": 0, "dropout": 0, "shuffle_seed": 0}


@dataclass(frozen=True)
class Workload:
    """Tanh units and summed gradients, with BPTT back to the last update."""

    name: str
    network: str
    output: str  # softmax with cross-entropy, or logistic with squared error
    steps: int  # in each update
    batch: int
    carried: bool
    rate: float
    updates: int  # in one timed run of a compiled contender
    optimizer: str = "sgd"

    @property
    def layers(self) -> list[tuple[int, str]]:
        """Each one's units, and its cell or nothing."""
        return [(int(units), cell) for units, cell in re.findall(r"(\d+)([A-Z]*)", self.network)]

    @property
    def operations(self) -> int:
        """For each token: three products a matrix, two operations a weight. Input is a look-up."""
        recurrent = sum(GATES[cell] * units**2 for units, cell in self.layers if cell)
        upward = sum(a * GATES[cell] * b for (a, _), (b, cell) in pairwise(self.layers[1:]))
        return 6 * (recurrent + upward)

    def data(self, updates: int, *members: int) -> tuple[Any, Any]:
        """Inputs and targets, each (updates, steps, batch), after any axis of members."""
        random, shape = np.random.default_rng(0), (*members, updates, self.steps, self.batch)
        inputs, targets = (random.integers(self.layers[i][0], size=shape) for i in (0, -1))
        return inputs.astype(np.int32), targets.astype(np.int32)

    def model(self, seeds: int | None = None) -> Any:
        network = cascade.Network(self.network, output=self.output)
        return network if seeds is None else cascade.Population(network, seeds)


WORKLOADS = {
    each.name: each
    for each in (
        Workload("counter", "2/2R/2", "logistic", 10, 1, True, 0.01, 100_000),
        Workload("sentence", "27/10/10R/27", "softmax", 10, 1, True, 0.01, 30_000),
        Workload("transducer", "6/100R/5", "softmax", 18, 50, False, 1e-4, 200),
        Workload("corpus", "10000/256R/10000", "softmax", 32, 32, True, 1e-4, 10),
    )
}

# Words, units, steps, batch and updates.
_GATED_SIZES = {
    "tiny": (3, 4, 20, 1, 20_000),
    "small": (27, 16, 10, 8, 5_000),
    "medium": (70, 128, 20, 32, 100),
    "wide": (70, 512, 32, 32, 10),
}
GATED = {
    f"{cell.lower()}-{size}": Workload(
        size,
        f"{words}/{units}{cell}/{words}",
        "softmax",
        steps,
        batch,
        False,
        1e-3,
        updates,
        "adam",
    )
    for cell in ("LSTM", "GRU")
    for size, (words, units, steps, batch, updates) in _GATED_SIZES.items()
}

# Given a workload, first weights and data, a contender returns a function that trains on the data
# once, and one that returns the weights after the first such run.
Runs = tuple[Callable[[], object], Callable[[], Weights]]


def with_cascade(
    work: Workload, model: Any, inputs: Any, targets: Any, threads: int = 1, rate: object = None
) -> Runs:
    def sequences(x: Any) -> Any:
        if x.ndim == 4:
            return cascade.Each(map(sequences, x))
        if work.carried:  # one sequence a stream
            return x.transpose(2, 0, 1).reshape(work.batch, -1)
        return x.transpose(0, 2, 1).reshape(-1, work.steps)

    data = sequences(inputs), sequences(targets)

    def run() -> None:
        model.fit(
            *data,
            epochs=1,
            optimizer=work.optimizer,
            schedule="constant",
            learning_rate=rate or work.rate,
            clip=None,
            batch_size=work.batch,
            update_every=work.steps,
            carry_context=work.carried,
            shuffle_seed=None,
            threads=threads,
            progress=False,
        )

    return run, lambda: model.weights
