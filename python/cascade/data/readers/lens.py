"""The text example files of Lens (Rohde), as its manual's page "Example Files" describes them."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain

from cascade.data.readers.files import TextFile
from cascade.data.readers.pattern_files import PatternsBuilder, frequency_of, real
from cascade.errors import CascadeError
from cascade.limits import MAX_EVENTS, MAX_PATTERN_VALUES, MAX_VOCABULARY

_GAP = re.compile(r"(?:\s+|#[^\n]*)*+")
_KEY = re.compile(r"(name|proc|freq|max|min|grace|defI|actI|defT|actT|[IiTtBb]):")
_WORD = re.compile(r"[^\s;\[\](){}\"#*:]*+")
_VALUE = re.compile(r"[^\s;\[\](){}\"#*:A-DF-Za-df-z]++|[^\s;\[\](){}\"#*:]++(?!:)")
_SPAN = re.compile(r"([0-9]{1,18})(?:-([0-9]{1,18}))?")
_CLOSERS = {"{": "}", "[": "]", "(": ")", '"': '"'}
_TIMES = ("max", "min", "grace")
_LEVELS = {"defI": 0.0, "actI": 1.0, "defT": 0.0, "actT": 1.0}
_SIDES = {"i": "I", "t": "T", "b": "IT"}
_KEY_OR_NAME = re.compile(r'\w+:\s*(\{.*?\}|".*?")?|\{.*?\}')
_SIGN = re.compile(r"(?:^|[\s;\]])[IiTtBb]:\s*[\d{(*;.-]")


def is_lens(file: TextFile) -> bool:
    text = "\n".join(file.sample)
    if file.suffix == ".ex" and (text.startswith("#") or ";" in text or _KEY.search(text)):
        return True
    if not (_KEY.match(text) or re.match(r"[\d;\[]", text)):
        return False
    letters = re.findall(r"[^\W\d]", _KEY_OR_NAME.sub("", text))
    is_mostly_numbers = 2 * len(letters) < len(re.findall(r"\S", text))
    return bool(_SIGN.search(text)) and ";" in text and is_mostly_numbers


@dataclass
class _Vector:
    """None stands for the event's active value, which is looked up at the end of the example."""

    event: int  # the first of those that share it
    everywhere: list[float | None] = field(default_factory=list)  # holds a value after a *
    values: dict[int, float | None] = field(default_factory=dict)


def read_lens(file: TextFile) -> PatternsBuilder:
    return _Parser(file).examples()


class _Parser:
    def __init__(self, file: TextFile) -> None:
        self.file, self.text = file, "\n".join(line for _, line in file)
        self.at, self.line = 0, 1
        self.found, self.levels = PatternsBuilder(file), dict(_LEVELS)
        self.warned: set[str] = set()
        self.groups: dict[str, str] = {}
        self.widths: dict[str, set[int]] = {"I": set(), "T": set()}  # 0 unless plainly dense
        self.spent = 0
        self.skip(0)

    def skip(self, count: int) -> None:
        """Past so many characters, and any space and comments."""
        gap = _GAP.match(self.text, self.at + count)
        assert gap is not None
        self.line += self.text.count("\n", self.at, gap.end())
        self.at = gap.end()

    def take(self, mark: str) -> bool:
        if found := self.text.startswith(mark, self.at):
            self.skip(len(mark))
        return found

    def match(self, pattern: re.Pattern[str]) -> str:
        found = pattern.match(self.text, self.at)
        return found[0] if found else ""

    def key(self, *wanted: str) -> str | None:
        if (key := self.match(_KEY)[:-1]) not in wanted:
            return None
        self.skip(len(key) + 1)
        return key

    def unexpected(self, expected: str) -> CascadeError:
        rest = self.text[self.at : self.at + 30].split()
        found = repr(rest[0]) if rest else "the end of the file"
        line = self.line if rest else self.text.rstrip().count("\n") + 1
        return self.file.error(f"found {found}; expected {expected}", line)

    def warn_once(self, doubt: str) -> None:
        if doubt not in self.warned:
            self.warned.add(doubt)
            self.file.warn(doubt, self.line)

    def spend(self, values: int) -> None:
        self.spent += values
        if self.spent > MAX_PATTERN_VALUES:
            raise self.file.error(
                f"found more events and values than the limit of {MAX_PATTERN_VALUES:,}", self.line
            )

    def number(self, expected: str) -> float:
        if not (word := self.match(_VALUE)):
            raise self.unexpected(expected)
        value = real(self.file, self.line, word, expected, missing=True)
        self.skip(len(word))
        return value

    def string(self) -> str:
        opener = self.text[self.at : self.at + 1]
        if opener not in _CLOSERS:
            if not (word := self.match(re.compile(r"[^\s;\]]+"))):
                raise self.unexpected("a name or a procedure")
            self.skip(len(word))
            return word
        depth, closer = 1, _CLOSERS[opener]
        marks = re.compile(rf"\\.|[\{opener}\{closer}]", re.DOTALL)
        for mark in marks.finditer(self.text, self.at + 1):
            if mark[0] == closer:
                depth -= 1
            elif mark[0] == opener:
                depth += 1
            if not depth:
                inside = self.text[self.at + 1 : mark.start()]
                self.skip(mark.end() - self.at)
                return inside
        raise self.file.error(f"found {opener} and then no {closer}; expected both", self.line)

    def procedure(self) -> None:
        self.warn_once("proc: holds Tcl, which is skipped")
        self.string()

    def settings(self) -> dict[str, float]:
        levels = {}
        while key := self.key("proc", *_TIMES, *_LEVELS):
            if key == "proc":
                self.procedure()
            elif key in _TIMES:
                self.warn_once("times (max:, min:, grace:) are ignored, and each event is one step")
                self.number("a time")
            else:
                levels[key] = self.number(f"a number after {key}:")
        return levels

    def spans(self, limit: int, what: str) -> Iterator[range]:
        while word := self.match(_VALUE):
            span = _SPAN.fullmatch(word)
            if not span or not int(span[1]) <= int(span[2] or span[1]) < limit:
                raise self.unexpected(f"{what} from 0 to {limit - 1:,}, or a range such as 0-3")
            self.spend(len(found := range(int(span[1]), int(span[2] or span[1]) + 1)))
            self.skip(len(word))
            yield found

    def examples(self) -> PatternsBuilder:
        self.levels |= self.settings()
        self.take(";")
        while self.at < len(self.text):
            self.example()
        found = self.found
        for side, what in (("I", "inputs"), ("T", "targets")):
            if len(plain := sorted(self.widths[side] - {0})) > 1:
                self.file.warn(
                    f"the dense {what} have from {plain[0]} to {plain[-1]} values; the shorter "
                    "ones are filled up with the default"
                )
        if not self.widths["T"] and not math.isnan(self.levels["defT"]):
            self.file.warn("no example has a T: or t:, so every target is the default")
        for side, rows in (("I", found.inputs), ("T", found.targets)):
            rows.is_open = 0 in self.widths[side] or len(self.widths[side]) != 1
        return found

    def example(self) -> None:
        name, frequency, count = None, 1.0, 0
        while (key := self.key("name", "freq", "proc")) or (not count and self.match(_SPAN)):
            if key == "name":
                name = self.string()
            elif key == "proc":
                self.procedure()
            elif key == "freq":
                frequency = frequency_of(self.file, self.line, word := self.match(_VALUE))
                self.skip(len(word))
            elif (word := self.match(_VALUE)).isdecimal() and 0 < float(word) <= MAX_EVENTS:
                count = int(word.lstrip("0"))
                self.skip(len(word))
            else:
                raise self.unexpected(f"a number of events from 1 to {MAX_EVENTS:,}")
        count = count or 1
        self.spend(20 * count)
        levels, vectors = self.events(count)
        for event in range(count):
            for side in "IT":
                self.store(side, vectors[side].get(event), event, levels)
        self.found.end_example(name, frequency)

    def events(
        self, count: int
    ) -> tuple[dict[int, dict[str, float]], dict[str, dict[int, _Vector]]]:
        levels: dict[int, dict[str, float]] = {}
        vectors: dict[str, dict[int, _Vector]] = {"I": {}, "T": {}}
        listed: dict[str, list[int]] = {}  # the events that wait for each side
        highest = {"I": -1, "T": -1}
        while not self.take(";"):
            line = self.line
            if self.take("["):
                events, own = self.event_list(count)
                if own:
                    levels |= {event: levels.get(event, {}) | own for event in events}
                listed = dict.fromkeys("IT", events)
            elif key := self.key(*"IiTtBb"):
                sides = _SIDES[key.lower()]
                vector = self.vector(sides, sparse=key.islower())
                for side in sides:
                    events = listed.pop(side, [highest[side] + 1])
                    what = "inputs" if side == "I" else "targets"
                    if events[0] >= count or vectors[side].keys() & events:
                        raise self.file.error(
                            f"found {what} once too often for an example of {count} event(s); "
                            "expected a ; before them, or a larger number of events after the name",
                            line,
                        )
                    shared = _Vector(events[0], vector.everywhere, vector.values)
                    vectors[side] |= dict.fromkeys(events, shared)
                    highest[side] = max(highest[side], *events)
                    self.spend((len(events) - 1) * len(vector.values))
            else:
                raise self.unexpected("I:, T:, B:, i:, t:, b:, a list of events in [], or ;")
        return levels, vectors

    def event_list(self, count: int) -> tuple[list[int], dict[str, float]]:
        """The events between `[` and `]`, by default all, and the levels that it gives them."""
        spans = [] if self.take("*") else list(self.spans(count, "an event"))
        if not spans:
            self.spend(count)
            spans = [range(count)]
        levels = self.settings()
        if not self.take("]"):
            raise self.unexpected("a setting such as max: or defT:, or ]")
        return list(dict.fromkeys(chain(*spans))), levels

    def vector(self, sides: str, *, sparse: bool) -> _Vector:
        vector, plain, first = _Vector(0), not sparse, True
        while (opener := self.text[self.at : self.at + 1]) in ("(", "{") or first:
            given = None
            if opener in ("(", "{"):
                sparse, plain = opener == "{", False
                given = self.range_header(sides, _CLOSERS[opener])
            else:
                self.note_group(sides, "")
            first = False
            if sparse and self.take("*"):
                vector.everywhere, vector.values = [given], {}
            elif sparse:
                for span in self.spans(MAX_VOCABULARY, "a unit"):
                    vector.values |= dict.fromkeys(span, given)
            else:
                unit = int(given or 0)
                while self.match(_VALUE):
                    vector.values[unit], unit = self.number("a number, or -"), unit + 1
        for side in sides:
            self.widths[side].add(len(vector.values) if plain else 0)
        return vector

    def range_header(self, sides: str, closer: str) -> float | None:
        """The value of a sparse range, or the first unit of a dense one."""
        self.skip(1)
        given, group = None, ""
        while not self.take(closer):
            word = self.match(_WORD)
            if given is None and re.fullmatch(r"-|[+-]?\.?[0-9].*", word):
                if closer == ")" and not (word.isdecimal() and float(word) < MAX_VOCABULARY):
                    raise self.unexpected(f"a first unit from 0 to {MAX_VOCABULARY - 1:,}")
                given = self.number("a number, or -")
            elif not group and word:
                group = word
                self.skip(len(word))
            elif not group and self.text.startswith(tuple(_CLOSERS), self.at):
                group = self.string()
            else:
                raise self.unexpected(f"a group's name and a number at most, and then {closer}")
        self.note_group(sides, group)
        return given

    def note_group(self, sides: str, group: str) -> None:
        for side in sides:
            if (known := self.groups.setdefault(side, group)) != group:
                both = " and of ".join(
                    repr(name) if name else "no group" for name in (known, group)
                )
                raise self.file.error(
                    f"found units of {both:.100}; expected one group, since a network here has one "
                    "input layer and one output layer. Number the units across the groups instead",
                    self.line,
                )

    def store(
        self, side: str, vector: _Vector | None, event: int, levels: dict[int, dict[str, float]]
    ) -> None:
        def level(name: str, event: int) -> float:
            return levels.get(event, {}).get(name + side, self.levels[name + side])

        fill, values = level("def", event), {}
        if vector is not None:
            active = level("act", vector.event)
            fill = next((active if v is None else v for v in vector.everywhere), fill)
            values = {unit: active if v is None else v for unit, v in vector.values.items()}
        if side == "I" and any(map(math.isnan, [fill, *values.values()])):
            self.warn_once("a missing input (-) is read as 0")
            fill = 0 if math.isnan(fill) else fill
            values = {unit: 0 if math.isnan(v) else v for unit, v in values.items()}
        (self.found.inputs if side == "I" else self.found.targets).add(fill, values)
