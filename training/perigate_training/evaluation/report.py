"""Runs whichever experiments a folder allows, and writes one HTML file with the same figures as JSON."""

import base64
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path

import jinja2
import msgspec

from perigate.bundle import SEGMENTER, Bundle
from perigate.capture.pictures import encode_picture
from perigate.core.arrays import Pixels
from perigate.core.errors import SetupError
from perigate.core.files import write_private
from perigate.segment.features import FeatureSet
from perigate_training.data.identities import read_portraits
from perigate_training.data.labelled import list_entries, load_labelled
from perigate_training.evaluation import plots
from perigate_training.evaluation.matching import MatchingScores, has_pairs, score_matching
from perigate_training.evaluation.rates import Estimate
from perigate_training.evaluation.segmentation import (
    ALONE,
    WHOLE,
    SegmentationScores,
    learning_curve,
    score_segmentation,
)
from perigate_training.segmenter.recipes import RECIPES


@dataclass
class Report:
    """`shipped` is the shipped bundle's segmentation of the same pictures, if another bundle was evaluated."""

    data: str
    bundle: str
    recipe: str
    segmentation: SegmentationScores | None = None
    shipped: SegmentationScores | None = None
    learning_curve: dict[int, Estimate] = field(default_factory=dict)
    matching: MatchingScores | None = None


def evaluate(folder: Path, out: Path, bundle: Bundle, *, curve: bool = True, viewer_sides: bool = False) -> Report:
    """Writes `out`, and beside it a .json. Both are private, since the report shows faces."""
    shipped, entries = Bundle.load(), list_entries(folder)
    recipe = "paper" if bundle.settings(SEGMENTER)["features"] == FeatureSet.PAPER else "default"
    report, overlays = Report(_printable(folder.resolve().name), bundle.id, recipe), list[Pixels]()
    out.parent.mkdir(parents=True, exist_ok=True)
    if any(entry.labels for entry in entries):
        labelled = load_labelled(entries, shipped)
        if not labelled.test:
            raise SetupError(f"{folder}: no row of the index has the split 'test'")
        report.segmentation, overlays = score_segmentation(bundle, labelled.test)
        if bundle.id != shipped.id:
            report.shipped = score_segmentation(shipped, labelled.test)[0]
        if curve and labelled.train:
            report.learning_curve = learning_curve(bundle, RECIPES[recipe], labelled.train, labelled.test)
    if has_pairs(portraits := read_portraits(folder, viewer_sides=viewer_sides)):
        report.matching = score_matching(bundle, portraits)
        report.matching.unusable[:] = map(_printable, report.matching.unusable)
    if not (report.segmentation or report.matching):
        raise SetupError(f"{folder}: needs label PNGs, or several people of whom some have pictures from two sessions")
    write_private(out.with_suffix(".json"), msgspec.json.format(msgspec.json.encode(report), indent=1))
    write_private(out, render(report, [encode_picture(overlay, ".jpg") for overlay in overlays]).encode())
    return report


def render(report: Report, overlays: list[bytes]) -> str:
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["data_url"] = lambda data, kind="png": (
        f"data:image/{kind};base64,{base64.b64encode(data).decode()}"
    )
    template = environment.from_string(files(__package__).joinpath("report.html").read_text("utf-8"))
    titles = {"msift": "m-SIFT", "pdm": "PDM"}
    return template.render(
        report=report, overlays=overlays, plots=plots, ALONE=ALONE, WHOLE=WHOLE, TITLES=titles
    ).strip()


def _printable(text: str) -> str:
    return text.encode(errors="replace").decode()
