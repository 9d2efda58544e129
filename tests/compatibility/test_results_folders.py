import shutil
from pathlib import Path

import pytest

import cascade

FOLDER = Path(__file__).with_name("results-1")
VALUES = [
    0.47048225974925134,
    0.9119763382209941,
    0.6550878006496461,
    0.5625757932322961,
    0.7699653205860433,
    0.6416139117262641,
]
LEVELS = [2, 5, 2, 2, 1, 2, 1, 7, 1, 1]  # of the test set


def test_a_format_1_folder_gives_its_numbers():
    results = cascade.Results(FOLDER)
    assert list(results.table["value"]) == VALUES
    assert list(results.table.iloc[4])[:-2] == [
        *("stored", 0.1, "=1+1", 1, 0, "1", 3, "2", "test", "divergence")
    ]
    assert results.record["stored"]["settings"]["model"]["hidden"] == "3R"


def test_its_models_still_give_those_numbers():
    model, grammar = cascade.Results(FOLDER).model(seed=1), cascade.Grammar.load("anbn")
    test = [["a"] * level + ["b"] * level for level in LEVELS]
    found = [cascade.divergence(grammar, model.part(p), test) for p in ("primary", 2, "gate")]
    assert found == pytest.approx(VALUES[3:], rel=1e-4)


def test_a_new_experiment_beside_it_keeps_its_rows(tmp_path):
    folder = shutil.copytree(FOLDER, tmp_path / "folder")
    data = {"train": {"grammar": "anbn", "sentences": 5}}
    cascade.run({"data": data, "model": {"kind": "ngram"}, "metric": "perplexity"}, folder)
    assert list(cascade.Results(folder, experiments=["stored"]).table["value"]) == VALUES
