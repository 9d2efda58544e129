"""What a model is before it has weights: its layers, its units and its stages."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields, replace
from typing import Literal, TypeAlias

from cascade import _core
from cascade.engine.options import DEFAULTS, MODEL, STAGE
from cascade.engine.training import Settings, checked
from cascade.errors import CascadeError

NESTED, LOOSE = "nested", "loose"
AUTO = "auto"
# Of the hidden layers: the data will choose them; they are as typed, and may name the inputs and
# outputs by mistake; or there is no doubt.
Sizing: TypeAlias = Literal["open", "typed", "certain"]


def most_classes(kind: str, words: int) -> int:
    """It follows from the vocabulary alone, so that members with their own texts have one shape."""
    return min(words, 64) if words <= 1000 else 128 if kind == NESTED else 32


def spaced(layers: object) -> str:
    """For the core's parser, which knows only the spaces of ASCII."""
    if not isinstance(layers, str):
        raise CascadeError(f"found the layers {layers!r:.60}; expected text such as '10/10R'")
    return " ".join(layers.split())


def hidden_layers(given: object, usual: str) -> tuple[str, Sizing]:
    """For a model that adds its inputs and outputs, which `V/` and `/V` may stand for."""
    if given is None:
        return usual, "open"
    first, *rest = spaced(given).split("/")
    if first.strip().upper() == "V" and rest and rest[-1].strip().upper() == "V":
        return "/".join(rest[:-1]), "certain"
    return spaced(given), "typed"


def layers_of(network: _core.Architecture) -> str:
    """In the papers' notation, such as `27/10/10R/27`."""
    layers = network.inputs, network.settings["hidden"], network.outputs
    return "/".join(str(layer) for layer in layers if layer)


@dataclass(frozen=True)
class Design:
    """A network apart from its inputs and outputs."""

    hidden: str
    activation: str = DEFAULTS["activation"]
    output: str = DEFAULTS["output"]
    loss: str | None = None
    initial_context: float | None = None
    init: str = DEFAULTS["init"]
    init_range: float | None = None

    def __post_init__(self) -> None:
        vars(self).update(checked(MODEL, asdict(self) | {"hidden": spaced(self.hidden)}))
        self.architecture(1, 1)

    def architecture(
        self, inputs: int, outputs: int, class_ends: Sequence[int] = ()
    ) -> _core.Architecture:
        return _core.Architecture(vars(self), inputs, outputs, class_ends)

    @property
    def layers(self) -> list[tuple[int, str]]:
        """Each hidden layer's units and cell, which is empty unless it is recurrent."""
        return self.architecture(1, 1).hidden

    @property
    def can_factor(self) -> bool:
        """Whether its softmax can be factored by classes."""
        return self.output == "softmax" and self.loss != "squared" and bool(self.layers)

    def require_hidden_only(self, built: _core.Architecture | None) -> None:
        """Where the data decide the inputs and outputs, `hidden` may name them by mistake.

        Once the network is built they are known. Before that, equal ends around narrower layers
        give it away; Elman's 10/70R/10 is hidden layers alone.
        """
        if len(layers := self.layers) < 3 or layers[0][1] or layers[-1][1]:
            return
        first, *middle, last = (units for units, _ in layers)
        like_built = built is not None and (first, last) == (built.inputs, built.outputs)
        if first == last > max(middle) or like_built:
            inner = "/".join(self.hidden.split("/")[1:-1])
            raise CascadeError(
                f"found the layers {self.hidden!r}, whose ends look like inputs and outputs. This "
                f"model adds those itself, so expected {inner!r}; if all of them are hidden "
                f"layers, write 'V/{self.hidden}/V'"
            )


@dataclass(frozen=True)
class StageDesign:
    name: str
    clusters: int
    cascaded: Design
    cluster_rate: float = DEFAULTS["cluster_rate"]
    neighbourhood: float = DEFAULTS["neighbourhood"]
    classes: dict[str, int] | list[int] | None = None  # by word, or by input id
    delay: float | None = None  # epochs
    delay_steps: int | None = None
    informative: bool = False  # its classes are chosen by mutual information
    # Of a stage whose classes and associator are found by counting. Its `clusters` may be 0 and its
    # hidden layers empty, for as many as suit the vocabulary.
    counted: str = ""  # NESTED or LOOSE
    gaps: tuple[str, ...] = ()  # that it fills
    clean: bool = False  # whether the text's classes nest
    hedges: bool = False  # whether its loose classes differ from the nested ones

    @classmethod
    def of(
        cls, primary: Design, given: Settings, classes: dict[str, int] | list[int] | None
    ) -> StageDesign:
        """From options of a stage. The core fills in the rest."""
        if given.get("hidden") is not None:
            given = given | {"hidden": spaced(given["hidden"])}
        if (kind := STAGE["segmentation"].checked(given["segmentation"])) in (NESTED, LOOSE):
            return cls._of_counted(primary, given, classes, kind)
        found = _core.stage_settings(asdict(primary), checked(STAGE, given))
        informative = found["segmentation"] == "information"
        if informative and (classes is not None or found["neighbourhood"]):
            raise CascadeError(
                "segmentation='information' chooses among k-means partitions, so it takes neither "
                "classes nor a neighbourhood"
            )
        cascaded = Design(**{each.name: found[each.name] for each in fields(Design)})
        own = {each.name: found[each.name] for each in fields(cls) if each.name in found}
        return replace(cls(**own, cascaded=cascaded), classes=classes, informative=informative)

    @classmethod
    def _of_counted(
        cls, primary: Design, given: Settings, classes: object, kind: str
    ) -> StageDesign:
        if classes is not None or given["neighbourhood"]:
            raise CascadeError(
                f"segmentation={kind!r} finds its own classes, so it takes neither classes nor a "
                "neighbourhood"
            )
        usual = {"clusters": 1, "name": kind, "hidden": "", "activation": "tanh"}
        if given["clusters"] is not None:
            del usual["name"]
        chosen = {name: value for name, value in usual.items() if given[name] is None}
        plain = replace(primary, init=DEFAULTS["init"], init_range=None)
        stage = cls.of(plain, given | chosen | {"segmentation": "kmeans"}, None)
        return replace(stage, counted=kind, clusters=0 if "clusters" in chosen else stage.clusters)

    def sized(self, words: int) -> StageDesign:
        """With the sizes that wait for the vocabulary."""
        if not self.counted:
            return self
        count = self.clusters or most_classes(self.counted, words)
        usual = "16R" if words <= 100 else "32R" if count <= 64 else "64GRU"
        cascaded = replace(self.cascaded, hidden=self.cascaded.hidden or usual)
        return replace(self, clusters=count, cascaded=cascaded)

    def settings(self, classes: Sequence[int]) -> Settings:
        """For the core, with a class for each input id or none."""
        return asdict(self.cascaded) | {
            "name": self.name,
            "clusters": self.clusters,
            "cluster_rate": self.cluster_rate,
            "neighbourhood": self.neighbourhood,
            "classes": list(classes),
            "delay_steps": self.delay_steps,
            "segmentation": self.counted or "kmeans",
        }

    def steps_to_wait(self, epochs: int, steps: int) -> int:
        """For a fit of `epochs` epochs of `steps` steps. Its pilot runs wait in a stage's stead."""
        # A stage starts with the update in which its wait runs out. One more step makes that the
        # first update after `delay` epochs, not the last of them.
        return 0 if self.informative else self._delay(epochs, steps) + (self.delay is not None)

    def pilot_epochs(self, epochs: int, steps: int) -> int:
        return max(1, -(-self._delay(epochs, steps) // steps))

    def _delay(self, epochs: int, steps: int) -> int:
        """By default, a fifth of the fit."""
        if self.delay_steps is not None:
            return self.delay_steps
        if self.delay is not None:
            return min(round(self.delay * steps), 10**17)
        return (
            0 if self.classes is not None or self.counted else min(epochs * steps // 5, 10 * steps)
        )


@dataclass(frozen=True)
class Blueprint:
    """A member's designs. Those of one population differ in nothing that changes the shape."""

    design: Design
    stages: tuple[StageDesign, ...] = ()
    scheduled: int = 0  # stages whose delay has been set

    @property
    def waiting(self) -> tuple[StageDesign, ...]:
        return self.stages[self.scheduled :]

    def all_scheduled(self, stages: int | None = None) -> Blueprint:
        """With only so many stages, if given."""
        return Blueprint(self.design, self.stages[:stages], len(self.stages[:stages]))
