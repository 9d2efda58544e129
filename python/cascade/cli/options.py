"""Options that several commands share, so that each is spelt and explained once."""

import inspect
from collections.abc import Callable
from enum import StrEnum
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from cascade.errors import CascadeError


class FileFormat(StrEnum):
    text = "text"
    pairs = "pairs"
    blimp = "blimp"
    zorro = "zorro"
    labeled = "labeled"
    flare = "flare"
    abbadingo = "abbadingo"
    syntaxgym = "syntaxgym"
    lens = "lens"
    mesh = "mesh"
    patterns = "patterns"


Column = Annotated[
    str | None,
    typer.Option(
        "--column", metavar="NAME", help="Read the sentences from this column of a table."
    ),
]
Encoding = Annotated[
    str, typer.Option("--encoding", metavar="NAME", help="The encoding of the input files.")
]
Ensemble = Annotated[
    bool,
    typer.Option("--ensemble", help="Of a population: the mean of its members' probabilities."),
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
    typer.Option(
        "--raw", help="Neither write nor undo the ' before cells that look like formulas."
    ),
]
Threshold = Annotated[
    float | None,
    typer.Option(
        "--threshold",
        help="For patterns: a unit is right within this of its target (by default 0.5).",
    ),
]
Nearest = Annotated[
    bool, typer.Option("--nearest", help="For patterns: right if no other target is as near.")
]
Seed = Annotated[int, typer.Option("--seed", min=0, help="The seed of the random numbers.")]
FreshSeed = Annotated[
    int | None,
    typer.Option("--seed", min=0, help="Fixes the sample. By default a new one, which is printed."),
]
Threads = Annotated[
    int | None,
    typer.Option("--threads", min=1, help="By default, every core that the process may use."),
]
Overwrite = Annotated[
    bool, typer.Option("--overwrite", help="Replace the output file, whatever it holds.")
]
OverwriteResults = Annotated[
    bool,
    typer.Option(
        "--overwrite", help="Discard the folder's results of this name, and files in their way."
    ),
]
TableFile = Annotated[
    Path | None,
    typer.Option(
        "-o", "--output", metavar="FILE", help="Write to this file; .xlsx is for spreadsheets."
    ),
]
ResultsFile = Annotated[
    Path | None,
    typer.Option("--table", metavar="FILE.xlsx", help="Write the results here too, as for Excel."),
]
Scheduler = Annotated[
    str | None, typer.Option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")
]
Columns = Annotated[
    str | None,
    typer.Option(
        "--columns",
        metavar="NAMES",
        help="Name a table's columns, as in source,target,cue; - leaves one out.",
    ),
]
StripMarkers = Annotated[
    bool | None,
    typer.Option(
        "--strip-markers/--no-strip-markers",
        help="Drop markers such as <s> and <eos>; by default, those that the model has not learnt.",
    ),
]
KeepEmpty = Annotated[
    bool | None,
    typer.Option("--keep-empty/--no-keep-empty", help="Read a blank line as an empty sentence."),
]
Group = Annotated[
    list[str] | None,
    typer.Option(
        "--group",
        metavar="COLUMN",
        help="Join the rows that agree in this column: each is a word or a region. It can repeat.",
    ),
]
Order = Annotated[
    str | None, typer.Option("--order", metavar="COLUMN", help="Sort each group's rows by this.")
]
Restart = Annotated[
    bool | None,
    typer.Option(
        "--restart/--no-restart",
        help="Cut a passage into sentences; by default, as the model's training text was.",
    ),
]

# The fields of cascade.data.readers.reading.Reading by name, as every loader takes them.
Reading = dict[str, Any]

_READING = {
    "format": (Format, None),
    "encoding": (Encoding, "utf-8"),
    "column": (Column, None),
    "columns": (Columns, None),
    "group": (Group, None),
    "order": (Order, None),
    "restart": (Restart, None),
    "strip_markers": (StripMarkers, None),
    "keep_empty": (KeepEmpty, None),
    "raw": (Raw, False),
}


def reads_data(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command every reading flag. It receives them together, as its argument `reading`."""

    @wraps(command)
    def with_flags(**given: object) -> None:
        reading = {name: given.pop(name) for name in _READING}
        command(**given, reading=reading)

    keyword = inspect.Parameter.KEYWORD_ONLY
    own = inspect.signature(command).parameters
    parameters = [each.replace(kind=keyword) for name, each in own.items() if name != "reading"]
    parameters += [
        inspect.Parameter(name, keyword, default=default, annotation=flag)
        for name, (flag, default) in _READING.items()
    ]
    vars(with_flags)["__signature__"] = inspect.Signature(parameters)
    with_flags.__annotations__ = {each.name: each.annotation for each in parameters}
    return with_flags


def announce_seed(given: int | None, used: int) -> None:
    """A seed that the user has not chosen is printed, so that the sample can be drawn again."""
    if given is None:
        typer.echo(f"drawn with --seed {used}", err=True)


def judging(threshold: float | None, nearest: bool, *, patterns: bool) -> dict[str, Any]:
    """Those two flags, as the keywords of `score_patterns`."""
    if not patterns and (nearest or threshold is not None):
        raise CascadeError("--threshold and --nearest are for patterns")
    if nearest and threshold is not None:
        raise CascadeError("--threshold and --nearest are two ways to judge; pass one")
    return {"nearest": nearest} if threshold is None else {"threshold": threshold}


def refuse_overwriting(output: Path | str, *inputs: str | None, what: str) -> None:
    """`what` is to be written to `output`, which must not be a file that the command reads."""
    from cascade.data.readers.files import on_disk

    sources = [Path(on_disk(name)) for name in inputs if name]
    if Path(output).exists() and any(path.exists() and path.samefile(output) for path in sources):
        raise CascadeError(f"{output} is also an input; {what} would overwrite it")
