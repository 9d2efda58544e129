"""SyntaxGym's test suites: items whose conditions are sentences in regions, and predictions."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, Literal
from unicodedata import normalize

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, ValidationError

from cascade.data.formulas import Formula, Region
from cascade.data.readers.files import TextFile, unpacked_name
from cascade.data.readers.passages import Row
from cascade.data.stimuli import Stimuli
from cascade.errors import CascadeError

COLUMNS = ["suite", "item_number", "condition_name", "region_number", "region_name", "content"]


class _Region(BaseModel):
    region_number: int
    content: Annotated[str, BeforeValidator(lambda text: "" if text is None else text)]


class _Condition(BaseModel):
    condition_name: str
    regions: list[_Region]


class _Item(BaseModel):
    item_number: int | str
    conditions: list[_Condition]


class _Prediction(BaseModel):
    formula: str


class _Meta(BaseModel):
    name: Annotated[str, AfterValidator(partial(normalize, "NFC"))] | None = None
    metric: Literal["sum", "mean", "all"] = "sum"


class _File(BaseModel):
    meta: _Meta = _Meta()
    region_meta: dict[int, str] = {}
    predictions: list[_Prediction] = []
    items: Annotated[list[_Item], Field(min_length=1)]


@dataclass(frozen=True)
class Suite:
    """`items` gives, for each item, the rows of each region and of each whole sentence."""

    name: str
    formulas: list[Formula]
    items: list[dict[Region, list[int]]]
    by_mean: bool  # a region's surprisal is its mean for a word, and not the sum


@dataclass(frozen=True)
class Suites:
    """One or more, whose regions are the rows of `stimuli`."""

    stimuli: Stimuli
    suites: list[Suite]


def read_suites(name: str, files: Iterable[TextFile]) -> Suites:
    passages: list[list[Row]] = []
    suites: dict[str, Suite] = {}
    rows = 0
    for file in files:
        found = _parsed(file)
        stem = Path(unpacked_name(file.name)).stem
        title = stem if not found.meta.name or found.meta.name in suites else found.meta.name
        if title in suites:
            raise file.error(0, f"found a second suite named {title!r:.60}; give each its own name")
        items: list[dict[Region, list[int]]] = []
        for item in found.items:
            places: dict[Region, list[int]] = {}
            items.append(places)
            for condition in item.conditions:
                label, passage = condition.condition_name.strip(), []
                for region in sorted(condition.regions, key=lambda each: each.region_number):
                    number = region.region_number
                    if places.setdefault(Region(number, label), [rows]) != [rows]:
                        problem = f"item {item.item_number} has region {number} of {label!r} twice"
                        raise file.error(0, problem)
                    places.setdefault(Region(None, label), []).append(rows)
                    cells = title, item.item_number, label, number
                    texts = [*map(str, cells), found.region_meta.get(number, ""), region.content]
                    passage.append(Row(rows, 0, file.reading.words(region.content), texts))
                    rows += 1
                passages.append(passage)
        formulas = [_formula(file, each.formula, found, items) for each in found.predictions]
        suites[title] = Suite(title, formulas, items, found.meta.metric == "mean")
    if not any(row.words for passage in passages for row in passage):
        raise CascadeError(f"{name} has no words in its regions")
    return Suites(Stimuli.joining(name, COLUMNS, passages, file.reading), list(suites.values()))


def _parsed(file: TextFile) -> _File:
    try:
        return _File.model_validate(json.loads("\n".join(line for _, line in file)))
    except json.JSONDecodeError as error:
        raise file.error(error.lineno, f"expected a SyntaxGym suite in JSON: {error.msg}") from None
    except RecursionError:
        raise file.error(0, "expected a SyntaxGym suite, found JSON nested too deeply") from None
    except ValidationError as error:
        first = error.errors()[0]
        place = " ".join(str(k + 1 if isinstance(k, int) else k) for k in first["loc"]) or "the top"
        found = "nothing" if first["type"] == "missing" else f"{first['input']!r:.60}"
        problem = f"expected a SyntaxGym suite, but found {found} at {place}: {first['msg']}"
        raise file.error(0, problem) from None


def _formula(
    file: TextFile, text: str, found: _File, items: list[dict[Region, list[int]]]
) -> Formula:
    try:
        formula = Formula.parse(text)
    except CascadeError as error:
        raise file.error(0, f"in the formula {text!r:.200}: {error}") from None
    for item, places in zip(found.items, items, strict=True):
        for region in set(formula.regions) - places.keys():
            raise file.error(
                0,
                f"the formula {text!r:.200} needs ({region.number or '*'};%{region.condition}%), "
                f"which item {item.item_number} lacks",
            )
    return formula
