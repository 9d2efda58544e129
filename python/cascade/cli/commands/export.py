"""`cascade export`"""

from pathlib import Path
from typing import Annotated, Any

import typer

from cascade.cli import options


def export(
    model: Annotated[str, typer.Argument(metavar="MODEL", help="A model file.")],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE.onnx", help="The file to write.")
    ],
    part: options.Part = None,
    ids_per_step: Annotated[
        int | None,
        typer.Option("--ids-per-step", min=1, help="Take so many ids a step, in place of floats."),
    ] = None,
    state: Annotated[
        bool, typer.Option("--state", help="Take and return the state, to run step by step.")
    ] = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Write a model as an ONNX file."""
    import cascade
    from cascade.cli import writing
    from cascade.data.outputs import Output

    writing.check(output, Output.ONNX, overwrite, model)
    opened: Any = cascade.load(model)
    cascade.export(
        opened,
        output,
        part=part,
        ids_per_step=ids_per_step,
        state=state,
        overwrite=overwrite,
    )
