"""The plain call, beside the best of a small grid around it.

python benchmarks/defaults.py FOLDER [--only NAME ...] [--no-grid]

FOLDER has the public files that `default_jobs.py` names. Every score is a loss or an error rate,
and the mean of a job's seeds. The grid halves and doubles the rate and the epochs, and leaves out
the decay and dropout. Its best is picked on the test data, so it is flattered.
"""

import argparse
import statistics
import time
from pathlib import Path
from typing import Any

import manual
from default_jobs import Job, set_aside, tuning


def grid_around(chosen: dict[str, Any]) -> dict[str, dict[str, Any]]:
    rate, epochs = chosen["learning_rate"], chosen["epochs"]
    grid: dict[str, dict[str, Any]] = {
        "half the rate": {"learning_rate": rate / 2},
        "twice the rate": {"learning_rate": rate * 2},
        "half the epochs": {"epochs": epochs // 2},
        "twice the epochs": {"epochs": epochs * 2},
    }
    if chosen["weight_decay"] or chosen["dropout"]:
        grid["no decay or dropout"] = {"weight_decay": 0, "dropout": 0}
    return grid


def run(job: Job, **options: Any) -> tuple[float, Any]:
    """The mean score, and the last model."""
    models = [job.fit(seed, threads=1, progress=False, **options) for seed in range(job.seeds)]
    return statistics.fmean(map(job.score, models)), models[-1]


def report(table: str, name: str, job: Job, with_grid: bool) -> None:
    start = time.process_time()
    plain, model = run(job)
    seconds = (time.process_time() - start) / job.seeds
    grid = grid_around(model.options) if with_grid else {}
    scores = {"the same": plain} | {key: run(job, **own)[0] for key, own in grid.items()}
    best = min(scores, key=scores.__getitem__)
    cells = {
        "Job": name,
        "Network": model.architecture,
        "Seconds": f"{seconds:.1f}",
        "Score": job.measure,
        "Plain": f"{plain:.3g}",
        "Best": f"{scores[best]:.3g}",
        "With": best,
    }
    manual.row(table, cells)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="+", default=[""], help="parts of jobs' or tables' names")
    parser.add_argument("--no-grid", action="store_true")
    arguments = parser.parse_args()
    for table, jobs in (("tuning", tuning), ("set aside", set_aside)):
        for name, make in jobs(arguments.folder).items():
            if any(part in f"{table}: {name}" for part in arguments.only):
                report(table, name, make(), not arguments.no_grid)


if __name__ == "__main__":
    main()
