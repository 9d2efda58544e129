"""What an experiment file can name. Each row points to a function, imported on first use.

A function's keyword-only parameters are the keys that a file may give it, and their annotations
are checked. The `what` of each table says what else it is passed.
"""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from pkgutil import resolve_name
from typing import Any

from pydantic import ConfigDict, ValidationError, validate_call

from cascade.errors import CascadeError
from cascade.models.arguments import only_known


@dataclass(frozen=True)
class Registry:
    what: str
    rows: dict[str, str]  # name -> "module:attribute", under cascade.experiments

    def __getitem__(self, name: str) -> Any:
        only_known(self.what, [name], self.rows)
        return resolve_name(f"cascade.experiments.{self.rows[name]}")

    def check(self, name: str, options: Mapping[str, Any]) -> None:
        """Refuse an unknown name, and unknown or missing options, before any work is done."""
        known = keywords(self[name])
        if options and not known:
            raise CascadeError(f"found the key {next(iter(options))!r}; {name} takes no options")
        only_known(f"{name} option", options, known)
        for key, parameter in known.items():
            if parameter.default is parameter.empty and key not in options:
                raise CascadeError(f"the {self.what} {name!r} needs the key {key!r}")

    def call(self, name: str, subject: object, options: Mapping[str, Any]) -> Any:
        try:
            return _validating(self[name])(subject, **options)
        except ValidationError as error:
            raise CascadeError(f"the {self.what} {name!r}: {explain(error)}") from None


def keywords(function: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    parameters = inspect.signature(function).parameters
    return {name: each for name, each in parameters.items() if each.kind is each.KEYWORD_ONLY}


@cache
def _validating(function: Callable[..., Any]) -> Callable[..., Any]:
    config = ConfigDict(strict=True, arbitrary_types_allowed=True)
    return validate_call(config=config)(function)


def explain(error: ValidationError) -> str:
    """Pydantic's first complaint, in one line."""
    first = error.errors()[0]
    if isinstance(cause := first.get("ctx", {}).get("error"), CascadeError):
        return str(cause)
    # Pydantic puts the alternatives of a union in the place too, as "int" or "list[int]".
    keys = [k for k in map(str, first["loc"]) if k.isidentifier() and k not in ("int", "str")]
    if first["type"] == "missing":
        return f"the key {'.'.join(keys)!r} is missing"
    wanted = first["msg"].replace("Input should be", "expected")
    return f"{'.'.join(keys)} is {first['input']!r:.60}; {wanted.replace('dictionary', 'table')}"


# [model] kind = "...": a `kinds.Kind`.
KINDS = Registry(
    "model kind",
    {
        "cascade": "kinds:CASCADE",
        "ngram": "kinds:NGRAM",
        "predictor": "kinds:PREDICTOR",
        "transducer": "pairs:TRANSDUCER",
    },
)

# A data set's source = "...": function(request: sources.Request, *, ...) -> sources.DataSet.
# Without that key, the source is the first of these names that is one of the set's keys.
SOURCES = Registry(
    "data source",
    {
        "file": "sources:from_file",
        "grammar": "sources:from_grammar",
        "gaps": "gaps:from_gaps",
        "lewis_elman": "frank_mathis.sources:from_lewis_elman",
        "questions": "frank_mathis.sources:from_questions",
        "reversal": "frank_mathis.sources:from_reversal",
        "sweep": "levels:sweep",
    },
)

# [[metric]] name = "...": function(probe: metrics.Probe, *, ...) -> metrics.Values.
METRICS = Registry(
    "metric",
    {
        "accuracy": "metrics:accuracy",
        "auxiliary_probability": "frank_mathis.metrics:auxiliary_probability",
        "class_accuracy": "metrics:class_accuracy",
        "counter": "levels:counter",
        "divergence": "metrics:divergence",
        "entropy": "metrics:entropy",
        "exact": "pairs:exact",
        "first_word": "pairs:first_word",
        "first_word_activation": "frank_mathis.metrics:first_word_activation",
        "levels": "levels:levels",
        "loss": "metrics:loss",
        "perplexity": "metrics:perplexity",
        "question_errors": "frank_mathis.metrics:question_errors",
        "split": "levels:split",
        "strings_right": "levels:strings_right",
        "transformation": "pairs:transformation",
        "withheld": "gaps:withheld",
    },
)

# [[phase]] before = [{name = "..."}], or after: function(scene: metrics.Scene, *, ...).
# It changes `scene.model` in place, or returns a population of the same seeds to go on with.
ACTIONS = Registry("action", {"polish": "polishing:polish"})
