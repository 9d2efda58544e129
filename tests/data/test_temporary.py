"""Python writes text and the core writes models. Each follows the same rules."""

import os
import subprocess
import sys

import pytest

import cascade
from cascade.data.outputs import atomic_write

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
