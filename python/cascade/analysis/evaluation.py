"""The summary that `cascade evaluate` prints for each kind of data."""

from typing import Any, TypeAlias

import numpy as np

from cascade.analysis.acceptability import Judgements
from cascade.analysis.divergence import Reference
from cascade.data import Corpus, MinimalPairs
from cascade.prediction import LanguageModel, perplexities

# Numbers by name, and under some names a breakdown: the same numbers for each group.
Summary: TypeAlias = dict[str, Any]


def summarise_text(
    model: LanguageModel, corpus: Corpus, grammar: LanguageModel | None = None
) -> list[Summary]:
    """One summary for each of a model's members."""
    text = model._encode(corpus)
    logs = model._log_probabilities(text)
    scores = {"perplexity": perplexities(logs)}
    if grammar is not None:
        scores["divergence"] = Reference(grammar, corpus).divergences(model)
    counts = {"sentences": len(corpus), "words": len(text.tokens), "unknown": text.unknown.sum()}
    values: dict[str, Any] = scores | {name: np.full(len(logs), n) for name, n in counts.items()}
    if model._rules_words_out:
        values["impossible"] = np.isneginf(logs).sum(axis=1)
    table = model._table({}, {name: value[:, None] for name, value in values.items()})
    return [{str(name): n for name, n in row.items()} for row in table.to_dict("records")]


def summarise_minimal_pairs(model: LanguageModel, pairs: MinimalPairs) -> list[Summary]:
    """One summary for each of a model's members, broken down by phenomenon and by paradigm."""
    judgements = Judgements.of(model, pairs)
    summaries: dict[int | None, Summary] = {
        row.get("seed"): {str(name): n for name, n in row.items()}
        for row in judgements.table(None).to_dict("records")
    }
    for by, plural in (("phenomenon", "phenomena"), ("paradigm", "paradigms")):
        for row in judgements.table(by).to_dict("records"):
            summary, group = summaries[row.pop("seed", None)], row.pop(by)
            summary.setdefault(plural, {})[group] = row
    return list(summaries.values())
