"""The stages whose classes are found by counting, and the gate that goes with them.

docs/reference/auto.md gives the reasons for the numbers here.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import compress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cascade.data import BOUNDARY, Corpus, Encoded, Vocabulary
from cascade.engine import Data, Nesting
from cascade.engine.design import LOOSE, NESTED, Blueprint, StageDesign, most_classes
from cascade.engine.each import Varying, each, listed
from cascade.engine.gate import SAMPLED
from cascade.engine.members import Members
from cascade.engine.options import PRIMARY, RULE
from cascade.engine.training import Training
from cascade.tasks.defaults import LARGE_VOCABULARY, for_stages

_COUNTED = 1 << 22  # tokens
_NAMED = 8  # words of a gap
_AROUND = 8  # words on each side of its example

BUDGET = 0.17  # bits a word that filling gaps may cost on the training text
_GRID = np.linspace(0, 0.85, 18)  # of the nested stage's share
_HEDGES = (0.4, 0.3, 0.2, 0.15, 0.1, 0.05)  # of the loose stage's
_HEDGING = 0.05  # bits a word that it may cost, where no gap was found
_OVERFITTED = 0.15  # what is taken from a primary that has a weight for every token


class _Found(NamedTuple):
    blueprint: Blueprint
    tables: dict[str, tuple[list[int], list[float]]]  # by stage: each word's class and share


def find_classes(members: Members, texts: Varying[Encoded | None], words: Vocabulary) -> None:
    """Once for each text, for the stages that have yet to learn."""

    @cache
    def nesting(text: int, most: int, most_loose: int) -> Nesting:
        tokens, offsets = by_id[text].tokens[:_COUNTED], by_id[text].offsets
        return Nesting(
            tokens, np.unique(offsets.clip(0, len(tokens))), len(words), most, most_loose
        )

    def find(own: Blueprint, text: Encoded | None) -> _Found:
        stages, tables = list(own.stages), {}
        for number, stage in enumerate(stages):
            if text is None or not stage.counted or number < own.scheduled:
                continue
            most = {kind: most_classes(kind, len(words)) for kind in (NESTED, LOOSE)}
            most[stage.counted] = stage.sized(len(words)).clusters
            found = nesting(id(text), *most.values())
            tables[stage.name] = _table(getattr(found, stage.counted), text)
            gaps = _gaps(found, text, words) if stage.counted == NESTED else ()
            hedges = found.clean and found.loose != found.nested and stage.counted == LOOSE
            stages[number] = replace(stage, gaps=gaps, clean=found.clean, hedges=hedges)
        return _Found(replace(own, stages=tuple(stages)), tables)

    by_id = {id(text): text for text in listed(texts) if text is not None}
    every = each(find, members.blueprints, texts)
    with members.locked() as built:
        for member, found in enumerate(listed(every, len(built))):
            for stage, table in found.tables.items():
                built.set_classes(member, stage, *table)
    members.blueprints = each(lambda found: found.blueprint, every)


def in_sentences(text: Encoded, boundary: int) -> Encoded:
    """Running text has several on a line."""
    ends = np.flatnonzero(text.tokens == boundary) + 1
    return replace(text, offsets=np.union1d(text.offsets, ends))


def _table(partition: list[int], text: Encoded) -> tuple[list[int], list[float]]:
    """Words that the text lacks join the class of its rarest, with half of their tokens."""
    classes = np.array(partition)
    counts = np.bincount(text.tokens, minlength=len(classes)).astype(np.float64)
    rarest = (classes >= 0) & (counts == counts[classes >= 0].min())
    classes[classes < 0] = np.bincount(classes[rarest]).argmax()
    counts[counts == 0] = max(1, (counts == 1).sum()) / 2 / max(1, (counts == 0).sum())
    return classes.tolist(), (counts / np.bincount(classes, counts)[classes]).tolist()


def _gaps(found: Nesting, text: Encoded, words: Vocabulary) -> tuple[str, ...]:
    def described(fine: int, step: int, times: int) -> str:
        own = [word for word, kind in zip(words, found.fine, strict=True) if kind == fine]
        more = f" and {len(own) - _NAMED:,} more" * (len(own) > _NAMED)
        first, last = text.offsets[np.searchsorted(text.offsets, step, "right") - 1 :][:2].tolist()
        steps = range(max(first, step - 4 * _AROUND), min(last, step + _AROUND + 1))
        example = ["_" if at == step else words[text.tokens[at]] for at in steps]
        if example[-1] == BOUNDARY:
            example.pop()
        often = "hardly ever" if times else "never"
        return f'{", ".join(own[:_NAMED])}{more}: {often} seen as in "{" ".join(example)}"'

    return tuple(described(gap.fine, gap.step, gap.found) for gap in found.gaps)


def with_counted_stages(training: Training, stages: Sequence[StageDesign], data: Data) -> Training:
    """A counted stage learns by Adam at a rate of its own, whatever suits the primary."""
    if not (names := [stage.name for stage in stages if stage.counted]):
        return training
    given = {str(key): value for key, value in (training["stages"] or {}).items()}
    usual = {"optimizer": "adam", "momentum": 0.9} | for_stages(training, data)
    for name in names:
        own = given.get(name, {})
        chosen = (
            {*own, *(key for key in given if key in RULE)} if isinstance(own, Mapping) else None
        )
        if chosen is not None and "optimizer" not in chosen:
            given[name] = {key: value for key, value in usual.items() if key not in chosen} | own
    return Training(training.given | {"stages": given})


def sample_of(text: Corpus) -> Corpus:
    """Enough to set a gate by, from all over the text."""
    return text[:: max(1, (len(text.ids) + len(text)) // SAMPLED)]


def overfitting(members: Members, tokens: int) -> float:
    """The share that the training text gives the primary beyond its worth."""
    return _OVERFITTED * min(1.0, members.architecture().weight_count / tokens)


def size_of_gaps(text: Encoded, words: int) -> float:
    """In bits a word: what the two classes before a word say of it beyond its nested class."""
    if words > LARGE_VOCABULARY:  # such a text does not nest
        return 0.0
    tokens, most = text.tokens[:_COUNTED], most_classes(NESTED, words)
    found = Nesting(tokens, np.unique(text.offsets.clip(0, len(tokens))), words, most, most)
    if not found.gaps:
        return 0.0
    fine, nested = np.array(found.fine)[tokens], np.array(found.nested)[tokens]
    context = (np.roll(nested, 2) * most + np.roll(nested, 1)) * most
    given_class = _entropy(fine) - _entropy(nested)
    return given_class - (_entropy(context + fine) - _entropy(context + nested))


def _entropy(labels: NDArray[np.int64]) -> float:
    """In bits, with Miller and Madow's correction."""
    shares = np.unique(labels, return_counts=True)[1] / len(labels)
    return float(-shares @ np.log2(shares) + (len(shares) - 1) / (2 * len(labels) * np.log(2)))


def gate_over_gaps(members: Members, sample: Data, size: float) -> NDArray[np.float64]:
    """Equal shares for stages that were not counted.

    They may cost what the gaps do, times the part of their own loss that the gaps explain.
    """
    logs = {
        part: members.predict(sample, part, "log_probabilities", normalise=True)[
            "log_probabilities"
        ]
        for part in (PRIMARY, *members.started_stages)
    }
    in_use = ~np.array([members.silent(name) for name in members.stage_names]).T
    shares = np.zeros((len(members.seeds), 1 + len(members.stages)))
    shares[:, 0] = 1
    for member in np.flatnonzero(in_use.any(axis=1)):
        stages = np.array(
            [logs[name][member] for name in compress(members.stage_names, in_use[member])]
        )
        ratio = np.exp((stages - logs[PRIMARY][member]).clip(-80, 80)).mean(axis=0)
        costs = -np.log2(1 + _GRID[:, None] * (ratio - 1)).mean(axis=1)
        explained = size / max(size, -np.log2(ratio).mean())
        share = _GRID[costs <= min(BUDGET, size * explained)].max(initial=0)
        shares[member] = 1 - share, *(in_use[member] * share / len(stages))
    return shares


def gate_for(members: Members, sample: Data, tokens: int) -> NDArray[np.float64]:
    """The parts' shares, (members, parts), from a sample of their training text of `tokens`."""
    names = [PRIMARY, *members.stage_names]
    started = members.started_stages
    kinds = {s.counted: names.index(s.name) for s in reversed(members.stages) if s.name in started}
    nested = kinds.get(NESTED) or kinds[LOOSE]
    loose = kinds.get(LOOSE, nested)
    primary, *stages = (
        members.predict(sample, names[part], "log_probabilities", normalise=True)[
            "log_probabilities"
        ]
        for part in (0, nested, loose)
    )
    taken = overfitting(members, tokens)
    shares = np.zeros((len(members.seeds), len(names)))
    for member, own in enumerate(listed(members.blueprints, len(shares))):
        # How many times likelier than the primary each stage finds each word.
        ratios = np.exp([(logs[member] - primary[member]).clip(-80, 80) for logs in stages])
        main, hedge = _shares(ratios, own.stages[nested - 1], own.stages[loose - 1], taken)
        shares[member, 0], shares[member, nested] = 1 - main - hedge, main
        shares[member, loose] += hedge
    return shares


def _shares(
    ratios: NDArray[np.float32], nested: StageDesign, loose: StageDesign, taken: float
) -> tuple[float, float]:
    def costs(hedge: float) -> NDArray[np.float64]:
        """In bits a word beyond the primary's, for each share of the grid that leaves it some."""
        main = _GRID[_GRID + hedge < 0.96, None].astype(np.float32)
        mixed = 1 - main - hedge + main * ratios[0] + hedge * ratios[1]
        return np.asarray(-np.log2(mixed).mean(axis=1, dtype=np.float64))

    hedge = _HEDGES[-1] * loose.hedges
    if nested.gaps and (affordable := _GRID[costs(hedge) <= BUDGET]).size:
        return float(affordable[-1]), hedge
    if loose.hedges:
        most = costs(0).min() + _HEDGING
        hedge = next((share for share in _HEDGES if costs(share).min() <= most), 0.0)
    likeliest = float(_GRID[costs(hedge).argmin()])
    if nested.clean:  # any gap that was missed is in its classes, and so is learnt all the better
        likeliest = min(likeliest, (1 - hedge) / 2)
    # The training text flatters the primary, the more so the more weights it has.
    spare = taken * (1 - likeliest - hedge)
    return likeliest + 0.8 * spare, hedge + 0.2 * spare
