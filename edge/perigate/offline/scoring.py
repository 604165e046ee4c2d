"""Scores pictures against each other."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from perigate.bundle import Bundle
from perigate.config import Config, load_config
from perigate.core.arrays import Floats
from perigate.core.errors import InputError
from perigate.core.workers import in_parallel
from perigate.offline.inputs import Paths, as_paths, observe_file
from perigate.pipeline import Pipeline
from perigate.recognise.matchers import build_matcher


@dataclass(frozen=True, eq=False)
class Scores:
    matrix: Floats
    errors: list[str]


def scores(paths: Paths, config: Config | None = None) -> Scores:
    """Each picture against each. The row and column of a picture without eyes are NaN."""
    config = config or load_config()
    bundle = Bundle.load(config.bundle_folder)
    matcher = build_matcher(bundle, config.recognition)
    results: list[Any] = list(
        in_parallel(
            lambda: Pipeline(bundle),
            lambda pipeline, path: matcher.describe(observe_file(pipeline, Path(path)).rois),
            as_paths(paths),
        )
    )
    matrix = matcher.all_against_all([None if isinstance(result, InputError) else result for result in results])
    return Scores(matrix, [str(result) for result in results if isinstance(result, InputError)])
