"""Every public name, argument and flag stays. `python test_public_names.py` lists them anew."""

import dataclasses
import inspect
import re
import subprocess
import sys
from pathlib import Path

import typer

import cascade
import cascade.analysis
import cascade.reference
from cascade.cli import _application
from cascade.models.options import FitOptions, RunOptions
from cascade.models.parts import Part, Stage

LISTED = Path(__file__).with_name("public_names.txt")


def arguments(function):
    """Names, order and kinds, with `=` where there is a default."""
    found = inspect.signature(function)
    bare = [
        p.replace(annotation=p.empty, default=p.empty if p.default is p.empty else ...)
        for p in found.parameters.values()
        if p.name != "self"
    ]
    return str(inspect.Signature(bare)).replace("Ellipsis", "")


def described(name, thing):
    if not inspect.isclass(thing):
        yield name + arguments(thing)
        return
    if issubclass(thing, Exception):
        yield f"{name}: {thing.__base__.__name__}"
        return
    yield name + (
        arguments(thing)
        if name.split(".")[-1] not in ("Part", "Stage") or "reference" in name
        else ""
    )
    members = {
        key for base in thing.__mro__ if base.__module__.startswith("cascade") for key in vars(base)
    }
    if dataclasses.is_dataclass(thing):
        members |= {field.name for field in dataclasses.fields(thing)}
    for key in sorted(key for key in members if not key.startswith("_")):
        member = getattr(thing, key, None)
        yield f"{name}.{key}" + (arguments(member) if inspect.isroutine(member) else "")


def surface():
    for module in (cascade, cascade.analysis, cascade.reference):
        for name in module.__all__:
            yield from described(f"{module.__name__}.{name}", getattr(module, name))
    for returned in (Part, Stage):
        yield from described(returned.__name__, returned)
    yield from (f"fit {name}" for name in sorted(FitOptions.__annotations__))
    yield from (f"resume {name}" for name in sorted(RunOptions.__annotations__))
    for name, command in sorted(typer.main.get_command(_application()).commands.items()):
        yield from (f"cascade {name} {' '.join(option.opts)}" for option in command.params)


def test_the_public_surface_is_the_listed_one():
    """A line may be added, or gain an optional argument. No line may go."""
    assert list(surface()) == LISTED.read_text().splitlines()


def test_the_manual_names_everything_public():
    page = (Path(__file__).parents[1] / "docs" / "api.md").read_text(encoding="utf-8")
    names = [*cascade.__all__, *cascade.analysis.__all__]
    assert [name for name in names if not re.search(rf"`{name}\b", page)] == []


def test_importing_and_asking_for_help_load_no_heavy_library():
    program = """
import sys, cascade
from cascade.cli import _application
_application()
cascade.Cascade, cascade.Network, cascade.Population, cascade.Corpus, cascade.load
print(sorted({"pandas", "scipy", "matplotlib", "pydantic", "dask", "onnx"} & set(sys.modules)))
"""
    done = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    )
    assert done.stdout == "[]\n"


if __name__ == "__main__":
    LISTED.write_text("".join(line + "\n" for line in surface()))
