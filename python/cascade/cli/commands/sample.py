"""`cascade sample`."""

import sys
from typing import Annotated

import typer

from cascade.cli import options
from cascade.errors import CascadeError


@options.reads_data
def sample(
    grammar: Annotated[
        str, typer.Argument(metavar="GRAMMAR", help="A grammar file or a built-in grammar's name.")
    ],
    n: Annotated[int, typer.Option("-n", min=0, help="How many sentences.")] = 10,
    seed: options.FreshSeed = None,
    min_length: Annotated[int, typer.Option(min=0, help="The fewest words in a sentence.")] = 0,
    max_length: Annotated[
        int | None, typer.Option(min=0, help="The most words in a sentence.")
    ] = None,
    distinct: Annotated[bool, typer.Option("--distinct", help="No sentence twice.")] = False,
    exclude: Annotated[
        str | None, typer.Option(metavar="FILE", help="No sentence that is in this text file.")
    ] = None,
    labeled: Annotated[
        bool,
        typer.Option(
            "--labeled",
            help="A table of strings in and out of the language, which may also be anbncn; by "
            "default up to 40 symbols.",
        ),
    ] = False,
    output: options.TableFile = None,
    overwrite: options.Overwrite = False,
    *,
    reading: options.Reading,
) -> None:
    """Print sentences drawn from a grammar, one a line."""
    from cascade.arguments import seed_or_fresh
    from cascade.cli import writing
    from cascade.data import Corpus
    from cascade.data.corpus import lines_of
    from cascade.data.labeled import table_of
    from cascade.data.outputs import Output, is_occupied
    from cascade.data.table_writing import is_table
    from cascade.grammar import Grammar
    from cascade.grammar.labeled import sample_labeled

    kind = Output.SENTENCE_TABLE if output and is_table(output) else Output.SENTENCES
    writing.check(output, Output.LABELED if labeled else kind, overwrite, grammar, exclude)
    if output and not (labeled or is_table(output) or overwrite) and is_occupied(output):
        raise CascadeError(f"{output} exists, and may be anyone's text; pass --overwrite")
    used = seed_or_fresh(seed)
    if labeled:
        if distinct or exclude:
            raise CascadeError("--labeled takes neither --distinct nor --exclude")
        source = (
            grammar if grammar == "anbncn" else Grammar.load(grammar, encoding=reading["encoding"])
        )
        most = max(40, min_length) if max_length is None else max_length
        data = sample_labeled(source, n, seed=used, min_length=min_length, max_length=most)
        options.announce_seed(seed, used)
        writing.put_table(
            table_of(data), output, Output.LABELED, overwrite, separator="\t", raw=reading["raw"]
        )
        return
    corpus = Grammar.load(grammar, encoding=reading["encoding"]).sample(
        n,
        seed=used,
        min_length=min_length,
        max_length=max_length,
        distinct=distinct,
        exclude=None if exclude is None else Corpus.load(exclude, **reading),
    )
    options.announce_seed(seed, used)
    if output is None:
        sys.stdout.writelines(line + "\n" for line in lines_of(corpus))
    else:
        corpus.save(output, overwrite=overwrite)
