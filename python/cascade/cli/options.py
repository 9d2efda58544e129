"""Options that several commands share, so that each is spelt and explained once."""

from enum import StrEnum
from typing import Annotated

import typer


class FileFormat(StrEnum):
    text = "text"
    pairs = "pairs"
    blimp = "blimp"
    zorro = "zorro"


Column = Annotated[
    str | None,
    typer.Option(
        "--column", metavar="NAME", help="Read the sentences from this column of a table."
    ),
]
Encoding = Annotated[
    str, typer.Option("--encoding", metavar="NAME", help="The encoding of the input files.")
]
Format = Annotated[
    FileFormat | None,
    typer.Option(
        "--format",
        case_sensitive=False,
        help="What the data file is. By default its first lines decide; zorro is never guessed.",
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print the results as JSON.")]
ModelOrGrammar = Annotated[
    str,
    typer.Argument(
        metavar="MODEL|GRAMMAR", help="A model file, a grammar file or a built-in grammar's name."
    ),
]
Part = Annotated[
    str | None,
    typer.Option("--part", metavar="NAME", help="Of a cascade: gate, primary or a stage's name."),
]
Raw = Annotated[
    bool,
    typer.Option("--raw", help="Do not put ' before cells that a spreadsheet would run."),
]
Seed = Annotated[int, typer.Option("--seed", min=0, help="The seed of the random numbers.")]
Threads = Annotated[
    int | None,
    typer.Option("--threads", min=1, help="By default, every core that the process may use."),
]
Overwrite = Annotated[
    bool, typer.Option("--overwrite", help="Discard the folder's earlier results of this name.")
]
Scheduler = Annotated[
    str | None, typer.Option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")
]
