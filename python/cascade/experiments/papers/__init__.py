"""The papers' experiments: what `cascade reproduce NAME` runs.

To add a name:

1. Put one or more ordinary experiment files in this folder. A file's stem is its experiment's
   name. Names may share a file, and it then runs once.
2. Write a module here with `findings(results: Results) -> Findings` (see `findings.py`).
   `results.table` holds the rows of that name's experiments alone; `results.model(...)` opens a
   saved model, and `results._sets(...)` makes an experiment's data again. `estimates.py` has the
   means, intervals and comparisons. It must work for any number of seeds, even one.
3. Add a row to `PAPERS`.

If a file needs a new kind of model, source of data, metric, or action before or after a phase,
write it in a module of its own and add a row to that table in `registry.py`, which says what each
is given. Users' files can then name it too, so list it in docs/experiments.md. A job may hold any
block of the seeds, so a member's numbers must not depend on the other members.

This module imports nothing heavy, because `cascade reproduce --help` lists the names.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Paper:
    """A row of `PAPERS`. `cascade reproduce` with no name runs those that are `main`."""

    about: str
    module: str
    files: tuple[str, ...]
    main: bool = False


# In the order of the report.
PAPERS: dict[str, Paper] = {
    # Bodén
    "dcel": Paper(
        "Bodén's table 1 and figures 3 and 4: counting",
        "dcel",
        ("dcel", "dcel-literal", "dcel-primaries"),
        main=True,
    ),
    "l2": Paper("Bodén's table 2 and figure 5: a gappy grammar", "l2", ("l2", "l2-ngram"), True),
    "l3": Paper("Bodén's table 3 and figure 6: Hadley's test", "l3", ("l3", "l3-ngram"), True),
    "systematicity": Paper(
        "Withheld words in novel positions, by depth and epoch", "systematicity", ("systematicity",)
    ),
    "maps": Paper("Self-organising maps against k-means", "maps", ("maps",)),
    "counting": Paper("A dependable counter from levels 1 to 10 alone", "counting", ("counting",)),
    # Frank & Mathis
    "reversal": Paper("Frank & Mathis, figures 1 and 2", "reversal", ("reversal",), main=True),
    "questions": Paper(
        "Frank & Mathis, figures 3 to 6, and a control",
        "questions",
        ("questions", "questions-control"),
        main=True,
    ),
    "robustness": Paper("questions, with other sizes and rates", "robustness", ("robustness",)),
    "lewis-elman": Paper("word prediction beside a bigram", "lewis_elman", ("lewis-elman",)),
    "output-grammar": Paper(
        "does an output grammar block the withheld type?", "output_grammar", ("output-grammar",)
    ),
    "auxiliaries": Paper("questions, with uneven auxiliaries", "auxiliaries", ("auxiliaries",)),
    "examples": Paper("how many withheld questions it takes", "examples", ("examples",)),
    "strong": Paper("questions, with a network that can copy", "strong", ("strong",)),
}
