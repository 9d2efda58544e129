"""Bodén's cascaded networks, over words."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, Self, cast

from cascade.arguments import only_known
from cascade.data import Tokenizer
from cascade.engine.design import AUTO
from cascade.engine.gate import Gate
from cascade.engine.options import DEFAULTS, PRIMARY, STAGE
from cascade.errors import CascadeError
from cascade.models.model import with_members
from cascade.models.parts import Part, Stage
from cascade.models.predictor import Predictor
from cascade.models.staged import Staged


class Cascade(Predictor, Staged):
    """A primary network, and stages that predict from clusters of its first hidden layer.

    Args:
        hidden: The primary's hidden layers.
        clusters: K for each stage, or `auto` to choose the stages and the gate from the training
            text; `explain` then says what it chose. `add_stage` gives more control. By default it
            is `auto`, unless stages are added before the first fit.
        cascade_hidden: The cascaded networks' hidden layers.
        delay: Epochs before the stages start; by default a fifth of the first fit, at most ten.
        delay_steps: The same in steps.
        segmentation: `kmeans`, `information`, `nested` or `loose`; see `add_stage`.
        gate: How the parts are mixed: `auto` (from the training text), `uniform`, weights by part,
            or `fitted` on validation data.

    The other arguments are as for `Predictor`.
    """

    _kind = "Cascade"

    def __init__(
        self,
        hidden: str | None = None,
        *,
        clusters: int | str | Iterable[int] | None = None,
        cascade_hidden: str | None = None,
        delay: float | None = None,
        delay_steps: int | None = None,
        segmentation: str = DEFAULTS["segmentation"],
        gate: Gate = DEFAULTS["gate"],
        activation: str = DEFAULTS["activation"],
        output: str = DEFAULTS["output"],
        loss: str | None = None,
        initial_context: float | None = None,
        init: str = DEFAULTS["init"],
        init_range: float | None = None,
        boundary: str | None = DEFAULTS["boundary"],
        vocabulary: Iterable[str] | None = None,
        max_vocabulary: int | None = None,
        min_count: int = DEFAULTS["min_count"],
        unknown: bool = DEFAULTS["unknown"],
        tokenizer: Tokenizer | None = None,
        softmax_classes: int | str | None = DEFAULTS["softmax_classes"],
        seed: int = DEFAULTS["seed"],
        kernels: str | None = None,
    ) -> None:
        super().__init__(
            hidden,
            activation=activation,
            output=output,
            loss=loss,
            initial_context=initial_context,
            init=init,
            init_range=init_range,
            boundary=boundary,
            vocabulary=vocabulary,
            max_vocabulary=max_vocabulary,
            min_count=min_count,
            unknown=unknown,
            tokenizer=tokenizer,
            softmax_classes=softmax_classes,
            seed=seed,
            kernels=kernels,
        )
        STAGE["segmentation"].checked(segmentation)
        stage: dict[str, Any] = {
            "hidden": cascade_hidden,
            "delay": delay,
            "delay_steps": delay_steps,
            "segmentation": segmentation,
        }
        if isinstance(clusters, Iterable) and not isinstance(clusters, str):
            for count in clusters:
                self.add_stage(count, **stage)
        elif clusters is not None or segmentation != DEFAULTS["segmentation"]:
            self.add_stage(clusters, **stage)
        else:
            self._members.automatic = stage
        self.set_gate(gate)

    def _add_automatic_stages(self) -> None:
        members = self._members
        if members.automatic is None:
            return
        if members.built is not None:  # a refused fit goes back to the original
            members.built = members.built.select(range(len(members.seeds)))
        gate = members.gate
        self.add_stage(AUTO, **members.automatic)
        members.gate = gate

    @classmethod
    def from_primary(cls, primary: Predictor) -> Self:
        """A cascade on a copy of a Predictor and its training. Its next fit adds `auto`'s stages,
        unless it has been given others.
        """
        if type(primary) is not Predictor:
            raise CascadeError(f"found {primary!r:.60}; expected a Predictor")
        members = primary.networks.select([0], population=False)
        members.gate, members.automatic, members.is_old = AUTO, {}, False
        return cast(Self, with_members(primary, members, cls))

    @property
    def primary(self) -> Part:
        """The primary network, as a language model of its own."""
        return Part(self, PRIMARY)

    def stage(self, name: str | int) -> Stage:
        """A stage by its name, which is K unless it was given another."""
        only_known("stage", [str(name)], self.stages)
        return Stage(self, str(name))
