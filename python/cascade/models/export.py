"""Writing a model as an ONNX file."""

from __future__ import annotations

import json
from importlib.util import find_spec
from typing import TYPE_CHECKING

from cascade import _core
from cascade.data.files import FilePath, atomic_write, check_writable
from cascade.errors import CascadeError
from cascade.models.arguments import whole
from cascade.models.model import GATE_PART, PRIMARY_PART, Model, single
from cascade.models.options import OUTPUTS
from cascade.models.tensors import named
from cascade.models.transducer import Transducer

if TYPE_CHECKING:
    from onnx import GraphProto

    from cascade.models.onnx_graph import Graph

_OPSET = 17
_LARGEST_FILE = 2**31 - 2**27  # Protocol Buffers stop at 2 GiB


def export(
    model: Model,
    path: FilePath,
    *,
    part: str | int | None = None,
    ids_per_step: int | None = None,
    state: bool = False,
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
    if ids_per_step is not None:
        whole("ids_per_step", ids_per_step, 1, 4096)
    if find_spec("onnx") is None:
        raise CascadeError("exporting needs the onnx package: pip install onnx")
    from onnx import helper

    check_writable(path)
    with model._members() as members:
        number = model._part_number(part)
        if number >= 0 and not members.started(number)[0]:
            raise CascadeError(f"stage {str(part)!r} has not started: train past its delay")
        archive = model._archive()
        shares = {number: 1.0}
        if number == GATE_PART:
            shares = {p: s for p, s in enumerate(members.gate_shares[0], PRIMARY_PART) if s > 0}
        if isinstance(model, Transducer):
            ids_per_step = ids_per_step or model._wiring._width
        elif archive.input_words or any(
            members.segmentation(0, p).classes for p in shares if p >= 0
        ):
            ids_per_step = ids_per_step or 1
        graph, initial = _graph(members, shares, ids_per_step, state, bool(archive.input_words))

    opsets = [helper.make_opsetid("", _OPSET)]
    made = helper.make_model_gen_version(
        graph, opset_imports=opsets, producer_name="cascade", producer_version=_core.version
    )
    facts: dict[str, object] = {"initial_state": initial} if state else {}
    if archive.input_words:
        facts["input_words"] = archive.input_words
        facts["output_words"] = archive.output_words or archive.input_words
        facts["boundary"] = archive.boundary
    helper.set_model_props(made, {name: json.dumps(value) for name, value in facts.items()})
    with atomic_write(path, binary=True) as file:
        file.write(made.SerializeToString())


def _graph(
    members: _core.Members,
    shares: dict[int, float],
    ids_per_step: int | None,
    state: bool,
    over_words: bool,
) -> tuple[GraphProto, list[float]]:
    """The mixture of some parts, and its initial state."""
    from onnx import TensorProto, helper

    from cascade.models.onnx_graph import Graph, Ids

    primary = members.architecture(0)
    networks = 1 + 2 * len(members.stage_names)
    if 4 * sum(members.architecture(i).weight_count for i in range(networks)) > _LARGEST_FILE:
        raise CascadeError("the weights would not fit in an ONNX file, which holds at most 2 GiB")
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
        if over_words and OUTPUTS[primary.kinds[1]] == "logistic":
            outputs = graph.normalised(outputs)
        terms.append(outputs if share == 1 else graph.apply("Mul", outputs, graph.constant(share)))
    graph.apply("Sum" if terms[1:] else "Identity", *terms, name="outputs")

    info = helper.make_tensor_value_info
    taken = [info("inputs", kind, ["steps", "batch", *width])]
    given = [info("outputs", TensorProto.FLOAT, ["steps", "batch", primary.outputs])]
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


def _outputs_of(graph: Graph, members: _core.Members, part: int, inputs: str) -> str:
    from cascade.models.onnx_graph import Ids

    def run(network: int, senders: str) -> str:
        architecture = members.architecture(network)
        weights = named(architecture, members.weights(0, network))
        return graph.network(senders, architecture, weights)

    if part == PRIMARY_PART:
        return run(0, inputs)
    primary, segmentation = members.architecture(0), members.segmentation(0, part)
    if segmentation.classes:
        clusters = graph.classify(Ids(inputs), segmentation.classes)
    else:
        points = graph.layer(inputs, primary, named(primary, members.feeder(0, part)), 0)
        clusters = graph.nearest(points, segmentation.prototypes.reshape(segmentation.clusters, -1))
    return run(2 + 2 * part, run(1 + 2 * part, clusters))
