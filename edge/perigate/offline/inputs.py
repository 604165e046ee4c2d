"""What the offline commands are given."""

from collections.abc import Sequence
from pathlib import Path
from typing import TypeAlias

from perigate.capture.pictures import read_picture
from perigate.core.errors import InputError
from perigate.pipeline import Observation, Pipeline

Paths: TypeAlias = Sequence[Path | str]


def observe_file(pipeline: Pipeline, path: Path) -> Observation:
    if observation := pipeline.analyse(read_picture(path)):
        return observation
    raise InputError(f"{path}: no eyes found")
