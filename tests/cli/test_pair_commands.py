import json
from pathlib import Path

import pytest

import cascade
from cascade.cli import main

PAIRS = "a b same\ta b\na b back\tb a\nb b a back\ta b b\nb same\tb\n"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    def run(command):
        with pytest.raises(SystemExit) as stop:
            main(command.split())
        return (stop.value.code, *capsys.readouterr())

    monkeypatch.chdir(tmp_path)
    Path("p.tsv").write_text(PAIRS)
    Path("t.txt").write_text("a b\n")
    assert run("train p.tsv -o m.cascade --hidden 16R --feedback --hold-cue --threads 1")[0] == 0
    return run


def test_train_makes_a_transducer_and_evaluate_breaks_its_scores_down(run):
    assert cascade.load("m.cascade").architecture == "7/16R/3"
    Path("test.tsv").write_text("a b back\tb a\nb same\ta\n")
    Path("g.cfg").write_text("S -> W | W W \n W -> 'a' | 'b'")
    code, out, _ = run(
        "evaluate m.cascade test.tsv --json --train p.tsv --classes g.cfg --grammar g.cfg"
    )
    found = json.loads(out)
    assert [found[key] for key in ("exact", "first_word", "up_to_class", "well_formed")] == [
        0.5,
        0.5,
        1,
        1,
    ]
    assert (found["by_cue"]["same"]["exact"], found["by_length"]["2"]["exact"]) == (0, 1)
    assert (code, found["by_seen"]["true"]["pairs"]) == (0, 2)
    assert "by_cue" in run("evaluate m.cascade test.tsv")[1]


@pytest.mark.parametrize(
    "text",
    [
        "a b back\nb same\n",
        "\ufeffa b back \r\n\r\nb  same",
        "a b\tback\nb\tsame\n",
        "a b,back\nb,same\n",
        "My items\nCue;Source\nback;a b\nsame;b\n",
        "a b back\tx\nb same\tx\n",
        "source\tcue\ttarget\na b\tback\tx\nb\tsame\tx\n",
    ],
)
def test_transform_reads_sources_as_people_save_them(run, text):
    Path("in.txt").write_text(text, "utf-8", newline="")
    assert run("transform m.cascade in.txt") == (0, "b a\nb\n", "")


def test_transform_names_a_mistyped_cue_and_warns_of_one_given_twice(run):
    Path("in.tsv").write_text("a b\tback\nb\tSAME\nb\tsame\n")
    assert "line 2: found the cue 'SAME'" in run("transform m.cascade in.tsv")[2]
    Path("in.txt").write_text("a b back\n")
    assert "ends with a cue" in run("transform m.cascade in.txt --cue back")[2]


def test_transform_takes_one_cue_for_all_and_a_limit(run):
    assert run("transform m.cascade t.txt --cue back --max-length 1") == (0, "b\n", "")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("transform m.cascade t.txt", "t.txt, line 1: found the cue 'b'"),
        ("evaluate m.cascade t.txt", "does not hold pairs"),
        ("evaluate reber p.tsv", "cannot transform"),
        ("evaluate reber t.txt --train p.tsv", "are for pairs"),
        ("score m.cascade t.txt", "is a Transducer"),
        ("train p.tsv -o x --clusters 3", "--clusters is for text"),
        ("train t.txt -o x --feedback", "--feedback is for pairs"),
        ("train p.tsv -o x --valid t.txt", "one holds pairs"),
        ("train t.txt -o m.cascade --resume", "does not hold pairs"),
    ],
)
def test_a_mistake_gives_one_message(run, command, message):
    code, out, err = run(command)
    assert (code, out, err.count("\n")) == (1, "", 1)
    assert message in err
