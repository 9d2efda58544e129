"""Without a seed, each sample is another, so that a test set is never the training set."""

import re

import pytest

import cascade

GRAMMAR = cascade.Grammar.load("elman")
BIGRAM = cascade.NGram(2).fit(GRAMMAR.sample(100, seed=0))


@pytest.mark.parametrize(
    "draw",
    [
        lambda **seed: GRAMMAR.sample(30, **seed),
        lambda **seed: [tree.leaves() for tree in GRAMMAR.sample_trees(30, **seed)],
        lambda **seed: cascade.sample_labeled("tomita-4", 30, max_length=12, **seed),
        lambda **seed: BIGRAM.generate(30, **seed),
    ],
    ids=["sample", "sample_trees", "sample_labeled", "generate"],
)
def test_only_a_seed_repeats_a_sample(draw):
    assert draw() != draw()
    assert draw(seed=0) == draw(seed=0)
    with pytest.raises(cascade.CascadeError, match="seed is -1"):
        draw(seed=-1)


@pytest.mark.parametrize("line", ["sample elman", "sample tomita-4 --labeled", "generate m"])
def test_a_command_prints_the_seed_that_it_drew(line, command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    BIGRAM.save("m")
    arguments = [*line.split(), "-n", 30]
    _, out, err = command(*arguments)
    assert command(*arguments)[1] != out
    seed = re.fullmatch(r"drawn with --seed (\d+)\n", err)[1]
    assert command(*arguments, "--seed", seed) == (0, out, "")
