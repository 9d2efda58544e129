"""The data sources `reversal`, `questions` and `lewis_elman`. Each brings its own test sets."""

from typing import Literal

import numpy as np

from cascade.arguments import whole
from cascade.errors import CascadeError
from cascade.experiments.sources import DataSet, Request, derived_seed
from cascade.limits import require_memory
from cascade.papers.frank_mathis.data import lewis_elman, questions, reversal

_BYTES_A_TREE = 4000
_TRAINED, _WITHHELD, _MINIMAL_PAIRS = 4000, 1000, 200  # sizes of test sets


def _size(name: str, count: int) -> int:
    require_memory(whole(name, count, 2) * _BYTES_A_TREE, f"drawing {count:,} {name}")
    return count


def from_reversal(request: Request, *, strings: int = 72_000) -> DataSet:
    """The test set `novel` has strings of 4 to 10 symbols that training lacks."""
    train = reversal.sample(_size("strings", strings), seed=request.seed)
    return DataSet(train, tests={"novel": DataSet(reversal.novel(strings, seed=request.seed))})


def from_questions(
    request: Request,
    *,
    sentences: int = 100_000,
    max_length: int | None = None,
    distinct: bool = False,
    nouns: int = 5,
    auxiliaries: dict[str, float] | None = None,
    examples: int | Literal["all"] = 0,
    copy: Literal["nothing", "trained", "all"] = "nothing",
) -> DataSet:
    """Pairs from the built-in grammar, with the test sets `trained`, `withheld` and `probe`.

    Args:
        auxiliaries: The shares of clauses with `can`, `must` and `none`.
        examples: How many questions of the withheld type stay in training.
        copy: Add pairs that copy questions: of `all` types, or as many of the `trained` types.
    """
    if auxiliaries is not None and set(auxiliaries) != set(questions.BEARERS):
        raise CascadeError(
            f"auxiliaries is {auxiliaries}; expected shares of can, must and none",
            culprit="auxiliaries",
        )
    shares = None if auxiliaries is None else tuple(auxiliaries[b] for b in questions.BEARERS)
    language = questions.Language(nouns, shares)
    draw = questions.Draw(
        _size("sentences", sentences), request.seed, language, max_length, distinct
    )
    everything = questions.sample(draw)
    held = questions.is_withheld(everything)
    train, kept_back = everything[~held], everything[held]
    if examples != "all" and whole("examples", examples, 0) > len(kept_back):
        raise CascadeError(
            f"examples is {examples:,}, but {sentences:,} sentences hold only {len(kept_back):,} "
            "questions of the withheld type",
            culprit="examples",
        )
    train += kept_back[: None if examples == "all" else examples]
    if copy != "nothing":
        # As many questions of the withheld type as of the others, or else twice the others.
        others = everything[np.flatnonzero(~held)[-2 * len(kept_back) :]]
        train += questions.copies(others if copy == "trained" else others[::2] + kept_back)

    # Test sentences follow the grammar's own probabilities, whatever `distinct` says.
    def another(name: str, size: int) -> questions.Draw:
        return questions.Draw(size, derived_seed(request.seed, name), language, max_length)

    fresh = questions.sample(another("trained", _TRAINED))
    tests = {
        "trained": fresh[~questions.is_withheld(fresh)],
        "withheld": questions.withheld_type(another("withheld", _WITHHELD), draw),
        "probe": language.probe(derived_seed(request.seed, "probe")),
    }
    scoring = {"auxiliaries": language.auxiliaries, "grammar": language.outputs}
    made = {name: DataSet(pairs, language.grammar, extras=scoring) for name, pairs in tests.items()}
    return DataSet(train, language.grammar, tests=made, extras={"language": language})


def from_lewis_elman(request: Request, *, sentences: int = 20_000) -> DataSet:
    """Declaratives and questions, with minimal pairs for each kind of relative clause."""
    grammar, seed = lewis_elman.grammar(), request.seed
    tests = {
        gap: DataSet(lewis_elman.minimal_pairs(gap, _MINIMAL_PAIRS, derived_seed(seed, gap)))
        for gap in lewis_elman.GAPS
    }
    return DataSet(grammar.sample(_size("sentences", sentences), seed=seed), grammar, tests=tests)
