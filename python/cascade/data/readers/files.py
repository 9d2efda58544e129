"""Text files as people save them: compressed or not, in any encoding, with any line ends."""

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
from contextlib import ExitStack, suppress
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any, NamedTuple

from cascade.data.readers.reading import Reading
from cascade.errors import CascadeError, CascadeWarning, warn
from cascade.limits import MAX_LINE_LENGTH

FilePath = str | os.PathLike[str]

MODEL_MAGIC = b"CASCADE\0"
_HEAD_LINES = 50
_SIGNATURE = 512  # bytes
_SOFT_BREAK = re.compile("[\v\u2028\u2029]")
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


def suffix_of(path: FilePath) -> str:
    """That name's ending, in lower case."""
    return Path(unpacked_name(path)).suffix.lower()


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


class _Remark(Exception):
    """Something that is said of a file. Line 0 stands for all of it."""

    def __init__(self, file: str, line: int, problem: str) -> None:
        super().__init__(file, line, problem)
        self.file, self.line, self.problem = file, line, problem

    def __str__(self) -> str:
        place = f"{self.file}, line {self.line}" if self.line else self.file
        return f"{place}: {self.problem}"


class FileError(_Remark, CascadeError):
    """A file cannot be read."""


class FileWarning(_Remark, CascadeWarning):
    """A file is read, but perhaps not as it was meant."""


class TextFile:
    """A file that is read once, as a pipe must be, but whose first lines can be looked at first.

    Iterating gives (line number, line), without line ends or byte-order marks. The path `-` is
    standard input.

    Attributes:
        blanks: How many blank lines a reader has passed over unasked, before its latest sentence.
    """

    def __init__(self, path: FilePath, reading: Reading) -> None:
        self.path, self.reading, self.blanks = path, reading, 0
        self.name = "standard input" if path == "-" else os.fspath(path)
        self._rest = self._lines()

    @cached_property
    def head(self) -> list[tuple[int, str]]:
        return list(islice(self._rest, _HEAD_LINES))

    @cached_property
    def sample(self) -> list[str]:
        """The head's lines, less blank ones and, if there are others, comments."""
        lines = [line.strip() for _, line in self.head if line.strip()]
        return [line for line in lines if not line.startswith("#")] or lines

    @property
    def first(self) -> str:
        """The first line that is not blank."""
        return next((line.strip() for _, line in self.head if line.strip()), "")

    @property
    def stem(self) -> str:
        return Path(unpacked_name(self.name)).stem

    @property
    def suffix(self) -> str:
        return suffix_of(self.name)

    def __iter__(self) -> Iterator[tuple[int, str]]:
        return chain(self.head, self._rest)

    def error(self, problem: str, line: int = 0) -> FileError:
        return FileError(self.name, line, problem)

    def warn(self, problem: str, line: int = 0) -> None:
        warn(FileWarning(self.name, line, problem))

    def _lines(self) -> Iterator[tuple[int, str]]:
        with ExitStack() as stack:
            if self.path == "-":
                raw: Any = sys.stdin.buffer
            else:
                raw = stack.enter_context(Path(on_disk(self.path)).open("rb"))
            if (compression := compression_of(raw.peek(_SIGNATURE))) is None:
                yield from self._decoded(raw)
                return
            try:
                yield from self._decoded(stack.enter_context(compression.open(raw, "rb")))
            except (EOFError, OSError, lzma.LZMAError, zlib.error) as error:
                if getattr(error, "errno", None):  # the disk's fault, and not the file's
                    raise
                raise self.error(f"found a damaged {compression.name} file: {error}") from None

    def _decoded(self, raw: io.BufferedReader) -> Iterator[tuple[int, str]]:
        start, encoding = raw.peek(_SIGNATURE), self.reading.encoding
        try:
            text = io.TextIOWrapper(raw, encoding=encoding)
        except LookupError:
            raise CascadeError(
                f"unknown encoding {encoding!r}; expected a name such as utf-8, cp1252 or utf-16"
            ) from None
        try:
            self._require_text(start)
            yield from self._checked(text)
        finally:
            text.detach()

    def _require_text(self, start: bytes) -> None:
        for signature, description in _NOT_TEXT.items():
            if start.startswith(signature):
                raise self.error(f"expected a text file, found {description}")
        if start[257:263] in (b"ustar\0", b"ustar ") and b"\0" in start[:257]:
            raise self.error("expected a text file, found a tar archive. Unpack it")
        encoding = self.reading.encoding
        if start.startswith(codecs.BOM_UTF8) and "utf-8" not in codecs.lookup(encoding).name:
            raise self.error(
                f"is marked as UTF-8, but the encoding given is {encoding}. "
                "--encoding applies to every input, so save them all alike"
            )

    def _checked(self, text: IO[str]) -> Iterator[tuple[int, str]]:
        number, warned, encoding = 1, False, self.reading.encoding
        try:
            while line := text.readline(MAX_LINE_LENGTH + 1):
                line = line.rstrip("\n\x1a")  # Windows' `copy a+b` ends a file with Ctrl-Z
                if len(line) > MAX_LINE_LENGTH:
                    raise self.error(
                        f"longer than the limit of {MAX_LINE_LENGTH:,} characters; expected one "
                        "sentence a line",
                        number,
                    )
                if "\0" in line:
                    raise self.error(
                        "found a NUL character, expected text. Save the file as plain text or "
                        "CSV or, if it is UTF-16, pass --encoding utf-16-le",
                        number,
                    )
                if not warned and ("\v" in line or "\u2028" in line or "\u2029" in line):
                    warned = self._warn_of_soft_break(number, line)
                yield number, line.lstrip("\ufeff")  # on any line, because people join files
                number += 1
        except UnicodeDecodeError as error:
            is_wide = error.object.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
            likely = "utf-16" if is_wide else "cp1252"
            raise self.error(
                f"found the byte 0x{error.object[error.start]:02x}, expected {encoding} text. Name "
                f'the file\'s encoding, for example --encoding {likely} (encoding="{likely}" in '
                "Python)",
                number + error.object[: error.start].count(b"\n"),
            ) from None
        except UnicodeError as error:
            raise self.error(f"is not {encoding} text: {error}") from None

    def _warn_of_soft_break(self, number: int, line: str) -> bool:
        """An editor shows the two sides as two lines, yet they may be one wrapped sentence."""
        if found := _SOFT_BREAK.search(line.strip()):
            self.warn(
                f"a word processor's line break (U+{ord(found[0]):04X}) is read as a space, here "
                "and below. Where it ends a sentence, replace it with an ordinary line end",
                number,
            )
        return bool(found)


def read_lines(path: FilePath, encoding: str = "utf-8") -> Iterator[str]:
    return (line for _, line in TextFile(path, Reading(encoding=encoding)))
