"""Real models through the commands, on the examples."""

import csv
import gzip
import io
import json
import math
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import cascade
from cascade.cli import main

EXAMPLES = Path(__file__).parents[2] / "examples"
COMMAND = [sys.executable, "-c", "from cascade.cli import main; main()"]
LONG = "train stories.txt --hidden 16/64R --clusters 4 --dropout 0.1 --threads 1 -o m"
VALID = "--valid stories-valid.txt"


def invoke(command):
    with pytest.raises(SystemExit) as stop:
        main(command.split())
    return stop.value.code


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = shutil.copytree(EXAMPLES, tmp_path_factory.mktemp("trained") / "examples")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        flags = f"--hidden 32/32R --clusters 4,12 --gate uniform --epochs 10 {VALID} --threads 1"
        assert invoke(f"train stories.txt {flags} -o c.cascade") == 0
    return folder


@pytest.fixture(autouse=True)
def folder(trained, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(trained, tmp_path / "examples"))


@pytest.fixture
def run(capsys):
    return lambda command: (invoke(command), *capsys.readouterr())


@pytest.fixture
def out(run, choices):
    def out(command):
        code, printed, errors = run(command)
        assert (code, errors) == (0, choices if command.startswith("train") else "")
        return printed

    return out


def rows(text):
    return list(csv.DictReader(io.StringIO(text)))


def test_every_part_lies_between_the_grammar_and_a_unigram_model(out):
    def perplexity(model):
        return json.loads(out(f"evaluate {model} stories-valid.txt --json"))["perplexity"]

    unigram = cascade.NGram(1).fit(Path("stories.txt")).perplexity(Path("stories-valid.txt"))
    found = [perplexity(f"c.cascade --part {part}") for part in ("primary", "gate", "12", "4")]
    assert perplexity("stories.pcfg") < found[0] < found[1] < found[2] < found[3] < unigram


def test_score_and_evaluate_agree(out):
    bits = [float(row["surprisal"]) for row in rows(out("score c.cascade stories-valid.txt"))]
    summary = json.loads(out("evaluate c.cascade stories-valid.txt --json"))
    assert summary["words"] == len(bits)
    assert summary["perplexity"] == pytest.approx(2 ** (sum(bits) / len(bits)))


def test_a_verb_that_disagrees_is_more_surprising(out):
    scores = rows(out("score c.cascade stimuli.csv --entropy --part primary"))
    assert list(scores[0])[:3] == ["item", "condition", "attractor"]
    verbs = [r for r in scores if r["position"] == "6" and r["attractor"] == "singular"]
    for good, bad in zip(verbs[::2], verbs[1::2], strict=True):
        assert float(good["surprisal"]) < float(bad["surprisal"])
        assert good["entropy"] == bad["entropy"]


def test_minimal_pairs_are_judged_by_phenomenon(out):
    summary = json.loads(out("evaluate c.cascade minimal-pairs.jsonl --json"))
    assert (summary["pairs"], summary["ties"], summary["unknown"]) == (100, 0, 0)
    assert summary["paradigms"]["adjacent"]["accuracy"] == 1
    assert summary["phenomena"]["subject_verb_agreement"]["pairs"] == 60


def test_generate_prints_what_python_draws(out):
    drawn = cascade.load("c.cascade").stage(4).generate(5, seed=2, prefix="the", temperature=0.9)
    printed = out("generate c.cascade -n 5 --seed 2 --prefix the --temperature 0.9 --part 4")
    assert [line.split() for line in printed.splitlines()] == list(drawn)


def test_info_names_the_instruction_set_in_use(out):
    facts = json.loads(out("info --json"))
    assert facts["isa"] in facts["available_isas"]
    assert f"isa: {facts['isa']}" in out("info").splitlines()


def test_flags_train_what_the_keywords_do(out):
    out(
        "train stories-valid.txt -o m --hidden 8R --seed 3 --epochs 2 --dropout 0.2 --no-shuffle "
        "--weight-decay 0.1 --learning-rate 0.01 --batch-size 4 --carry-context --update-every 9"
    )
    model = cascade.Predictor("8R", seed=3).fit(
        Path("stories-valid.txt"),
        epochs=2,
        dropout=0.2,
        shuffle_seed=None,
        weight_decay=0.1,
        learning_rate=0.01,
        batch_size=4,
        carry_context=True,
        update_every=9,
    )
    assert cascade.load("m").history.equals(model.history)


def test_patience_stops_a_model_that_overfits(out):
    Path("few.txt").write_text("a b\n")
    Path("other.txt").write_text("b a\n")
    command = "train few.txt --valid other.txt -o m --epochs 50 --patience"
    out(f"{command} 2")
    assert cascade.load("m").epochs == 3
    out(f"{command} 0")
    assert cascade.load("m").epochs == 50


def test_stimuli_are_read_as_the_training_text_was(out):
    with gzip.open("talk.csv.gz", "wt") as file:
        file.write("speaker,gloss\n" + 'MOT,"Look, a Dog!"\n' * 5 + "CHI,Woof.\n")
    out("train talk.csv.gz --column gloss --lowercase --split-punctuation --min-count 2 -o m")
    Path("s.txt").write_text("LOOK, Woof!\n")
    found = [(row["word"], row["unknown"] == "True") for row in rows(out("score m s.txt"))]
    assert found == [("look", False), (",", False), ("woof", True), ("!", False), ("</s>", False)]


def test_a_character_model_scores_characters(out):
    out("train stories-valid.txt --characters --epochs 1 -o m")
    Path("s.txt").write_text("a god\n")
    assert [row["word"] for row in rows(out("score m s.txt"))] == [*"agod", "</s>"]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train stories.txt -o m --hidden 10/R10", "'R10' in the layers '10/R10'"),
        ("train stories.txt -o m --clusters 3,x", "'3,x'"),
        ("train stories.txt -o m --clusters 500", "500 clusters of"),
        ("train stories.txt -o m --cascade-hidden 5R", "needs --clusters"),
        ("train stories.txt -o m --dropout 1.5", "dropout is 1.5"),
        ("train stories.txt -o m --patience 2", "needs --valid"),
        ("train stories.txt -o m --seed -1", "seed is -1"),
        ("train stories.txt -o m --checkpoint-every 0", "is 0"),
        ("train stories.txt -o m --learning-rate 1e30", "diverged in epoch 1"),
        ("train stories.txt -o m --resume", "no m to resume"),
        ("train stories-valid.txt -o m --valid odd.txt", "odd.txt, line 2: the word 'zebra'"),
        ("train stories-valid.txt -o m --valid odd.txt", "use --min-count 2"),
        ("train stories.txt -o m --clusters none", "--clusters is empty"),
        ("train empty.txt -o m", "empty.txt: has no words"),
        ("train missing.txt -o m", "missing.txt"),
        ("train minimal-pairs.jsonl -o m", "holds minimal pairs"),
        ("train stories.txt -o stories.txt", "also an input"),
        ("train stories.txt --epochs 1000000 -o no/m", "does not exist"),
        ("train stories.txt --epochs 1000000 -o .", "is a folder"),
        ("train stories.txt -o c.cascade --resume --clusters 4", "with --clusters 4,12"),
        ("train stories.txt -o c.cascade --resume --window 20", "started without --window"),
        ("score c.cascade odd.txt", "odd.txt, line 2: the word 'zebra'"),
        ("score c.cascade stories.txt --part 5", "the part '5'"),
        ("score cut.cascade stories.txt", "cut.cascade"),
        ("evaluate altered.cascade stories.txt", "checksum"),
        ("generate stories.pcfg", "cascade sample"),
    ],
)
def test_a_mistake_gets_one_message_and_writes_no_model(run, command, message):
    whole = Path("c.cascade").read_bytes()
    Path("cut.cascade").write_bytes(whole[:-100])
    Path("altered.cascade").write_bytes(whole[:-100] + bytes([whole[-100] ^ 1]) + whole[-99:])
    Path("empty.txt").write_text("\n \n")
    Path("odd.txt").write_text("the dog\nthe zebra\n")
    code, printed, errors = run(command)
    assert (code, printed, errors.count("\n")) == (1, "", 1)
    assert message in errors
    assert not Path("m").exists()
    assert Path("c.cascade").read_bytes() == whole


def stopped(command, how, checkpoint="m"):
    """Send a signal as soon as the first checkpoint is there."""
    with subprocess.Popen(
        [*COMMAND, *command.split(), "--checkpoint-every", "0.05"],
        stderr=subprocess.PIPE,
        text=True,
        # A test run in the background would hand down an ignored Ctrl-C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while not Path(checkpoint).exists() and process.poll() is None:
            time.sleep(0.005)
        process.send_signal(how)
        errors = process.communicate()[1]
    return process.returncode, errors


@pytest.mark.posix
@pytest.mark.parametrize(("how", "code"), [(9, -9), (signal.SIGINT, 130)], ids=["kill", "ctrl-c"])
def test_a_stopped_run_is_usable_and_resumes_to_the_same_bytes(run, out, how, code):
    command = f"{LONG} {VALID} --epochs 25 --gate uniform"
    found, errors = stopped(command, how)
    assert (found, "--resume" in errors) == (code, how == signal.SIGINT)
    _, printed, errors = run("evaluate m stories-valid.txt --json")
    assert math.isfinite(json.loads(printed)["perplexity"])
    assert "has not finished" in errors
    assert "not the data" in run(f"train stories-valid.txt -o m {VALID} --resume")[2]

    out(
        f"{command} --resume"
        if how == signal.SIGKILL
        else f"train stories.txt -o m {VALID} --resume"
    )
    out(f"{command} -o whole")
    assert Path("m").read_bytes() == Path("whole").read_bytes()
    assert "finished training already" in run(f"{command} --resume")[2]


@pytest.mark.posix
@pytest.mark.parametrize(
    ("how", "more"), [(9, ""), (signal.SIGINT, "--seeds 2 --best")], ids=["kill", "ctrl-c"]
)
def test_a_finished_model_outlives_a_stopped_run_which_is_not_forgotten(run, how, more):
    command = f"{LONG} {VALID} --epochs 12 --gate uniform {more}"
    finished = Path(shutil.copy("c.cascade", "m")).read_bytes()
    stopped(command, how, "m.unfinished")
    checkpoint = Path("m.unfinished").read_bytes()
    code, _, errors = run(command)
    assert (code, "--resume" in errors, "--overwrite" in errors) == (1, True, True)
    assert (Path("m").read_bytes(), Path("m.unfinished").read_bytes()) == (finished, checkpoint)
    assert run(f"{command} --resume")[0] == run(f"{command} -o whole")[0] == 0
    assert Path("m").read_bytes() == Path("whole").read_bytes()
    assert not Path("m.unfinished").exists()


def test_a_finished_model_stays_while_the_best_is_picked(run, monkeypatch):
    command = f"train stories-valid.txt --hidden 3R --epochs 1 {VALID} --seeds 2 --best -o m"
    finished = Path(shutil.copy("c.cascade", "m")).read_bytes()
    with monkeypatch.context() as patch:
        patch.setattr(
            cascade.Population, "best", lambda *_, **__: signal.raise_signal(signal.SIGINT)
        )
        assert run(command)[0] == 130
    assert Path("m").read_bytes() == finished
    assert run(f"{command} --resume")[0] == 0
    assert cascade.load("m").epochs == 1
    assert not Path("m.unfinished").exists()


def test_notes_are_replaced_only_with_overwrite_and_an_input_never(run, out):
    command = "train stories-valid.txt --hidden 3R --epochs 1 -o"
    Path("notes.txt").write_text("things to do\n")
    assert "--overwrite" in run(f"{command} notes.txt")[2]
    assert Path("notes.txt").read_text() == "things to do\n"
    assert "also an input" in run(f"{command} stories-valid.txt --overwrite")[2]
    out(f"{command} notes.txt --overwrite")
    out(f"{command} notes.txt --seed 1")
    assert cascade.load("notes.txt").seed == 1


def test_it_says_what_it_chose(run):
    errors = run("train stories-valid.txt -o m --learning-rate 0.0125")[2]
    model = cascade.load("m")
    assert errors.startswith(f"{model.architecture}: {model.epochs} epoch(s), ")
    assert f"learning_rate 0.0125, weight_decay {model.options['weight_decay']}," in errors
