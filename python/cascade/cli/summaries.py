"""Printing named numbers, for people or as JSON."""

import json
import math
from collections.abc import Mapping, Sequence
from typing import Any


def print_summaries(summaries: Sequence[Mapping[str, Any]], *, as_json: bool) -> None:
    """Print one model's summary or, if they have a `seed`, those of a population's members.

    A summary maps names to numbers, or to a breakdown: a summary for each group.
    """
    population = "seed" in summaries[0]
    if as_json:
        document = [_finite(summary) for summary in summaries]
        print(json.dumps(document if population else document[0], indent=2, ensure_ascii=False))
        return
    breakdowns = [name for name, value in summaries[0].items() if isinstance(value, Mapping)]
    totals = [{k: v for k, v in summary.items() if k not in breakdowns} for summary in summaries]
    if population:
        _print_table(totals)
    else:
        width = max(map(len, totals[0]))
        print(*(f"{name:{width}}  {_shown(n)}" for name, n in totals[0].items()), sep="\n")
    for name in breakdowns:
        print()
        _print_table(
            [
                {**({"seed": summary["seed"]} if population else {}), name: group, **numbers}
                for summary in summaries
                for group, numbers in summary[name].items()
            ]
        )


def _finite(value: object) -> object:
    """JSON has no infinity and no NaN."""
    if isinstance(value, Mapping):
        return {name: _finite(item) for name, item in value.items()}
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _shown(value: object) -> str:
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def _print_table(rows: Sequence[Mapping[str, Any]]) -> None:
    import pandas as pd

    print(pd.DataFrame(list(rows)).to_string(index=False, float_format=_shown))
