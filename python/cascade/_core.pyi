"""The compiled core. Private: choices are positions in the lists of `cascade.models.options`."""

import os
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

_Floats = NDArray[np.float32]
_Ids = NDArray[np.int32]

version: str

def isa() -> str: ...
def available_isas() -> list[str]: ...
def default_threads() -> int: ...
def measure_peak() -> float: ...
def shuffled(count: int, seed: int, epoch: int, /) -> _Ids: ...

class Rule:
    def __init__(
        self,
        optimizer: int,
        schedule: int,
        learning_rate: float,
        associator_rate: float,
        momentum: float,
        clip: float,
        weight_decay: float,
        dropout: float,
        window: int,
        select: int,
        valid_every: int,
        frozen: bool,
    ) -> None: ...

class Options:
    def __init__(
        self,
        primary: Rule,
        stages: Sequence[Rule],
        batch_size: int,
        carry_context: bool,
        reset_every: int,
        shuffle_seed: int | None,
        update_every: int,
        patience: int,
    ) -> None: ...
    carry_context: bool
    reset_every: int

class Architecture:
    def __init__(
        self,
        inputs: int,
        hidden: Sequence[tuple[int, bool]],
        outputs: int,
        activation: int,
        output: int,
        loss: int,
        initial_context: float,
        class_ends: Sequence[int],
        /,
    ) -> None: ...
    inputs: int
    hidden: list[tuple[int, bool]]  # units, and whether they are recurrent
    outputs: int
    kinds: tuple[int, int, int]  # activation, output, loss
    initial_context: float
    class_ends: list[int]
    weight_count: int
    tensors: list[tuple[str, int, int, bool]]  # name, rows (0 for a bias), columns, row per sender

class Segmentation:
    def __init__(
        self, clusters: int, rate: float, neighbourhood: float, classes: Sequence[int], /
    ) -> None: ...
    clusters: int
    rate: float
    neighbourhood: float
    classes: list[int]
    prototypes: _Floats
    def adapted(self, points: _Floats, seed: int, /) -> Segmentation: ...
    def nearest(self, points: _Floats, /) -> _Ids: ...

class Members:
    """Networks are numbered 0 (primary), 1 + 2s (stage s's cascaded network) and 2 + 2s."""

    def __init__(
        self, architecture: Architecture, range: float, orthogonal: bool, seeds: Sequence[int], /
    ) -> None: ...
    def __len__(self) -> int: ...
    seeds: list[int]
    diverged: list[bool]
    epochs: list[int]
    last_epochs: list[int]
    steps_left: list[int]
    gate_shares: list[list[float]]
    options: Options
    suits_lanes: bool
    runs_in_lanes: bool
    stage_names: list[str]
    def select(self, positions: Sequence[int], /) -> Members: ...
    def use_lanes(self, lanes: bool, /) -> None: ...
    def add_stage(
        self,
        name: str,
        segmentation: Segmentation,
        cascaded: Architecture,
        range: float,
        orthogonal: bool,
        delay: int,
        /,
    ) -> None: ...
    def set_delay(self, stage: int, steps: int, /) -> None: ...
    def set_classes(self, member: int, stage: int, classes: Sequence[int], /) -> None: ...
    def set_gate(self, member: int, weights: Sequence[float], /) -> None: ...
    def set_weights(self, member: int, network: int, weights: _Floats, /) -> None: ...
    def keep_only_weights(self) -> None: ...
    def history(self) -> NDArray[np.float64]: ...
    def started(self, stage: int, /) -> list[bool]: ...
    def best_epochs(self, part: int, /) -> list[int]: ...
    def architecture(self, network: int, /) -> Architecture: ...
    def weights(self, member: int, network: int, /) -> _Floats: ...
    def feeder(self, member: int, stage: int, /) -> _Floats: ...
    def segmentation(self, member: int, stage: int, /) -> Segmentation: ...

class Data:
    def __init__(
        self,
        offsets: NDArray[np.int64],
        input_ids: _Ids | None = None,
        input_rows: _Floats | None = None,
        target_ids: _Ids | None = None,
        target_rows: _Floats | None = None,
        scored: NDArray[np.uint8] | None = None,
        output_classes: _Ids | None = None,
        start: int = -1,
    ) -> None: ...
    offsets: NDArray[np.int64]

def plan_fit(
    members: Members, options: Options, epochs: int, data: Data, valid: Data | None, /
) -> None: ...
def train(
    members: Members,
    data: Data,
    valid: Data | None,
    until: int,
    threads: int,
    report: Callable[[int, float], object],
    /,
) -> None: ...
def gradient(members: Members, data: Data, window: int, /) -> tuple[float, _Floats]: ...
def predict(
    members: Members,
    data: Data,
    part: int,
    wanted: Sequence[str],
    normalise: bool,
    reference: _Floats | None,
    states: _Floats | None,
    threads: int,
    /,
) -> dict[str, NDArray[Any]]: ...
def state_size(members: Members, part: int, /) -> int: ...

class Archive:
    def __init__(self) -> None: ...
    metadata: str
    input_words: list[str]
    output_words: list[str]
    boundary: int
    segmentations: list[Segmentation]
    def put_members(self, members: Members, /) -> None: ...
    def take_members(self) -> list[Members]: ...
    def encode(self) -> bytes: ...
    @staticmethod
    def decode(data: bytes, /) -> Archive: ...
    def save(self, path: str | os.PathLike[str], /) -> None: ...
    @staticmethod
    def load(path: str | os.PathLike[str], /) -> Archive: ...

_Pattern = int | NDArray[Any]  # an id, int32 ids or float32 values

def describe_status(status: int, /) -> str: ...

class Source:
    def __init__(self, archive: Archive, /) -> None: ...
    architecture: Architecture
    def find(self, word: str, output: bool, /) -> int | None: ...

class Stepper:
    def __init__(self, source: Source, part: str, /) -> None: ...
    def copy(self) -> Stepper: ...
    def reset(self) -> None: ...
    def step(self, input: _Pattern, /) -> int: ...
    def prediction(self) -> _Floats: ...
    def hidden(self, layer: int, /) -> _Floats: ...
    def clusters(self) -> _Ids: ...

class Learner:
    def __init__(
        self,
        archive: Archive,
        options: Options,
        ids_per_step: int,
        dense_targets: bool,
        longest_episode: int,
        /,
    ) -> None: ...
    def source(self) -> Source: ...
    def observe(self, input: _Pattern, target: _Pattern, /) -> int: ...
    def end_episode(self) -> int: ...
    def end_epoch(self) -> None: ...
    def archive(self) -> Archive: ...
