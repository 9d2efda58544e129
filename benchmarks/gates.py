"""Does a gate that depends on the context beat one that does not?

python benchmarks/gates.py [TRAIN VALID TEST]

The context is the nested class of the word before. On the languages with gaps, the automatic gate's
rule is applied to each context's training words apart. On a real text, both gates are fitted on
VALID.
"""

import sys

import manual
import numpy as np
from language_model import BY_FREQUENCY, GATE_RUNS

import cascade
from cascade.cascades.gaps import BUDGET
from cascade.cascades.gate import likeliest_mixture
from cascade.papers.gaps.sources import TUNED_ON, grammars_of

PARTS = ("primary", "nested", "loose")


def probabilities(model: cascade.Cascade, text: cascade.Corpus) -> tuple[np.ndarray, np.ndarray]:
    """Each part's of each word, and the word's context."""
    parts = np.array([2 ** -model.part(name).surprisal(text).surprisal for name in PARTS])
    return parts, model.stage("nested").segment(text)


def affordable(parts: np.ndarray, hedge: float) -> np.ndarray:
    for share in np.linspace(0.95 - hedge, 0, 19).clip(max=0.85):
        shares = np.array([1 - share - hedge, share, hedge])
        if np.log2(parts[0] / (shares @ parts)).mean() <= BUDGET:
            break
    return shares


def mixed(parts: np.ndarray, contexts: np.ndarray, gates: dict, usual: np.ndarray) -> np.ndarray:
    return (np.array([gates.get(each, usual) for each in contexts]).T * parts).sum(axis=0)


def on_gaps(language: str) -> tuple[float, float]:
    """The excess surprisal on the whole language, as a share of the primary's."""
    gappy, whole = grammars_of(language)
    train, test = gappy.sample(3000, seed=0), whole.sample(3000, seed=1)
    model = cascade.Cascade("10/10R", clusters="auto")
    model.fit(train, epochs=30, batch_size=32, learning_rate=0.003, weight_decay=0, dropout=0)
    usual, (parts, contexts) = np.array(list(model.gate.values())), probabilities(model, train)
    gates = {each: affordable(parts[:, contexts == each], usual[2]) for each in set(contexts)}
    parts, contexts = probabilities(model, test)
    least = whole.surprisal(test).surprisal.mean()
    plain, *gated = (
        -np.log2(each).mean() - least
        for each in (parts[0], usual @ parts, mixed(parts, contexts, gates, usual))
    )
    return gated[0] / plain, gated[1] / plain


def on_text(train: cascade.Corpus, valid: cascade.Corpus, test: cascade.Corpus) -> None:
    model = cascade.Cascade("32/32R", clusters="auto", **BY_FREQUENCY)
    model.fit(train, valid=valid, **GATE_RUNS[100, "32/32R"])
    parts, contexts = probabilities(model, valid)
    usual = likeliest_mixture(np.log(parts))
    common = (each for each in set(contexts) if (contexts == each).sum() >= 200)
    gates = {each: likeliest_mixture(np.log(parts[:, contexts == each])) for each in common}
    parts, contexts = probabilities(model, test)
    found = {
        "primary": parts[0],
        "auto": np.array(list(model.gate.values())) @ parts,
        "fitted": usual @ parts,
        "fitted by context": mixed(parts, contexts, gates, usual),
    }
    perplexities = [f"{np.exp(-np.log(p).mean()):.1f}" for p in found.values()]
    manual.replace("gates-text", manual.table(list(found), [perplexities]))


if __name__ == "__main__":
    constant, by_context = np.mean([on_gaps(language) for language in TUNED_ON], axis=0)
    shares = [f"{constant:.2f}", f"{by_context:.2f}"]
    manual.replace("gates-gaps", manual.table(["One gate", "A gate for each context"], [shares]))
    if sys.argv[1:]:
        on_text(*map(cascade.Corpus.load, sys.argv[1:]))
