import pytest

from cascade import Grammar, NGram, load
from cascade.cli import main


@pytest.fixture
def run(capsys):
    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main(list(map(str, arguments)))
        return stop.value.code, *capsys.readouterr()

    return run


def test_it_prints_what_python_samples(run):
    code, out, err = run("sample", "l2-train", "-n", 5, "--seed", 2, "--max-length", 6)
    expected = Grammar.load("l2-train").sample(5, seed=2, max_length=6)
    assert (code, err) == (0, "")
    assert [line.split() for line in out.splitlines()] == list(expected)


def test_a_test_set_can_avoid_the_training_set(run, tmp_path):
    (tmp_path / "g").write_text("S -> a | b | c")
    (tmp_path / "train").write_text("b\n")
    _, out, _ = run(
        "sample", tmp_path / "g", "-n", 2, "--distinct", "--exclude", tmp_path / "train"
    )
    assert sorted(out.split()) == ["a", "c"]


def test_warnings_and_mistakes_go_to_standard_error(run, tmp_path):
    (tmp_path / "g").write_text("S -> S S | a\nT -> b")
    code, out, err = run("sample", tmp_path / "g")
    assert (code, out) == (1, "")
    assert [line.split(":")[0] for line in err.splitlines()] == ["warning", "error"]
    assert "--max-length" in err


def test_empty_sentences_reach_training_and_come_back_from_generate(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "g").write_text("S -> a | ''")
    _, out, err = run("sample", "g", "-n", 200, "--seed", 0)
    assert (set(out.splitlines()), err) == ({"a", "</s>"}, "")
    (tmp_path / "text").write_text(out)
    NGram(2, smoothing=None).fit(tmp_path / "text").save("m")
    assert load("m").next_word()["</s>"] == pytest.approx(out.count("</s>") / 200)
    assert set(run("generate", "m", "-n", 20, "--seed", 0)[1].splitlines()) == {"a", "</s>"}
