"""What an experiment file can name: the runner's own rows, entry points, and `module:function`.

Nothing is imported until a setting is made, and reading a results folder makes none.
"""

import inspect
import json
import sys
import traceback
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from importlib import import_module, invalidate_caches
from importlib.machinery import PathFinder
from importlib.metadata import Distribution, EntryPoint, distributions
from importlib.util import find_spec
from operator import attrgetter
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any, get_type_hints

from pydantic import ConfigDict, PydanticUserError, TypeAdapter, ValidationError

from cascade.arguments import only_known
from cascade.errors import CascadeError

Function = Callable[..., object]

_PACKAGE = Path(__file__).parents[1]
_STRICT = ConfigDict(strict=True, arbitrary_types_allowed=True)


class Modules:
    """Imports for one experiment, which looks beside its file first.

    Modules found there stay out of `sys.modules`. So two experiments can each have a `mine.py`,
    an edit counts at the next run, and cloudpickle sends their code to a cluster.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.files: dict[str, list[str]] = {}  # behind each of those modules, from the folder
        self._found: dict[str, ModuleType] = {}

    @cached_property
    def entry_points(self) -> list[EntryPoint]:
        return [point for each in distributions() for point in each.entry_points]

    def __getitem__(self, name: str) -> ModuleType:
        if name not in self._found:
            top = name.partition(".")[0]
            invalidate_caches()
            self._found[name] = self._beside(name, top) if self._has(top) else import_module(name)
        return self._found[name]

    def _has(self, top: str) -> bool:
        """As in Python, a plain folder does not hide a package of its name."""
        spec = PathFinder.find_spec(top, [str(self.folder)])
        if spec is None or top == _PACKAGE.name:
            return False
        other = None if spec.origin else find_spec(top)
        return other is None or other.origin is None

    def _beside(self, name: str, top: str) -> ModuleType:
        hidden = {n: sys.modules.pop(n) for n in list(sys.modules) if n.partition(".")[0] == top}
        before, settings = set(sys.modules), (sys.path, sys.dont_write_bytecode)
        # Bytecode is dated to the second, so it can outlive an edit.
        sys.path, sys.dont_write_bytecode = [str(self.folder), *sys.path], True
        try:
            return import_module(name)
        finally:
            sys.path, sys.dont_write_bytecode = settings
            new = [n for n in set(sys.modules) - before if self._has(n.partition(".")[0])]
            files = [Path(getattr(sys.modules.pop(n), "__file__", None) or "") for n in new]
            own = (f.relative_to(self.folder) for f in files if f.is_relative_to(self.folder))
            self.files[name] = sorted(file.as_posix() for file in own)
            sys.modules.update(hidden)


class UnsuitedError(CascadeError):
    """Says what a function needs. Its `Call` puts the function's name in front."""


@dataclass(frozen=True)
class Call:
    """A source, metric or action, with its checked options."""

    title: str
    function: Function
    options: dict[str, object]
    files: list[str]  # of its code, if that is beside the experiment file

    def __call__(self, subject: object) -> object:
        try:
            return self.function(subject, **self.options)
        except UnsuitedError as error:
            raise CascadeError(f"{self.title} {error}") from None
        except (CascadeError, MemoryError, OSError):
            raise
        except Exception as error:
            raise CascadeError(f"{self.title} raised {_described(error)}") from error


@dataclass(frozen=True)
class Registry:
    what: str
    group: str  # of entry points
    own: dict[str, str]  # name -> "module:function", under cascade.experiments

    @cached_property
    def rows(self) -> dict[str, str]:
        """What comes with this package. An installed one can add names, but not change these."""
        bundled = _places(Distribution.at(_PACKAGE / "papers").entry_points, self.group)
        return bundled | {name: f"{__package__}.{place}" for name, place in self.own.items()}

    def find(self, name: str, modules: Modules | None = None) -> Function:
        modules, rows = modules or Modules(Path.cwd()), self.rows
        if ":" not in name and name not in rows:
            rows = _places(modules.entry_points, self.group) | rows
            only_known(self.what, [name], sorted(rows))
        module, _, attribute = rows.get(name, name).partition(":")
        blame = f"found the {self.what} {name!r:.100}"
        if module.endswith(".py") or not all(map(str.isidentifier, module.split("."))):
            raise CascadeError(f"{blame}; expected module:function, such as mine:f for mine.py")
        try:
            loaded = import_module(module) if name in rows else modules[module]
        except (Exception, SystemExit) as error:
            if isinstance(error, ModuleNotFoundError) and f"{module}.".startswith(f"{error.name}."):
                problem = f"{module} is neither installed nor in {modules.folder}"
            else:
                problem = f"importing {module} raised {_described(error)}"
            raise CascadeError(f"{blame}, but {problem}") from error
        try:
            function: Function = attrgetter(attribute)(loaded)
            inspect.signature(function).bind_partial(None)
        except (AttributeError, TypeError, ValueError) as error:
            raise CascadeError(
                f"{blame}; expected a function that takes one argument and any options ({error})"
            ) from None
        return function

    def bind(self, name: str, given: Mapping[str, object], modules: Modules, *keys: str) -> Call:
        """Refuse unknown, missing or ill-typed options. `keys` are the others of their table."""
        function, title = self.find(name, modules), f"the {self.what} {name!r}"
        known, options = keywords(function), dict(given)
        if not inspect.getfullargspec(function).varkw:
            only_known("key", given, [*keys, *known])
        for key, parameter in known.items():
            if key in given:
                try:
                    options[key] = _checked(_adapter(function, key), given[key])
                except ValidationError as error:
                    raise CascadeError(f"{title}: {explain(error, key)}") from None
            elif parameter.default is parameter.empty:
                raise CascadeError(f"{title} needs the key {key!r}")
        return Call(title, function, options, modules.files.get(name.partition(":")[0], []))


def _places(points: Iterable[EntryPoint], group: str) -> dict[str, str]:
    return {each.name: f"{each.module}:{each.attr}" for each in points if each.group == group}


def keywords(function: Function) -> dict[str, inspect.Parameter]:
    """The parameters after the first that can be passed by name."""
    _, *rest = inspect.signature(function).parameters.values()
    return {p.name: p for p in rest if p.kind in (p.KEYWORD_ONLY, p.POSITIONAL_OR_KEYWORD)}


@lru_cache(256)
def _adapter(function: Function, key: str) -> TypeAdapter[object]:
    """One annotation at a time: the others may name what only a type checker imports."""
    if (hint := keywords(function)[key].annotation) is inspect.Parameter.empty:
        return TypeAdapter(Any)
    names = getattr(inspect.unwrap(function), "__globals__", {})
    try:
        hints = get_type_hints(SimpleNamespace(__annotations__={key: hint}), names, None, True)
        return TypeAdapter(hints[key], config=_STRICT)
    except (NameError, PydanticUserError):  # one that cannot be checked
        return TypeAdapter(Any)


def _checked(adapter: TypeAdapter[object], value: object) -> object:
    try:
        return adapter.validate_python(value)
    except ValidationError:
        # A file has no tuples, sets, paths or enums. Read as JSON, lists and text stand for them.
        with suppress(ValidationError, NotImplementedError):
            return adapter.validate_json(json.dumps(value))
        raise


def _described(error: BaseException) -> str:
    """With the line of the user's code that was running."""
    frames = traceback.extract_tb(error.__traceback__)
    theirs = [f for f in frames if Path(f.filename).is_file() and "importlib" not in f.filename]
    theirs = [f for f in theirs if _PACKAGE not in Path(f.filename).parents]
    place = "".join(f" ({Path(f.filename).name}, line {f.lineno})" for f in theirs[:1])
    return f"{type(error).__name__}: {error}{place}"


def explain(error: ValidationError, *place: str) -> str:
    """Pydantic's first complaint, in one line."""
    first = error.errors()[0]
    if isinstance(cause := first.get("ctx", {}).get("error"), CascadeError):
        return str(cause)
    # Pydantic puts the alternatives of a union in the place too, as "int" or "list[int]".
    inner = (k for k in map(str, first["loc"]) if k.isidentifier() and k not in ("int", "str"))
    key = ".".join([*place, *inner])
    if first["type"] == "missing":
        return f"the key {key!r} is missing"
    wanted = first["msg"].replace("Input should be", "expected")
    return f"{key} is {first['input']!r:.60}; {wanted.replace('dictionary', 'table')}"


SOURCES = Registry(
    "data source",
    "cascade.sources",
    {n: f"sources:from_{n}" for n in ("file", "grammar", "labeled")},
)
METRICS = Registry(
    "metric",
    "cascade.metrics",
    {n: f"metrics:{n}" for n in ("accuracy", "class_accuracy", "error", "loss", "perplexity")}
    | {n: f"words:{n}" for n in ("divergence", "entropy", "entropy_reduction")}
    | {n: f"words:{n}" for n in ("prediction_error", "surprisal", "perplexity_known")}
    | {n: f"pairs:{n}" for n in ("exact", "first_word", "transformation")},
)
ACTIONS = Registry("action", "cascade.actions", {"lesion": "actions:lesion"})
