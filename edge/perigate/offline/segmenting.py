"""Writes the labels and overlays of pictures."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import cv2

from perigate.bundle import Bundle
from perigate.capture.pictures import encode_picture, is_picture, visible_entries
from perigate.config import Config, load_config
from perigate.core.arrays import Pixels
from perigate.core.errors import InputError
from perigate.core.workers import in_parallel
from perigate.offline.inputs import Paths, as_paths, observe_file
from perigate.pipeline import Observation, Pipeline
from perigate.segment.labels import LABELS_SUFFIX, OVERLAY_SUFFIX, is_our_output, may_overwrite, write_labels
from perigate.segment.overlay import draw_overlay
from perigate.segment.pose import Pose
from perigate.segment.segmenter import EyeParts

LONGEST_OVERLAY_SIDE = 1920


@dataclass(frozen=True)
class Segmented:
    """`parts` is the subject's right eye, then the left. With an `error`, no file was written."""

    file: Path | str
    parts: tuple[EyeParts, ...] | None = None
    pose: Pose | None = None
    labels: Path | None = None
    overlay: Path | None = None
    error: str | None = None


def segment_pictures(paths: Paths, out: Path | str, config: Config | None = None) -> Iterator[Segmented]:
    """Write each picture's labels and overlay into `out`. A folder stands for its pictures. Corrected labels stay."""
    bundle = Bundle.load((config or load_config()).bundle_folder)
    files = [file for path in as_paths(paths) for file in _pictures_at(path)]
    folder = Path(out)
    folder.mkdir(parents=True, exist_ok=True)

    def work(pipeline: Pipeline, job: tuple[Path | str, str]) -> Segmented:
        file, stem = job
        seen = observe_file(pipeline, Path(file))
        labels = seen.segmentation.labels_in_frame(seen.image.shape)
        labels_path = folder / f"{stem}{LABELS_SUFFIX}"
        overlay_path = folder / f"{stem}{OVERLAY_SUFFIX}"
        if not may_overwrite(labels_path, labels):
            error = f"{labels_path}: may have been corrected, so it was kept; delete it to label {file} afresh"
            return Segmented(file, seen.segmentation.parts, seen.pose, error=error)
        write_labels(labels, labels_path)
        overlay_path.write_bytes(encode_picture(_overlay(seen, labels)))
        return Segmented(file, seen.segmentation.parts, seen.pose, labels_path, overlay_path)

    results = in_parallel(lambda: Pipeline(bundle), work, zip(files, _distinct_stems(files), strict=True))
    return (
        Segmented(file, error=str(result)) if isinstance(result, InputError) else result
        for file, result in zip(files, results, strict=True)
    )


def _overlay(seen: Observation, labels: Pixels) -> Pixels:
    scale = LONGEST_OVERLAY_SIDE / max(labels.shape)
    if scale >= 1:
        return draw_overlay(seen.image, seen.segmentation, labels)
    smaller = cv2.resize(seen.image, None, fx=scale, fy=scale)
    return draw_overlay(smaller, seen.segmentation.scaled(scale))


def _pictures_at(path: Path | str) -> Sequence[Path | str]:
    """A file, or a folder without pictures, stands for itself, so that it gets an answer."""
    try:
        entries = visible_entries(Path(path))
    except InputError:  # not a folder
        return [path]
    pictures = [entry for entry in entries if is_picture(entry) and not is_our_output(entry)]
    return pictures or [path]


def _distinct_stems(files: Sequence[Path | str]) -> Iterator[str]:
    """A stem that was used already gets a number. Case is ignored, as some disks ignore it."""
    stems = [Path(file).stem for file in files]
    taken = {stem.casefold() for stem in stems}
    seen = set()
    for stem in stems:
        name = stem
        if stem.casefold() in seen:
            numbered = (f"{stem}-{number}" for number in count(2))
            name = next(candidate for candidate in numbered if candidate.casefold() not in taken)
        seen.add(stem.casefold())
        taken.add(name.casefold())
        yield name
