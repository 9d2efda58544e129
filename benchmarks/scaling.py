"""How training scales with threads, and with the number of seeds. Run it on an idle machine.

python benchmarks/scaling.py
"""

import multiprocessing
import resource
import sys
import time

import manual
import timing
from workloads import ON_SENTENCES, WORKLOADS, with_cascade

import cascade


def threads(name: str, seeds: int | None, updates: int) -> None:
    work = WORKLOADS[name]
    runs = {
        str(n): with_cascade(work, work.model(seeds), *work.data(updates), n)[0] for n in (1, 2)
    }
    one, two = timing.best_times(runs, 3, time.perf_counter).values()
    manual.row(
        "threads",
        {
            "Workload": f"{name}, {seeds or 1} seed(s)",
            "Two threads against one": f"{one / two:.2f}×",
        },
    )


def seeds(count: int) -> dict[str, str]:
    """Make and train a population on 20,000 tokens, in a process of its own."""
    work, start = WORKLOADS["sentence"], time.process_time()
    with_cascade(work, work.model(count), *work.data(2000), threads=2)[0]()
    return used_since(start, f"{count:,} seeds of sentence, 20,000 tokens each")


def subjects(count: int) -> dict[str, str]:
    """Draw 3,000 sentences of L3 for each member, and train for an epoch."""
    grammar, start = cascade.Grammar.load("l3-train"), time.process_time()
    corpora = cascade.Each(grammar.sample(3000, seed=seed) for seed in range(count))
    many = cascade.Population(cascade.Predictor("10/10R"), count)
    many.fit(corpora, epochs=1, batch_size=32, progress=False, **ON_SENTENCES)
    return used_since(start, f"{count:,} members, each with its own 3,000 sentences")


def used_since(start: float, work: str) -> dict[str, str]:
    unit = 1 if sys.platform == "darwin" else 1024
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6
    seconds = f"{time.process_time() - start:.1f}"
    return {"Population": work, "CPU seconds": seconds, "Peak memory": f"{peak:.0f} MB"}


if __name__ == "__main__":
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        for cells in [*pool.map(seeds, [1000, 3000, 10_000], 1), pool.apply(subjects, [1000])]:
            manual.row("memory", cells)
    threads("sentence", 256, 5000)
    threads("corpus", None, 10)
