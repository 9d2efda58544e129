"""`cascade train`"""

from pathlib import Path
from typing import Annotated, Any

import typer

from cascade.cli import options
from cascade.cli.opening import require_fit
from cascade.errors import CascadeError


def _option(help: str, metavar: str | None = None) -> Any:
    return typer.Option(help=help, metavar=metavar, show_default=False)


def train(
    data: Annotated[str, typer.Argument(metavar="DATA", help="One sentence a line, or pairs.")],
    output: Annotated[
        Path, typer.Option("-o", "--output", metavar="MODEL", help="The file to write.")
    ],
    hidden: Annotated[str | None, _option("Hidden layers; R is recurrent.", "10/10R")] = None,
    clusters: Annotated[
        str | None, _option("Make a cascade, with a stage for each K.", "3,5")
    ] = None,
    cascade_hidden: Annotated[
        str | None, _option("The cascaded networks' hidden layers.", "5R")
    ] = None,
    activation: Annotated[
        str | None, _option("logistic, tanh (the default) or relu.", "NAME")
    ] = None,
    epochs: Annotated[
        int | None, _option("10 by default; for pairs, enough for 30,000 updates.")
    ] = None,
    seed: options.Seed = 0,
    valid: Annotated[
        str | None, _option("Keep the weights that do best on this file.", "FILE")
    ] = None,
    learning_rate: Annotated[float | None, _option("Adam's rate.")] = None,
    batch_size: Annotated[int | None, _option("Sequences in each update; 32 by default.")] = None,
    carry_context: Annotated[
        bool, typer.Option("--carry-context", help="Across sentences.")
    ] = False,
    update_every: Annotated[int | None, _option("Steps between updates.")] = None,
    boundary: Annotated[
        str | None, _option("The word that ends a sentence (</s>), or none.", "WORD")
    ] = None,
    lowercase: Annotated[bool, typer.Option("--lowercase", help="Lower-case all text.")] = False,
    split_punctuation: Annotated[
        bool, typer.Option("--split-punctuation", help="Make words of punctuation marks.")
    ] = False,
    characters: Annotated[bool, typer.Option("--characters", help="Predict characters.")] = False,
    max_vocabulary: Annotated[
        int | None, _option("Keep this many words; the rest are <unk>.")
    ] = None,
    min_count: Annotated[int | None, _option("Words rarer than this are <unk>.")] = None,
    hold_cue: Annotated[
        bool, typer.Option("--hold-cue", help="For pairs: keep the cue on during the output.")
    ] = False,
    feedback: Annotated[
        bool, typer.Option("--feedback", help="For pairs: feed the previous output back.")
    ] = False,
    resume: Annotated[
        bool, typer.Option("--resume", help="Finish the interrupted run in MODEL.")
    ] = False,
    threads: options.Threads = None,
    column: options.Column = None,
    format: options.Format = None,
    encoding: options.Encoding = "utf-8",
) -> None:
    """Train a network on text, with --clusters a cascade, or on pairs a transducer.

    Ctrl-C saves a model that can resume.
    """
    import sys

    import cascade
    from cascade.data import read_data
    from cascade.data.files import check_writable

    check_writable(output)
    for source in (data, valid):
        if source and output.exists() and Path(source).exists() and output.samefile(source):
            raise CascadeError(f"{output} is also an input; the model would overwrite it")

    def read(path: str) -> Any:
        found = read_data(path, format=format, encoding=encoding, column=column)
        if isinstance(found, cascade.MinimalPairs):
            raise CascadeError(f"{path} holds minimal pairs; expected sentences or pairs")
        return found

    corpus = read(data)
    on_pairs = isinstance(corpus, cascade.Pairs)
    run = _given(valid=None if valid is None else read(valid), threads=threads)
    if type(run.get("valid", corpus)) is not type(corpus):
        raise CascadeError(f"of {data} and {valid}, one holds pairs and the other sentences")
    if resume:
        model = cascade.load(output)
        require_fit(model, str(output), corpus, data)
    else:
        design = _given(
            hidden=hidden,
            activation=activation,
            seed=seed,
            max_vocabulary=max_vocabulary,
            min_count=min_count,
        )
        design["tokenizer"] = cascade.Tokenizer(lowercase, split_punctuation, characters)
        if boundary is not None:
            design["boundary"] = None if boundary.lower() == "none" else boundary
        if on_pairs:
            _refuse(
                f"text, but {data} holds pairs (if it is text, pass --format text)",
                clusters=clusters,
                cascade_hidden=cascade_hidden,
                carry_context=carry_context,
                boundary=boundary,
                max_vocabulary=max_vocabulary,
                min_count=min_count,
            )
            model = cascade.Transducer(hold_cue=hold_cue, feedback=feedback, **design)
        elif hold_cue or feedback:
            _refuse(f"pairs, but {data} holds text", hold_cue=hold_cue, feedback=feedback)
        elif clusters is not None:
            model = cascade.Cascade(
                clusters=_counts(clusters), cascade_hidden=cascade_hidden, **design
            )
        elif cascade_hidden is not None:
            raise CascadeError("--cascade-hidden needs --clusters")
        else:
            model = cascade.Predictor(**design)
        run |= _given(
            epochs=epochs,
            learning_rate=learning_rate,
            batch_size=batch_size,
            carry_context=carry_context,
            update_every=update_every,
        )
    try:
        (model.resume if resume else model.fit)(corpus, **run)
    except KeyboardInterrupt:
        if model._has_begun:
            model.save(output)
            print(f"interrupted; saved {output}, which --resume finishes", file=sys.stderr)
        raise
    model.save(output)


def _given(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def _refuse(purpose: str, **flags: Any) -> None:
    for name, value in flags.items():
        if value is not None and value is not False:
            raise CascadeError(f"--{name.replace('_', '-')} is for {purpose}")


def _counts(text: str) -> list[int]:
    parts = text.replace(",", " ").split()
    if not parts or not all(part.isdecimal() and len(part) < 10 for part in parts):
        raise CascadeError(f"--clusters is {text!r}; expected numbers such as 3,5")
    return [int(part) for part in parts]
