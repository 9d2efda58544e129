import pytest

from cascade import Grammar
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


def test_empty_sentences_are_pointed_out(run, tmp_path):
    (tmp_path / "g").write_text("S -> a | ''")
    _, out, err = run("sample", tmp_path / "g", "-n", 20)
    assert out.count("\n") == 20
    assert "--min-length 1" in err
