"""What a stage's segmentation has found: its clusters' words, and what follows each cluster."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from cascade.analysis.subject import Classes, Examples, Subject, subject_of
from cascade.errors import CascadeError
from cascade.models.model import Model

if TYPE_CHECKING:
    import pandas as pd

_WORDS_IN_A_NAME = 2


def _stage(model: Model, part: str | int | None) -> Subject:
    subject = subject_of(model, part)
    if not subject.is_stage:
        stages = ", ".join(subject.networks.stage_names) or "none"
        raise CascadeError(
            f"only a stage has clusters: pass model.stage(name) or part=name (stages: {stages})"
        )
    return subject


def _counts(subject: Subject, data: Examples, classes: Classes | None) -> tuple[pd.DataFrame, bool]:
    """Tokens by cluster, word and class, and whether the classes are known."""
    import pandas as pd

    steps = subject.steps(data)
    words, known = steps.labels["word"], subject.classes_of(steps, classes)
    clusters = subject.run(steps.run, "clusters")["clusters"][steps.rows]
    tokens = pd.DataFrame(
        {"cluster": clusters, "word": words, "class": words if known is None else known}
    )
    counts = tokens[clusters >= 0].value_counts(sort=False).reset_index()
    order = counts.sort_values(["cluster", "count", "word"], ascending=[True, False, True])
    return order.reset_index(drop=True), known is not None


def cluster_words(
    model: Model,
    data: Examples,
    *,
    part: str | int | None = None,
    classes: Classes | None = None,
) -> pd.DataFrame:
    """A stage's clusters: cluster, word, class, count, and the share of the word that is there.

    A share is below 1 when the first hidden layer is recurrent, so that context can move a word.
    """
    counts = _counts(_stage(model, part), data, classes)[0]
    totals = counts.groupby(["word", "class"])["count"].transform("sum")
    return counts.assign(share=counts["count"] / totals)


def purity(
    model: Model,
    data: Examples,
    *,
    part: str | int | None = None,
    classes: Classes | None = None,
) -> float:
    """The share of tokens that are of the commonest class of their cluster."""
    counts, known = _counts(_stage(model, part), data, classes)
    if not known:
        raise CascadeError(
            "purity needs the words' classes: sample the text from a grammar, "
            "or pass classes={word: class}"
        )
    by_class = counts.groupby(["cluster", "class"])["count"].sum()
    return float(by_class.groupby("cluster").max().sum() / by_class.sum())


def cluster_names(words: pd.DataFrame) -> dict[int, str]:
    """Each cluster's number and its commonest classes, from a table with cluster, class, count."""
    by_class = words.groupby(["cluster", "class"], as_index=False)[["count"]].sum()
    names = {}
    for cluster, rows in by_class.groupby("cluster"):
        ranked = rows.sort_values("count", ascending=False, kind="stable")["class"].tolist()
        listed = " ".join(ranked[:_WORDS_IN_A_NAME] + ["…"] * (len(ranked) > _WORDS_IN_A_NAME))
        names[int(str(cluster))] = f"{cluster}: {listed}"
    return names


def transitions(model: Model, data: Examples, *, part: str | int | None = None) -> pd.DataFrame:
    """What follows each cluster of a stage: cluster, next, count, observed and predicted.

    `observed` is the share of the cluster's tokens that `next` follows, and `predicted` is the
    cascaded network's mean output for `next` after those tokens. Unused clusters have no rows.
    """
    import pandas as pd

    subject = _stage(model, part)
    steps, size = subject.steps(data), subject.architecture.outputs
    found = subject.run(steps.run, "clusters", "cascaded_outputs")
    now, then = found["clusters"][steps.rows], found["clusters"][steps.following]
    linked = (steps.following >= 0) & (now >= 0) & (then >= 0)
    counts, outputs = np.zeros((size, size), np.int64), np.zeros((size, size))
    np.add.at(counts, (now[linked], then[linked]), 1)
    np.add.at(outputs, now[linked], found["cascaded_outputs"][steps.rows[linked]])
    used = np.flatnonzero(counts.sum(axis=1))
    totals = counts[used].sum(axis=1, keepdims=True)
    columns = {
        "cluster": used.repeat(size),
        "next": np.tile(np.arange(size), len(used)),
        "count": counts[used].ravel(),
        "observed": (counts[used] / totals).ravel(),
        "predicted": (outputs[used] / totals).ravel(),
    }
    return pd.DataFrame(columns)
