"""Reading text files as people save them, and writing files without ever leaving half of one."""

import codecs
import gzip
import io
import os
import re
import sys
import uuid
import warnings
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

from cascade.errors import CascadeError, CascadeWarning
from cascade.limits import MAX_LINE_LENGTH

FilePath = str | os.PathLike[str]

MODEL_MAGIC = b"CASCADE\0"
_HEAD_LINES = 50
# No encoding reads these, and Rich Text would pass for sentences.
_NOT_TEXT = {
    b"PK\x03\x04": "a zip archive, such as .xlsx or .docx. Save it as CSV or plain text",
    b"\xd0\xcf\x11\xe0": "an .xls or .doc file. Save it as CSV or plain text",
    b"{\\rtf1": "Rich Text. Save it as plain text",
    b"%PDF-": "a PDF file. Save its words as plain text",
    MODEL_MAGIC: "a model file. Check the order of the arguments",
}


def read_lines(path: FilePath, encoding: str = "utf-8") -> Iterator[str]:
    """Stream a file's lines, blank ones too, without line ends or byte-order marks.

    The file may be gzipped. The path `-` is standard input.
    """
    with ExitStack() as stack:
        raw: Any = sys.stdin.buffer if path == "-" else stack.enter_context(Path(path).open("rb"))
        start = raw.peek(len(MODEL_MAGIC))
        if start.startswith(b"\x1f\x8b"):
            raw = stack.enter_context(gzip.open(raw))
        try:
            text = io.TextIOWrapper(raw, encoding=encoding)
        except LookupError:
            raise CascadeError(
                f"unknown encoding {encoding!r}; expected a name such as utf-8, cp1252 or utf-16"
            ) from None
        stack.callback(text.detach)
        _require_text(start, _name(path), encoding)
        yield from _checked_lines(text, _name(path), encoding)


def _name(path: FilePath) -> str:
    return "standard input" if path == "-" else os.fspath(path)


def _require_text(start: bytes, name: str, encoding: str) -> None:
    for signature, kind in _NOT_TEXT.items():
        if start.startswith(signature):
            raise CascadeError(f"{name}: expected a text file, found {kind}")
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
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise CascadeError(f"{name} is a damaged gzip file: {error}") from None


def _warn_of_soft_break(line: str, place: str) -> bool:
    """An editor shows the two sides as two lines, yet they may be one wrapped sentence."""
    if found := re.search("[\v\u2028\u2029]", line.strip()):
        message = (
            f"{place}: a word processor's line break (U+{ord(found[0]):04X}) is read as a space, "
            "here and below. Where it ends a sentence, replace it with an ordinary line end"
        )
        warnings.warn(message, CascadeWarning, stacklevel=2)
    return bool(found)


class TextFile:
    """A file that is read once, as a pipe must be, but whose first lines can be looked at first.

    Iterating gives (line number, line) for every line.
    """

    def __init__(self, path: FilePath, encoding: str = "utf-8") -> None:
        self.name = _name(path)
        self._rest = enumerate(read_lines(path, encoding), start=1)
        self.head = list(islice(self._rest, _HEAD_LINES))

    @property
    def first(self) -> str:
        """The first line that is not blank."""
        return next((line.strip() for _, line in self.head if line.strip()), "")

    def __iter__(self) -> Iterator[tuple[int, str]]:
        return chain(self.head, self._rest)

    def error(self, line: int, problem: str) -> CascadeError:
        return CascadeError(f"{self.name}, line {line}: {problem}")


def _is_device(path: Path) -> bool:
    return path.exists() and not path.is_file() and not path.is_dir()


def _temporary_beside(target: Path) -> Path:
    return target.with_name(f".{target.name[:50]}.{uuid.uuid4().hex[:12]}.tmp")


def check_writable(path: FilePath) -> None:
    """Refuse a path that a file cannot be saved to, so that no work is done in vain."""
    if _is_device(Path(path)):
        return
    target = Path(path).resolve()
    if target.is_dir():
        raise CascadeError(f"cannot write {path}: it is a folder; expected a file name")
    if not target.parent.is_dir():
        raise CascadeError(f"cannot write {path}: the folder {target.parent} does not exist")
    if target.exists() and not os.access(target, os.W_OK):
        raise CascadeError(f"cannot write {path}: the file is read-only")
    probe = _temporary_beside(target)
    try:
        probe.touch(exist_ok=False)
    except OSError as error:
        raise CascadeError(f"cannot write {path}: {error.strerror}") from None
    probe.unlink()


@contextmanager
def atomic_write(path: FilePath, *, binary: bool = False) -> Iterator[IO[Any]]:
    """Give a stream (UTF-8 text unless `binary`) whose contents replace `path` once complete.

    A name that ends in `.gz` is compressed.
    """
    check_writable(path)
    with _naming(path), ExitStack() as stack:
        stream: Any
        if _is_device(Path(path)):
            stream = stack.enter_context(Path(path).open("wb"))
        else:
            stream = stack.enter_context(_replacing(Path(path).resolve()))
        if Path(path).suffix == ".gz":
            stream = stack.enter_context(gzip.GzipFile("", "wb", 6, stream, mtime=0))
        if not binary:
            stream = io.TextIOWrapper(stream, encoding="utf-8", newline="")
            stack.callback(stream.detach)
        yield stream


@contextmanager
def _naming(path: FilePath) -> Iterator[None]:
    """A full disk does not say which file."""
    try:
        yield
    except OSError as error:
        if error.errno and not error.filename:
            error.filename = os.fspath(path)
        raise


@contextmanager
def _replacing(target: Path) -> Iterator[IO[bytes]]:
    temporary = _temporary_beside(target)
    try:
        with temporary.open("xb") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        if target.exists():
            temporary.chmod(target.stat().st_mode)
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)
