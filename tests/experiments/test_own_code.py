import pickle
import sys

import numpy as np
import pytest

import cascade
from cascade import CascadeError
from cascade.experiments.jobs import job

FILE = """seeds = [5, 3]
data.train = { source = "mine:text", times = 2 }
model.hidden = "2R"
training.epochs = 2
metric = ["mine:score", "perplexity"]
"""
TEXT = "def text(request, times: int = 1):\n    return ['a b', ['b', 'a']] * times\n"


@pytest.fixture
def run(write, tmp_path):
    def run(score="1", more="", file=FILE, output="out"):
        write(f"{TEXT}def score(probe):\n    return {score}\n{more}", "mine.py")
        return cascade.run(write(file), tmp_path / output, threads=1).table

    return run


@pytest.mark.parametrize(
    "score",
    [
        "[each.perplexity(probe.test.data) for each in probe.members]",
        "(each.perplexity(probe.test.data) for each in probe.members)",
        "probe.part.perplexity(probe.test.data)[::-1]",
        "probe.part.perplexity(probe.test.data).set_index('seed')['perplexity'][::-1]",
        "{'score': probe.part.perplexity(probe.test.data)}",
        "probe.part.perplexity(probe.test.data)[['perplexity']].to_numpy()",
    ],
)
def test_a_metric_may_give_its_members_numbers_in_any_usual_form(score, run):
    found = run(score).pivot(index="seed", columns="metric", values="value")
    assert list(found["score"]) == pytest.approx(list(found["perplexity"]))
    assert found["score"].is_unique


def test_a_network_trains_on_a_users_source_after_their_action(write, tmp_path):
    code = """from __future__ import annotations
import numpy as np
from beside import STEPS

def echo(request: NotImported, *, size: float):
    inputs = np.random.default_rng(request.seed).normal(0, size, (4, STEPS, 1))
    return inputs, -inputs

def clear(scene, **options):
    scene.model.set_weights({"0.bias": np.full(2, options["bias"])})
    return "done"

def first(probe):
    return [net.weights["0.bias"][0] for net in probe.members]
"""
    write(code, "mine.py"), write("STEPS = 3", "beside.py")
    text = """seeds = 2
        data.train = { source = "mine:echo", size = 1 }
        data.valid = { source = "mine:echo", size = 1 }
        model = { architecture = "1/2R/1", output = "linear" }
        phase = { epochs = 2, before = { name = "mine:clear", bias = 0.25 } }
        metric = ["mine:first", "loss"]"""
    results = cascade.run(write(text), tmp_path / "out")
    network = cascade.Network("1/2R/1", output="linear", seed=1, kernels="lanes")
    network.set_weights({"0.bias": [0.25, 0.25]})
    inputs = np.random.default_rng(0).normal(0, 1, (4, 3, 1))
    found = results.table.query("seed == 1").set_index("metric")["value"]
    assert found["first"] == network.fit(inputs, -inputs, epochs=2).weights["0.bias"][0]
    assert found["valid_loss"] > 0
    assert list(results.record["small"]["files"]) == ["beside.py", "mine.py"]
    assert not {"mine", "beside"} & set(sys.modules)


def test_lists_and_text_stand_for_the_types_that_a_file_lacks(run, write):
    code = """from pathlib import Path
def text(request, span: tuple[int, int], words: set[str], file: Path):
    assert (span, words, file) == ((1, 2), {"a"}, Path("b.txt"))
    return request.path(file).read_text().splitlines()"""
    write("a b c", "b.txt")
    file = FILE.replace("times = 2", 'span = [1, 2], words = ["a"], file = "b.txt"')
    table = run("len(next(iter(probe.test.data)))", code, file)
    assert set(table.query("metric == 'score'")["value"]) == {3}
    with pytest.raises(CascadeError, match=r"line 2: .*span is '2'"):
        run(more=code, file=file.replace("[1, 2]", '[1, "2"]'), output="other")


def test_a_networks_stages_are_measured_part_by_part(run):
    text = FILE.replace('hidden = "2R"', 'architecture = "2/2R/2"').replace(', "perplexity"', "")
    source = "def text(request, times): return [[0, 1, 0]] * times, [[1, 0, 1]] * times"
    score = "[each.forward([0])[0, 1] for each in probe.members]"
    text += "model.gate = 'uniform'\nmodel.stages = [{ classes = [0, 1], name = 'c' }]"
    found = run(score, source, text)
    primary, stage, gate = found.query("seed == 3")["value"]
    assert primary != stage and gate == pytest.approx((primary + stage) / 2)


def test_a_metric_may_give_nothing(command, run, tmp_path):
    assert run("None", file=FILE.replace(', "perplexity"', "")).empty
    assert command("run", tmp_path / "small.toml", "-o", tmp_path / "out", "--report")[0] == 0


def test_edited_code_is_read_afresh_and_never_mixed_with_old_results(run):
    assert set(run("1").query("metric == 'score'")["value"]) == {1}
    with pytest.raises(CascadeError, match=r"mine\.py has changed"):
        run("2")
    assert set(run("2", output="other").query("metric == 'score'")["value"]) == {2}


def test_a_metric_that_fails_after_training_loses_none_of_it(write, tmp_path, monkeypatch):
    write(TEXT, "mine.py"), write("score = lambda probe: 1 / (2 - probe.epoch)", "late.py")
    path = write(FILE.replace("mine:score", "late:score"))
    with pytest.raises(CascadeError, match=r"ZeroDivisionError.*are kept"):
        cascade.run(path, tmp_path / "out")
    kept = cascade.Results(tmp_path / "out")
    assert list(kept.table["status"]) == ["ok", "failed"] * 2 and kept.model(seed=3).epochs == 2

    write("score = lambda probe: probe.epoch", "late.py")
    cascade.run(path, tmp_path / "clean")
    monkeypatch.setattr(job._Run, "_fit", None)
    cascade.run(path, tmp_path / "out")
    assert len({(tmp_path / name / "results.csv").read_bytes() for name in ("out", "clean")}) == 1


def test_a_stages_metric_may_fail_on_the_primary_that_stands_in_for_it(run):
    text = FILE.replace('"mine:score"', '{ name = "mine:score", parts = 2 }')
    table = run(
        "probe.part.segment('a').shape[1]", file=text + "model.clusters = 2\nmodel.delay = 0"
    )
    assert list(table.query("metric == 'score'")["value"]) == [2, 2]


def test_an_entry_point_adds_a_name_but_replaces_none(run, write, tmp_path, monkeypatch):
    (tmp_path / "site/theirs-1.dist-info").mkdir(parents=True)
    write("Name: theirs\nVersion: 1\n", "site/theirs-1.dist-info/METADATA")
    points = "[cascade.metrics]\nseven = their_metrics:f\nperplexity = their_metrics:f\n"
    write(points, "site/theirs-1.dist-info/entry_points.txt")
    write("def f(probe):\n    return 7", "site/their_metrics.py")
    monkeypatch.syspath_prepend(tmp_path / "site")
    table = run(file=FILE.replace("mine:score", "seven"))
    assert set(table.query("value == 7")["metric"]) == {"seven"}


def test_opening_results_runs_no_code_that_they_name(run, tables, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    table = run(more="open('ran', 'w').close()", file="save_models = true\n" + FILE)
    (tmp_path / "ran").unlink()
    results = pickle.loads(pickle.dumps(cascade.Results("out")))
    assert results.table.equals(table) and results.model().seed == 5
    cascade.run(tables, "out")  # which writes their rows again
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"score": "[1, 2, 3]"}, r"'mine:score' returned \[1, 2, 3\]; expected one number"),
        ({"score": "'good'"}, "returned 'good'"),
        ({"score": "1 / 0"}, r"raised ZeroDivisionError.*mine\.py, line 4"),
        ({"more": "import absent"}, r"importing it raised ModuleNotFound.*line 5"),
        ({"more": "def ("}, r"SyntaxError.*line 5"),
        ({"more": "raise SystemExit(2)"}, "importing it raised SystemExit"),
        ({"file": FILE.replace("perplexity", "accuracy")}, "metric 'accuracy' needs minimal pairs"),
        ({"more": "score = 3"}, "expected a function"),
        ({"more": "def score(): pass"}, "takes one argument"),
        ({"more": "def text(request, times): pass"}, "returned None"),
        ({"more": "def text(request, times): return 3"}, "found int to train a Predictor"),
        ({"file": FILE.replace("mine:score", "mine:scor")}, "line 5.*no attribute 'scor'"),
        ({"file": FILE.replace("mine:score", "min:score")}, "named 'min'.*installed or in"),
        ({"file": FILE.replace("mine:score", "mine.py:score")}, "such as mine:f"),
        ({"file": FILE.replace("times = 2", "time = 2")}, "did you mean 'times'"),
        ({"file": FILE.replace("times = 2", 'times = "2"')}, "times is '2'; expected a valid int"),
        (
            {"file": FILE + 'phase.after = "mine:one"', "more": "one = lambda s: s.model[0]"},
            "expected nothing, or a Population",
        ),
    ],
)
def test_a_mistake_in_a_users_code_is_named(change, message, run):
    with pytest.raises(CascadeError, match=message):
        run(**change)
