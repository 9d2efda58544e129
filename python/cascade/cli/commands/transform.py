"""`cascade transform`"""

from typing import Annotated, Any

import typer

from cascade.cli import options
from cascade.errors import CascadeError


@options.reads_data
def transform(
    model: Annotated[str, typer.Argument(metavar="MODEL", help="A model trained on pairs.")],
    file: Annotated[
        str, typer.Argument(metavar="FILE", help="A source and its cue on each line, or pairs.")
    ],
    cue: Annotated[
        str | None,
        typer.Option("--cue", metavar="WORD", help="The cue for all; the lines then have none."),
    ] = None,
    max_length: Annotated[
        int | None, typer.Option("--max-length", min=1, help="The most words in an output.")
    ] = None,
    *,
    reading: options.Reading,
) -> None:
    """Print what a transducer writes, one sentence a line."""
    import cascade
    from cascade.data import Corpus, Pairs, Sources, read_data
    from cascade.tasks.transduction import Transduction

    transducer: Any = cascade.load(model)
    Transduction.of(transducer, model)
    if isinstance(transducer, cascade.Population):
        raise CascadeError(f"{model} is a population; save one member: population[0].save(path)")
    sources = read_data(file, [Sources, Corpus, Pairs], cues=transducer.cues, **reading)
    print(*transducer.transform(sources, cue, max_length=max_length), sep="\n")
