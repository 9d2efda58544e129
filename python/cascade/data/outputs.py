"""Writing files: never half of one, and never over a file of another kind."""

import io
import lzma
import os
import re
import socket
import sys
import time
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from enum import Enum
from itertools import islice
from pathlib import Path
from typing import IO, Any
from zipfile import BadZipFile, ZipFile

from cascade.data.readers.files import COMPRESSIONS, MODEL_MAGIC, FilePath, compression_of
from cascade.errors import CascadeError

if sys.platform != "win32":
    import fcntl

OVERWRITE = "--overwrite (overwrite=True)"
WORKBOOK_AUTHOR = "cascade"  # a spreadsheet that saves the workbook again puts its user's name
_START = 1 << 16  # bytes
_RESERVED = re.compile(r'(con|prn|aux|nul|com[1-9]|lpt[1-9]) *(\..*)?|.*[<>:"|?*].*', re.IGNORECASE)
_TEMPORARY = re.compile(r"\.cascade-(?P<process>\d{1,9})-\w+-(?P<host>\w*)\.tmp")
_HOST = re.sub(rb"\W", b"_", os.fsencode(socket.gethostname())).decode()
_MOST_SEARCHED = 1000  # files of a folder, so that a save takes no longer in a crowded one
_DAY = 24 * 3600  # seconds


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


def is_reserved(name: str) -> bool:
    """Whether Windows has no file of this name, as with `aux`, `aux.csv` and `why?`."""
    return bool(_RESERVED.fullmatch(name))


def _is_device(path: Path) -> bool:
    return path.exists() and not path.is_file() and not path.is_dir()


def check_writable(path: FilePath) -> None:
    """Refuse a path that a file cannot be saved to, so that no work is done in vain."""
    if obstacle := _obstacle(Path(path)):
        raise CascadeError(f"cannot write {path}: {obstacle}")


def _obstacle(path: Path) -> str | None:
    if sys.platform == "win32" and is_reserved(path.name) and path.name.lower() != "nul":
        return f"Windows allows no file to be named {path.name}"
    if _is_device(path):
        return None
    target = path.resolve()
    if target.is_dir():
        return "is a folder; expected a file name"
    if not target.parent.is_dir():
        return f"the folder {target.parent} does not exist"
    if target.exists() and not os.access(target, os.W_OK):
        return "the file is read-only"
    if sys.platform == "win32" and target.exists():
        try:
            _rename(target, target)
        except PermissionError:
            return "a program such as Excel has it open; close it there"
    try:
        with _temporary_file(target.parent):
            return None
    except OSError as error:
        return error.strerror


@contextmanager
def atomic_write(path: FilePath, *, binary: bool = False) -> Iterator[IO[Any]]:
    """Give a stream (UTF-8 text unless `binary`) whose contents replace `path` once complete.

    A name that ends in `.gz`, `.bz2` or `.xz` is compressed.
    """
    check_writable(path)
    file = Path(path)
    try:
        with ExitStack() as stack:
            opened = file.open("wb") if _is_device(file) else _replacing(file.resolve())
            stream: Any = stack.enter_context(opened)
            if compression := COMPRESSIONS.get(file.suffix):
                stream = stack.enter_context(compression.open(stream, "wb"))
            if not binary:
                stream = io.TextIOWrapper(stream, encoding="utf-8", newline="")
                stack.callback(stream.detach)
            yield stream
    except OSError as error:
        if error.errno and not error.filename:  # a full disk does not say which file
            error.filename = os.fspath(path)
        raise


@contextmanager
def _replacing(target: Path) -> Iterator[IO[bytes]]:
    _remove_abandoned(target.parent)
    with _temporary_file(target.parent) as stream:
        yield stream
        if target.exists():
            Path(stream.name).chmod(target.stat().st_mode)
        stream.flush()
        os.fsync(stream.fileno())
        if sys.platform == "win32":  # it renames no open file
            stream.close()
        _rename(Path(stream.name), target)


def _rename(source: Path, target: Path) -> None:
    if sys.platform == "win32":
        for _ in range(20):  # a virus scanner may have either file open for a moment
            with suppress(PermissionError):
                source.replace(target)
                return
            time.sleep(0.05)
    source.replace(target)


@contextmanager
def _temporary_file(folder: Path) -> Iterator[IO[bytes]]:
    """It is named and locked as the core's are, so that each removes what the other has left."""
    path = folder / f".cascade-{os.getpid()}-{os.urandom(6).hex()}-{_HOST}.tmp"
    try:
        with path.open("xb") as stream:
            _take_lock(stream)
            yield stream
    finally:
        path.unlink(missing_ok=True)


def _take_lock(stream: IO[bytes]) -> bool:
    """False if another process holds it. Windows needs none, since it removes no open file."""
    if sys.platform != "win32":
        try:
            fcntl.flock(stream, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:  # not every file system has locks
            return not isinstance(error, BlockingIOError)
    return True


def _remove_abandoned(folder: Path) -> None:
    """Remove the temporary files of killed writers. A save must not fail over this."""
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in islice(entries, _MOST_SEARCHED):
            with suppress(OSError):
                if _is_abandoned(entry):
                    Path(entry).unlink()


def _is_abandoned(entry: os.DirEntry[str]) -> bool:
    name = _TEMPORARY.fullmatch(entry.name)
    if name is None or not entry.is_file(follow_symlinks=False):
        return False
    from psutil import pid_exists

    has_died = name["host"] == _HOST and not pid_exists(int(name["process"]))
    if not has_died and time.time() - entry.stat().st_mtime < _DAY:
        return False
    # Its writer may be suspended, or in a container with process ids of its own.
    with Path(entry).open("r+b") as stream:
        return _take_lock(stream)
