"""Measures that only Frank & Mathis's experiments need."""

import numpy as np

from cascade.analysis.scores import comparison
from cascade.data import MinimalPairs
from cascade.errors import CascadeError
from cascade.experiments.metrics import Probe, Values, group_name, mismatch
from cascade.experiments.pairs import pairs_of
from cascade.models.transducer import transduction_of
from cascade.papers.frank_mathis.data.lewis_elman import AUXILIARIES
from cascade.prediction import scorer_of


def first_word_activation(probe: Probe) -> Values:
    """Of the target's first word, on the step of the cue: in all, and by each label's values."""
    pairs = pairs_of(probe)
    wanted = comparison.first_words(transduction_of(probe.model).read(pairs).targets)
    table = probe.model.activations(pairs, max_length=1)
    table = table[table["word"] == wanted[table["sentence"] - 1]]
    table = table.pivot(index="seed", columns="sentence", values="activation")
    found = table.reindex(index=probe.model.seeds, columns=range(1, len(pairs) + 1)).to_numpy()
    groups = [{}, *({name: v} for name, values in pairs.labels.items() for v in set(values))]
    if len(pairs.labels) > 1:
        crossed = set(zip(*pairs.labels.values(), strict=True))
        groups += [dict(zip(pairs.labels, cells, strict=True)) for cells in crossed]
    means = {}
    for cells in groups:
        chosen = np.ones(len(pairs), np.bool_)
        for name, value in cells.items():
            chosen &= pairs.labels[name] == value
        name = group_name(probe.test_name, **cells)
        means[name, "first_word_activation"] = found[:, chosen].mean(axis=1)
    return dict(sorted(means.items()))


def question_errors(probe: Probe) -> Values:
    """Shares of the wrong outputs: questions of a trained type, and what they keep of the source.

    `either_kept` is the length or a subsequence. `either_kept_by_chance` compares each output with
    the next pair instead of its own.
    """
    pairs, language = pairs_of(probe), probe.sets["train"].extras.get("language")
    if language is None:
        raise CascadeError('question_errors needs training data with source = "questions"')
    rows = []
    for outputs in transduction_of(probe.model).written(probe.model.networks, pairs):
        wrong = np.flatnonzero(~comparison.same_words(outputs, pairs.targets))
        flags = [comparison.well_formed(outputs[wrong], language.trained_questions)]
        for against in (pairs[wrong], pairs[(wrong + 1) % len(pairs)]):
            same_length = comparison.same_length(outputs[wrong], against.targets)
            flags.append(same_length | comparison.keeps_a_run(outputs[wrong], against.sources))
        rows.append([each.mean() if len(wrong) else np.nan for each in flags])
    names = ("trained_type", "either_kept", "either_kept_by_chance")
    return dict(zip(names, np.transpose(rows), strict=True))


def auxiliary_probability(probe: Probe) -> Values:
    """That `is` or `are` comes next: after `that`, and at the end of the relative clause.

    The last is also taken in the declarative, where an auxiliary is due.
    """
    data = probe.test.data
    if not isinstance(data, MinimalPairs) or not all("that" in words for words in data.good):
        raise mismatch(probe.test_name, 'the minimal pairs of source = "lewis_elman"')
    prefixes = {
        "auxiliary_after_that": [words[: words.index("that") + 1] for words in data.good],
        "auxiliary_after_clause": [words[:-2] for words in data.good],
        "auxiliary_in_declarative": [words[1:-2] for words in data.good],
    }
    found = {}
    for name, starts in prefixes.items():
        total = 0.0
        for auxiliary in AUXILIARIES:
            text = scorer_of(probe.model).encode([[*words, auxiliary] for words in starts])
            last = text.offsets[:-1] + np.array([len(words) for words in starts], np.int64)
            total += np.exp(scorer_of(probe.model).log_probabilities(text)[:, last]).mean(axis=1)
        found[name] = total
    return found
