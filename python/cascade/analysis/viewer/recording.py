"""Every number that the page shows, within bounds, as plain data for the page's scripts."""

from __future__ import annotations

import base64
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cascade.analysis import style, weights
from cascade.analysis.states import plane_of
from cascade.analysis.subject import Subject, subject_of
from cascade.analysis.viewer.script import Rows, Script, script_of
from cascade.engine.design import layers_of
from cascade.engine.options import GATE, PRIMARY
from cascade.grammar import Grammar
from cascade.models.model import Trainable
from cascade.reference.cells import GATED
from cascade.tasks.arrays import Sequences

MOST_STEPS = 600
MOST_EPOCHS = 12
MOST_STAGES = 6
MOST_UNITS = 128  # of a layer
MOST_OUTPUTS = 32  # that all have a bar; of more, each step has bars for its `LEADING` ones
LEADING = 14
MOST_NUMBERS = 1_000_000  # each takes 5.3 bytes

_HELD = 1 << 25  # values of one layer, at all steps, while they are computed
_LONGEST_WORD = 60
_MEANINGS = {
    "h": "activation",
    "c": "cell",
    "i": "input gate",
    "f": "forget gate",
    "g": "candidate",
    "o": "output gate",
    "r": "reset gate",
    "z": "update gate",
    "n": "candidate",
}

Plain = dict[str, Any]


def recording(
    model: Trainable, data: object, targets: Sequences | None, grammar: Grammar | None
) -> Plain:
    networks, primary = model.networks, subject_of(model)
    parts = [PRIMARY, *networks.started_stages[:MOST_STAGES]]
    subjects = [subject_of(model, part) for part in parts]
    connections = [weights.connections_of(subject) for subject in subjects]
    every = sorted({*networks.record.kept, networks.epochs})
    epochs, steps = _allowance(subjects, connections, every)
    script = script_of(primary, data, targets, grammar, steps)

    notes = list(script.notes)
    if networks.is_noisy:
        notes.append("The activations and outputs include the lesion's noise.")
    if len(epochs) < len(every):
        notes.append(f"The slider has {len(epochs)} of {len(every)} epochs.")
    if absent := [name for name in networks.stage_names if name not in parts]:
        notes.append(f"Stages left out, as not started or past {MOST_STAGES}: {', '.join(absent)}.")
    if max(map(_widest_layer, subjects)) > MOST_UNITS or (
        script.vectors is not None and script.vectors.shape[1] > MOST_UNITS
    ):
        notes.append(f"A layer shows its first {MOST_UNITS} units; its components are of all.")
    if (outputs := primary.architecture.outputs) > MOST_OUTPUTS:
        notes.append(f"Each step shows the leading {LEADING} of {outputs:,} outputs.")

    recorder = _Recorder(primary, script, grammar)
    layouts = [recorder.network(*each) for each in zip(subjects, connections, strict=True)]
    models = [model if epoch == networks.epochs else model.at(epoch) for epoch in epochs]
    frames = [recorder.frame(then, parts) for then in models]
    labels, sentences = script.labels, script.labels["sentence"]
    starts = np.flatnonzero(np.diff(sentences, prepend=0))
    return {
        "kind": model.task.shown_as(data),
        "colours": style.MANY_COLOURS,
        "signs": [weights.POSITIVE, weights.NEGATIVE],
        "notes": notes,
        "starts": [*starts.tolist(), len(sentences)],
        "titles": _texts(labels["example"][starts]) if "example" in labels else None,
        "words": _texts(labels["word"]),
        "classes": None if script.classes is None else _texts(script.classes),
        "due": script.due.tolist(),
        "outputs": recorder.output_names(),
        "vectors": None if script.vectors is None else _packed(script.vectors[:, :MOST_UNITS]),
        "epochs": epochs,
        "networks": layouts,
        "frames": frames,
    }


def _widest_layer(subject: Subject) -> int:
    return max((units for units, _ in subject.architecture.hidden), default=0)


def _values_of(cell: str) -> str:
    """A letter for each of a unit's values, in the order of their computation."""
    return GATED[cell].gates + GATED[cell].states[::-1] if cell in GATED else "h"


def _allowance(
    subjects: list[Subject], connections: list[list[weights.Connections]], epochs: list[int]
) -> tuple[list[int], int]:
    """Which epochs fit on the page, and how many steps."""
    fixed = sum(b.values.size for own in connections for each in own for b in each.blocks)
    layers = [layer for subject in subjects for layer in subject.architecture.hidden]
    each_step = sum(min(units, MOST_UNITS) * len(_values_of(cell)) + 2 for units, cell in layers)
    network = subjects[0].architecture
    each_step += 3 * min(network.outputs, MOST_OUTPUTS) * (len(subjects) + 1)
    each_step += sum(min(stage.architecture.outputs, MOST_UNITS) + 1 for stage in subjects[1:])
    count = int(
        np.clip(MOST_NUMBERS // (fixed + 100 * each_step), 1, min(len(epochs), MOST_EPOCHS))
    )
    chosen = np.linspace(len(epochs) - 1, 0, count).round().astype(int)[::-1]
    widest = max(network.inputs, network.outputs, *map(_widest_layer, subjects))
    steps = min(MOST_STEPS, (MOST_NUMBERS // count - fixed) // each_step, _HELD // widest)
    return [epochs[place] for place in chosen], max(10, steps)


def _texts(words: Sequence[str] | NDArray[Any]) -> list[str]:
    return [w if len(w) <= _LONGEST_WORD else w[: _LONGEST_WORD - 1] + "…" for w in words]


def _packed(values: ArrayLike) -> Plain:
    """A matrix, to the last bit of single precision."""
    rows = np.asarray(values, "<f4")
    return {"columns": rows.shape[1], "bytes": base64.b64encode(rows.tobytes()).decode()}


class _Recorder:
    def __init__(self, primary: Subject, script: Script, grammar: Grammar | None) -> None:
        self._script, self._outputs = script, primary.task.output_names
        self._seen: set[int] = set(script.due[script.due >= 0].tolist())
        self._planes: dict[tuple[str, int], Any] = {}
        self._order = np.arange(len(self._outputs))
        if grammar is not None and len(self._order) <= MOST_OUTPUTS:  # a class's words together
            classes = primary.classify(self._outputs, grammar.word_classes)
            self._order = np.lexsort((np.array(self._outputs, object), classes))

    def _run(self, model: Trainable, part: str, *wanted: str) -> dict[str, NDArray[Any]]:
        data, words = self._script.steps.run, model.task.predicts_words
        found = model.networks.predict(data, part, *wanted, normalise=words)
        return {name: values[0][self._script.rows] for name, values in found.items()}

    def network(self, subject: Subject, connections: list[weights.Connections]) -> Plain:
        """What stays the same over the epochs. It fixes the planes, so that they do too."""
        hidden, layers = self._run(subject.model, subject.part, "hidden"), []
        for number, (units, cell) in enumerate(subject.architecture.hidden):
            plane, axes = plane_of(np.nan_to_num(hidden[f"hidden.{number}"]).astype(np.float64))
            self._planes[subject.part, number] = plane
            values = [[letter, _MEANINGS[letter]] for letter in _values_of(cell)]
            layers.append({"units": units, "cell": cell, "values": values, "axes": axes})
        return {
            "name": subject.part,
            "architecture": layers_of(subject.architecture),
            "layers": layers,
            "weights": [
                {
                    "title": each.title,
                    "rows": _texts(each.rows),
                    "blocks": [
                        {"source": b.source, "columns": _texts(b.columns)} for b in each.blocks
                    ],
                }
                for each in connections
            ],
        }

    def frame(self, model: Trainable, parts: list[str]) -> Plain:
        """One epoch. A stage that had not started is None."""
        networks = model.networks
        started = [PRIMARY, *networks.started_stages]
        frame: Plain = {"parts": [self._part(model, p) if p in started else None for p in parts]}
        if len(parts) > 1:
            frame["gate"] = self._bars(self._run(model, networks.part(GATE), "outputs")["outputs"])
        return frame

    def _part(self, model: Trainable, part: str) -> Plain:
        subject = subject_of(model, part)
        wanted = ["outputs", "hidden", "cells", "gates"]
        found = self._run(
            model, part, *wanted, *["clusters", "cascaded_outputs"] * subject.is_stage
        )
        layers = []
        for number, (_, cell) in enumerate(subject.architecture.hidden):
            values = {"h": found[f"hidden.{number}"], "c": found.get(f"cells.{number}")}
            if cell in GATED:
                gates = found[f"gates.{number}"].swapaxes(0, 1)
                values |= dict(zip(GATED[cell].gates, gates, strict=True))
            layer = {k: _packed(v[:, :MOST_UNITS]) for k, v in values.items() if v is not None}
            layers.append(
                layer | {"place": _packed(self._planes[part, number].project(values["h"]))}
            )
        connections = weights.connections_of(subject)
        own: Plain = {
            "layers": layers,
            "bars": self._bars(found["outputs"]),
            "weights": [[_packed(block.values) for block in each.blocks] for each in connections],
        }
        if subject.is_stage:
            own["clusters"] = found["clusters"].tolist()
            own["next"] = _packed(found["cascaded_outputs"][:, :MOST_UNITS])
        return own

    def _bars(self, outputs: Rows) -> Plain:
        """Each step's output units, their values, and the values that were wanted."""
        due, wanted = self._script.due, self._script.wanted
        if outputs.shape[1] <= MOST_OUTPUTS:
            units = np.broadcast_to(self._order, outputs.shape)
        else:
            sizes = np.abs(outputs) if wanted is None else np.fmax(np.abs(outputs), np.abs(wanted))
            sizes[due >= 0, due[due >= 0]] = np.inf
            units = np.argpartition(-sizes, LEADING, axis=1)[:, :LEADING]
            order = np.argsort(-np.take_along_axis(outputs, units, 1), axis=1, kind="stable")
            units = np.take_along_axis(units, order, 1)
        self._seen.update(np.unique(units).tolist())
        return {
            "units": _packed(units),
            "values": _packed(np.take_along_axis(outputs, units, 1)),
            "wanted": None if wanted is None else _packed(np.take_along_axis(wanted, units, 1)),
        }

    def output_names(self) -> dict[int, str]:
        """Of the units that have had a bar."""
        units = sorted(self._seen)
        return dict(zip(units, _texts([self._outputs[unit] for unit in units]), strict=True))
