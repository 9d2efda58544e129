"""`cascade train`"""

import sys
import warnings
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any

import typer

from cascade.cli import options
from cascade.cli.opening import require_fit
from cascade.errors import CascadeError, CascadeWarning

_FOR_PAIRS = ("hold_cue", "feedback")
_FOR_TEXT = (
    "clusters",
    "cascade_hidden",
    "carry_context",
    "boundary",
    "max_vocabulary",
    "min_count",
)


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
    seed: Annotated[int | None, _option("The seed of the random numbers; 0 by default.")] = None,
    valid: Annotated[
        str | None, _option("Keep the weights that do best on this file.", "FILE")
    ] = None,
    patience: Annotated[
        int | None, _option("Stop after this many epochs without a gain on --valid; 0 is never.")
    ] = None,
    learning_rate: Annotated[float | None, _option("Adam's rate.")] = None,
    dropout: Annotated[float | None, _option("The share of units dropped in training.")] = None,
    weight_decay: Annotated[float | None, _option("Times the rate, in each update.")] = None,
    batch_size: Annotated[int | None, _option("Sequences in each update.")] = None,
    carry_context: Annotated[
        bool, typer.Option("--carry-context", help="Across sentences.")
    ] = False,
    update_every: Annotated[int | None, _option("Steps between updates.")] = None,
    no_shuffle: Annotated[
        bool, typer.Option("--no-shuffle", help="Train in the file's order, as for running text.")
    ] = False,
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
    checkpoint_every: Annotated[
        float | None, _option("Between saves to MODEL; by default 10 or more.", "SECONDS")
    ] = None,
    threads: options.Threads = None,
    column: options.Column = None,
    format: options.Format = None,
    encoding: options.Encoding = "utf-8",
) -> None:
    """Train a network on text, with --clusters a cascade, or on pairs a transducer.

    For text of over 1,000 distinct words, the training options' defaults follow from its size.
    MODEL is saved now and then, and on Ctrl-C, so that --resume can finish the run.
    """
    import cascade
    from cascade.data import read_data
    from cascade.data.files import check_writable

    check_writable(output)
    for source in (data, valid):
        if source and output.exists() and Path(source).exists() and output.samefile(source):
            raise CascadeError(f"{output} is also an input; the model would overwrite it")
    if patience is not None and valid is None:
        raise CascadeError("--patience needs --valid")

    def read(path: str) -> Any:
        found = read_data(path, format=format, encoding=encoding, column=column)
        if isinstance(found, cascade.MinimalPairs):
            raise CascadeError(f"{path} holds minimal pairs; expected sentences or pairs")
        return found

    corpus = read(data)
    run = _given(
        valid=None if valid is None else read(valid),
        threads=threads,
        checkpoint=output,
        checkpoint_every=checkpoint_every,
    )
    if type(run.get("valid", corpus)) is not type(corpus):
        raise CascadeError(f"of {data} and {valid}, one holds pairs and the other sentences")
    design = _given(
        hidden=hidden,
        clusters=None if clusters is None else _counts(clusters),
        cascade_hidden=cascade_hidden,
        activation=activation,
        seed=seed,
        boundary=boundary,
        lowercase=lowercase,
        split_punctuation=split_punctuation,
        characters=characters,
        max_vocabulary=max_vocabulary,
        min_count=min_count,
        hold_cue=hold_cue,
        feedback=feedback,
    )
    training = _given(
        epochs=epochs,
        patience=patience,
        learning_rate=learning_rate,
        dropout=dropout,
        weight_decay=weight_decay,
        batch_size=batch_size,
        carry_context=carry_context,
        update_every=update_every,
        no_shuffle=no_shuffle,
    )
    flags = design | training
    if resume:
        model = _interrupted(output, flags)
        require_fit(model, str(output), corpus, data)
        if not model._is_interrupted:
            warnings.warn(f"{output} has finished training already", CascadeWarning, stacklevel=1)
            return
    else:
        if isinstance(corpus, cascade.Pairs):
            purpose = f"text, but {data} holds pairs (if it is text, pass --format text)"
            _refuse(flags, _FOR_TEXT, purpose)
            model = _untrained(cascade.Transducer, design)
        else:
            _refuse(flags, _FOR_PAIRS, f"pairs, but {data} holds text")
            if clusters is None and cascade_hidden is not None:
                raise CascadeError("--cascade-hidden needs --clusters")
            model = _untrained(cascade.Predictor if clusters is None else cascade.Cascade, design)
        model._flags = {"seed": 0} | flags
        if training.pop("no_shuffle", False):
            training["shuffle_seed"] = None
        if patience == 0:
            training["patience"] = None
        run |= training
    try:
        (model.resume if resume else model.fit)(corpus, **run)
    except KeyboardInterrupt:
        if model._has_begun:
            model.save(output)
            print(f"interrupted; saved {output}, which --resume finishes", file=sys.stderr)
        raise


def _untrained(kind: Any, design: dict[str, Any]) -> Any:
    from cascade.data import Tokenizer

    design = dict(design)
    splitting = {each.name: design.pop(each.name, False) for each in fields(Tokenizer)}
    if design.get("boundary", "").lower() == "none":
        design["boundary"] = None
    return kind(tokenizer=Tokenizer(**splitting), **design)


def _interrupted(path: Path, flags: dict[str, Any]) -> Any:
    """The run to resume. Its flags may be repeated or left out, but not changed."""
    import cascade

    if not path.is_file():
        raise CascadeError(f"there is no {path} to resume; start the run without --resume")
    model = cascade.load(path)
    if not isinstance(model, cascade.Predictor | cascade.Transducer):
        raise CascadeError(f"{path} is a {type(model).__name__}; resume it from Python")
    for name, value in flags.items():
        if (stored := model._flags.get(name)) != value:
            was = f"without {_flag(name)}" if stored is None else f"with {_flag(name, stored)}"
            raise CascadeError(
                f"found {_flag(name, value)}, but {path} was started {was}; "
                "--resume finishes a run as it began"
            )
    return model


def _given(**values: Any) -> dict[str, Any]:
    return {name: v for name, v in values.items() if v is not None and v is not False}


def _flag(name: str, value: object = True) -> str:
    shown = ",".join(map(str, value)) if isinstance(value, list) else value
    return f"--{name.replace('_', '-')}" + ("" if value is True else f" {shown}")


def _refuse(flags: dict[str, Any], names: tuple[str, ...], purpose: str) -> None:
    for name in names:
        if name in flags:
            raise CascadeError(f"{_flag(name)} is for {purpose}")


def _counts(text: str) -> list[int]:
    parts = text.replace(",", " ").split()
    if not parts or not all(part.isdecimal() and len(part) < 10 for part in parts):
        raise CascadeError(f"--clusters is {text!r}; expected numbers such as 3,5")
    return [int(part) for part in parts]
