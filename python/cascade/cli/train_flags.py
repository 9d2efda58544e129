"""Which options `cascade train` takes, and how those that are no plain values are typed."""

import re
from collections.abc import Callable

from cascade.cli.flags import Command, spelt, value_of, with_flags
from cascade.engine.options import MODEL, RULE, STAGE, Option, options_in
from cascade.errors import CascadeError

# What only a program can supply, and what the command settles by itself.
_NO_FLAG = ("callback", "valid_marks", "checkpoint", "overwrite", "classes", "name")


def _rows(*scopes: str) -> dict[str, Option]:
    """By the flag's name. --output is the model's file."""
    rows = options_in(*scopes)
    return {"output_activation" if n == "output" else n: rows[n] for n in rows if n not in _NO_FLAG}


_OF_STAGES = {
    f"cascade_{name}" if row.name in MODEL else name: row
    for name, row in _rows("stage").items()
    if row is not STAGE["clusters"]
}
_GROUPS = {
    "The network": _rows("network"),
    "Words": _rows("words"),
    "Pairs": _rows("pairs"),
    "Labeled strings": _rows("strings"),
    "A cascade": _rows("cascade") | _OF_STAGES,
    "Updates": _rows("rule"),
    "The course of training": _rows("fit"),
    "Validation and running": _rows("run"),
}
FLAGS = {name: row for rows in _GROUPS.values() for name, row in rows.items()}


def _items(text: str) -> list[str]:
    return re.findall(r"[^,\s]+", text)


def _pairs(name: str, text: str) -> dict[str, str]:
    if not all("=" in item for item in _items(text)):
        raise CascadeError(f"{spelt(name)} is {text!r}; expected, say, {_OBJECTS[name][0]}")
    return dict(item.rsplit("=", 1) for item in _items(text))


def _number(text: str) -> object:
    """Text that is no number is left for the option to refuse."""
    try:
        return int(text) if text.isdecimal() else float(text)
    except ValueError:
        return None if text.lower() == "none" else text.lower()


def _gate(text: str) -> object:
    return {k: _number(v) for k, v in _pairs("gate", text).items()} if "=" in text else text.lower()


def _stages(text: str) -> object:
    shared: dict[str, object] = {}
    own: dict[str, dict[str, object]] = {}
    for key, value in _pairs("stages", text).items():
        stage, _, name = key.rpartition(":")
        name = name.replace("-", "_")
        table = own.setdefault(stage, {}) if stage else shared
        table[name] = RULE[name].from_text(value) if name in RULE else value
    return {**shared, **own}


# The flag's metavar and its reader. The command opens the files itself.
_OBJECTS: dict[str, tuple[str, Callable[[str], object]]] = {
    "boundary": ("WORD", lambda text: None if text.lower() == "none" else text),
    "vocabulary": ("FILE", str),
    "softmax_classes": ("N|auto|learned|none", _number),
    "terminators": ("WORD,WORD", _items),
    "gate": ("uniform|auto|fitted|primary=1,5=3", _gate),
    "keep": ("N,N", lambda text: [_number(item) for item in _items(text)]),
    "frozen": ("PART,PART", _items),
    "stages": ("window=3,5:clip=none", _stages),
    "valid": ("FILE", str),
    "valid_classes": ("GRAMMAR", str),
}


def parsed(name: str, typed: str | bool) -> object:
    if name == "clusters" and str(typed).strip().lower() == "auto":
        return ("auto",)
    if name in _OBJECTS:
        return _OBJECTS[name][1](str(typed))
    return value_of(name, FLAGS[name], typed) if name in FLAGS else typed


def with_training_flags(command: Command) -> Command:
    metavars = {name: metavar for name, (metavar, _) in _OBJECTS.items()}
    metavars |= {
        "clusters": "N,N|auto",
        "hidden": "10/10R",
        "cascade_hidden": "5R",
        "checkpoint_every": "SECONDS",
    }
    for group, rows in _GROUPS.items():
        with_flags(group, rows, metavars)(command)
    return command
