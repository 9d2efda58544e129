"""Reading an experiment file's TOML, as people save it, and saying where it is wrong."""

import re
import tomllib
import unicodedata
from typing import Any

from pydantic import ValidationError

from cascade.data.readers.files import FilePath, read_lines
from cascade.errors import CascadeError

MAX_CHARACTERS = 10_000_000

_WORDING = {  # pydantic's, and a file's
    "Input should be": "expected",
    "dictionary": "table",
    "an object": "a valid table",
    "array": "list",
}
_PIECE = re.compile(
    r'''(?P<kept>\#[^\n]*|"""(?:\\.|[^\\])*?"""|\'\'\'.*?\'\'\'|"(?:\\.|[^"\\\n])*+"|'[^'\n]*+')
    |[“„”](?P<double>[^“”"\n]*+)[“”"]
    |[‘‚’](?P<single>[^‘’'\n]*+)[‘’']
    |(?P<truth>(?i:\b(?:true|false)\b))
    |[^\S\n]|[\u200b\ufeff]''',
    re.VERBOSE | re.DOTALL,
)


def _plain(found: re.Match[str]) -> str:
    """Outside strings and comments, undo what a word processor does to quotes and spaces."""
    if found["double"] is not None:
        return f'"{found["double"]}"'
    if found["single"] is not None:
        return f"'{found['single']}'"
    return found["kept"] or (found["truth"] or " ").lower()


def read_toml(path: FilePath, encoding: str) -> tuple[dict[str, Any], list[str]]:
    """The file's tables, and its lines."""
    lines, size = [], 0
    for line in read_lines(path, encoding):
        if (size := size + len(line) + 1) > MAX_CHARACTERS:
            raise CascadeError(
                f"{path} is past the limit of {MAX_CHARACTERS:,} characters for an experiment file"
            )
        lines.append(unicodedata.normalize("NFC", line))
    try:
        return tomllib.loads(_PIECE.sub(_plain, "\n".join(lines) + "\n")), lines
    except RecursionError:
        raise CascadeError(f"{path}: its lists or tables are nested too deeply") from None
    except ValueError as error:
        problem, _, place = str(error).partition(" (at ")
        number = min(int(at[0]) if (at := re.search(r"\d+", place)) else len(lines), len(lines))
        line = lines[number - 1].strip()
        raise CascadeError(
            f"{path}, line {number}: found {line!r:.80}, which is not TOML ({problem}). "
            + _advice(line)
        ) from None


def _advice(line: str) -> str:
    if "\\" in line:
        return "Write a path with / or in single quotes"
    if re.search(r"=\s*\d+,\d", line):
        return "Write a decimal point, or put a list in [ ]"
    if "=" in line:
        return 'Put text in quotes ("10/10R", "none") and lists in [ ], and give each key once'
    return "Expected key = value or a [table]; a title or a comment starts with #"


def first_mistake(error: ValidationError, *place: str) -> CascadeError:
    """Pydantic's first complaint, in one line."""
    first = error.errors()[0]
    if isinstance(cause := first.get("ctx", {}).get("error"), CascadeError):
        return cause
    # Pydantic puts the alternatives of a union in the place too, as "int" or "list[int]".
    inner = (k for k in map(str, first["loc"]) if k.isidentifier() and k not in ("int", "str"))
    key = ".".join([*place, *inner])
    if first["type"] == "missing":
        return CascadeError(f"the key {key!r} is missing")
    wanted = first["msg"]
    for theirs, ours in _WORDING.items():
        wanted = wanted.replace(theirs, ours)
    return CascadeError(f"{key} is {first['input']!r:.60}; {wanted}", culprit=key.split(".")[-1])


def place_of(error: CascadeError, name: str, lines: list[str]) -> str:
    """The file's name, and the line if just one holds the error's culprit."""
    if not error.culprit:
        return name
    word = re.compile(rf"(?<![\w-]){re.escape(error.culprit)}(?![\w-])")
    numbers = [n for n, line in enumerate(lines, 1) if word.search(line.partition("#")[0])]
    return f"{name}, line {numbers[0]}" if len(numbers) == 1 else name
