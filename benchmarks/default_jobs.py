"""The jobs of defaults.py. The rule was fixed on those of `tuning` alone."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

import cascade
from cascade import Corpus, Pairs, Patterns, Tokenizer
from cascade.papers.frank_mathis import reversal

EXAMPLES = Path(__file__).parents[1] / "examples"
LETTERS = Tokenizer(characters=True)
Jobs = dict[str, Callable[[], "Job"]]


@dataclass(frozen=True)
class Job:
    fit: Callable[..., Any]  # from a seed and options to a trained model
    score: Callable[[Any], float]
    measure: str
    seeds: int = 3


def fitting(make: Callable[..., Any], *data: Any, **given: Any) -> Callable[..., Any]:
    return lambda seed, **options: make(seed=seed).fit(*data, **given, **options)


def toy_language(name: str | Path, sentences: int, hidden: str | None = None) -> Job:
    grammar = cascade.Grammar.load(name)
    train, test = grammar.sample(sentences, seed=1), grammar.sample(500, seed=2)
    make = partial(cascade.Predictor, hidden, vocabulary=grammar.vocabulary)
    return Job(fitting(make, train), lambda m: cascade.divergence(grammar, m, test), "divergence")


def real_text(train: Corpus, test: Corpus, valid: Corpus | None = None, **arguments: Any) -> Job:
    fit = fitting(partial(cascade.Predictor, **arguments), train, valid=valid)
    return Job(fit, lambda model: model.perplexity(test), "perplexity", 1)


def treebank(folder: Path, hidden: str | None) -> Job:
    files = (folder / "ptb" / f"ptb.{part}.txt" for part in ("train", "test", "valid"))
    return real_text(*map(Corpus.load, files), hidden=hidden)


def small_text(path: Path, sentences: int, **arguments: Any) -> Job:
    text = Corpus.load(path)
    return real_text(text[:sentences], text[-1500:], min_count=2, **arguments)


def phonemes(path: Path) -> Job:
    text = Corpus.load(path)
    return real_text(text[:9000], text[9000:], tokenizer=LETTERS)


def repetition() -> Job:
    """Sixteen items of the form ABA, after Marcus and others. The third syllable is certain."""
    items = [f"{a} {b} {a}" for a, b in product(["ga", "li", "ni", "ta"], ["ti", "na", "gi", "la"])]

    def score(model: Any) -> float:
        return float(model.surprisal(items).query("position == 3").surprisal.mean())

    return Job(fitting(cascade.Predictor, items), score, "bits")


def syllable_stream() -> Job:
    """Four words of three syllables on one line, after Saffran and others."""
    words = ["tu pi ro", "go la bu", "bi da ku", "pa do ti"]
    orders = np.random.default_rng(0).integers(1, 4, (2, 180)).cumsum(axis=1) % 4
    train, test = (" ".join(words[i] for i in order) for order in orders)
    return Job(fitting(cascade.Predictor, [train]), lambda m: m.perplexity([test]), "perplexity")


def series(values: np.ndarray, hidden: str, ahead: int) -> Job:
    """One stream, of which the last tenth is the test."""
    steps, cut = values[:, None].astype(np.float32), len(values) * 9 // 10
    make = partial(cascade.Network, f"1/{hidden}/1", output="linear")

    def score(model: Any) -> float:
        misses = model.forward(steps[cut:-ahead]) - steps[cut + ahead :]
        return float(np.sqrt(np.mean(misses[100:] ** 2)))

    return Job(fitting(make, [steps[: cut - ahead]], [steps[ahead:cut]]), score, "RMS error")


def mackey_glass(length: int) -> np.ndarray:
    values = [1.2] * 18
    for _ in range(length):
        values.append(0.9 * values[-1] + 0.2 * values[-18] / (1 + values[-18] ** 10))
    return np.array(values) - 0.9


def xor_arrays() -> Job:
    inputs, targets = np.float32([[[0, 0]], [[0, 1]], [[1, 0]], [[1, 1]]]), [0, 1, 1, 0]
    make = partial(cascade.Network, "2/8/1", output="logistic")

    def score(model: Any) -> float:
        return float(np.abs(np.ravel(model.forward_all(inputs)) - targets).mean())

    return Job(fitting(make, inputs, np.float32(targets)[:, None, None]), score, "mean error")


def delayed_ids(hidden: str) -> Job:
    """The target is the input of five steps before."""
    train, test = np.random.default_rng(0).integers(4, size=(2, 300, 20))
    targets = np.pad(train[:, :-5], [(0, 0), (5, 0)], constant_values=-1)

    def score(model: Any) -> float:
        return float(np.mean(np.argmax(model.forward_all(test), axis=2)[:, 5:] != test[:, :-5]))

    make = partial(cascade.Network, f"4/{hidden}/4")
    return Job(fitting(make, train, targets), score, "errors")


def patterns(path: Path, hidden: str) -> Job:
    data = Patterns.load(path)
    layers = "{}/{hidden}/{}".format(*data.sizes, hidden=hidden)
    make = partial(cascade.Network, layers, output="logistic", loss="cross_entropy")

    def score(model: Any) -> float:
        return 1 - float(cascade.score_patterns(model, data).accuracy.mean())

    return Job(fitting(make, data), score, "errors", 1)


def transduction(train: Pairs, test: Pairs, **arguments: Any) -> Job:
    def score(model: Any) -> float:
        written = (line.replace(" ", "") for line in model.transform(test))
        return float(np.mean([a != "".join(b) for a, b in zip(written, test.targets, strict=True)]))

    return Job(fitting(partial(cascade.Transducer, **arguments), train), score, "errors", 1)


def pair_files(train: Path, test: Path, columns: str | None = None, **arguments: Any) -> Job:
    return transduction(*(Pairs.load(path, columns=columns) for path in (train, test)), **arguments)


def reversed_strings(pairs: int, hidden: str | None) -> Job:
    train, novel = reversal.sample(pairs, seed=0), reversal.novel(pairs, seed=0)
    return transduction(train, novel[:: len(novel) // 500], hidden=hidden)


def recogniser(language: str, strings: int, hidden: str | None = None) -> Job:
    train, test = (cascade.sample_labeled(language, strings, seed=seed) for seed in (1, 2))
    make = partial(cascade.Classifier, hidden)
    return Job(fitting(make, train), lambda model: 1 - model.accuracy(test), "errors")


def tuning(folder: Path) -> Jobs:
    speech, pairs = folder / "childes" / "train.txt.xz", folder / "pairs"
    scan = pairs / "tasks_train_simple.txt.gz", pairs / "tasks_test_simple.txt.gz"
    english = pairs / "english-train-medium", pairs / "english-dev", "source,target,cue"
    return {
        "Reber, 300 sentences": partial(toy_language, "reber", 300, "16R"),
        "Reber, GRU": partial(toy_language, "reber", 300, "16GRU"),
        "Reber, LSTM": partial(toy_language, "reber", 300, "16LSTM"),
        "Stories, 1,000 sentences": partial(toy_language, EXAMPLES / "stories.pcfg", 1000),
        "16 items ABA": repetition,
        "540 syllables on one line": syllable_stream,
        "CHILDES, 500 utterances": partial(small_text, speech, 500),
        "Brent's phonemes": partial(phonemes, folder / "childes" / "br-phono.txt"),
        "Penn Treebank": partial(treebank, folder, None),
        "Penn Treebank, LSTM": partial(treebank, folder, "256LSTM"),
        "A sine, 30,000 steps": partial(series, np.sin(np.arange(33_000) / 5), "8R", 1),
        "XOR as arrays": xor_arrays,
        "SCAN": partial(pair_files, *scan),
        "English inflection": partial(pair_files, *english, tokenizer=LETTERS, unknown=True),
        "Tomita 3": partial(recogniser, "tomita-3", 1000),
    }


def set_aside(folder: Path) -> Jobs:
    news, questions = folder / "ptb" / "ptb.test.txt", folder / "questions"
    mccoy = questions / "question.test", questions / "question.dev"
    return {
        "Elman's language, 2,000 sentences": partial(toy_language, "elman", 2000),
        "Dyck 2, 500 sentences": partial(toy_language, "dyck-2", 500, "16LSTM"),
        "aⁿbⁿ, 200 sentences": partial(toy_language, "anbn", 200, "8GRU"),
        "Questions' grammar, 100 sentences": partial(toy_language, "questions", 100),
        "News, 200 sentences": partial(small_text, news, 200),
        "News, 2,000 sentences": partial(small_text, news, 2000, hidden="64GRU"),
        "News by letters": partial(small_text, news, 2000, tokenizer=LETTERS),
        "CHILDES, 40,000 utterances": partial(
            small_text, folder / "childes" / "train.txt.xz", 40_000
        ),
        "Mackey-Glass, 10,000 steps": partial(series, mackey_glass(11_000), "16GRU", 6),
        "Delayed ids": partial(delayed_ids, "32LSTM"),
        "Plaut's words": partial(patterns, folder / "patterns" / "plaut_train.set.gz", "100"),
        "Reversal, 2,000 pairs": partial(reversed_strings, 2000, "100R"),
        "McCoy's trained types": partial(pair_files, *mccoy),
        "Tomita 5": partial(recogniser, "tomita-5", 2000, "32GRU"),
        "Tomita 7": partial(recogniser, "tomita-7", 300, "16LSTM"),
    }
