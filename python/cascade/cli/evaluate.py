"""`cascade evaluate`"""

from typing import Annotated

import typer

from cascade.cli import options
from cascade.cli.opening import as_language_model, open_grammar, open_model
from cascade.cli.summaries import print_summaries
from cascade.errors import CascadeError


def evaluate(
    model: options.ModelOrGrammar,
    data: Annotated[
        str,
        typer.Argument(metavar="DATA", help="Text, pairs, or a file or folder of minimal pairs."),
    ],
    part: options.Part = None,
    grammar: Annotated[
        str | None,
        typer.Option(
            "--grammar", metavar="GRAMMAR", help="Add the divergence from this grammar, in nats."
        ),
    ] = None,
    column: options.Column = None,
    format: options.Format = None,
    encoding: options.Encoding = "utf-8",
    json: options.Json = False,
) -> None:
    """Print perplexity, or accuracy on minimal pairs."""
    from cascade.analysis.evaluation import summarise_minimal_pairs, summarise_text
    from cascade.data import Corpus, MinimalPairs, read_data

    opened = open_model(model, part, encoding)
    items = read_data(data, format=format, encoding=encoding, column=column)
    if isinstance(items, Corpus):
        reference = None if grammar is None else open_grammar(grammar, encoding)
        summaries = summarise_text(as_language_model(opened, model), items, reference)
    elif grammar is not None:
        raise CascadeError(f"--grammar measures divergence on text, but {data} holds pairs")
    elif isinstance(items, MinimalPairs):
        summaries = summarise_minimal_pairs(as_language_model(opened, model), items)
    else:
        raise CascadeError(
            f"{data} holds pairs, which a {type(opened).__name__} cannot transform; "
            "if it is plain text, pass --format text"
        )
    print_summaries(summaries, as_json=json)
