"""What `cascade train` says of a cascade's stages and gate."""

from pathlib import Path

import pytest

import cascade

STORIES = Path(__file__).parents[2] / "examples" / "stories.txt"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cascade.Grammar.load("l3-train").sample(500, seed=0).save("l3.txt")


@pytest.mark.parametrize("more", [[], ["--seeds", 2]])
def test_auto_prints_its_classes_gaps_and_shares(command, more, choices):
    code, printed, errors = command("train", "l3.txt", "--clusters", "Auto", "-o", "m", *more)
    assert (code, printed, errors) == (0, cascade.load("m").explain() + "\n", choices)
    assert "never seen as" in printed


def test_a_named_segmentation_needs_no_clusters(command):
    assert command("train", "l3.txt", "--segmentation", "nested", "-o", "m")[0] == 0
    assert cascade.load("m").stages == ["nested"]


def test_the_default_gate_does_no_harm_where_the_uniform_one_does(command, choices):
    def cost(*flags):
        train = ["train", STORIES, "--clusters", 2, "--epochs", 4, "-o", "m"]
        assert command(*train, *flags)[2] == choices
        model, valid = cascade.load("m"), STORIES.with_name("stories-valid.txt")
        return model.perplexity(valid) / model.primary.perplexity(valid)

    assert cost() < 1.02
    assert cost("--gate", "uniform") > 1.2
