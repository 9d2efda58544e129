"""What a transducer learns from: a source, any cue, and the target that they ask for."""

from __future__ import annotations

import unicodedata
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any, Protocol, TypeAlias, overload

import numpy as np
from numpy.typing import NDArray

from cascade.data.corpus import Corpus, CorpusBuilder, Sentence
from cascade.data.formats import Kind, Loadable
from cascade.data.outputs import Output
from cascade.data.ragged import Selection, rows_and_positions
from cascade.data.readers.files import FilePath
from cascade.data.readers.grids import fold
from cascade.data.readers.pair_files import PairRows
from cascade.data.table_writing import save_table
from cascade.data.tokenizer import is_punctuation
from cascade.errors import CascadeError, warn

Pair: TypeAlias = tuple[list[str], str, list[str]]
Labels: TypeAlias = Mapping[str, Collection[object]]
# A tree is `Any` in these functions, because each is written for its caller's own kind of tree.
Rule: TypeAlias = Callable[[Any, str], bool]

_COLUMNS = ("source", "cue", "target")
_BOTH_SIDES = "expected words as the source and as the target"
_FEW = 4  # pairs, below which nothing can be told from what they share


class TreeLike(Protocol):
    @property
    def label(self) -> str: ...
    @property
    def children(self) -> Sequence[TreeLike | str]: ...
    def leaves(self) -> Sequence[str]: ...


class Pairs(Loadable, Sequence[Pair]):
    """A sequence of (source, cue, target). Slices, index arrays and `+` give Pairs.

    Sources and targets are strings or lists of words. A cue is a word, several tags ("V PST"),
    or none (""); (source, target) is a pair with none. `load` reads `source cue TAB target`, three
    columns or SCAN's lines. A header, or `columns="source,target,cue"`, names the columns; others
    become labels.

    Attributes:
        sources: A Corpus, without the cues.
        cues: A Corpus with each pair's tags as a sentence.
        targets: A Corpus.
        labels: For each name, such as "type", an array of strings with one entry a pair.
        withheld: The named test sets that `from_trees` kept out of these pairs.
    """

    holds = Kind.PAIRS
    sources: Corpus
    cues: Corpus
    targets: Corpus
    labels: dict[str, NDArray[np.object_]]
    withheld: dict[str, Pairs]

    def __init__(
        self,
        pairs: Iterable[tuple[Sentence, Sentence | None, Sentence] | tuple[Sentence, Sentence]],
        *,
        labels: Mapping[str, Sequence[object]] | None = None,
    ) -> None:
        if isinstance(pairs, str) or not isinstance(pairs, Iterable):
            raise CascadeError(
                f"found {pairs!r:.80}, expected a list of (source, cue, target); "
                "Pairs.load reads a file"
            )
        sources, cues, targets = builders = [CorpusBuilder() for _ in _COLUMNS]
        for number, pair in enumerate(pairs, start=1):
            if isinstance(pair, str) or not isinstance(pair, Sequence) or len(pair) not in (2, 3):
                raise CascadeError(
                    f"pair {number}: found {pair!r:.80}, expected (source, cue, target) or "
                    "(source, target)"
                )
            cues.add("" if len(pair) == 2 or pair[1] is None else pair[1])
            if not (sources.add(pair[0]) and targets.add(pair[-1])):
                raise CascadeError(f"pair {number}: found {pair!r:.99}; {_BOTH_SIDES}")
        columns = [builder.finish() for builder in builders]
        self._fill(columns, getattr(pairs, "labels", {}) if labels is None else labels)

    def _fill(self, columns: Sequence[Corpus], labels: Labels) -> Pairs:
        self.sources, self.cues, self.targets = columns
        self.labels, self.withheld = {}, {}
        for name, values in labels.items():
            if fold(name) in _COLUMNS:
                raise CascadeError(f"a label cannot be named {name!r}, as a column of pairs is")
            if len(values) != len(self):
                raise CascadeError(
                    f"found {len(values)} values for the label {name!r}, expected {len(self)}"
                )
            shared: dict[str, str] = {}  # one string for each distinct value
            self.labels[name] = np.array(
                [shared.setdefault(v, v) for v in map(str, values)], object
            )
        return self

    @classmethod
    def _collect(cls, contents: PairRows) -> Pairs:
        file, labels, lines = contents.file, [], list[int]()
        sources, cues, targets = builders = [CorpusBuilder(file) for _ in _COLUMNS]
        for line, source, cue, target, cells in contents.rows:
            cues.add(cue, line)
            if not (sources.add(source, line) and targets.add(target, line)):
                advice = "" if lines else ". A title needs a header below it"
                raise file.error(f"found {(source, target)!r:.99}; {_BOTH_SIDES}{advice}", line)
            labels.append(cells)
            lines.append(line)
        if not lines:
            raise file.error("has a header and no pairs")
        by_name = dict(zip(contents.labels, zip(*labels, strict=True), strict=True))
        pairs = pairs_of([builder.finish() for builder in builders], by_name, cls)
        for row, doubt in _doubts(pairs, contents):
            file.warn(doubt, lines[row])
        return pairs

    @classmethod
    def from_trees(
        cls,
        trees: Iterable[TreeLike],
        transformations: Mapping[str, Callable[[Any], Sentence | TreeLike | None]],
        *,
        withhold: Rule | Mapping[str, Rule] | None = None,
        labels: Mapping[str, Callable[[Any], object]] | None = None,
    ) -> Pairs:
        """One pair for each tree and cue. Sources know their words' classes.

        Args:
            trees: The sources, as a grammar samples them.
            transformations: For each cue, a function from a tree to the target (a string, words
                or a tree), or to None where the cue does not apply.
            withhold: Named functions of (tree, cue). A pair that one accepts goes to
                `withheld[name]` instead of the result. A lone function is named "withheld".
            labels: Named functions of a tree, such as its sentence type.
        """
        rules = {"withheld": withhold} if callable(withhold) else dict(withhold or {})
        labels = labels or {}
        pairs, classes, verdicts = [], CorpusBuilder(), []
        values: dict[str, list[object]] = {name: [] for name in labels}
        for tree in trees:
            if not hasattr(tree, "leaves"):
                raise CascadeError(f"found {tree!r:.80}; expected a tree, as a grammar samples")
            source, word_classes = list(tree.leaves()), _classes(tree)
            for cue, transform in transformations.items():
                if (target := transform(tree)) is None:
                    continue
                pairs.append(
                    (source, cue, target.leaves() if hasattr(target, "leaves") else target)
                )
                classes.add(word_classes)
                verdicts.append([bool(rule(tree, cue)) for rule in rules.values()])
                for name, label in labels.items():
                    values[name].append(label(tree))
        everything = cls(pairs, labels=values)
        everything.sources.classes = classes.finish()
        held = np.array(verdicts, np.bool_).reshape(len(pairs), len(rules))
        kept = everything[np.flatnonzero(~held.any(axis=1))]
        kept.withheld = {name: everything[held[:, i]] for i, name in enumerate(rules)}
        for name, test_set in kept.withheld.items():
            if not test_set:
                warn(f"the rule {name!r} withholds none of the {len(pairs)} pairs")
        return kept

    def save(self, path: FilePath, *, overwrite: bool = False) -> None:
        """Write a table of source, cue, target and labels: with tabs, or as `.csv` or `.xlsx`."""
        rows = (
            [" ".join(source), cue, " ".join(target), *(" ".join(v.split()) for v in labels)]
            for (source, cue, target), *labels in zip(self, *self.labels.values(), strict=True)
        )
        header = [*_COLUMNS, *self.labels]
        save_table(chain([header], rows), path, Output.PAIRS, overwrite, separator="\t")

    def __len__(self) -> int:
        return len(self.sources)

    @overload
    def __getitem__(self, index: int) -> Pair: ...
    @overload
    def __getitem__(self, index: Selection) -> Pairs: ...
    def __getitem__(self, index: int | Selection) -> Pair | Pairs:
        if isinstance(index, int | np.integer):
            return self.sources[index], " ".join(self.cues[index]), self.targets[index]
        labels = {name: values[index] for name, values in self.labels.items()}
        return pairs_of([column[index] for column in self._columns], labels, type(self))

    def __add__(self, other: Pairs) -> Pairs:
        """Join two sets of pairs. A label that one lacks is empty there."""
        if not isinstance(other, Pairs):
            return NotImplemented
        labels = {
            name: [v for part in (self, other) for v in part.labels.get(name, [""] * len(part))]
            for name in self.labels | other.labels
        }
        columns = [a + b for a, b in zip(self._columns, other._columns, strict=True)]
        return pairs_of(columns, labels, type(self))

    def __eq__(self, other: object) -> bool:
        return self._columns == other._columns if isinstance(other, Pairs) else NotImplemented

    def __repr__(self) -> str:
        return f"<Pairs: {len(self):,}>"

    @property
    def _columns(self) -> tuple[Corpus, Corpus, Corpus]:
        return self.sources, self.cues, self.targets


def pairs_of(columns: Sequence[Corpus], labels: Labels, kind: type[Pairs] = Pairs) -> Pairs:
    """Pairs from their sources, cues and targets, which are known to match."""
    return kind.__new__(kind)._fill(columns, labels)


def _classes(tree: TreeLike) -> list[str]:
    """Each word's class, as in a grammar's sample: its parent if it is an only child, or itself."""
    found = []
    stack: list[TreeLike | str] = [tree]  # no recursion, because trees can be deep
    while stack:
        node = stack.pop()
        if isinstance(node, str):
            found.append(node)
        elif len(node.children) == 1 and isinstance(node.children[0], str):
            found.append(node.label)
        else:
            stack.extend(reversed(node.children))
    return found


def _doubts(pairs: Pairs, contents: PairRows) -> Iterator[tuple[int, str]]:
    """The signs, each with its row, that a file's columns are not what they were taken for."""
    tags, cued = pairs.cues.words, np.diff(pairs.cues.offsets) > 0
    if cued.any() and not cued.all():
        yield int(cued.argmin()), f"this pair has no cue, though {cued.sum():,} others have one"
    spellings: dict[str, str] = {}
    for number, tag in enumerate(tags):
        plain = unicodedata.normalize("NFKC", tag).casefold().rstrip(".,") or tag
        if (first := spellings.setdefault(plain, tag)) != tag:
            rows = rows_and_positions(pairs.cues.offsets)[0][pairs.cues.ids == number]
            yield rows[0], f"{tag!r:.40} and {first!r:.40} are read as two different cues"
            break
    if contents.cue_is_named:
        return
    if pairs.labels and not cued.any() and (clash := _first_clash(pairs)):
        labels = ", ".join(pairs.labels)
        doubt = "this source has another target above, and no cue tells them apart. If one of the"
        yield clash, f"{doubt} labels ({labels:.100}) does, name that column cue"
    marks = np.array(list(map(_is_punctuated, tags)), np.bool_)[pairs.cues.ids]
    most = 0.8 * len(pairs)
    if contents.cue_is_guessed and 2 * marks.sum() > len(pairs):
        row = int(marks.argmax())
        doubt = f"the source's last word, {pairs[row][1]!r:.40}, is taken for its cue"
        yield row, f"{doubt}. If the pairs have no cue, pass --columns source,target"
    elif len(pairs) >= _FEW and len(tags) > most and len(set(map(tuple, pairs.cues))) > most:
        doubt = f"nearly every cue is unique (this one is {pairs[0][1]!r:.40})"
        advice = "Name the columns, as in --columns source,target,cue or source,target"
        yield 0, f"{doubt}, so they are probably not cues. {advice}"


def _first_clash(pairs: Pairs) -> int | None:
    """The first row whose source has had another target."""
    seen: dict[str, str] = {}
    for row, (source, _, words) in enumerate(pairs):
        if seen.setdefault(" ".join(source), target := " ".join(words)) != target:
            return row
    return None


def _is_punctuated(word: str) -> bool:
    """Whether a word is punctuation, or ends as a sentence does."""
    return word[-1] in ".?!" or all(map(is_punctuation, word))
