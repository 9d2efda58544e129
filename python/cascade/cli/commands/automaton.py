"""`cascade automaton`"""

import json as notation
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from cascade.cli import options
from cascade.cli.opening import open_model


@options.reads_data
def automaton(
    model: Annotated[str, typer.Argument(metavar="MODEL", help="A classifier or a word model.")],
    data: Annotated[str, typer.Argument(metavar="DATA", help="Strings, with or without labels.")],
    output: Annotated[
        Path | None,
        typer.Option("-o", "--output", metavar="FILE.dot|.svg|.json", help="Where to save it."),
    ] = None,
    part: options.Part = None,
    max_states: Annotated[
        int, typer.Option("--max-states", min=1, help="The most states that it may have.")
    ] = 64,
    seed: options.Seed = 0,
    approximate: Annotated[
        bool, typer.Option("--approximate", help="Even if it does not stand for the network.")
    ] = False,
    json: options.Json = False,
    overwrite: options.Overwrite = False,
    *,
    reading: options.Reading,
) -> None:
    """Find the automaton that a network has become, and how faithful it is.

    For a population, the automaton that most members have, and a count of each distinct one.
    """
    import cascade
    from cascade.analysis.automata.machines import suffix_of
    from cascade.cli import writing
    from cascade.cli.opening import read_for
    from cascade.data import Strings
    from cascade.data.outputs import Output
    from cascade.tasks.classification import Classification

    if output is not None:
        suffix_of(output)
    writing.check(output, Output.AUTOMATON, overwrite, model, data)
    opened = open_model(model)
    if part is None and getattr(opened, "stages", None):
        print("this is the primary's automaton; --part names a stage", file=sys.stderr)
    read = Classification.is_of(opened)
    strings = Strings.load(data, **reading) if read else read_for(opened, data, reading)
    found = cascade.extract_automaton(
        opened, strings, part=part, max_states=max_states, seed=seed, approximate=approximate
    )
    census = found.drop(columns="automaton") if isinstance(opened, cascade.Population) else None
    machine = found if census is None else found["automaton"][0]
    facts: dict[str, Any] = {"states": len(machine), "fidelity": machine.fidelity}
    facts |= {"counterexamples": machine.counterexamples, "doubts": machine.doubts}
    if json:
        facts |= {} if census is None else {"automata": census.to_dict("records")}
        print(notation.dumps(facts, indent=2, ensure_ascii=False))
    else:
        print(f"states    {len(machine)}\nfidelity  {machine.fidelity:.6g}")
        for doubt in machine.doubts:
            print(f"doubt     {doubt}")
        for example in machine.counterexamples:
            print(f"differs on {example!r:.200}")
        if census is not None:
            print(f"\n{census.drop(columns='positions').to_string(index=False)}")
    if output is not None:
        machine.save(output, overwrite=overwrite)
