"""The options of one fit: checked where they enter, handed to the core, and read back from it."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from cascade import _core
from cascade.arguments import only_known, plain, whole
from cascade.data.outputs import check_writable
from cascade.engine.each import Each, Varying, each, spread
from cascade.engine.options import DEFAULTS, FIT, PRIMARY, RULE, RUN, Option
from cascade.errors import CascadeError

Settings = dict[str, Any]  # each value is of its row's type

_NEED_VALID = ("valid_marks", "valid_classes", "valid_every", "patience", "select")
_OF_ONE_RUN = {"epochs", "keep", *_NEED_VALID, *RUN}
_NOT_FOR_CORE = {name for name, row in FIT.items() if row.kind == "object"}
_SHARED = ("callback", "checkpoint", "checkpoint_every", "keep", "overwrite", "progress", "threads")


def checked(rows: Mapping[str, Option], given: Mapping[str, object]) -> Settings:
    """Refuse an unknown name, or a value that its row does not allow."""
    only_known("option", given, rows)
    return {name: _checked(rows[name], value) for name, value in given.items()}


def _checked(row: Option, given: object) -> object:
    if isinstance(given, Each):
        raise CascadeError(
            f"{row.name} is an Each, which only a population's fit takes; members that are made "
            "differently are gathered with Population.of"
        )
    if row.kind == "object" or (given is None and row.name in FIT):
        return given
    value = plain(given)
    if row.kind == "flag" and value is not None and (value in (0, 1) or row.name == "progress"):
        value = bool(value)  # such as 1.0, from a table of settings
    return row.checked(None if row.kind == "choice" and value in (0, "") else value)


@dataclass(frozen=True)
class Training:
    """What was asked for. Looking up an option that was left out gives its default."""

    given: Settings = field(default_factory=dict)

    @classmethod
    def of(cls, options: Mapping[str, object], rows: Mapping[str, Option] = FIT) -> Training:
        return cls._of_checked(checked(rows, options))

    @classmethod
    def _of_checked(cls, given: Settings) -> Training:
        for name, row in FIT.items():
            if name in _OF_ONE_RUN and given.get(name, "") is None and not row.can_be_off:
                del given[name]
        if "frozen" in given:
            frozen = given["frozen"]
            several = isinstance(frozen, Iterable) and not isinstance(frozen, str)
            given["frozen"] = [str(x) for x in (frozen if several else [frozen]) if x is not None]
        for name, (kind, expected) in _OBJECTS.items():
            if name in given and not isinstance(given[name], kind):
                raise CascadeError(f"{name} is {given[name]!r:.60}; expected {expected}")
        if "keep" in given:
            given["keep"] = sorted({whole("an epoch to keep", each, 0) for each in given["keep"]})
        training = cls(given)
        if training["checkpoint"] is not None:
            check_writable(training["checkpoint"])
        elif training["checkpoint_every"] is not None:
            raise CascadeError("checkpoint_every needs a file: pass checkpoint=")
        for name in _NEED_VALID if training["valid"] is None else ():
            if given.get(name) is not None and (name != "select" or given[name] != DEFAULTS[name]):
                raise CascadeError(f"{name} needs validation data: pass valid=")
        return training

    @classmethod
    def of_each(
        cls, options: Mapping[str, object], members: int | None, rows: Mapping[str, Option] = FIT
    ) -> Varying[Training]:
        """For a population of so many, any option may be an Each."""
        only_known("option", options, rows)
        for name in _SHARED:
            if isinstance(options.get(name), Each):
                raise CascadeError(f"{name} is an Each; expected one value for all members")
        # An iterator would serve only the first member.
        given = {k: list(v) if isinstance(v, Iterator) else v for k, v in options.items()}
        own = {k: spread(value, members, k) for k, value in given.items()}
        values = [each(_checked, rows[name], value) for name, value in own.items()]
        return each(lambda *row: cls._of_checked(dict(zip(own, row, strict=True))), *values)

    def __getitem__(self, name: str) -> Any:
        return self.given.get(name, DEFAULTS[name])

    @property
    def names(self) -> list[str]:
        """Of what was given; `:name` is for every stage, and `5:name` for one."""
        names = list(self.given)
        for key, value in (self["stages"] or {}).items():
            names += [f"{key}:{n}" for n in value] if isinstance(value, Mapping) else [f":{key}"]
        return names

    def after(self, earlier: Mapping[str, object]) -> Training:
        """With the `lasting` options of earlier fits, but for those that None clears."""
        merged = {**earlier, **self.given}
        cleared = {name for name in FIT if merged.get(name) is None and not FIT[name].can_be_off}
        return Training({name: merged[name] for name in merged if name not in cleared})

    def over(self, defaults: Mapping[str, object]) -> Training:
        """With other defaults."""
        return replace(self, given={**defaults, **self.given})

    def for_core(self, stages: Sequence[str]) -> _core.FitSettings:
        """`stages=` holds options for all stages, and tables of options under stages' names."""
        changes, frozen = self["stages"] or {}, self["frozen"] or []
        own = {str(key): value for key, value in changes.items() if isinstance(value, Mapping)}
        shared = {key: value for key, value in changes.items() if str(key) not in own}
        only_known("stage", own, stages)
        only_known("frozen part", frozen, [PRIMARY, *stages])
        for table in (shared, *own.values()):
            only_known("stage option", table, RULE)
        return _core.FitSettings(
            {k: v for k, v in self.given.items() if k not in _NOT_FOR_CORE},
            checked(RULE, shared),
            {name: checked(RULE, table) for name, table in own.items()},
            frozen,
        )

    def options(self, stages: Sequence[str]) -> _core.Options:
        return _core.Options(self.for_core(stages), stages)


_OBJECTS: dict[str, tuple[Any, str]] = {
    "callback": (Callable | None, "a function"),
    "checkpoint": (str | os.PathLike | None, "a file name"),
    "keep": (Iterable, "a list of epochs"),
    "stages": (Mapping | None, "a dict of options"),
}


def lasting(options: Mapping[Any, Any], rows: Collection[str] = FIT) -> Settings:
    """Those among `rows` that are options of learning, and not of one run."""

    def lasts(name: object, value: object) -> bool:
        return isinstance(value, Mapping) or (name in rows and name not in _OF_ONE_RUN)

    return {
        str(name): lasting(value, rows) if isinstance(value, Mapping) else value
        for name, value in options.items()
        if lasts(name, value) and name not in RUN
    }


def described(options: _core.Options, stages: Sequence[str]) -> Settings:
    """The keywords under which `fit` would give these options to the primary and these stages."""
    rules = dict(zip([PRIMARY, *stages], options.rules, strict=False))
    found = options.fit | rules[PRIMARY][0]
    found["frozen"] = [name for name, (_, frozen) in rules.items() if frozen]
    found["stages"] = {name: {key: rules[name][0][key] for key in RULE} for name in stages}
    return {name: found[name] for name in FIT if name in found}


def briefly(options: Settings) -> Settings:
    """The same, with only those of the stages' values that they would not inherit."""
    top = {name: value for name, value in options.items() if name not in ("stages", "frozen")}
    inherited = described(Training(top).options(["any"]), ["any"])["stages"]["any"]
    own = {
        stage: {name: value for name, value in rule.items() if value != inherited[name]}
        for stage, rule in options["stages"].items()
    }
    return options | {"stages": {stage: rule for stage, rule in own.items() if rule}}


def as_if_given(options: Settings) -> Settings:
    """Of a fit of version 0.1, the options that decide which weights stay, and the scores."""
    names = ("frozen", "carry_context", "reset_every")
    return {name: options[name] for name in names if options.get(name)}
