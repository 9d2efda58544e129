"""`cascade analyze`"""

from pathlib import Path
from typing import Annotated, Any

import typer

from cascade.cli import options
from cascade.cli.opening import open_grammar, read_for
from cascade.errors import CascadeError


@options.reads_data
def analyze(
    model: Annotated[str, typer.Argument(metavar="MODEL", help="A model file.")],
    data: Annotated[
        str, typer.Argument(metavar="DATA", help="Text, pairs, labeled strings or patterns.")
    ],
    output: Annotated[
        Path, typer.Option("-o", "--output", metavar="REPORT.html", help="The page to write.")
    ],
    part: options.Part = None,
    grammar: Annotated[
        str | None,
        typer.Option("--grammar", metavar="GRAMMAR", help="Take the words' classes from this."),
    ] = None,
    classes: Annotated[
        str | None,
        typer.Option("--classes", metavar="FILE", help="Or from a table with word and class."),
    ] = None,
    sentence: Annotated[
        str | None,
        typer.Option(
            "--sentence",
            metavar="WORDS",
            help="Draw this one's trajectory; for patterns, give an example's name.",
        ),
    ] = None,
    hold: Annotated[
        list[str] | None,
        typer.Option(
            "--hold",
            metavar="WORDS",
            help="Find the fixed points while these words (for a Network, input units) repeat. "
            "Can be given several times.",
        ),
    ] = None,
    overwrite: options.Overwrite = False,
    *,
    reading: options.Reading,
) -> None:
    """Write a page of a model's hidden states, clusters and dynamics."""
    import cascade
    from cascade.analysis import overview
    from cascade.cli import writing
    from cascade.data.outputs import Output
    from cascade.data.vocabulary import read_word_classes

    if grammar is not None and classes is not None:
        raise CascadeError("--grammar and --classes both give the words' classes; pass one")
    writing.check(output, Output.PAGE, overwrite, model, data, grammar, classes)
    opened, items = networks_and_data(model, data, reading)
    sequence: Any = sentence
    held: Any = hold or None
    if isinstance(items, cascade.Patterns):
        if sentence is not None:
            if sentence not in items.names:
                raise CascadeError(
                    f"{data} has no example named {sentence!r:.60}; its names are such as "
                    f"{items.names[:3]}"
                )
            sequence = items[items.names.index(sentence)]
        held = held and list(map(_units, held))
    by_word = None if classes is None else read_word_classes(classes, reading["encoding"])
    if grammar is not None:
        source_of_classes: Any = open_grammar(grammar, reading["encoding"])
        by_word = source_of_classes.word_classes
    overview.analyze(
        opened,
        items,
        output,
        part=part,
        classes=by_word,
        sequence=sequence,
        held=held,
        overwrite=overwrite,
    )


def networks_and_data(model: str, data: str, reading: options.Reading) -> tuple[Any, Any]:
    """A model that has units to look at, and sequences that it can read."""
    import cascade
    from cascade.data import Corpus, LabeledStrings, MinimalPairs, Pairs, Patterns
    from cascade.models.model import Model

    opened = cascade.load(model)
    if not isinstance(opened, Model):
        raise CascadeError(
            f"{model} is a {type(opened).__name__}; expected a Predictor, Cascade, Transducer, "
            "Classifier or Network"
        )
    items = read_for(opened, data, reading)
    if not isinstance(items, Corpus | Pairs | LabeledStrings | Patterns):
        found = "minimal pairs" if isinstance(items, MinimalPairs) else "test suites"
        raise CascadeError(f"{data} holds {found}; expected sentences, or a model's pairs")
    return opened, items


def _units(typed: str) -> list[int]:
    try:
        return [int(unit) for unit in typed.split()]
    except ValueError:
        raise CascadeError(
            f"--hold is {typed!r:.60}; expected a Network's input units, such as '0' or '2 0'"
        ) from None
