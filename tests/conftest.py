import re
import signal
import sys

import numpy as np
import pytest

import cascade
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


@pytest.fixture(params=cascade.info()["available_isas"], scope="module")
def isa(request):
    """Runs the test on every instruction set that this machine has."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CASCADE_ISA", request.param)
        assert cascade.info()["isa"] == request.param
        yield request.param


@pytest.fixture(scope="session")
def sentences():
    """Noun verb noun, with a relative clause now and then."""
    random = np.random.default_rng(0)
    nouns, verbs = ["dogs", "cats", "boys", "girls"], ["chase", "see", "love"]
    made = []
    for _ in range(200):
        words = [random.choice(nouns), random.choice(verbs), random.choice(nouns)]
        if random.random() < 0.3:
            words += ["who", random.choice(verbs), random.choice(nouns)]
        made.append(" ".join(words))
    return cascade.Corpus(made)


@pytest.fixture(scope="session")
def same_bits():
    def check(a, b):
        pairs = [(a.weights, b.weights)]
        for name in a.stages if isinstance(a, cascade.Cascade) else []:
            x, y = a.stage(name), b.stage(name)
            pairs += [(x.weights, y.weights), (x.associator_weights, y.associator_weights)]
            pairs += [({"prototypes": x.prototypes}, {"prototypes": y.prototypes})]
        for first, second in pairs:
            assert first.keys() == second.keys()
            for key in first:
                np.testing.assert_array_equal(first[key], second[key], err_msg=key)
        assert a.history.equals(b.history)

    return check
