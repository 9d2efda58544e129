"""Making one population of models that were made, and perhaps trained, apart."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from cascade.engine.each import Each, first, merged
from cascade.engine.gate import apply_gate
from cascade.engine.labels import data_differences, differences
from cascade.engine.members import Built, Members
from cascade.errors import CascadeError
from cascade.models.model import Model, with_members

_NO_SETTINGS = ("cascaded", "classes", "gaps", "clean", "hedges")
_SHAPE = ("hidden", "activation", "output", "loss", "initial_context")


def gather(
    models: Sequence[Model], remembered: Sequence[Mapping[str, object]], kernels: str | None
) -> Model:
    """A model that has a copy of each as a member. `remembered` are their earlier settings."""
    _require_agreement([_terms(model) for model in models])
    task = models[0].task.gathered([model.task for model in models])
    every = [
        with_members(model, model.networks.select([0], population=False), task=task).networks
        for model in models
    ]
    blueprints = [first(own.blueprints) for own in every]
    members = Members(
        blueprints[0] if blueprints.count(blueprints[0]) == len(every) else Each(blueprints),
        [own.seeds[0] for own in every],
        kernels or _agreed([own.kernels for own in every if own.kernels]),
        _gate(every),
        is_population=True,
        wants_lanes=True,
        sizing=_agreed([own.sizing for own in every]) or "certain",
        automatic=_agreed([own.automatic for own in every]),
        given=merged([first(own.given) for own in every]),
        is_old=all(own.is_old for own in every),
        is_new=all(own.is_new for own in every),
        chosen=sorted({name for own in every for name in own.chosen or []}),
    )
    # An untrained model differs from the others in no option of training.
    named = (members.chosen or []) if all(own.options for own in every) else []
    shared = [name for name in remembered[0] if all(name in own for own in remembered)]
    members.own_settings = differences([{k: own[k] for k in shared} for own in remembered])
    members.own_settings |= differences([_settings(own, named) for own in every])
    if built := [own.built for own in every if own.built is not None]:
        _add_training(members, every, built, kernels)
    together: Model = with_members(models[0], members, task=task)
    return together


def _add_training(
    members: Members, every: Sequence[Members], built: Sequence[Built], kernels: str | None
) -> None:
    trained = [b.runs_in_lanes for own, b in zip(every, built, strict=True) if own.epochs]
    all_fitted = all(own.options for own in every)
    members.built = _joined(built)
    members.choose_kernels(None if kernels else _agreed(trained))
    if all_fitted:
        members.own_settings |= data_differences(members.built)
    members.keep = sorted(set.intersection(*({*own.keep} for own in every)))
    for epoch in sorted(set.intersection(*({*own.kept} for own in every))):
        if _agreed([tuple(own.kept[epoch].stage_names) for own in every]) is not None:
            members.kept[epoch] = _joined([own.kept[epoch] for own in every])
    scores: dict[tuple[int, str, str], list[float]] = {}
    for member, own in enumerate(every):
        for epoch, part, metric, (value,) in own.tracked:
            scores.setdefault((epoch, part, metric), [float("nan")] * len(every))[member] = value
    members.tracked = [(*place, values) for place, values in scores.items()]
    apply_gate(members)


def _joined(copies: Sequence[Built]) -> Built:
    for other in copies[1:]:
        copies[0].extend(other)
    return copies[0]


def _agreed(values: Sequence[Any]) -> Any:
    """The one value that they all have, or else None."""
    return values[0] if values and values.count(values[0]) == len(values) else None


def _gate(every: Sequence[Members]) -> Any:
    if gate := _agreed([own.gate for own in every]):
        return gate
    if all(not own.stages and own.automatic is None for own in every):  # it has nothing to mix
        return "auto"
    if any(own.gate in ("fitted", "auto") or own.built is None for own in every):
        raise CascadeError(
            "the models' gates differ; expected one gate, or fixed weights in models that have a "
            "vocabulary"
        )
    return "own"


def _terms(model: Model) -> dict[str, object]:
    members = model.networks
    found: dict[str, object] = {"kind": type(model).__name__, "stages": members.stage_names}
    designs = {"": members.design} | {f"stage {s.name}'s ": s.cascaded for s in members.stages}
    for prefix, design in designs.items():
        settings = design.architecture(1, 1).settings
        found |= {prefix + name: settings[name] for name in _SHAPE}
    for stage in members.stages:
        fixed = stage.informative or stage.classes is not None
        found[f"stage {stage.name}'s clusters"] = (
            f"{stage.clusters}{' fixed' * fixed}{stage.counted}"
        )
    if members.built is not None:
        network = members.architecture()
        found |= model.task.terms
        return found | {"layers": model.architecture, "softmax_classes": network.class_ends}
    return found | model.task.terms


def _require_agreement(terms: Sequence[dict[str, object]]) -> None:
    seen: dict[str, tuple[int, object]] = {}
    for number, own in enumerate(terms):
        for name, value in own.items():
            if value is None or seen.setdefault(name, (number, value))[1] == value:
                continue
            other, expected = seen[name]
            advice = ". Make them all with one vocabulary=" * ("vocabulary" in name)
            raise CascadeError(
                f"model {number} has the {name} {value!r:.100}; expected {expected!r:.100}, as in "
                f"model {other}, since a population has one shape{advice}"
            )


def _settings(members: Members, named: Sequence[str]) -> dict[str, object]:
    """Whatever else may differ, with the options that some model's last fit was given."""
    options = first(members.options)
    stages = {
        stage.name: {k: v for k, v in asdict(stage).items() if k not in _NO_SETTINGS}
        | {
            name: value
            for name, value in options.get("stages", {}).get(stage.name, {}).items()
            if {f":{name}", f"{stage.name}:{name}"} & {*named}
        }
        for stage in members.stages
    }
    given = {name: options.get(name) for name in named if ":" not in name}
    start = {"init": members.design.init, "init_range": members.design.init_range}
    return start | given | {"stages": stages}
