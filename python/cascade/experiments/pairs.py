"""Transducers in experiment files: the kind of model, and its metrics."""

from functools import reduce
from operator import add
from typing import Any

import numpy as np

from cascade.analysis.transformations import Scoring
from cascade.data import Pairs
from cascade.errors import CascadeError
from cascade.experiments.kinds import Kind, arguments_of, tokenizer_of
from cascade.experiments.metrics import Probe, Values
from cascade.experiments.sources import Sets
from cascade.models.arguments import only_known
from cascade.models.transducer import Transducer, default_options, is_transducer

# Each entry splits a test set once: by one grouping, or by several crossed.
Splits = str | list[str | list[str]] | None


def _transducer(arguments: dict[str, Any], sets: Sets) -> Transducer:
    trains = [train.data for train in dict.fromkeys(sets.train.values())]
    for train in trains:
        if not isinstance(train, Pairs):
            raise CascadeError(
                f"found {type(train).__name__} to train a Transducer; expected pairs"
            )
    arguments = {**arguments, "tokenizer": tokenizer_of(arguments.get("tokenizer"))}
    return Transducer(**{"vocabulary": reduce(add, trains), **arguments})


TRANSDUCER = Kind(
    _transducer,
    arguments_of(Transducer),
    defaults=lambda train, options: default_options(len(train), options),
)


def pairs_of(probe: Probe) -> Pairs:
    if not is_transducer(probe.model):
        raise CascadeError('this metric is for transducers; expected [model] kind = "transducer"')
    if not isinstance(probe.test.data, Pairs):
        raise CascadeError(probe.mismatch("pairs"))
    return probe.test.data


def transformation(
    probe: Probe, *, by: Splits = None, auxiliaries: list[str] | None = None
) -> dict[Any, Any]:
    """All of `transformation_accuracy`. A set's grammar gives word classes and well-formedness.

    A group's rows have a test set such as `test: cue=QUEST, length=5`.
    """
    test = probe.test
    given = {"classes": test.grammar, "grammar": test.grammar, **test.extras}
    if auxiliaries is not None:
        given["auxiliaries"] = auxiliaries
    return _measured(probe, by, given)


def exact(probe: Probe, *, by: Splits = None) -> Values:
    return _only("exact", _measured(probe, by, {}))


def first_word(probe: Probe, *, by: Splits = None) -> Values:
    return _only("first_word", _measured(probe, by, {}))


def _only(name: str, measured: dict[Any, Any]) -> Values:
    return {key: values for key, values in measured.items() if key[1] == name}


def _measured(probe: Probe, by: Splits, given: dict[str, Any]) -> dict[Any, Any]:
    splits = [
        [each] if isinstance(each, str) else each
        for each in ([by] if isinstance(by, str) else by or [])
    ]
    names = [name for split in splits for name in split]
    train = probe.sets["train"].data if "seen" in names else None
    scoring = Scoring(probe.model, pairs_of(probe), train, **given)
    only_known("grouping", names, scoring.groups)
    verdicts, found = scoring.judge(), {}
    for split in [[], *splits]:
        table = verdicts.table(split)
        for group, rows in table.groupby(split) if split else [((), table)]:
            name = group_name(probe.test_name, **dict(zip(split, group, strict=True)))
            for metric in ["pairs", *verdicts.scores]:
                found[name, metric] = np.asarray(rows[metric])
    return found


def group_name(test_set: str, /, **cells: object) -> str:
    """How the results name a group of a test set's pairs."""
    listed = ", ".join(f"{name}={value}" for name, value in cells.items())
    return f"{test_set}: {listed}" if cells else test_set
