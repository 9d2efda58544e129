"""A network that reads a sequence and a cue, and writes the transformed sequence."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self, Unpack

import numpy as np

from cascade.data import Pairs, Text, Tokenizer, Vocabulary
from cascade.data.corpus import is_one_line
from cascade.data.ragged import rows_and_positions
from cascade.engine.design import Design, hidden_layers
from cascade.engine.options import DEFAULTS, MODEL, PRIMARY, FitOptions, RunOptions
from cascade.engine.training import checked
from cascade.errors import CascadeError
from cascade.limits import require_memory
from cascade.models.model import Model, ModelView, require_task
from cascade.tasks.lexicon import NO_CUE, Cues, Lexicon, PairsLike
from cascade.tasks.transduction import Transduction, terminators_of
from cascade.tasks.words import given_tokenizer

if TYPE_CHECKING:
    import pandas as pd


def is_transducer(model: object) -> bool:
    """Whether it is a Transducer or a population of them."""
    return isinstance(model, ModelView) and isinstance(model.task, Transduction)


def transduction_of(model: object, name: str = "the model") -> Transduction:
    return require_task(model, Transduction, "a Transducer", name)


class Transforming(ModelView):
    """Writing transformed sentences. A population gives a list, with an answer for each member."""

    @property
    def output_vocabulary(self) -> Vocabulary:
        """The target words and terminators, in the order of the output units."""
        return transduction_of(self).lexicon.outputs

    @property
    def cues(self) -> list[str]:
        """The cues, or their tags, that it has been trained on."""
        return [cue for cue in transduction_of(self).cues if cue != NO_CUE]

    def transform(
        self, sources: Text | Pairs, cue: Cues = None, *, max_length: int | None = None
    ) -> Any:
        """What it writes, as a string for a line and otherwise as a list of strings.

        Args:
            sources: One sentence, a list of them, a `pathlib.Path`, or pairs, whose targets are
                not looked at.
            cue: One for all, or one for each, such as "back" or "V PST". By default, each
                sentence ends with its own, if the model has any.
            max_length: Stop after so many words if no terminator has come. By default, two more
                than twice the longer of the source and the longest target of training.
        """
        members = self.networks
        written = transduction_of(self).written(members, sources, cue, max_length)
        lines = [list(map(" ".join, each)) for each in written]
        return members.own([each[0] for each in lines] if is_one_line(sources) else lines)

    def activations(
        self, sources: Text | Pairs, cue: Cues = None, *, max_length: int | None = None
    ) -> pd.DataFrame:
        """Every output unit's activation at each step of `transform`, the terminator's included.

        The columns are sentence and position (both from 1), output (the word written there),
        word (the unit) and activation.
        """
        import pandas as pd

        task, members = transduction_of(self), self.networks
        prompts, words = task.prompts(sources, cue), np.array(self.output_vocabulary, object)
        decoded = task.decode(members, prompts, max_length)
        require_memory(100 * len(words) * sum(len(ids) for ids, _ in decoded), "the table")
        tables, labels = [], members.labels.items()
        for position, (ids, offsets) in enumerate(decoded):
            rows, places = rows_and_positions(offsets)
            values = np.empty(0, np.float32)
            if len(ids):  # a member that has diverged writes nothing
                member = members.select([position], population=False)
                data, steps = task.wiring.teaching(prompts, ids, offsets)
                values = member.predict(data, PRIMARY, "outputs")["outputs"][0, steps]
            step = {"sentence": rows + 1, "position": places + 1, "output": words[ids]}
            columns: dict[str, object] = {
                **{
                    name: np.repeat(own[position : position + 1], values.size)
                    for name, own in labels
                },
                **{name: np.repeat(column, len(words)) for name, column in step.items()},
                "word": np.tile(words, len(ids)),
                "activation": values.ravel(),
            }
            tables.append(pd.DataFrame(columns))
        return pd.concat(tables, ignore_index=True)


class Transducer(Model, Transforming):
    """A Simple Recurrent Network that transforms sequences, as in Frank & Mathis.

    It reads a source one word a step, then a cue: all its tags at once, or the input `<no-cue>`.
    From that step on, it writes one word a step until it writes a terminator.

    Args:
        hidden: The hidden layers, such as `100R`. R is an Elman layer; GRU and LSTM are gated.
            By default they are `128GRU`, and then `hold_cue` and `feedback` are on.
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

    _kind = "Transducer"
    _task_type = Transduction

    def __init__(
        self,
        hidden: str | None = None,
        *,
        hold_cue: bool | None = None,
        feedback: bool | None = None,
        terminators: Iterable[str] | None = None,
        activation: str = DEFAULTS["activation"],
        initial_context: float | None = None,
        init: str = "orthogonal",
        init_range: float | None = None,
        vocabulary: Pairs | Iterable[str] | None = None,
        unknown: bool = DEFAULTS["unknown"],
        tokenizer: Tokenizer | None = None,
        seed: int = DEFAULTS["seed"],
        kernels: str | None = None,
    ) -> None:
        layers, sizing = hidden_layers(hidden, "128GRU")
        design = Design(layers, activation, "softmax", None, initial_context, init, init_range)
        if not any(cell for _, cell in design.layers):
            raise CascadeError(
                f"the layers {hidden!r} cannot remember a source; mark one with R, as in '100R'"
            )
        given = checked(MODEL, {"hold_cue": hold_cue, "feedback": feedback, "unknown": unknown})
        task = Transduction(
            hold_cue=hidden is None if hold_cue is None else given["hold_cue"],
            feedback=hidden is None if feedback is None else given["feedback"],
            unknown=given["unknown"],
            terminators=terminators_of(terminators),
            tokenizer=given_tokenizer(tokenizer),
        )
        if isinstance(vocabulary, Pairs):
            task = task.with_words_of([vocabulary])
        elif vocabulary is not None:
            words = Vocabulary(vocabulary)
            task = replace(
                task,
                known=Lexicon.of(
                    words, [w for w in words if w != NO_CUE], task.terminators, task.unknown
                ),
            )
        super().__init__(task, design, seed, kernels, sizing)

    @property
    def vocabulary(self) -> Vocabulary:
        """The source words and cues, in the order of the input units. Feedback units follow."""
        return transduction_of(self).lexicon.inputs

    def fit(self, pairs: PairsLike, **options: Unpack[FitOptions]) -> Self:
        """Train for `epochs` more. The first fit fixes the vocabulary.

        Options that are left out are as they were last given, or else follow from the pairs.
        """
        return self._fit(pairs, options)

    def resume(self, pairs: PairsLike, **options: Unpack[RunOptions]) -> Self:
        """Finish an interrupted `fit`, on the same pairs, with its stored options."""
        return self._resume(pairs, options)
