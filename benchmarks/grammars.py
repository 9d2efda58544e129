"""Time sampling and exact next-word probabilities, in CPU seconds on one core.

    OMP_NUM_THREADS=1 python benchmarks/grammars.py

Every run starts from the grammar's text, so nothing is cached between runs. If genlm-grammar is
installed it is timed on the same sentences, and its distributions are compared with ours.
"""

import importlib.util
import random
import time

import manual
import numpy as np

from cascade import Grammar
from cascade.grammar.grammar import rules_of
from cascade.prediction import scorer_of

RUNS = 3


def best_of(work):
    times = []
    for _ in range(RUNS):
        start = time.process_time()
        result = work()
        times.append(time.process_time() - start)
    return min(times), result


def distributions(grammar, sentences):
    """All of them as one array, (steps, vocabulary), which the metrics read block by block."""
    return np.concatenate(
        list(scorer_of(grammar).distributions(scorer_of(grammar).encode(sentences))), axis=1
    )[0]


def genlm_distributions(grammar, sentences):
    from genlm.grammar import CFG, EarleyLM, Float

    rules = rules_of(grammar)
    cfg = CFG(Float, rules.start, set(grammar.vocabulary))
    for rule in rules.rules:
        cfg.add(rule.probability, rule.left, *(symbol.name for symbol in rule.right))
    model = EarleyLM(cfg)  # it keeps the columns of shared prefixes, as ours does
    return [model.p_next(tuple(s[:i])) for s in sentences for i in range(len(s))]


def lexical_grammar():
    """1,500 rules: 100 random, ambiguous phrasal rules, and 1,400 entries for 1,000 words."""
    rng = random.Random(0)
    phrases, tags = [f"P{i}" for i in range(20)], [f"T{i}" for i in range(20)]
    lines = []
    for i, phrase in enumerate(phrases):
        rights = [
            [tags[i]],
            rng.choices(tags, k=2),
            [rng.choice(tags), phrases[(i + 1) % 20]],
            rng.choices(phrases, k=2),
            rng.choices(phrases + tags, k=3),
        ]
        lines += [f"{phrase} -> {' '.join(right)}" for right in rights]
    for entry in range(1400):
        word = entry if entry < 1000 else rng.randrange(1000)
        lines.append(f"{tags[entry % 20]} -> 'w{word}' [{1 / (1 + entry // 20)}]")
    return "\n".join(lines)


def report(task, seconds):
    manual.row("grammars", {"Task": task, "CPU seconds": f"{seconds:.2f}"})


def main():
    Grammar.load("anbn").surprisal("a b")  # imports are not charged
    report(
        "sample 100,000 L2 sentences",
        best_of(lambda: Grammar.load("l2-test").sample(100_000, seed=0))[0],
    )

    for name in ("l2-test", "l2-train"):
        sentences = Grammar.load(name).sample(3000, seed=1)
        seconds, ours = best_of(lambda n=name, s=sentences: distributions(Grammar.load(n), s))
        report(f"all {len(ours):,} distributions of 3,000 {name} sentences", seconds)
        if importlib.util.find_spec("genlm") is None:
            print("  genlm-grammar is not installed")
            continue
        grammar = Grammar.load(name)
        seconds, theirs = best_of(lambda g=grammar, s=sentences: genlm_distributions(g, s))
        gap = np.abs(ours - [[row[word] for word in grammar.vocabulary] for row in theirs]).max()
        print(f"  the largest difference from genlm-grammar is {gap:.0e}")
        report(f"the same for {name} in genlm-grammar", seconds)

    text = lexical_grammar()
    sentences = Grammar.parse(text).sample(1000, seed=1, min_length=5, max_length=40)
    seconds, _ = best_of(lambda: Grammar.parse(text).surprisal(sentences))
    report(f"1,500 rules: score 1,000 sentences, {len(sentences.ids):,} words", seconds)

    seconds, _ = best_of(lambda: Grammar.load("anbn").surprisal("a " * 1000 + "b " * 1000))
    report("score 2,000 symbols of anbn", seconds)


if __name__ == "__main__":
    main()
