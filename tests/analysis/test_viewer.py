import base64
import json
import re
from pathlib import Path

import numpy as np
import pytest

import cascade
from cascade import analysis

XOR = "I: 0 0 T: 0; I: 0 1 T: 1; I: 1 0 T: 1; I: 1 1 T: 0;"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, staged, text):
    monkeypatch.chdir(tmp_path)
    staged.save("m.cascade")
    text.save("t.txt")
    Path("xor.ex").write_text(XOR)
    cascade.Network("2/3/1", output="logistic").save("n.cascade")


def recorded(view=None):
    def matrix(value):
        if "bytes" not in value:
            return value
        return np.frombuffer(base64.b64decode(value["bytes"]), "<f4").reshape(-1, value["columns"])

    if view is not None:
        view.save("v.html")
    embedded = re.search('json">(.*)</script>', Path("v.html").read_text(encoding="utf-8"))[1]
    return json.loads(embedded, object_hook=matrix)


def test_the_command_takes_a_member_a_grammar_and_patterns(command):
    grammar = cascade.Grammar.load("reber")
    grammar.sample(50, seed=0).save("r.txt")
    many = cascade.Population(cascade.Predictor("2R", vocabulary=grammar.vocabulary), seeds=2)
    many.save("p.cascade")
    arguments = "view p.cascade r.txt -o v.html --member 1 --grammar reber"
    assert command(*arguments.split()) == (0, "", "")
    found = recorded()
    assert found["notes"][1] == "These are the first 40 of 50 sequences."
    part = found["frames"][0]["parts"][0]
    np.testing.assert_array_equal(part["weights"][0][1], many[1].weights["0.recurrent"])
    assert set(part["bars"]["wanted"].ravel()) == {0, 0.5, 1}

    assert command("view", "n.cascade", "xor.ex", "-o", "v.html") == (0, "", "")
    assert recorded()["frames"][0]["parts"][0]["bars"]["wanted"].ravel().tolist() == [0, 1, 1, 0]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("m.cascade t.txt -o t.txt", "is also an input"),
        ("m.cascade t.txt -o no/v.html", "does not exist"),
        ("m.cascade t.txt -o v.html --member 0", "not a population"),
        ("m.cascade t.txt -o v.html --grammar reber", "not in the vocabulary"),
        ("m.cascade xor.ex -o v.html", "holds patterns"),
        ("n.cascade xor.ex -o v.html --grammar reber", "which a Network does not predict"),
    ],
)
def test_a_mistake_gives_one_message_and_no_page(arguments, message, command):
    code, _, error = command("view", *arguments.split())
    assert code == 1 and message in error and not Path("v.html").exists()


def test_mistakes_in_python_are_named(staged, pairs):
    network, patterns = cascade.Network("2/2"), cascade.Patterns([[0, 1, 0]], [[1, 0]])
    for model, data, options, message in [
        (cascade.Grammar.load("reber"), ["B"], {}, "expected a Predictor"),
        (cascade.Predictor("2R"), ["a"], {}, "fit it"),
        (cascade.Population(network, 2), [[0]], {"member": 2}, "from 0 to 1"),
        (staged, [], {}, "empty"),
        (staged, pairs, {}, "which a Cascade does not read"),
        (staged, ["cats"], {"targets": [[0]]}, "targets= is for"),
        (staged, ["cats"], {"grammar": "reber"}, "expected a Grammar"),
        (network, patterns, {}, "3 input units"),
        (network, [[]], {}, "no steps"),
        (network, [[5]], {}, "5"),
        (network, [[0]], {"targets": [[2]]}, "expected -1 to 1"),
        (network, [[0]], {"targets": [[0, 1]]}, "1 inputs and 2 targets"),
    ]:
        with pytest.raises(cascade.CascadeError, match=message):
            analysis.view(model, data, **options)


@pytest.mark.parametrize("carried", [False, True])
def test_without_a_boundary_each_step_has_the_truth_of_the_next_word(carried):
    grammar = cascade.Grammar.parse("%boundary none\nS -> a b c | a c")
    model = cascade.Predictor("2R", boundary=None)
    model.fit(["a b c", "a c"], epochs=1, carry_context=carried)
    found = recorded(analysis.view(model, ["a b c", "a c"], grammar=grammar))
    due = [found["outputs"].get(str(unit), "-") for unit in found["due"]]
    assert ("".join(found["words"]), "".join(due)) == ("abcac", "bcac-" if carried else "bc-c-")
    none, fork = [np.nan] * 3, [0, 0.5, 0.5]
    expected = [fork, [0, 0, 1], [1, 0, 0] if carried else none, fork, none]
    np.testing.assert_allclose(found["frames"][0]["parts"][0]["bars"]["wanted"], expected)


def test_the_grammar_takes_the_models_boundary():
    grammar = cascade.Grammar.parse("%boundary STOP\nS -> a b")
    model = cascade.Predictor("2R").fit(["a b"], epochs=1)
    found = recorded(analysis.view(model, ["a b"], grammar=grammar))
    bars = found["frames"][0]["parts"][0]["bars"]
    sure = bars["units"][bars["wanted"] == 1]
    assert [found["outputs"][str(int(unit))] for unit in sure] == ["a", "b", "</s>"]


def test_units_are_numbered_as_a_lesion_numbers_them():
    net = cascade.load("n.cascade").lesion(layer=0, units=[0]).lesion(noise=0.1)
    found = recorded(analysis.view(net, cascade.Patterns.load("xor.ex")))
    rows = found["networks"][0]["weights"][0]["rows"]
    assert not found["frames"][0]["parts"][0]["weights"][0][0][rows.index("0")].any()
    assert "noise" in found["notes"][0]


def test_a_large_model_gives_a_bounded_page_that_says_what_it_lacks():
    model = cascade.Cascade("130LSTM", clusters=2, delay=99, vocabulary=map(str, range(500)))
    with pytest.warns(cascade.CascadeWarning, match="not started"):
        model.fit(["1 2"], epochs=20, keep=range(20), threads=1)
    found = recorded(analysis.view(model, ["1 2 3 " * 2000, "4"]))
    assert Path("v.html").stat().st_size < 6e6
    assert found["epochs"][0] == 0 and found["epochs"][-1] == 20
    assert found["outputs"][str(found["due"][-1])] != "</s>"
    notes = " ".join(found["notes"])
    for note in ("first 1 of 2 seq", f"first {len(found['words'])} steps", "of 21 epochs", "128"):
        assert note in notes
    assert "Stages left out" in notes
    assert found["networks"][0]["weights"][0]["title"] == "to layer 0 (first 12 of 130)"
