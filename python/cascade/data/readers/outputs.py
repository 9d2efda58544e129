"""What a file holds, so that an output replaces only an earlier output of its own kind."""

import lzma
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from enum import Enum
from pathlib import Path
from typing import IO, Any
from zipfile import BadZipFile, ZipFile

from cascade.data.readers.files import (
    MODEL_MAGIC,
    FilePath,
    atomic_write,
    check_writable,
    compression_of,
)
from cascade.errors import CascadeError

OVERWRITE = "--overwrite (overwrite=True)"
WORKBOOK_AUTHOR = "cascade"  # a spreadsheet that saves the workbook again puts its user's name
_START = 1 << 16  # bytes


class Output(Enum):
    """A kind of file: its name, and a pattern for its start. The first that fits is its kind."""

    MODEL = "a model", re.escape(MODEL_MAGIC)
    ONNX = "an exported model", rb"\x08.\x12\x07cascade"
    PAGE = (
        "a page of cascade's",
        rb'<!DOCTYPE html>\n<html lang="en">\n<head>\n(<meta [^\n]*\n){2}'
        rb"""<meta [^\n]*"default-src 'none'; (img-src data:; )?style-src 'unsafe-inline'""",
    )
    AUTOMATON = (
        "an automaton",
        rb'{"states": \d+, "fidelity": |digraph {\n  rankdir=LR;\n  start \[shape=point\];'
        rb"|<\?xml .*<dc:format>image/svg\+xml</dc:format>\s*</cc:Work>",
    )
    GRAMMAR = "a grammar", rb"(#[^\n]*\n|\s)*+(%start |[^\s>]+ *->[^\n]*\[[\d.]+\])"
    WORKBOOK = "a workbook of cascade's", rb"PK\x03\x04"
    SCORES = (
        "a table of scores",
        (
            rb"([^\n]*[,\t])?(surprisal([,\t](entropy|unknown|impossible|divergence|prediction)\w*)*"
            rb"|label[,\t]probability|error[,\t]accuracy|group[,\t]metric[,\t]value)\n"
        ),
    )
    RESULTS = "a table of results", rb"experiment[,\t][^\n]*value[,\t]status\n"
    PAIRS = "a table of pairs", rb"source[,\t]cue[,\t]target\b"
    LABELED = "a table of labeled strings", rb"text[,\t]label\n"
    SENTENCE_TABLE = "a table of sentences", rb"sentence\n"
    # Words with single spaces between them. Notes that look so cannot be told from a corpus.
    SENTENCES = "a file of sentences", rb'(?!<[!?]|{")([^\0- ]++[ \n])++(?<=\n)\Z'

    def __init__(self, noun: str, start: bytes) -> None:
        self.noun, self.start = noun, start


_TABLES = (Output.SCORES, Output.RESULTS, Output.PAIRS, Output.LABELED, Output.SENTENCE_TABLE)


def is_workbook(path: FilePath) -> bool:
    return Path(path).suffix.lower() == ".xlsx"


def is_occupied(path: FilePath) -> bool:
    """Whether writing here would destroy anything. A device or an empty file holds nothing."""
    return Path(path).is_file() and Path(path).stat().st_size > 0


def kind_of(path: FilePath) -> Output | None:
    """None for a file that is no output of this package."""
    with suppress(BadZipFile, EOFError, KeyError, OSError, lzma.LZMAError, zlib.error):
        start = _start_of(Path(path))
        kind = next((each for each in Output if re.match(each.start, start, re.DOTALL)), None)
        if kind is not Output.WORKBOOK or _is_own_workbook(path):
            return kind
    return None


def _start_of(path: Path) -> bytes:
    """Unpacked. A line that it cuts short is ended."""
    with path.open("rb") as file:
        compression = compression_of(file.peek())
        start: bytes = (compression.open(file, "rb") if compression else file).read(_START)
    return start if len(start) < _START else start + b".\n"


def _is_own_workbook(path: FilePath) -> bool:
    with ZipFile(path) as workbook, workbook.open("docProps/core.xml") as properties:
        return f">{WORKBOOK_AUTHOR}</cp:lastModifiedBy>".encode() in properties.read(_START)


def check_output(path: FilePath, kind: Output, overwrite: bool = False) -> None:
    """Refuse a path that cannot be written to, or that holds a file of another kind."""
    check_writable(path)
    if kind in _TABLES and is_workbook(path):
        kind = Output.WORKBOOK
    if not overwrite and is_occupied(path) and (found := kind_of(path)) is not kind:
        holds = f"is {found.noun}, not" if found not in (None, Output.SENTENCES) else "is not"
        raise CascadeError(
            f"{path} exists, and {holds} {kind.noun}; choose another name, or pass {OVERWRITE}"
        )


@contextmanager
def output_file(
    path: FilePath, kind: Output, overwrite: bool, *, binary: bool = False
) -> Iterator[IO[Any]]:
    """`atomic_write` for a file that the user has named."""
    check_output(path, kind, overwrite)
    with atomic_write(path, binary=binary) as stream:
        yield stream
