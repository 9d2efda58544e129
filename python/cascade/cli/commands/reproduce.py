"""`cascade reproduce`"""

from pathlib import Path
from typing import Annotated

import typer

from cascade.cli import options
from cascade.papers import STUDIES

_MAIN = ", ".join(name for name, study in STUDIES.items() if study.main)


def reproduce(
    names: Annotated[
        list[str] | None,
        typer.Argument(metavar="[NAME ...]", help=f"Of {', '.join(STUDIES)}. By default {_MAIN}."),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("-o", "--output", metavar="DIR", help="The folder; by default, results."),
    ] = None,
    seeds: Annotated[int | None, typer.Option(min=1, help="Networks for each setting.")] = None,
    data_seeds: Annotated[int | None, typer.Option(min=1, help="Training sets.")] = None,
    copy: Annotated[
        bool,
        typer.Option("--copy", help="Run nothing; copy the experiment files here, or to DIR."),
    ] = False,
    listing: Annotated[bool, typer.Option("--list", help="Say what each name is.")] = False,
    all_tables: Annotated[
        bool, typer.Option("--all-tables", help="Print the long tables too.")
    ] = False,
    scheduler: options.Scheduler = None,
    threads: options.Threads = None,
    overwrite: options.OverwriteResults = False,
    raw: options.Raw = False,
    table: options.ResultsFile = None,
) -> None:
    """Run the papers' experiments: verdicts here, and report.html and results.csv in DIR."""
    if listing:
        width = max(map(len, STUDIES))
        print(*(f"{name:{width}}  {study.about}" for name, study in STUDIES.items()), sep="\n")
        return
    from cascade.cli import writing
    from cascade.cli.terminal import print_findings, print_written
    from cascade.data.outputs import Output
    from cascade.experiments.running import How
    from cascade.papers.reproducing import REPORT, copy_experiments, reproduced

    if copy:
        print(*copy_experiments(names or [], output or ".", overwrite=overwrite), sep="\n")
        return
    folder = output or Path("results")
    writing.check_results(folder, table, Output.RESULTS, overwrite)
    results, found = reproduced(
        names or [], folder, seeds, data_seeds, How(scheduler, threads, overwrite, None, raw)
    )
    for findings in found:
        print_findings(findings, all_tables=all_tables)
    if table:
        results.save(table, overwrite=overwrite)
    print_written(folder / REPORT, folder / "results.csv", table)
