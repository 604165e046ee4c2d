"""Writes the labels and overlays of pictures."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import cv2

from perigate.bundle import Bundle
from perigate.capture.pictures import encode_picture, is_picture, visible_entries
from perigate.config import Config, load_config
from perigate.core.errors import InputError
from perigate.core.workers import in_parallel
from perigate.offline.inputs import Paths, observe_file
from perigate.pipeline import Pipeline
from perigate.segment.labels import LABELS_SUFFIX, OVERLAY_SUFFIX, is_our_output, write_labels
from perigate.segment.overlay import draw_overlay
from perigate.segment.pose import Pose
from perigate.segment.segmenter import EyeParts

LONGEST_OVERLAY_SIDE = 1920


@dataclass(frozen=True)
class Segmented:
    """`parts` is the subject's right eye, then the left. Either `error` is None, or all the rest is."""

    file: Path | str
    parts: tuple[EyeParts, ...] | None = None
    pose: Pose | None = None
    labels: Path | None = None
    overlay: Path | None = None
    error: str | None = None


def segment_pictures(paths: Paths, out: Path | str, config: Config | None = None) -> Iterator[Segmented]:
    """Write each picture's labels and overlay into `out`. A folder stands for its pictures."""
    bundle, folder = Bundle.load((config or load_config()).bundle_folder), Path(out)
    files = [file for path in paths for file in _pictures_at(path)]
    folder.mkdir(parents=True, exist_ok=True)

    def work(pipeline: Pipeline, job: tuple[Path | str, str]) -> Segmented:
        file, stem = job
        seen = observe_file(pipeline, Path(file))
        labels, labels_path, overlay_path = (
            seen.segmentation.labels_in_frame(seen.image.shape),
            folder / f"{stem}{LABELS_SUFFIX}",
            folder / f"{stem}{OVERLAY_SUFFIX}",
        )
        write_labels(labels, labels_path)
        if (scale := LONGEST_OVERLAY_SIDE / max(labels.shape)) < 1:
            overlay = draw_overlay(cv2.resize(seen.image, None, fx=scale, fy=scale), seen.segmentation.scaled(scale))
        else:
            overlay = draw_overlay(seen.image, seen.segmentation, labels)
        overlay_path.write_bytes(encode_picture(overlay))
        return Segmented(file, seen.segmentation.parts, seen.pose, labels_path, overlay_path)

    results = in_parallel(lambda: Pipeline(bundle), work, zip(files, _distinct_stems(files), strict=True))
    return (
        Segmented(file, error=str(result)) if isinstance(result, InputError) else result
        for file, result in zip(files, results, strict=True)
    )


def _pictures_at(path: Path | str) -> Paths:
    try:
        return [entry for entry in visible_entries(Path(path)) if is_picture(entry) and not is_our_output(entry)] or [
            path
        ]
    except InputError:  # not a folder
        return [path]


def _distinct_stems(files: Paths) -> Iterator[str]:
    """A stem that was used already gets a number. Case is ignored, as some disks ignore it."""
    stems = [Path(file).stem for file in files]
    reserved, used = {stem.casefold() for stem in stems}, set()
    for stem in stems:
        numbered = (f"{stem}-{number}" for number in count(2))
        name = (
            stem
            if stem.casefold() not in used
            else next(n for n in numbered if n.casefold() not in reserved and n.casefold() not in used)
        )
        used.add(name.casefold())
        yield name
