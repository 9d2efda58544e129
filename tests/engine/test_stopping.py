"""Ctrl-C in the middle of one long piece of work, and Python's exit in the middle of a fit."""

import signal
import subprocess
import sys
import textwrap
from contextlib import nullcontext

import numpy as np
import pytest

import cascade
from cascade.engine import fitting


def run(program):
    """The time limit only turns a hang into a failure."""
    source = "import signal, threading, time, numpy as np, cascade\n" + textwrap.dedent(program)
    return subprocess.run(
        [sys.executable, "-c", source], capture_output=True, text=True, timeout=60, check=False
    )


@pytest.mark.parametrize(
    "endless",
    [
        "cascade.KMeans(1024).fit(points)",
        "cascade.Population(cascade.Network('2/1500R/2', init='orthogonal'), 1000).weights",
        "cascade.Network('2/1000R/2').fit(ids, ids, epochs=1, window=10_000)",
    ],
    ids=["k-means", "orthogonal", "one update"],
)
def test_ctrl_c_stops_work_that_would_take_many_minutes(endless):
    done = run(f"""
        points = np.random.default_rng(0).random((16_384, 1000), np.float32)
        ids = np.zeros((1, 10_000), int)
        threading.Timer(0.5, signal.raise_signal, [signal.SIGINT]).start()
        try:
            {endless}
        except KeyboardInterrupt:
            print("stopped")
        """)
    assert done.stdout == "stopped\n", done.stderr


def test_an_update_that_is_cut_short_resumes_with_the_same_bits(same_bits, monkeypatch):
    ids = np.random.default_rng(0).integers(3, size=(1, 8000))
    whole, halted = (cascade.Network("3/256LSTM/3") for _ in range(2))
    before = halted.weights["0.recurrent"]
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        interrupt = nullcontext(lambda done, loss: signal.raise_signal(signal.SIGINT))
        patch.setattr(fitting, "progress_bar", lambda steps, wanted: interrupt)
        halted.fit(ids, ids, epochs=1, update_every=None)
    assert np.array_equal(halted.weights["0.recurrent"], before)
    same_bits(halted.resume(ids, ids), whole.fit(ids, ids, epochs=1, update_every=None))


@pytest.mark.parametrize(
    "work", ["model.fit(ids, ids, epochs=10**8)", "while True: model.forward(ids[0])"]
)
def test_python_can_exit_while_a_daemon_thread_works(work):
    done = run(f"""
        ids = np.zeros((20, 50), int)
        model = cascade.Network("2/4R/2")
        def work():
            {work}
        threading.Thread(target=work, daemon=True).start()
        time.sleep(0.3)

        class Slow:  # keeps Python finalising until the thread has wanted the GIL
            def __del__(self, lock=threading.Lock()):
                with lock:  # on Windows, time.sleep no longer works by then
                    lock.acquire(timeout=0.3)
        import sys, types
        sys.modules["slow"] = types.ModuleType("slow")
        sys.modules["slow"].slow = Slow()
        """)
    assert (done.returncode, done.stderr) == (0, "")
