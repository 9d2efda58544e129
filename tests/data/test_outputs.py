import os
import subprocess
import sys
from pathlib import Path

import pytest

import cascade
from cascade import CascadeError
from cascade.data.outputs import atomic_write, check_writable, is_reserved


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


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_device_is_named():
    with pytest.raises(OSError, match="/dev/full"), atomic_write("/dev/full") as stream:
        stream.write("new")


KILLED = """
import os, sys
from cascade.data.outputs import atomic_write
with atomic_write(sys.argv[1]):
    os._exit(1)
"""


@pytest.fixture(scope="module")
def dead_writers_name(tmp_path_factory):
    folder = tmp_path_factory.mktemp("killed")
    subprocess.run([sys.executable, "-c", KILLED, folder / "out"], check=False)
    (left,) = folder.iterdir()
    return left.name


@pytest.fixture(params=["text", "model"])
def save(request, tmp_path):
    saved = cascade.Corpus(["a"]) if request.param == "text" else cascade.Network("2/2/2")
    return lambda: saved.save(tmp_path / "saved")


def test_a_save_removes_what_a_killed_one_left(save, write, dead_writers_name):
    left = write("half", dead_writers_name)
    save()
    assert [path.name for path in left.parent.iterdir()] == ["saved"]


def test_a_live_writers_file_stays_however_old(save, tmp_path):
    with atomic_write(tmp_path / "slow") as stream:
        (temporary,) = tmp_path.iterdir()
        save()
        os.utime(temporary, (0, 0))
        save()
        stream.write("whole")
    assert (tmp_path / "slow").read_text() == "whole"


def test_a_locked_file_stays_though_its_process_is_not_seen(save, write, dead_writers_name):
    left = write("half", dead_writers_name)
    with left.open("ab") as stream:
        if sys.platform != "win32":
            import fcntl

            fcntl.flock(stream, fcntl.LOCK_EX)
        save()
    assert left.exists()


def test_another_machines_file_stays_for_a_day(save, write):
    name = ".cascade-99999999-0-elsewhere.tmp"
    left, users = write("half", name), write("mine", ".cascade-notes.tmp")
    save()
    assert left.exists()
    for path in (left, users):
        os.utime(path, (0, 0))
    save()
    assert (left.exists(), users.exists()) == (False, True)


@pytest.mark.skipif(sys.platform != "win32", reason="only Windows keeps an open file in place")
def test_a_file_that_another_program_has_open_is_refused_and_stays(save, write):
    path = write("old", "saved")
    with path.open(), pytest.raises(cascade.CascadeError, match="Excel has it open"):
        save()
    assert [each.read_text() for each in path.parent.iterdir()] == ["old"]
    save()
    assert path.read_bytes() != b"old"
