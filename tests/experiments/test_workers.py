import os
import pickle
import socket
import threading

import pytest

import cascade
from cascade import CascadeError
from cascade.experiments.folder import Folder
from cascade.experiments.jobs import workers

distributed = pytest.importorskip("distributed")


@pytest.fixture
def cluster():
    with distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        silence_logs=50,
    ) as made:
        yield made


def test_a_cluster_gives_the_same_bytes_even_if_a_worker_is_killed(
    cluster, command, write, small, tmp_path, monkeypatch
):
    corpus = tmp_path / "train.txt"
    cascade.Grammar.load("l3-test").sample(100, seed=0).save(corpus)
    text = small.replace('{ grammar = "l3-train", sentences = 60 }', '"train.txt"')
    text = text.replace("[model]", '[model]\nboundary = "."')
    write("from beside import ONE\ndef one(probe): return ONE", "mine.py")
    write("ONE = 1", "beside.py")
    text += '[[metric]]\nname = "mine:one"'
    drawn = '\n[[phase]]\n[[phase]]\ntrain = { grammar = "l3-train", sentences = 9 }'
    path = write("data_seeds = 6\nsave_models = true\n" + text + drawn)
    local = cascade.run(path, tmp_path / "local")

    assert (
        command("run", path, "-o", tmp_path / "a", "--scheduler", cluster.scheduler_address)[0] == 0
    )

    execute, admit, mark = workers._on_worker, Folder.admit, tmp_path / "killed"

    def doomed(pack, *rest):
        """On a worker, which dies once, before it has handed over this pack's outcomes."""
        outcome = execute(pack, *rest)
        if any(job.data_seed == 3 for job in pickle.loads(pack)) and not mark.exists():
            mark.write_text(str(os.getpid()))
            os._exit(1)
        return outcome

    def admit_and_hide_the_data(*arguments, **options):
        admit(*arguments, **options)
        corpus.unlink()  # workers must not need the files

    monkeypatch.setattr(workers, "_on_worker", doomed)
    monkeypatch.setattr(Folder, "admit", admit_and_hide_the_data)
    with distributed.Client(cluster) as client:
        remote = cascade.run(path, tmp_path / "b", scheduler=client)
        assert client.status == "running"
    assert int(mark.read_text()) != os.getpid()
    assert len({(tmp_path / n / "results.csv").read_bytes() for n in ("local", "a", "b")}) == 1
    assert remote.model(seed=1).next_word() == local.model(seed=1).next_word()


@pytest.fixture
def client():
    options = {"n_workers": 1, "threads_per_worker": 1, "host": "127.0.0.1", "silence_logs": 50}
    quiet = {"dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with distributed.Client(processes=False, protocol="tcp://", **options, **quiet) as made:
        yield made


def test_each_data_set_is_sent_once(client, tables, tmp_path, monkeypatch):
    cascade.Grammar.load("l3-test").sample(3000, seed=0).save(tmp_path / "test.txt")
    tables["data"]["test"], tables["metric"] = str(tmp_path / "test.txt"), "perplexity"
    sizes, submit = [], client.submit

    def weighed(function, content, *rest, **options):
        sizes.append(len(pickle.dumps(content)))
        return submit(function, content, *rest, **options)

    monkeypatch.setattr(client, "submit", weighed)
    cascade.run({**tables, "data_seeds": 2, "seeds_per_job": 1}, tmp_path, scheduler=client)
    assert len(sizes) == 1 + 2 + 6 and sum(size > 50_000 for size in sizes) == 1


def test_ctrl_c_stops_a_worker_in_the_middle_of_a_job(client, tables, tmp_path, monkeypatch):
    tables["training"]["epochs"] = 10**6  # many minutes
    begun, execute = threading.Event(), workers.execute

    def interrupted(_):
        assert begun.wait(60)
        raise KeyboardInterrupt

    monkeypatch.setattr(workers, "execute", lambda *job: begun.set() or execute(*job))
    monkeypatch.setattr(distributed.as_completed, "__next__", interrupted)
    with pytest.raises(KeyboardInterrupt):
        cascade.run(tables, tmp_path, scheduler=client)
    assert client.submit(abs, -1).result(timeout=60) == 1  # the only thread is free again


def test_a_worker_that_lacks_a_module_says_so():
    with pytest.raises(CascadeError, match=r"a worker lacks.*'absent'.*install it"):
        workers._unpickled(b"cabsent\nmetric\n.")


def test_an_absent_scheduler_is_a_message(tables, tmp_path, monkeypatch):
    monkeypatch.setattr(workers, "_CONNECT_SECONDS", 0.2)
    with socket.socket() as ours, pytest.raises(CascadeError, match="cannot reach the scheduler"):
        ours.bind(("127.0.0.1", 0))  # bound, but not listening
        cascade.run(tables, tmp_path, scheduler=f"tcp://127.0.0.1:{ours.getsockname()[1]}")
