"""Commands that answer questions about pictures."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from perigate.bundle import Bundle
from perigate.cli.options import MATCHING, PATH, PATH_AS_TYPED, Report, as_json, configured, in_words
from perigate.config import Config
from perigate.core.addresses import public_name
from perigate.core.errors import SetupError

if TYPE_CHECKING:
    from perigate.offline.segmenting import Segmented


@click.command()
@click.argument("images", nargs=-1, type=PATH_AS_TYPED, required=True)
@click.option("--out", type=PATH, required=True, help="The folder for STEM.labels.png and STEM.overlay.png.")
@as_json
@configured("bundle")
def segment(config: Config, images: tuple[str, ...], out: Path, as_json: bool) -> None:
    """Label the pixels around the eyes in pictures."""
    from perigate.offline import segmenting

    report = Report(as_json)
    for result in segmenting.segment_pictures(images, out, config):
        report.result(_segmented_fields(result), None if result.error else f"{result.file}: {result.labels}")
        report.problem(result.error)
    report.finish()


def _segmented_fields(result: "Segmented") -> dict[str, Any]:
    fields: dict[str, Any] = {"file": result.file, "eyes": None, "error": result.error}
    if not (result.parts and result.pose):
        return fields
    centres, parts = {}, {}
    for side, eye, eye_pose in zip(("right", "left"), result.parts, result.pose.eyes, strict=True):
        centres[side] = [round(value, 2) for value in eye.centre]
        parts[side] = asdict(eye) | asdict(eye_pose)
    files = {"labels": result.labels, "overlay": result.overlay}
    angles = {"yaw": result.pose.yaw, "pitch": result.pose.pitch, "roll": result.pose.roll}
    return fields | {"eyes": centres} | files | angles | {"parts": parts}


@click.command()
@click.argument("images", nargs=-1, type=PATH_AS_TYPED, required=True)
@click.option("--out", type=click.Path(path_type=Path, dir_okay=False), required=True, help="The .npy file to write.")
@configured(*MATCHING)
def scores(config: Config, images: tuple[str, ...], out: Path) -> None:
    """Score each picture against each; higher is more alike."""
    import numpy as np

    from perigate.capture.pictures import is_picture
    from perigate.offline import scoring

    if out.is_file() and is_picture(out):  # as with `--out *.jpg`
        raise SetupError(f"{out} is a picture, and would be overwritten; name a .npy file")
    out.parent.mkdir(parents=True, exist_ok=True)
    report = Report()
    result = scoring.scores(images, config)
    with out.open("wb") as file:
        np.save(file, result.matrix)
    report.problem(*result.errors)
    report.finish()


@click.command()
@click.argument("paths", nargs=-1, type=PATH_AS_TYPED, required=True)
@as_json
@configured("gallery", *MATCHING, "false_accept_rate")
def identify(config: Config, paths: tuple[str, ...], as_json: bool) -> None:
    """Say who is in each picture, folder or video. No liveness check."""
    from perigate.offline import identifying

    report = Report(as_json)
    for result in identifying.identify(paths, config):
        decision = result.decision
        fields = {"source": result.source} | {
            key: getattr(decision, key) for key in ("outcome", "person", "name", "reason", "looks")
        }
        report.result(fields, f"{result.source}: {in_words(decision)}")
        report.problem(result.error)
        report.incomplete |= bool(result.skipped_files)
    report.finish()


@click.command()
@click.option("--out", type=PATH, required=True, help="The folder for the pictures.")
@click.option("--count", type=click.IntRange(1), default=40, show_default=True, help="Stop after this many.")
@click.option("--each", type=click.IntRange(1), default=6, show_default=True, help="At most this many of one person.")
@configured("source", "bundle")
def collect(config: Config, out: Path, count: int, each: int) -> None:
    """Save varied pictures from the camera, to label and retrain on."""
    from itertools import islice

    from perigate.capture.opening import open_source
    from perigate.upkeep import collecting

    report, saved = Report(), 0
    with open_source(config.source, config.camera) as source:
        for path in islice(collecting.collect(Bundle.load(config.bundle_folder), source, out, each), count):
            click.echo(path)
            saved += 1
    report.problem(None if saved else f"{public_name(config.source)}: no usable picture of eyes")
    report.finish()


COMMANDS = (segment, scores, identify, collect)
