"""`cascade train`"""

import inspect
import sys
from collections.abc import Callable
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

import cascade
from cascade.cli import options
from cascade.cli.flags import CONTEXT, Typed, spelt
from cascade.cli.opening import kinds_for, open_grammar
from cascade.cli.summaries import print_choices
from cascade.cli.train_flags import FLAGS, parsed, with_training_flags
from cascade.errors import CascadeError, warn

_SOLVED = 0.995  # a share of the validation strings
_NEED_VALID = ("patience", "select", "valid_every", "valid_classes")


def _switch(flag: str, help: str, group: str = "Words") -> Any:
    return typer.Option(flag, help=help, rich_help_panel=group)


@options.reads_data
@with_training_flags
def train(
    data: Annotated[
        str,
        typer.Argument(
            metavar="DATA", help="One sentence a line, pairs, labeled strings or patterns."
        ),
    ],
    output: Annotated[
        Path, typer.Option("-o", "--output", metavar="MODEL", help="The file to write.")
    ],
    resume: Annotated[
        bool, typer.Option("--resume", help="Finish the interrupted run in MODEL.")
    ] = False,
    overwrite: options.Overwrite = False,
    seeds: Annotated[
        int | None,
        typer.Option(
            "--seeds", metavar="N", min=1, help="Train a population of N, from --seed upwards."
        ),
    ] = None,
    best: Annotated[
        bool, typer.Option("--best", help="Keep only the member that does best on --valid.")
    ] = False,
    no_shuffle: Annotated[
        bool, _switch("--no-shuffle", "The same as --shuffle-seed none.", "Options")
    ] = False,
    lowercase: Annotated[bool, _switch("--lowercase", "Lower-case all text.")] = False,
    split_punctuation: Annotated[
        bool, _switch("--split-punctuation", "Make words of punctuation marks.")
    ] = False,
    characters: Annotated[bool, _switch("--characters", "Make a word of each character.")] = False,
    *,
    reading: options.Reading,
    **flags: Typed,
) -> None:
    """Train a network on text, with --clusters a cascade, on pairs a transducer, on labeled
    strings a classifier, or on patterns a plain network.

    The size, the length and the rate of training follow from the data, unless they are given.
    The run is saved now and then, and on Ctrl-C, so that --resume can finish it. A finished MODEL
    stays until then.
    """
    from cascade.data import read_data
    from cascade.data.outputs import Output, check_output
    from cascade.data.readers.files import on_disk
    from cascade.models.stored import run_file

    if no_shuffle and flags["shuffle_seed"] is not None:
        raise CascadeError("--no-shuffle and --shuffle-seed both set the order; pass one")
    splitting = {
        "lowercase": lowercase,
        "split_punctuation": split_punctuation,
        "characters": characters,
    }
    typed = {name: value for name, value in flags.items() if value is not None}
    typed |= {name: True for name, on in (splitting | {"best": best}).items() if on}
    typed |= {} if seeds is None else {"seeds": str(seeds)}
    typed |= {"shuffle_seed": "none"} if no_shuffle else {}
    given: dict[str, Any] = {name: parsed(name, value) for name, value in typed.items()}
    output = Path(on_disk(output)) if resume else output
    options.refuse_overwriting(
        output, data, given.get("valid"), given.get("vocabulary"), what="the model"
    )
    check_output(output, Output.MODEL, overwrite)
    for name in () if "valid" in given else _NEED_VALID:
        if name in given and given[name] != "loss":
            raise CascadeError(f"{spelt(name)} needs --valid")
    if given.get("gate") == "fitted" and "valid" not in given:
        raise CascadeError("--gate fitted needs --valid")
    for name in ("seeds", "valid") if best and not resume else ():
        if name not in given:
            raise CascadeError(f"--best needs {spelt(name)}")

    encoding = reading["encoding"]

    kinds: list[Any] = [cascade.Corpus, cascade.Pairs, cascade.LabeledStrings, cascade.Patterns]
    corpus = read_data(data, kinds, **reading)
    run = _of(given, "run")
    run |= {"checkpoint": output, "overwrite": overwrite}
    if "valid" in run:
        # Unlike other kinds, text is what any file would be taken for.
        is_text = isinstance(corpus, cascade.Corpus)
        run["valid"] = read_data(run["valid"], kinds if is_text else [type(corpus)], **reading)
        if is_text and not isinstance(run["valid"], cascade.Corpus):
            other = run["valid"].holds.value
            raise CascadeError(
                f"of {data} and {given['valid']}, one holds sentences and the other {other}"
            )
    if "valid_classes" in run:
        run["valid_classes"] = open_grammar(run["valid_classes"], encoding).word_classes
    lasting = {k: v for k, v in typed.items() if k not in FLAGS or FLAGS[k].scope != "run"}
    if resume:
        model = _interrupted(output, lasting)
        if type(corpus) not in kinds_for(model):
            raise CascadeError(
                f"{data} holds {corpus.holds.value}, on which {output} did not train"
            )
        if not model.networks.unfinished:
            _require_same_data(model, corpus, output, data)
            if not _is_to_be_picked_from(model):
                warn(f"{output} has finished training already")
                return
    else:
        model, settings = _started(
            {"seed": "0"} | lasting, corpus, data, encoding, run.get("valid")
        )
        run |= settings
    try:
        if not resume or model.networks.unfinished:
            (model.resume if resume else model.fit)(corpus, **run)
    except KeyboardInterrupt:
        if model.networks.last_epoch:
            model.save_run(output)
            print(
                f"interrupted; saved {run_file(output)}, which --resume finishes", file=sys.stderr
            )
        raise
    if model.networks.diverged.all():
        raise cascade.DivergedError(f"every member of {output} has diverged")
    if _is_to_be_picked_from(model):
        model = _keep_best(model, run, output, partial(_second_try, corpus, data, encoding, run))
    if model.epochs:
        print_choices(model)
    if isinstance(corpus, cascade.Corpus) and model.networks.stages and model.epochs:
        print(model.explain())


def _is_to_be_picked_from(model: Any) -> bool:

    return isinstance(model, cascade.Population) and "best" in model.networks.flags


def _keep_best(
    population: cascade.Population,
    run: dict[str, Any],
    output: Path,
    second_try: Callable[[Any], Any],
) -> Any:
    if "valid" not in run:
        raise CascadeError(f"{output} was started with --best, which needs --valid")
    model = population.best(run["valid"], valid_classes=run.get("valid_classes"))
    model.networks.flags = population.networks.flags
    model = second_try(model)
    model.files.reserve(output, overwrite=True)  # in place of the population
    model.save(output)
    print(f"{output} was {model.networks.record.selection}", file=sys.stderr)
    return model


def _second_try(corpus: object, path: str, encoding: str, run: dict[str, Any], best: Any) -> Any:
    """Labels alone can leave every classifier at a simpler rule than the language's."""

    flags, valid = best.networks.flags, run["valid"]
    if not isinstance(best, cascade.Classifier) or "next_symbol" in flags:
        return best
    if (accuracy := best.accuracy(valid)) >= _SOLVED:
        return best
    print(
        f"the best is right on {accuracy:.1%} of the validation strings; trying --next-symbol "
        "too (--no-next-symbol skips this)",
        file=sys.stderr,
    )
    others, settings = _started(flags | {"next_symbol": True}, corpus, path, encoding)
    others.fit(corpus, **{**run, **settings, "checkpoint": None})
    if others.networks.diverged.all() or (other := others.best(valid)).accuracy(valid) < _SOLVED:
        print(f"none of those reached {_SOLVED:.1%}, so the first stays", file=sys.stderr)
        return best
    print(f"that gives {other.accuracy(valid):.1%}, and is kept", file=sys.stderr)
    other.networks.flags = flags
    return other


def _started(
    flags: dict[str, Any], corpus: object, path: str, encoding: str, valid: object = None
) -> tuple[Any, dict[str, Any]]:
    """The untrained model that these flags describe, and the options of its fit."""

    given: dict[str, Any] = {name: parsed(name, value) for name, value in flags.items()}
    if "vocabulary" in given:
        given["vocabulary"] = cascade.Corpus.load(given["vocabulary"], encoding=encoding).words
    splitting = {each.name: each.name in given for each in fields(cascade.Tokenizer)}
    if isinstance(corpus, cascade.Patterns):
        model = _network(given, [corpus, *[valid] * (valid is not None)], path)
    else:
        model = _untrained(given, cascade.Tokenizer(**splitting), corpus, path)
    if "seeds" in given:
        model = cascade.Population(model, range(model.seed, model.seed + int(given["seeds"])))
    model.networks.flags = flags
    return model, _of(given, "rule", "fit")


def _of(given: dict[str, Any], *scopes: str) -> dict[str, Any]:
    """The flags of these scopes, under the names that they have in Python."""
    return {FLAGS[k].name: v for k, v in given.items() if k in FLAGS and FLAGS[k].scope in scopes}


def _untrained(given: dict[str, Any], tokenizer: object, corpus: object, path: str) -> Any:
    pairs = isinstance(corpus, cascade.Pairs)
    if given.get("segmentation") in ("nested", "loose") and isinstance(corpus, cascade.Corpus):
        given = {"clusters": (None,)} | given
    kind: Any = cascade.Cascade if "clusters" in given else cascade.Predictor
    kind = cascade.Transducer if pairs else kind
    kind = cascade.Classifier if (labeled := isinstance(corpus, cascade.LabeledStrings)) else kind
    for name, row in FLAGS.items():
        taken = row.name in inspect.signature(kind).parameters
        taken = {"stage": kind is cascade.Cascade, "rule": True, "run": True}.get(row.scope, taken)
        if row.scope == "fit":
            taken = not ((pairs or labeled) and name in CONTEXT)
        if name not in given or taken:
            continue
        if labeled:
            purpose = f"is not for labeled strings, which {path} holds"
        elif row.scope == "strings":
            purpose = f"is for labeled strings (if {path} holds them, pass --format labeled)"
        elif pairs:
            purpose = f"is for text, but {path} holds pairs (if it is text, pass --format text)"
        else:
            for_pairs = row.scope == "pairs"
            purpose = f"is for pairs, but {path} holds text" if for_pairs else "needs --clusters"
        raise CascadeError(f"{spelt(name)} {purpose}")
    model = kind(tokenizer=tokenizer, **_of(given, "network", "words", "pairs", "strings"))
    return _with_stages(model, given)


def _network(given: dict[str, Any], sets: list[Any], path: str) -> Any:
    from cascade.tasks.vectors import network_arguments

    for name in given.keys() - {"seeds", "best"}:
        scope = FLAGS[name].scope if name in FLAGS else "words"
        if scope in ("words", "pairs", "strings") or name == "valid_classes":
            raise CascadeError(f"{spelt(name)} is not for patterns, which {path} holds")
        if (scope == "stage" or name == "gate") and "clusters" not in given:
            raise CascadeError(f"{spelt(name)} needs --clusters")
    arguments = _of(given, "network")
    return _with_stages(cascade.Network(**network_arguments(sets, arguments)), given)


def _with_stages(model: Any, given: dict[str, Any]) -> Any:
    if "clusters" in given and not given["clusters"]:
        raise CascadeError("--clusters is empty; expected numbers such as 3,5")
    for count in given.get("clusters", []):
        model.add_stage(count, **_of(given, "stage"))
    if "gate" in given:
        model.set_gate(given["gate"])
    return model


def _interrupted(path: Path, flags: dict[str, str | bool]) -> Any:
    """The run to resume. Its flags may be repeated or left out, but not changed."""
    from cascade.models.stored import beside, holds_run

    if holds_run(beside(path)):
        path = beside(path)
    if not path.is_file():
        raise CascadeError(f"there is no {path} to resume; start the run without --resume")
    model: Any = cascade.load(path)
    trained_here = isinstance(model, cascade.Population) and model.networks.flags
    if not (
        trained_here
        or isinstance(model, cascade.Predictor | cascade.Transducer | cascade.Classifier)
        or (isinstance(model, cascade.Network) and model.networks.flags)
    ):
        raise CascadeError(f"{path} is a {type(model).__name__}; resume it from Python")
    began = {name: _retyped(value) for name, value in model.networks.flags.items()}
    if began.pop("no_shuffle", False):
        began["shuffle_seed"] = "none"
    for name, value in flags.items():
        if name not in began or _meaning(name, began[name]) != _meaning(name, value):
            was = f"with {_shown(name, began[name])}" if name in began else f"without {spelt(name)}"
            raise CascadeError(
                f"found {_shown(name, value)}, but {path} was started {was}; "
                "--resume finishes a run as it began"
            )
    return model


def _meaning(name: str, typed: str | bool) -> object:
    layers = name in ("hidden", "cascade_hidden")
    return "".join(str(typed).upper().split()) if layers else parsed(name, typed)


def _require_same_data(model: Any, corpus: object, path: Path, data: str) -> None:
    try:
        prints = {model.task.steps(model.task.read(corpus)).fingerprint}
    except CascadeError:  # it has words that the model lacks
        prints = set()
    if prints != set(model.networks.built.data_prints):
        raise CascadeError(
            f"{path} has finished training, and on other data than {data}; to train on that, "
            "start a run without --resume"
        )


def _retyped(stored: object) -> str | bool:
    """Release 0.1 stored the flags' values, not their text."""
    if isinstance(stored, list):
        return ",".join(map(str, stored))
    return stored if isinstance(stored, bool) else str(stored)


def _shown(name: str, typed: str | bool) -> str:
    if isinstance(typed, bool):
        return spelt(name if typed else f"no_{name}")
    return f"{spelt(name)} {typed}"
