"""Tomita's seven languages: how many networks learn each, and give its exact automaton.

python benchmarks/tomita.py
"""

import time

import manual

import cascade

SEEDS = 16
# Each state's successors on 0 and on 1, and the states that accept.
MACHINES = {
    1: ([[1, 0], [1, 1]], [0]),
    2: ([[2, 1], [0, 2], [2, 2]], [0]),
    3: ([[0, 1], [2, 0], [3, 4], [2, 3], [4, 4]], [0, 1, 3]),
    4: ([[1, 0], [2, 0], [3, 0], [3, 3]], [0, 1, 2]),
    5: ([[1, 2], [0, 3], [3, 0], [2, 1]], [0]),
    6: ([[2, 1], [0, 2], [1, 0]], [0]),
    7: ([[0, 1], [2, 1], [2, 3], [4, 3], [4, 4]], [0, 1, 2, 3]),
}

if __name__ == "__main__":
    for number, (table, accepting) in MACHINES.items():
        start, name = time.process_time(), f"tomita-{number}"
        train, valid = (cascade.sample_labeled(name, n, seed=n, max_length=20) for n in (2000, 500))
        true = cascade.Automaton(
            ["0", "1"], table, [int(n in accepting) for n in range(len(table))]
        )
        if true.accuracy(train) < 1:
            raise SystemExit(f"the machine given here is not that of {name}")
        many = cascade.Population(cascade.Classifier("16R"), SEEDS)
        many.fit(train, valid=valid, epochs=80, shuffle_seed=0)
        right = [net for net in many if net.accuracy(valid) == 1]
        exact = sum(
            cascade.extract_automaton(net, train, approximate=True).equivalent(true)
            for net in right
        )
        cells = {"Language": name, "States, with any sink": len(table), "Right": len(right)}
        seconds = f"{time.process_time() - start:.1f}"
        manual.row("tomita", cells | {"Exact automaton": exact, "CPU seconds": seconds})
