"""`cascade classify`"""

from typing import Annotated

import typer

from cascade.cli import options
from cascade.cli.opening import open_model


@options.reads_data
def classify(
    model: Annotated[
        str, typer.Argument(metavar="MODEL", help="A model trained on labeled strings.")
    ],
    data: Annotated[
        str,
        typer.Argument(
            metavar="DATA", help="One string a line, blank ones too, or labeled strings."
        ),
    ],
    output: options.TableFile = None,
    overwrite: options.Overwrite = False,
    *,
    reading: options.Reading,
) -> None:
    """Print each string's likeliest label and its probability, as CSV."""
    import numpy as np

    from cascade.cli import writing
    from cascade.data import Strings
    from cascade.data.outputs import Output
    from cascade.data.table_writing import rows_of
    from cascade.engine.labels import member_table
    from cascade.tasks.classification import Classification

    writing.check(output, Output.SCORES, overwrite, model, data)
    task = Classification.of(opened := open_model(model), model)
    strings, members = Strings.load(data, **reading), opened.networks
    found = task.label_chances(members, task.strings(strings))
    table = member_table(
        members.labels,
        {"text": np.array(list(map(" ".join, strings)), object)},
        {"label": task.likeliest(members, found), "probability": found.max(axis=2)},
    )
    rows = rows_of([table.astype({"probability": float}).round(7)])
    writing.put_table(rows, output, Output.SCORES, overwrite, raw=reading["raw"])
