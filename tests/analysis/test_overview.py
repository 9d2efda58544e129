import base64
import html
import re
from pathlib import Path

import numpy as np
import pytest

import cascade
from cascade.analysis import analyze
from cascade.cli import main


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, staged, text):
    monkeypatch.chdir(tmp_path)
    staged.save("m.cascade")
    text.save("t.txt")


@pytest.fixture
def run(capsys):
    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main(["analyze", *arguments])
        return stop.value.code, capsys.readouterr().err

    return run


def read():
    page = Path("a.html").read_text(encoding="utf-8")
    images = re.findall(r'base64,([^"]+)"', page)
    return page, html.unescape(b"".join(map(base64.b64decode, images)).decode())


def test_the_command_writes_one_page_in_which_words_stay_text(run):
    Path("c.csv").write_text("\ufeffMy classes\r\nWord;Class\r\n\r\ncats;N\r\ndogs;N\r\n", "utf-8")
    options = ["--part", "lumped", "--classes", "c.csv", "--hold", "$x_1$ <script>"]
    assert run("m.cascade", "t.txt", "-o", "a.html", *options) == (0, "")
    page, drawn = read()
    assert "<script" not in page and "<td>$x_1$ &lt;script&gt;</td>" in page
    assert ">$x_1$ <script>: " in drawn
    assert "<td>N</td>" in page and "Primary network" not in page
    assert not re.search(r'(src|href)="(?!data:|#)', page)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("m.cascade t.txt -o t.txt", "is also an input"),
        ("m.cascade t.txt -o no/a.html", "does not exist"),
        ("m.cascade t.txt -o a.html --part 4", "found the part '4'"),
        ("m.cascade t.txt -o a.html --part 3 --hold zebras", "'zebras' is not in the vocabulary"),
        ("m.cascade t.txt -o a.html --classes twice.csv", "line 3: found 'cats' in 'V' and in 'N'"),
        ("m.cascade t.txt -o a.html --classes t.txt", "word"),
        ("m.cascade t.txt -o a.html --grammar anbn", "the data has none of them"),
        ("n.cascade t.txt -o a.html --format text", "expected one of lens"),
    ],
)
def test_a_mistake_gives_one_message_and_no_page(arguments, message, run):
    Path("twice.csv").write_text("word,class\ncats,N\ncats,V\n")
    cascade.Network("2/2R/2").save("n.cascade")
    code, error = run(*arguments.split())
    assert code == 1 and message in error and not Path("a.html").exists()


def test_a_population_shows_all_curves_and_skips_a_stage_that_waits():
    model = cascade.Cascade("1R", clusters=2, delay=9, boundary=None)
    analyze(cascade.Population(model, 3).fit(["a b", "b"], epochs=2), ["a b"], "a.html")
    page = read()[0]
    assert "intervals over seeds" in page and "attractor" in page
    assert page.count("Stage 2") == page.count("Stage 2 has not started") == 1


def test_a_transducer_and_a_network_of_vectors(pairs):
    analyze(cascade.Transducer("3R", vocabulary=pairs), pairs, "a.html")
    page, drawn = read()
    assert "<td>(none)</td>" in page and "4 rev→a" in drawn
    analyze(cascade.Network("2/3R/1", output="logistic"), np.eye(2)[None], "a.html")
    assert "Dynamics" in read()[0]


def test_gated_cells_get_their_dynamics(text):
    model = cascade.Cascade("3LSTM", clusters=2, cascade_hidden="2GRU", boundary=".").fit(text)
    analyze(model, text[:20], "a.html", held=["cats"])
    assert "attractor" in read()[0]


def test_the_command_reads_patterns(run):
    Path("one.ex").write_text("name: left I: 1 0 T: 0; name: right I: 0 1 T: 1;")
    cascade.Network("2/3/1", output="logistic").save("n.cascade")
    assert run("n.cascade", "one.ex", "-o", "a.html") == (0, "")
    assert ">right<" in read()[1]

    Path("two.ex").write_text("name: up 2 i: 0 t: 0 i: 1 t: 1; name: down 2 i: 1 t: 0 i: 0 t: 1;")
    cascade.Network("4/2R/2").save("n.cascade")
    arguments = ["n.cascade", "two.ex", "-o", "a.html"]
    assert run(*arguments) == (0, "")
    assert run(*arguments, "--sentence", "down", "--hold", "3 2") == (0, "")
    page, drawn = read()
    assert "<td>3 2</td>" in page and ">1 1<" in drawn
    assert "no example named 'in'" in run(*arguments, "--sentence", "in")[1]
    assert "input units" in run(*arguments, "--hold", "up")[1]


def test_patterns_carry_the_context_if_the_fit_did():
    patterns = cascade.Patterns([[1, 0], [0, 1]], [[0], [1]], names="ab")
    network = cascade.Network("2/1R/1", output="logistic")
    network.fit(patterns, epochs=1, carry_context=True)
    states = cascade.analysis.hidden_states(network, patterns)
    assert states[["sentence", "example", "word"]].to_numpy().tolist() == [
        [1, "a", "0"],
        [2, "b", "1"],
    ]
    expected = network.forward([0, 1], return_hidden=True)[1][0]
    np.testing.assert_allclose(states[["unit_1"]], expected)
