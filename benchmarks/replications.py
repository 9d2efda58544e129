"""The verdicts and short tables of `cascade reproduce`, for the manual.

python benchmarks/replications.py FOLDER NAME [NAME ...]

What FOLDER holds already is not run again.
"""

import argparse

import manual

from cascade.experiments.running import How
from cascade.papers import STUDIES
from cascade.papers.reproducing import reproduced

_MOST_ROWS = 20

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder")
    parser.add_argument("names", nargs="+", choices=STUDIES, metavar="NAME")
    parser.add_argument("--seeds", type=int)
    parser.add_argument("--threads", type=int)
    arguments = parser.parse_args()
    for name in arguments.names:
        how = How(None, arguments.threads, False, None, False)
        (found,) = reproduced(name, arguments.folder, arguments.seeds, None, how)[1]
        verdicts = [(each.word, each.claim, each.evidence) for each in found.claims]
        parts = [f"{found.summary}\n", manual.table(["Verdict", "Claim", "Evidence"], verdicts)]
        for table in found.tables:
            if len(table.rows) <= _MOST_ROWS:
                parts += [f"{table.caption}\n", manual.table(table.header, table.rows)]
        manual.replace(name, "\n".join(parts))
