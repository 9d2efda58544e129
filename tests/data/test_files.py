import bz2
import gzip
import lzma
import sys
import tarfile
import unicodedata
from pathlib import Path

import pytest

from cascade import CascadeError, CascadeWarning, Grammar
from cascade.data.outputs import atomic_write, check_writable, is_reserved
from cascade.data.readers import files
from cascade.data.readers.files import read_lines


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_another_encoding_is_refused_with_the_option_that_reads_it(write, encoding):
    text = "tea\ncake" if encoding == "utf-16-le" else "tea\ncafé"
    path = write(text.encode(encoding))
    with pytest.raises(CascadeError, match=f"--encoding {encoding}( |$)"):
        list(read_lines(path))
    assert list(read_lines(path, encoding)) == text.split()


def test_the_line_of_a_bad_byte_is_named_far_into_a_file(write):
    with pytest.raises(CascadeError, match="line 9001: found the byte 0xe9"):
        list(read_lines(write(b"some words\n" * 9000 + b"caf\xe9\nmore\n")))


@pytest.mark.parametrize("name", ["klingon", "hex"])
def test_an_unknown_encoding_is_named(write, name):
    with pytest.raises(CascadeError, match=f"unknown encoding '{name}'"):
        list(read_lines(write("a"), name))


def test_a_truncated_gzip_file_is_refused(write):
    with pytest.raises(CascadeError, match="damaged gzip"):
        list(read_lines(write(gzip.compress(b"a b c\n" * 100)[:-10])))


def test_a_line_past_the_limit_is_refused(write, monkeypatch):
    monkeypatch.setattr(files, "MAX_LINE_LENGTH", 5)
    with pytest.raises(CascadeError, match="line 2: longer than the limit of 5"):
        list(read_lines(write("12345\n123456\n")))


def test_a_failed_write_leaves_the_old_file_and_nothing_else(write, tmp_path):
    path = write("old")
    with pytest.raises(OSError, match="full"), atomic_write(path) as stream:
        stream.write("new")
        raise OSError("full")
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.posix
def test_writing_keeps_a_link_and_the_files_mode(write, tmp_path):
    path, link = write("old"), tmp_path / "link"
    path.chmod(0o600)
    link.symlink_to(path)
    with atomic_write(link) as stream:
        stream.write("new")
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", 0o600)


def test_an_unwritable_path_is_refused_with_the_cause(tmp_path):
    with pytest.raises(CascadeError, match="is a folder"):
        check_writable(tmp_path)
    with pytest.raises(CascadeError, match="does not exist"):
        check_writable(tmp_path / "missing" / "file")


@pytest.mark.parametrize("name", ["aux", "CON.csv", "lpt1.tar.gz", "why?.csv", "12:30.csv"])
def test_a_name_that_windows_cannot_have_is_refused_only_there(tmp_path, name):
    assert is_reserved(name) and not is_reserved("auxiliary.csv")
    if sys.platform == "win32":
        with pytest.raises(CascadeError, match="Windows allows no file to be named"):
            check_writable(tmp_path / name)
    else:
        check_writable(tmp_path / name)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize(
    ("start", "kind"),
    [
        (b"PK\x03\x04\x14\0\x80", ".xlsx or .docx"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1", ".xls or .doc"),
        (b"{\\rtf1\\ansi dogs sleep\\par}", "Rich Text"),
        (b"%PDF-1.4\n%\xe2\xe3", "PDF"),
        (b"CASCADE\0\x01\x84", "a model file"),
    ],
)
def test_a_file_that_is_not_text_is_named_for_what_it_is(write, start, kind, encoding):
    with pytest.raises(CascadeError, match=f"expected a text file, found .*{kind}"):
        list(read_lines(write(start), encoding))


@pytest.mark.parametrize("mark", ["\v", "\u2028", "\u2029"])
def test_a_word_processors_break_between_words_gets_one_warning(write, mark):
    lines = [f"a{mark}", f"b{mark}c", f"d{mark}e"]
    with pytest.warns(CascadeWarning, match=rf"line 2: .*U\+{ord(mark):04X}") as caught:
        assert list(read_lines(write("\n".join(lines)))) == lines
    assert len(caught) == 1


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_device_is_named():
    with pytest.raises(OSError, match="/dev/full"), atomic_write("/dev/full") as stream:
        stream.write("new")


def test_a_file_marked_as_utf8_is_not_read_in_another_encoding(write):
    path = write("café".encode("utf-8-sig"))
    with pytest.raises(CascadeError, match="marked as UTF-8, but the encoding given is cp1252"):
        list(read_lines(path, "cp1252"))
    assert list(read_lines(path, "UTF8")) == list(read_lines(path, "utf_8_sig")) == ["café"]


@pytest.mark.parametrize(("kind", "module"), [("bzip2", bz2), ("xz", lzma)])
def test_any_damaged_compressed_file_is_refused(write, kind, module):
    whole = module.compress(b"a b c\n" * 100)
    for damaged in (whole[:-10], whole[:20] + bytes(30)):
        with pytest.raises(CascadeError, match=f"damaged {kind}"):
            list(read_lines(write(damaged)))


def test_what_a_compressed_file_holds_is_checked(write, tmp_path):
    with tarfile.open(tmp_path / "all.tar.xz", "w:xz") as archive:
        archive.add(write("a b"), "data.txt")
    with pytest.raises(CascadeError, match="found a tar archive"):
        list(read_lines(tmp_path / "all.tar.xz"))
    assert list(read_lines(write("BZh9 a"))) == ["BZh9 a"]


@pytest.mark.parametrize(("saved", "typed"), [("NFD", "NFC"), ("NFC", "NFD")])
def test_a_name_is_found_however_its_accents_are_composed(tmp_path, saved, typed):
    there, asked = (tmp_path / unicodedata.normalize(form, "é/ñ") for form in (saved, typed))
    there.parent.mkdir()
    there.write_text("S -> a")
    assert list(read_lines(asked)) == ["S -> a"]
    assert Grammar.load(asked) == Grammar.parse("S -> a")
    with pytest.raises(FileNotFoundError):
        list(read_lines(asked.with_name("ü")))
