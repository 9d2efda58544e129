"""What lives in a model file: the core's arrays, and a description of the rest as JSON."""

from __future__ import annotations

import json
from abc import ABC, abstractmethod
from dataclasses import asdict
from typing import Any, ClassVar, TypeAlias, TypeVar

from cascade import _core
from cascade.data.readers.files import FilePath
from cascade.engine.design import Blueprint, Design, StageDesign
from cascade.engine.each import Each, each, first, listed, merged
from cascade.engine.members import Members
from cascade.engine.model_files import beside, claim, files_of, holds_run, owns, write_model
from cascade.engine.options import PRIMARY
from cascade.engine.training import Training, as_if_given
from cascade.errors import CascadeError

Metadata: TypeAlias = dict[str, Any]


class Stored(ABC):
    _kind: ClassVar[str]  # the name of the public class

    @abstractmethod
    def _pack(self, archive: _core.Archive) -> Metadata:
        """Put the arrays in the archive, and return the rest as plain values."""

    @abstractmethod
    def _unpack(self, archive: _core.Archive, metadata: Metadata) -> None:
        """Fill a blank instance from what `_pack` gave."""

    def save(self, path: FilePath, *, overwrite: bool = False) -> None:
        """Write a file that `cascade.load` opens. If that fails, any old file stays whole.

        Only `overwrite` lets it replace what is no model, or another model's unfinished run.
        """
        write_model(self, archive_of(self), path, overwrite)

    def __getstate__(self) -> bytes:
        return archive_of(self).encode()

    def __setstate__(self, state: bytes) -> None:
        archive = _core.Archive.decode(state)
        self._unpack(archive, metadata_of(archive))


S = TypeVar("S", bound=Stored)


def archive_of(stored: Stored) -> _core.Archive:
    archive = _core.Archive()
    metadata = {"kind": stored._kind, **stored._pack(archive)}
    archive.metadata = json.dumps(metadata, default=lambda value: value.item())  # NumPy scalars
    return archive


def unpacked(kind: type[S], archive: _core.Archive, metadata: Metadata) -> S:
    stored = object.__new__(kind)
    stored._unpack(archive, metadata)
    return stored


def take_up_run(stored: Stored) -> None:
    """A model that is just what its file holds becomes any interrupted run beside that file."""
    for path in files_of(stored):
        if not (holds_run(beside(path)) and owns(stored, path)):
            continue
        finished, run = _core.Archive.load(path), _core.Archive.load(beside(path))
        old, new = metadata_of(finished), metadata_of(run)
        if archive_of(unpacked(type(stored), finished, old)).encode() != stored.__getstate__():
            continue
        if (old["kind"], old["population"]) != (new["kind"], new["population"]):
            raise CascadeError(
                f"the interrupted run is of another kind of model; load {beside(path)} to resume it"
            )
        stored._unpack(run, new)
        claim(stored, beside(path))
        return


def metadata_of(archive: _core.Archive) -> Metadata:
    """A learner made in C or C++ leaves none, so its file is described as a Network's.

    Its defaults are still those of version 0.1.
    """
    if archive.metadata:
        return dict(json.loads(archive.metadata))
    (built,) = archive.take_members()
    archive.put_members(built)
    primary, stages = built.architecture(), []
    for name in built.stage_names:
        found = built.segmentation(0, name)
        cascaded, classes = Design(**built.architecture(name).settings), found.classes or None
        stages.append(
            StageDesign(name, found.clusters, cascaded, found.rate, found.neighbourhood, classes)
        )
    blueprint = Blueprint(Design(**primary.settings), tuple(stages), len(stages))
    members = Members(blueprint, built.seeds, gate="uniform", is_old=True, is_new=False)
    described = pack_members(members, archive)
    del described["given"]
    return {"kind": "Network", "inputs": primary.inputs, "outputs": primary.outputs} | described


def pack_members(members: Members, archive: _core.Archive) -> Metadata:
    if members.built is not None:
        with members.locked() as built:
            for some in (built, *members.kept.values()):
                archive.put_members(some)
    rare: Metadata = {"own_settings": members.own_settings, "selection": members.selection}
    if isinstance(members.blueprints, Each):
        rare["blueprints"] = list(map(asdict, members.blueprints.values))
    return {
        **asdict(first(members.blueprints)),
        **{name: value for name, value in rare.items() if value},
        "kernels": members.kernels,
        "gate": members.gate,
        "seeds": members.seeds,
        "population": members.is_population,
        "wants_lanes": members.wants_lanes,
        "sizing": members.sizing,
        "automatic": members.automatic,
        "given": listed(members.given),
        "is_old": members.is_old,
        "is_new": members.is_new,
        "keep": members.keep,
        "chosen": members.chosen,
        "flags": members.flags,
        "kept": list(members.kept),
        "tracked": members.tracked,
    }


def _blueprint(stored: Metadata) -> Blueprint:
    stages = (
        StageDesign(**{**s, "cascaded": Design(**s["cascaded"]), "gaps": tuple(s.get("gaps", ()))})
        for s in stored["stages"]
    )
    return Blueprint(Design(**stored["design"]), tuple(stages), stored["scheduled"])


def unpack_members(archive: _core.Archive, metadata: Metadata) -> Members:
    own = dict(metadata.get("own_settings", {}))
    columns: list[Any] = [*own.values()]
    columns += [metadata.get(name, metadata["seeds"]) for name in ("blueprints", "noise")]
    if any(len(column) != len(metadata["seeds"]) for column in columns):
        raise CascadeError("its settings are not one for each member")
    members = Members(
        merged(list(map(_blueprint, metadata.get("blueprints", [metadata])))),
        metadata["seeds"],
        metadata["kernels"],
        is_population=metadata["population"],
        wants_lanes=bool(metadata.get("wants_lanes", metadata["population"])),
        own_settings=own,
        selection=str(metadata.get("selection", "")),
        sizing=metadata.get("sizing", "certain"),
        automatic=metadata.get("automatic"),
        is_old=bool(metadata.get("is_old", True)),
        keep=metadata["keep"],
        chosen=metadata.get("chosen"),
        tracked=[tuple(row) for row in metadata["tracked"]],
        flags=dict(metadata.get("flags", {})),
    )
    if isinstance(gate := metadata.get("gate"), list):  # a Network's, in version 1
        gate = dict(zip([PRIMARY, *members.stage_names], gate, strict=False))
    members.gate = gate or "uniform"
    if stored := archive.take_members():
        members.built = stored[0]
        members.kept = dict(zip(metadata["kept"], stored[1:], strict=True))
        if (stored[0].seeds, stored[0].stage_names) != (members.seeds, members.stage_names):
            raise CascadeError("its seeds or stages are not those of the members")
        for member, (deviation, seed) in enumerate(metadata.get("noise", [])):  # of 0.1
            stored[0].set_noise(member, float(deviation), int(seed), False)
    members.is_new = bool(metadata.get("is_new", not members.last_epoch))
    if "given" not in metadata:
        members.given = each(as_if_given, members.options)
    elif len(metadata["given"]) in (1, len(members.seeds)):
        members.given = merged([Training.of(own).given for own in metadata["given"]])
    else:
        raise CascadeError("its options are not one for each member")
    return members
