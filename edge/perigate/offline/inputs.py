"""What the offline commands are given."""

from collections.abc import Iterable
from pathlib import Path
from typing import TypeAlias

from perigate.capture.pictures import read_picture
from perigate.core.errors import InputError
from perigate.pipeline import Observation, Pipeline

Paths: TypeAlias = Path | str | Iterable[Path | str]


def as_paths(paths: Paths) -> list[Path | str]:
    """One path stands for a list of one, and not for its letters."""
    return [paths] if isinstance(paths, Path | str) else list(paths)


def observe_file(pipeline: Pipeline, path: Path) -> Observation:
    if observation := pipeline.analyse(read_picture(path)):
        return observation
    raise InputError(f"{path}: no eyes found")
