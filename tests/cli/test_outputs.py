"""What each command and each save may replace, and tables for spreadsheets."""

import gzip
import io
import shutil
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

import cascade
from cascade import CascadeError
from cascade.data import table_writing

STIMULI = 'item,condition,sentence\n007,+wh,a b\n2,-wh,a a b b\n3,=1+1,a b\n4,"{=A1}",b\n'
EXPERIMENT = """
metric = "perplexity"
data.train = { grammar = "anbn", sentences = 5 }
model.kind = "ngram"
grid.condition = [{ name = "+wh" }, { name = "=1+1" }]
"""
FOREIGN = {
    "notes": b"# To do\n\nfinish the paper\n",
    "page": b'<!DOCTYPE html>\n<html lang="en">\n<head>\n<title>Mine</title>\n',
    "table": b"item,word,surprisal,reading_time\n1,a,2.5,300\n\n",
    "json": b'{"states": ["Ohio"]}\n',
    "drawing": b'<?xml version="1.0"?>\n<svg xmlns="http://www.w3.org/2000/svg"/>\n',
    "zip": b"PK\x03\x04 cut short",
    "gzip": gzip.compress(b"a b\n" * 99)[:-20],
}


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prepared")
    (text := cascade.Grammar.load("anbn").sample(12, seed=0)).save(folder / "text.txt")
    cascade.Predictor("2R", unknown=True).fit(text, epochs=1).save(folder / "words")
    (strings := cascade.sample_labeled("tomita-1", 20, seed=0, max_length=4)).save(folder / "s.tsv")
    cascade.Classifier("2R").fit(strings, epochs=1).save(folder / "labels")
    cascade.Network("2/2/2").save(folder / "net")
    (folder / "patterns.csv").write_text("in1,in2,out1,out2\n0,1,1,0\n")
    (folder / "stimuli.csv").write_text(STIMULI)
    (folder / "e.toml").write_text(EXPERIMENT)
    return folder


@pytest.fixture(autouse=True)
def _in_a_copy(prepared, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(prepared, tmp_path / "copy"))


@pytest.mark.parametrize(
    "line",
    [
        "export words -o out.onnx",
        "view words text.txt -o out.html",
        "analyze net patterns.csv -o out.html",
        "automaton labels s.tsv --approximate -o out.json",
        "automaton labels s.tsv --approximate -o out.dot",
        "automaton labels s.tsv --approximate -o out.svg",
        "score words stimuli.csv -o out.csv",
        "score words stimuli.csv --entropy --entropy-reduction --line-numbers -o out.tsv.gz",
        "score anbn text.txt --grammar anbn -o out.csv",
        "score net patterns.csv -o out.csv",
        "score words stimuli.csv -o out.xlsx",
        "evaluate labels s.tsv --by-length -o out.csv",
        "classify labels s.tsv -o out.csv",
        "sample anbn -o out.csv",
        "sample anbn --labeled -o out.tsv",
        "run e.toml -o results --table out.csv",
    ],
)
def test_a_command_replaces_its_own_output_and_nothing_else(command, line):
    arguments = line.split()
    output = Path(arguments[-1])
    for content in (*FOREIGN.values(), Path("words").read_bytes()):
        output.write_bytes(content)
        code, printed, errors = command(*arguments)
        assert (code, printed, "--overwrite" in errors) == (1, "", True)
        assert output.read_bytes() == content
    assert command(*arguments, "--overwrite")[0] == 0
    assert output.read_bytes() != content
    assert command(*arguments)[0] == 0


@pytest.mark.parametrize("name", ["score", "evaluate", "view"])
def test_no_command_replaces_its_input(command, name):
    code, _, errors = command(name, "words", "text.txt", "-o", "text.txt", "--overwrite")
    assert (code, "also an input" in errors) == (1, True)


def test_a_sample_replaces_no_plain_text_unasked(command):
    Path("notes.txt").write_text("things to do\n")
    arguments = "sample", "anbn", "-n", 1, "--max-length", 2, "-o", "notes.txt"
    assert (command(*arguments)[0], Path("notes.txt").read_text()) == (1, "things to do\n")
    assert command(*arguments, "--overwrite")[0] == 0
    assert Path("notes.txt").read_text() == "a b\n"


SAVES = {
    "corpus": lambda: cascade.Corpus(["a b", "é"] * 30_000).save,
    "pairs": lambda: cascade.Pairs([("a b", "reverse", "b a")]).save,
    "labeled": lambda: cascade.LabeledStrings(["a", "b"], [0, 1]).save,
    "grammar": lambda: cascade.Grammar.load("anbn").save,
    "model": lambda: cascade.load("words").save,
    "onnx": lambda: lambda path, **how: cascade.export(cascade.load("net"), path, **how),
    "page": lambda: cascade.analysis.view(cascade.load("words"), ["a b"]).save,
}


@pytest.mark.parametrize("kind", SAVES)
def test_a_save_replaces_only_its_own_kind(kind):
    save, out = SAVES[kind](), Path("out")
    others = list(FOREIGN.values())
    for other in SAVES.keys() - {kind}:
        SAVES[other]()(other + ".saved")
        others.append(Path(other + ".saved").read_bytes())
    for content in others:
        out.write_bytes(content)
        with pytest.raises(CascadeError, match="overwrite=True"):
            save(out)
        assert out.read_bytes() == content
    save(out, overwrite=True)
    save(out)
    assert out.read_bytes() != content


@pytest.mark.parametrize("line", ["run e.toml --report", "reproduce reber --seeds 1"])
def test_a_users_report_is_refused_before_anything_is_trained(command, line):
    Path("report.html").write_bytes(FOREIGN["page"])
    code, _, errors = command(*line.split(), "-o", ".")
    assert (code, "report.html" in errors, Path("record.json").exists()) == (1, True, False)
    assert Path("report.html").read_bytes() == FOREIGN["page"]


def test_a_runs_report_is_replaced_by_the_next(command):
    Path("report.html").write_bytes(FOREIGN["page"])
    assert command("run", "e.toml", "-o", ".")[0] == 0
    for flags in (["--overwrite"], []):
        assert command("run", "e.toml", "-o", ".", "--report", *flags)[0] == 0


def test_an_edited_copy_of_an_experiment_is_kept():
    copy, *_ = cascade.copy_experiments("l3", "copies")
    original = copy.read_text()
    copy.write_text("seeds = 1")
    with pytest.raises(CascadeError, match="overwrite=True"):
        cascade.copy_experiments("l3", "copies")
    cascade.copy_experiments("l3", "copies", overwrite=True)
    assert copy.read_text() == original


def test_signed_conditions_merge_back(command):
    scores = pd.read_csv(io.StringIO(command("score", "words", "stimuli.csv")[1]))
    assert list(scores["condition"].unique()) == ["+wh", "-wh", "'=1+1", "{=A1}"]


def cells(path):
    return list(openpyxl.load_workbook(path).active.iter_rows())


def test_a_workbook_has_text_as_text_and_numbers_as_numbers(command):
    assert command("score", "anbn", "stimuli.csv", "-o", "out.XLSX")[:2] == (0, "")
    header, *rows = cells("out.XLSX")
    table = pd.DataFrame(
        [[c.value for c in row] for row in rows], columns=[c.value for c in header]
    )
    assert list(table["condition"].unique()) == ["+wh", "-wh", "=1+1", "{=A1}"]
    assert {row[1].data_type for row in rows} == {"s"}
    assert table.loc[0, ["item", "position", "surprisal"]].tolist() == ["007", 1, 0]
    assert table.loc[table["item"] == "4", "surprisal"].iloc[0] == "inf"


@pytest.mark.parametrize(
    ("line", "row"),
    [
        ("classify labels s.tsv -o", ["text", "label", "probability"]),
        ("sample anbn -n 1 --max-length 2 --min-length 2 -o", ["a b"]),
        ("evaluate words text.txt -o", [None, None, "sentences", 12]),
        ("run e.toml -o results --table", ["e", "=1+1", None, 0]),
    ],
)
def test_every_table_can_be_a_workbook(command, line, row):
    assert command(*line.split(), "out.xlsx")[0] == 0
    assert row in [[cell.value for cell in each[: len(row)]] for each in cells("out.xlsx")]


def test_labels_that_are_numbers_stay_numbers_in_a_workbook():
    cascade.LabeledStrings(["0 1", "1"], [0, 1]).save("out.xlsx")
    assert [cell.value for cell in cells("out.xlsx")[2]] == ["1", 1]


def test_a_workbook_that_a_spreadsheet_has_saved_is_the_users(command):
    command("score", "words", "stimuli.csv", "-o", "out.xlsx")
    workbook = openpyxl.load_workbook("out.xlsx")
    workbook.properties.lastModifiedBy = "Ada"
    workbook.save("out.xlsx")
    assert "--overwrite" in command("score", "words", "stimuli.csv", "-o", "out.xlsx")[2]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("sentences", "message"),
    [(["a\x07"], "control character"), (["a" * 40_000], "32,767"), (["a"] * 3, "3 rows")],
    ids=["bell", "long", "many"],
)
def test_what_a_sheet_cannot_hold_is_refused(sentences, message, monkeypatch):
    monkeypatch.setattr(table_writing, "_MOST_ROWS", 3)
    with pytest.raises(CascadeError, match=message):
        cascade.Corpus(sentences).save("out.xlsx")
    assert not Path("out.xlsx").exists()
