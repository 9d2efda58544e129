"""Reading text files as people save them."""

import bz2
import codecs
import gzip
import io
import lzma
import os
import re
import sys
import unicodedata
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any, NamedTuple

from cascade.data.readers.reading import Reading
from cascade.errors import CascadeError, warn
from cascade.limits import MAX_LINE_LENGTH

FilePath = str | os.PathLike[str]

MODEL_MAGIC = b"CASCADE\0"
_HEAD_LINES = 50
_SIGNATURE = 512  # bytes
# No encoding reads these, and Rich Text would pass for sentences.
_NOT_TEXT = {
    b"PK\x03\x04": "a zip archive, such as .xlsx or .docx. Save it as CSV or plain text",
    b"\xd0\xcf\x11\xe0": "an .xls or .doc file. Save it as CSV or plain text",
    b"{\\rtf1": "Rich Text. Save it as plain text",
    b"%PDF-": "a PDF file. Save its words as plain text",
    b"\x28\xb5\x2f\xfd": "a Zstandard file. Unpack it, or compress it with gzip, bzip2 or xz",
    b"7z\xbc\xaf": "a 7-Zip archive. Unpack it",
    b"\xaa\xaa\xaa\xaa": "a binary file of Lens. Save the examples from Lens as text",
    MODEL_MAGIC: "a model file. Check the order of the arguments",
}


class _Compression(NamedTuple):
    name: str
    signature: bytes  # a pattern
    open: Callable[[IO[bytes], str], Any]  # the three file classes have no typed base in common


COMPRESSIONS = {
    # No name and no time, so that the same text gives the same bytes.
    ".gz": _Compression("gzip", b"\x1f\x8b", lambda raw, mode: gzip.GzipFile("", mode, 6, raw, 0)),
    ".bz2": _Compression("bzip2", b"BZh[1-9](1AY&SY|\x17rE8P\x90)", bz2.open),
    ".xz": _Compression("xz", b"\xfd7zXZ\0", lzma.open),
}


def compression_of(start: bytes) -> _Compression | None:
    """What a file that begins so is compressed with."""
    return next((each for each in COMPRESSIONS.values() if re.match(each.signature, start)), None)


def unpacked_name(path: FilePath) -> str:
    """A file's name without its folder and any `.gz`, `.bz2` or `.xz`, in NFC."""
    file = Path(path)
    name = file.stem if file.suffix.lower() in COMPRESSIONS else file.name
    return unicodedata.normalize("NFC", name)


def on_disk(path: FilePath) -> FilePath:
    """The path as the disk spells it, if that differs only in how its accents are composed.

    A Mac decomposes names and a keyboard composes them, and most disks tell the two apart.
    """
    if os.fspath(path).isascii() or os.path.lexists(path):
        return path
    found = Path()
    for part in Path(path).parts:
        if not os.path.lexists(found / part):
            with suppress(OSError, ValueError):
                wanted = unicodedata.normalize("NFC", part)
                names = (each.name for each in found.iterdir())
                (part,) = (name for name in names if unicodedata.normalize("NFC", name) == wanted)
        found /= part
    return found if os.path.lexists(found) else path


def files_in(folder: FilePath, suffix: str) -> list[Path]:
    """Those with this ending, compressed or not, apart from hidden ones."""
    files = sorted(Path(on_disk(folder)).iterdir())
    return [f for f in files if unpacked_name(f).lower().endswith(suffix) and f.name[0] != "."]


def read_lines(path: FilePath, encoding: str = "utf-8") -> Iterator[str]:
    """Stream a file's lines, blank ones too, without line ends or byte-order marks.

    The file may be compressed. The path `-` is standard input.
    """
    with ExitStack() as stack:
        raw: Any = (
            sys.stdin.buffer if path == "-" else stack.enter_context(Path(on_disk(path)).open("rb"))
        )
        if compression := compression_of(raw.peek(_SIGNATURE)):
            stack.enter_context(_unpacking(_name(path), compression.name))
            raw = stack.enter_context(compression.open(raw, "rb"))
        start = raw.peek(_SIGNATURE)
        try:
            text = io.TextIOWrapper(raw, encoding=encoding)
        except LookupError:
            raise CascadeError(
                f"unknown encoding {encoding!r}; expected a name such as utf-8, cp1252 or utf-16"
            ) from None
        stack.callback(text.detach)
        _require_text(start, _name(path), encoding)
        yield from _checked_lines(text, _name(path), encoding)


@contextmanager
def _unpacking(name: str, kind: str) -> Iterator[None]:
    try:
        yield
    except (EOFError, OSError, lzma.LZMAError, zlib.error) as error:
        if getattr(error, "errno", None):  # the disk's fault, and not the file's
            raise
        raise CascadeError(f"{name} is a damaged {kind} file: {error}") from None


def _name(path: FilePath) -> str:
    return "standard input" if path == "-" else os.fspath(path)


def _require_text(start: bytes, name: str, encoding: str) -> None:
    for signature, kind in _NOT_TEXT.items():
        if start.startswith(signature):
            raise CascadeError(f"{name}: expected a text file, found {kind}")
    if start[257:263] in (b"ustar\0", b"ustar ") and b"\0" in start[:257]:
        raise CascadeError(f"{name}: expected a text file, found a tar archive. Unpack it")
    if start.startswith(codecs.BOM_UTF8) and "utf-8" not in codecs.lookup(encoding).name:
        raise CascadeError(
            f"{name} is marked as UTF-8, but the encoding given is {encoding}. "
            "--encoding applies to every input, so save them all alike"
        )


def _checked_lines(text: IO[str], name: str, encoding: str) -> Iterator[str]:
    number, warned = 1, False
    try:
        while line := text.readline(MAX_LINE_LENGTH + 1):
            line = line.rstrip("\n\x1a")  # Windows' `copy a+b` ends a file with Ctrl-Z
            if len(line) > MAX_LINE_LENGTH:
                raise CascadeError(
                    f"{name}, line {number}: longer than the limit of {MAX_LINE_LENGTH:,} "
                    "characters; expected one sentence a line"
                )
            if "\0" in line:
                raise CascadeError(
                    f"{name}, line {number}: found a NUL character, expected text. Save the file "
                    "as plain text or CSV or, if it is UTF-16, pass --encoding utf-16-le"
                )
            if not warned and ("\v" in line or "\u2028" in line or "\u2029" in line):
                warned = _warn_of_soft_break(line, f"{name}, line {number}")
            yield line.lstrip("\ufeff")  # on any line, because people concatenate files
            number += 1
    except UnicodeDecodeError as error:
        number += error.object[: error.start].count(b"\n")
        wide = error.object.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        likely = "utf-16" if wide else "cp1252"
        raise CascadeError(
            f"{name}, line {number}: found the byte 0x{error.object[error.start]:02x}, expected "
            f"{encoding} text. Name the file's encoding, for example --encoding {likely} "
            f'(encoding="{likely}" in Python)'
        ) from None
    except UnicodeError as error:
        raise CascadeError(f"{name} is not {encoding} text: {error}") from None


def _warn_of_soft_break(line: str, place: str) -> bool:
    """An editor shows the two sides as two lines, yet they may be one wrapped sentence."""
    if found := re.search("[\v\u2028\u2029]", line.strip()):
        message = (
            f"{place}: a word processor's line break (U+{ord(found[0]):04X}) is read as a space, "
            "here and below. Where it ends a sentence, replace it with an ordinary line end"
        )
        warn(message)
    return bool(found)


class TextFile:
    """A file that is read once, as a pipe must be, but whose first lines can be looked at first.

    Iterating gives (line number, line) for every line. `reading` may be just an encoding.
    """

    def __init__(self, path: FilePath, reading: Reading | str = "utf-8") -> None:
        self.name = _name(path)
        self.reading = Reading(reading) if isinstance(reading, str) else reading
        self._rest = enumerate(read_lines(path, self.reading.encoding), start=1)
        self.head = list(islice(self._rest, _HEAD_LINES))

    @property
    def first(self) -> str:
        """The first line that is not blank."""
        return next((line.strip() for _, line in self.head if line.strip()), "")

    def __iter__(self) -> Iterator[tuple[int, str]]:
        return chain(self.head, self._rest)

    def error(self, line: int, problem: str) -> CascadeError:
        return CascadeError(
            f"{self.name}, line {line}: {problem}" if line else f"{self.name}: {problem}"
        )

    def warn(self, line: int, doubt: str) -> None:
        warn(f"{self.name}, line {line}: {doubt}")
