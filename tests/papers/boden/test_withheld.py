import pytest

import cascade

FULL = "S -> N 'v' N | N 'v' C\nC -> 'that' S\nN -> 'x' [0.5] | 'y' [0.3] | 'z' [0.2]"
# z is never an object.
GAPPY = FULL.replace("'v' N", "'v' N^object") + "\nN^object -> 'x' | 'y'"


@pytest.fixture
def tables(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "full.pcfg").write_text(FULL)
    (tmp_path / "gappy.pcfg").write_text(GAPPY)
    gaps = {"grammar": "gappy.pcfg", "full": "full.pcfg", "sentences": 200, "embedding": ["C"]}
    return {
        "data": {"train": "text.txt", "test": {"source": "gaps", **gaps}},
        "model": {"kind": "ngram", "order": 2, "smoothing": "none"},
        "metric": {"name": "withheld", "deepest": 2},
    }


def test_withheld_words_get_their_probability_over_their_due(tables, tmp_path, runs_of):
    (tmp_path / "text.txt").write_text("x v z\ny v that x v x\ny v y\n")
    results = cascade.run(tables, "out")
    # After v the bigram gives z 1/4, and the full grammar 0.5 * 0.2.
    assert dict(zip(results.table["metric"], results.table["value"], strict=True)) == dict.fromkeys(
        ["withheld", "withheld_0", "withheld_1", "withheld_2"], pytest.approx(2.5)
    )
    test = runs_of(results).sets().test["test"]
    gaps = test.extras["gaps"]
    assert list(gaps.depths) == [sentence.count("that") for sentence in test.data]
    assert gaps.chance == pytest.approx(1 / 6 / 0.1)


def test_grammars_without_a_gap_are_refused(tables, tmp_path):
    (tmp_path / "text.txt").write_text("x v z\n")
    tables["data"]["test"]["grammar"] = "full.pcfg"
    with pytest.raises(cascade.CascadeError, match="allows no word"):
        cascade.run(tables, "out")
