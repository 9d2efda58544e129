"""A file from a C or C++ learner has no description for Python. This reads one off its network."""

from typing import Any

from cascade import _core
from cascade.models.design import format_layers
from cascade.models.options import ACTIVATIONS, LOSSES, OUTPUTS


def _design_of(architecture: _core.Architecture) -> dict[str, Any]:
    activation, output, loss = architecture.kinds
    return {
        "hidden": format_layers(architecture.hidden),
        "activation": ACTIVATIONS[activation],
        "output": OUTPUTS[output],
        "loss": LOSSES[loss],
        "initial_context": architecture.initial_context,
    }


def description_of(archive: _core.Archive) -> dict[str, Any]:
    """What `Network._pack` would have given."""
    (members,) = archive.take_members()
    archive.put_members(members)
    primary, stages = members.architecture(0), []
    for index, name in enumerate(members.stage_names):
        segmentation = members.segmentation(0, index)
        stages.append(
            {
                "name": name,
                "clusters": segmentation.clusters,
                "cascaded": _design_of(members.architecture(1 + 2 * index)),
                "cluster_rate": segmentation.rate,
                "neighbourhood": segmentation.neighbourhood,
                "classes": segmentation.classes or None,
            }
        )
    return {
        "kind": "Network",
        "inputs": primary.inputs,
        "outputs": primary.outputs,
        "design": _design_of(primary),
        "stages": stages,
        "kernels": None,
        "seeds": members.seeds[:1],
        "population": False,
        "scheduled": len(stages),
        "keep": [],
        "kept": [],
        "tracked": [],
    }
