"""Writing a model as an ONNX file."""

from __future__ import annotations

import json
from importlib.util import find_spec
from typing import TYPE_CHECKING

from cascade.arguments import whole
from cascade.data.outputs import Output, check_output, output_file
from cascade.data.readers.files import FilePath
from cascade.engine import Archive, Role, version
from cascade.engine.members import Built
from cascade.engine.options import GATE, PRIMARY
from cascade.engine.stored import archive_of
from cascade.engine.tensors import named
from cascade.errors import CascadeError
from cascade.models.model import Model, single
from cascade.models.transducer import is_transducer, transduction_of

if TYPE_CHECKING:
    from onnx import GraphProto

    from cascade.exporting.onnx_graph import Graph

_OPSET = 17


def export(
    model: Model,
    path: FilePath,
    *,
    part: str | int | None = None,
    ids_per_step: int | None = None,
    state: bool = False,
    overwrite: bool = False,
) -> None:
    """Write an ONNX file from `inputs` to `outputs`, (steps, batch, outputs), in float32.

    Args:
        part: `primary` or a stage's name; the default is the gate.
        ids_per_step: `inputs` are int64 ids, with -1 for none: (steps, batch) if this is 1,
            otherwise (steps, batch, ids_per_step). By default a model over words takes as many as
            in training, and a Network takes floats, (steps, batch, inputs).
        state: Add the input `state` and the output `next_state`, both (batch, size), so that a
            sequence can be run in pieces. The metadata holds the `initial_state`.
    """
    model = single(model)
    model.networks.require_no_noise("an export")
    if ids_per_step is not None:
        whole("ids_per_step", ids_per_step, 1, 4096)
    if find_spec("onnx") is None:
        raise CascadeError("exporting needs the onnx package: pip install onnx")
    from onnx import helper

    check_output(path, Output.ONNX, overwrite)
    part = model.networks.part(part)
    with model.networks.locked() as members:
        model.networks.require_started(part)
        archive = archive_of(model)
        shares = {part: 1.0}
        if part == GATE:
            every = zip([PRIMARY, *members.stage_names], members.gate_shares[0], strict=True)
            shares = {name: share for name, share in every if share > 0}
        if is_transducer(model):
            task = transduction_of(model)
            ids_per_step = ids_per_step or task.wiring.width(task.most_tags)
        elif archive.input_words or any(
            members.segmentation(0, name).classes for name in shares if name != PRIMARY
        ):
            ids_per_step = ids_per_step or 1
        graph, initial = _graph(members, shares, ids_per_step, state, archive)

    opsets = [helper.make_opsetid("", _OPSET)]
    made = helper.make_model_gen_version(
        graph, opset_imports=opsets, producer_name="cascade", producer_version=version
    )
    facts: dict[str, object] = {"initial_state": initial} if state else {}
    if archive.input_words:
        facts["input_words"] = archive.input_words
        words = archive.output_words or archive.input_words
        facts["output_words"] = words[: archive.answers or None]
        facts["boundary"] = archive.boundary
    helper.set_model_props(made, {name: json.dumps(value) for name, value in facts.items()})
    with output_file(path, Output.ONNX, overwrite, binary=True) as file:
        file.write(made.SerializeToString())


def _graph(
    members: Built,
    shares: dict[str, float],
    ids_per_step: int | None,
    state: bool,
    archive: Archive,
) -> tuple[GraphProto, list[float]]:
    """The mixture of some parts, and its initial state."""
    from onnx import TensorProto, helper

    from cascade.exporting.onnx_graph import Graph, Ids

    primary = members.architecture()
    graph = Graph("state" if state else None)
    kind, width, inputs = TensorProto.FLOAT, [primary.inputs], "inputs"
    if ids_per_step == 1:
        kind, width = TensorProto.INT64, []
        inputs = Ids(graph.apply("Unsqueeze", inputs, graph.integers([2])))
    elif ids_per_step is not None:
        kind, width, inputs = TensorProto.INT64, [ids_per_step], Ids(inputs)

    terms = []
    for part, share in shares.items():
        outputs = _outputs_of(graph, members, part, inputs)
        if archive.answers:
            first, last = graph.integers([0]), graph.integers([archive.answers])
            outputs = graph.apply("Slice", outputs, first, last, graph.integers([2]))
        if archive.answers or (archive.input_words and primary.settings["output"] == "logistic"):
            outputs = graph.normalised(outputs)
        terms.append(outputs if share == 1 else graph.apply("Mul", outputs, graph.constant(share)))
    graph.apply("Sum" if terms[1:] else "Identity", *terms, name="outputs")

    info = helper.make_tensor_value_info
    taken = [info("inputs", kind, ["steps", "batch", *width])]
    given = [
        info("outputs", TensorProto.FLOAT, ["steps", "batch", archive.answers or primary.outputs])
    ]
    if state:
        if not graph.last_contexts:
            raise CascadeError("the model has no recurrent layer, so it has no state to export")
        joined = graph.apply("Concat", *graph.last_contexts, axis=2)
        graph.apply("Squeeze", joined, graph.integers([0]), name="next_state")
        taken.append(info("state", TensorProto.FLOAT, ["batch", len(graph.initial_state)]))
        given.append(info("next_state", TensorProto.FLOAT, ["batch", len(graph.initial_state)]))
    used = {name for node in graph.nodes for name in node.input}
    constants = [each for each in graph.constants.values() if each.name in used]
    return helper.make_graph(graph.nodes, "cascade", taken, given, constants), graph.initial_state


def _outputs_of(graph: Graph, members: Built, part: str, inputs: str) -> str:
    from cascade.exporting.onnx_graph import Ids

    def run(role: Role, senders: str) -> str:
        architecture = members.architecture(part, role)
        weights = named(architecture, members.weights(0, part, role))
        return graph.network(senders, architecture, weights)

    if part == PRIMARY:
        return run(Role.own, inputs)
    feeder, segmentation = members.architecture(part, Role.feeder), members.segmentation(0, part)
    if segmentation.classes:
        clusters = graph.classify(Ids(inputs), segmentation.classes)
    else:
        points = graph.layer(
            inputs, feeder, named(feeder, members.weights(0, part, Role.feeder)), 0
        )
        clusters = graph.nearest(points, segmentation.prototypes.reshape(segmentation.clusters, -1))
    predicted = run(Role.own, clusters)
    if not segmentation.shares:
        return run(Role.associator, predicted)
    of_class = graph.apply("Gather", predicted, graph.integers(segmentation.classes), axis=2)
    return graph.normalised(graph.apply("Mul", of_class, graph.constant(segmentation.shares)))
