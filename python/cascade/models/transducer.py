"""A network that reads a sequence and a cue, and writes the transformed sequence."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Generic, Self, TypeVar, Unpack, overload

import numpy as np

from cascade.data import Pairs, Text, Tokenizer, Vocabulary
from cascade.data.corpus import is_one_line
from cascade.data.ragged import rows_and_positions
from cascade.engine.design import Design, ModelOptions, hidden_layers
from cascade.engine.each import Varying
from cascade.engine.options import PRIMARY, FitOptions, RunOptions, takes
from cascade.limits import require_memory
from cascade.models.model import Single, Trainable
from cascade.models.populations import Population
from cascade.tasks.cues import NO_CUE, Cues
from cascade.tasks.transduction import PairsLike, Transduction

if TYPE_CHECKING:
    import pandas as pd

# What it writes for one source, and for several.
Line = TypeVar("Line", covariant=True)
Lines = TypeVar("Lines", covariant=True)


class TransducerOptions(ModelOptions, total=False):
    hold_cue: bool | None
    feedback: bool | None
    terminators: Iterable[str] | None
    vocabulary: Pairs | Iterable[str] | None
    unknown: bool
    tokenizer: Tokenizer | None


class Transducing(Trainable[Transduction], Generic[Line, Lines]):
    """Writing transformed sentences. A population gives a list, with an answer for each member."""

    task_type = Transduction

    @property
    def vocabulary(self) -> Vocabulary:
        """The source words and cues, in the order of the input units. Feedback units follow."""
        return self.task.vocabulary

    @property
    def output_vocabulary(self) -> Vocabulary:
        """The target words and terminators, in the order of the output units."""
        return self.task.output_names

    @property
    def cues(self) -> list[str]:
        """The cues, or their tags, that it has been trained on."""
        return [cue for cue in self.task.cues if cue != NO_CUE]

    def fit(self, pairs: Varying[PairsLike], **options: Unpack[FitOptions]) -> Self:
        """Train for `epochs` more. The first fit fixes the vocabulary.

        Options that are left out are as they were last given, or else follow from the pairs.
        """
        return self._fit(pairs, options)

    def resume(self, pairs: Varying[PairsLike], **options: Unpack[RunOptions]) -> Self:
        """Finish an interrupted `fit`, on the same pairs, with its stored options."""
        return self._resume(pairs, options)

    @overload
    def transform(
        self, sources: str, cue: Cues = None, *, max_length: int | None = None
    ) -> Line: ...
    @overload
    def transform(
        self, sources: Text | Pairs, cue: Cues = None, *, max_length: int | None = None
    ) -> Lines: ...
    def transform(
        self, sources: Text | Pairs, cue: Cues = None, *, max_length: int | None = None
    ) -> object:
        """What it writes, as a string for a line and otherwise as a list of strings.

        Args:
            sources: One sentence, a list of them, a `pathlib.Path`, or pairs, whose targets are
                not looked at.
            cue: One for all, or one for each, such as "back" or "V PST". By default, each
                sentence ends with its own, if the model has any.
            max_length: Stop after so many words if no terminator has come. By default, two more
                than twice the longer of the source and the longest target of training.
        """
        written = self.task.written(self.networks, sources, cue, max_length)
        lines = [list(map(" ".join, own)) for own in written]
        return self.networks.for_user([own[0] for own in lines] if is_one_line(sources) else lines)

    def activations(
        self, sources: Text | Pairs, cue: Cues = None, *, max_length: int | None = None
    ) -> pd.DataFrame:
        """Every output unit's activation at each step of `transform`, the terminator's included.

        The columns are sentence and position (both from 1), output (the word written there),
        word (the unit) and activation.
        """
        import pandas as pd

        task, networks = self.task, self.networks
        prompts, words = task.prompts(sources, cue), np.array(self.output_vocabulary, object)
        decoded = task.decode(networks, prompts, max_length)
        require_memory(100 * len(words) * sum(len(ids) for ids, _ in decoded), "the table")
        tables, labels = [], networks.labels
        for member, (ids, offsets) in enumerate(decoded):
            values = np.empty(0, np.float32)
            if len(ids):  # a member that has diverged writes nothing
                steps, writing = task.wiring.teaching(prompts, ids, offsets)
                found = networks.member(member).predict(steps, PRIMARY, "outputs")
                values = found["outputs"][0, writing].ravel()
            rows, places = rows_and_positions(offsets)
            by_step = {"sentence": rows + 1, "position": places + 1, "output": words[ids]}
            columns = {name: own[[member]].repeat(values.size) for name, own in labels.items()}
            columns |= {name: column.repeat(len(words)) for name, column in by_step.items()}
            columns |= {"word": np.tile(words, len(ids)), "activation": values}
            tables.append(pd.DataFrame(columns))
        return pd.concat(tables, ignore_index=True)


class TransducerPopulation(Transducing[list[str], list[list[str]]], Population["Transducer"]):
    pass


class Transducer(Transducing[str, list[str]], Single):
    """A Simple Recurrent Network that transforms sequences, as in Frank & Mathis.

    It reads a source one word a step, then a cue: all its tags at once, or the input `<no-cue>`.
    From that step on, it writes one word a step until it writes a terminator.

    Args:
        hidden: The hidden layers, such as `100R`. R is an Elman layer; GRU and LSTM are gated.
            By default they are `128GRU`, and then `hold_cue` and `feedback` are on.

    Keyword Args:
        hold_cue: Keep the cue on while it writes.
        feedback: Give it its previous output as an input; in training, the previous target.
        terminators: Words that already end every target, such as `[".", "?"]`, and stay in the
            output. By default `</s>` is appended to targets and stripped from the output.
        vocabulary: Pairs whose words it is to know, or a list of words and cues. By default, the
            words of the first `fit`.
        unknown: Read a word that it does not know as `<unk>`, instead of refusing it.
        tokenizer: How sources and targets are split, in training and ever after.

    The other arguments are as for `Network`.
    """

    population_type: type[TransducerPopulation] = TransducerPopulation

    @takes(TransducerOptions, init="orthogonal")
    def __init__(self, hidden: str | None = None, **options: Unpack[TransducerOptions]) -> None:
        layers, sizing = hidden_layers(hidden, "128GRU")
        design = Design.of(layers, options)
        design.require_recurrence_for("a source")
        for name in ("hold_cue", "feedback"):
            if options[name] is None:
                options[name] = hidden is None
        super().__init__(Transduction.from_options(options), design, options, sizing)
