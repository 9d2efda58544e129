import re
import signal
import sys

import pytest

from cascade.cli import main

WINDOWS = sys.platform == "win32"
collect_ignore = ["embedding", "test_docs.py"] if WINDOWS else []  # they drive POSIX tools


def pytest_runtest_setup(item):
    if WINDOWS and item.get_closest_marker("posix"):
        pytest.skip("needs POSIX")


@pytest.fixture(autouse=True, scope="session")
def _ctrl_c_is_heard():
    """A shell's background job starts with SIGINT ignored, and would pass that to its children."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.fixture(scope="session")
def choices():
    """Equal to the one line in which `cascade train` says what it chose, and to nothing else."""

    class Choices:
        def __eq__(self, text):
            rule = r"batch_size \d+, learning_rate [\d.]+, weight_decay [\d.]+, dropout [\d.]+"
            return bool(re.fullmatch(rf"[\dA-Z/]+: \d+ epoch\(s\), {rule}\n", text))

    return Choices()


@pytest.fixture
def command(capsys):
    def command(*arguments):
        with pytest.raises(SystemExit) as end:
            main(list(map(str, arguments)))
        return end.value.code, *capsys.readouterr()

    return command
