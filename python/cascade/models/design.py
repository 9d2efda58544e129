"""What a model is before it has weights: its layers, its units and its stages."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

from cascade import _core
from cascade.errors import CascadeError
from cascade.limits import MAX_CLUSTERS, MAX_LAYERS, MAX_UNITS, MAX_VOCABULARY, require_at_most
from cascade.models.arguments import number, one_of, whole
from cascade.models.options import ACTIVATIONS, GATE, LOSSES, OUTPUTS, PRIMARY

Layers = list[tuple[int, bool]]

_LAYER = re.compile(r"([0-9]{1,12})\s*([rR]?)")
_INITS = ("uniform", "orthogonal")


def parse_layers(text: object, example: str = "10/10R") -> Layers:
    """Each layer's units, and whether it is recurrent, from the paper's notation."""
    expected = f"expected layer sizes such as {example!r}, where R marks a recurrent layer"
    if not isinstance(text, str):
        raise CascadeError(f"found the layers {text!r:.60}; {expected}")
    layers = []
    for part in text.split("/") if text.strip() else []:
        if not (found := _LAYER.fullmatch(part.strip())) or int(found[1]) == 0:
            raise CascadeError(f"found {part.strip()!r:.30} in the layers {text!r:.60}; {expected}")
        layers.append((int(found[1]), bool(found[2])))
    return layers


def format_layers(layers: Layers) -> str:
    return "/".join(f"{units}{'R' * recurrent}" for units, recurrent in layers)


def parse_network(text: str) -> tuple[int, str, int]:
    """The inputs, hidden layers and outputs of a whole network such as `27/10/10R/27`."""
    layers = parse_layers(text, "6/100R/5")
    if len(layers) < 2:
        raise CascadeError(
            f"found the network {text!r}; expected inputs, any hidden layers and outputs, "
            "such as '6/100R/5'"
        )
    if layers[0][1] or layers[-1][1]:
        raise CascadeError(f"found the network {text!r}; only hidden layers can be recurrent")
    return layers[0][0], format_layers(layers[1:-1]), layers[-1][0]


@dataclass(frozen=True)
class Design:
    """A network apart from its inputs and outputs."""

    hidden: str
    activation: str = "tanh"
    output: str = "softmax"
    loss: str | None = None
    initial_context: float | None = None
    init: str = "uniform"
    init_range: float | None = None

    def __post_init__(self) -> None:
        self.architecture(1, 1)
        self.initial()

    def architecture(
        self, inputs: int, outputs: int, class_ends: Sequence[int] = ()
    ) -> _core.Architecture:
        layers = parse_layers(self.hidden)
        require_at_most(len(layers), MAX_LAYERS, "hidden layers")
        require_at_most(
            max((units for units, _ in layers), default=0), MAX_UNITS, "units in a hidden layer"
        )
        require_at_most(max(inputs, outputs), MAX_VOCABULARY, "input or output units")
        loss = self.loss or ("cross_entropy" if self.output == "softmax" else "squared")
        context = self.initial_context
        if context is None:
            context = 0.5 if self.activation == "logistic" else 0.0
        return _core.Architecture(
            inputs,
            layers,
            outputs,
            one_of("activation", self.activation, ACTIVATIONS),
            one_of("output", self.output, OUTPUTS),
            one_of("loss", loss, LOSSES),
            number("initial_context", context),
            class_ends,
        )

    def initial(self) -> tuple[float, bool]:
        """The range of the first weights (0 for the default), and whether they are orthogonal."""
        spread = self.init_range
        return (
            0.0 if spread is None else number("init_range", spread, positive=True),
            bool(one_of("init", self.init, _INITS)),
        )


@dataclass(frozen=True)
class StageDesign:
    name: str
    clusters: int
    cascaded: Design
    cluster_rate: float = 0.01
    neighbourhood: float = 0.0
    classes: dict[str, int] | list[int] | None = None  # by word, or by input id
    delay: float | None = None  # epochs
    delay_steps: int | None = None
    informative: bool = False  # its classes are chosen by mutual information

    def __post_init__(self) -> None:
        if self.informative and (self.classes is not None or self.neighbourhood):
            raise CascadeError(
                "segmentation='information' chooses among k-means partitions, so it takes neither "
                "classes nor a neighbourhood"
            )
        if self.name in (PRIMARY, GATE) or not self.name.strip():
            raise CascadeError(f"a stage cannot be named {self.name!r}")
        if self.delay is not None and self.delay_steps is not None:
            raise CascadeError("give a stage's delay in epochs or in steps, not both")
        if self.delay is not None and not 0 <= number("delay", self.delay) <= 1e9:
            raise CascadeError(f"delay is {self.delay}; expected 0 to 1,000,000,000 epochs")
        if self.delay_steps is not None:
            whole("delay_steps", self.delay_steps, 0, 10**17)
        self.segmentation([])

    def segmentation(self, classes: Sequence[int]) -> _core.Segmentation:
        return _core.Segmentation(
            whole("the number of clusters", self.clusters, 1, MAX_CLUSTERS),
            number("cluster_rate", self.cluster_rate),
            number("neighbourhood", self.neighbourhood),
            classes,
        )

    def steps_to_wait_online(self) -> int:
        """For a learner, which does not know how long it will run."""
        if self.delay_steps is not None:
            return int(self.delay_steps)
        return 0 if self.classes is not None else 1000

    def steps_to_wait(self, epochs: int, steps: int) -> int:
        """For a fit of `epochs` epochs of `steps` steps. Its scouts wait in a stage's stead."""
        # A stage starts with the update in which its wait runs out. One more step makes that the
        # first update after `delay` epochs, not the last of them.
        return 0 if self.informative else self._delay(epochs, steps) + (self.delay is not None)

    def epochs_to_scout(self, epochs: int, steps: int) -> int:
        return max(1, -(-self._delay(epochs, steps) // steps))

    def _delay(self, epochs: int, steps: int) -> int:
        """By default, a fifth of the fit."""
        if self.delay_steps is not None:
            return int(self.delay_steps)
        if self.delay is not None:
            return min(round(self.delay * steps), 10**17)
        return 0 if self.classes is not None else min(epochs * steps // 5, 10 * steps)
