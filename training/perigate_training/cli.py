"""The workstation's commands. They join `perigate` through entry points."""

from pathlib import Path
from typing import Any

import click

from perigate.cli.options import PATH, Report
from perigate_training.plan import PARTS, Plan


@click.command()
@click.argument("dataset", type=PATH)
@click.option("--out", type=PATH, required=True, help="A new folder for the bundle.")
@click.option(
    "--part",
    "parts",
    type=click.Choice(PARTS),
    multiple=True,
    help="May be repeated. [default: all for a full dataset, else segmenter]",
)
@click.option("--base", type=PATH, help="The bundle that gives the other parts. [default: the shipped one]")
@click.option("--teacher", type=PATH, help="dlib_face_recognition_resnet_model_v1.dat, to train the embedding from.")
@click.option(
    "--recipe", type=click.Choice(["default", "paper"]), default="default", show_default=True, help="For the segmenter."
)
@click.option("--fine-tune", is_flag=True, help="Start the locator and the embedding from the base's weights.")
@click.option(
    "--effort", type=click.FloatRange(0.001, 10), default=1.0, show_default=True, help="Scales the steps and pixels."
)
@click.option("--seed", type=click.IntRange(0, 2**31 - 1), default=0, show_default=True)
def train(**settings: Any) -> None:
    """Train a bundle from a folder of labelled pictures, or a full dataset."""
    from perigate_training import build, card

    built = build.train(Plan(**settings))
    if built.comparison:
        click.echo(f"On held-out people:\n{card.comparison_table(built.comparison)}")
    click.echo(f"wrote bundle {built.bundle.id} to {settings['out']}")


@click.command()
@click.argument("folder", type=click.Path(path_type=Path, exists=True, file_okay=False))
@click.option("--out", type=PATH, default="report.html", show_default=True, help="The figures go beside it, as .json.")
@click.option("--bundle", type=PATH, help="[default: the shipped one]")
@click.option("--learning-curve/--no-learning-curve", default=True, help="It retrains the classifiers several times.")
@click.option(
    "--sides",
    type=click.Choice(["subject", "viewer"]),
    default="subject",
    show_default=True,
    help="Whose left the index's `side` means.",
)
def evaluate(folder: Path, out: Path, bundle: Path | None, learning_curve: bool, sides: str) -> None:
    """Repeat the papers' experiments on a folder, as one HTML report."""
    from perigate.bundle import Bundle
    from perigate_training.evaluation import report

    if out.suffix.lower() not in (".html", ".htm"):
        raise click.UsageError("--out names an .html file")
    result = report.evaluate(folder, out, Bundle.load(bundle), curve=learning_curve, viewer_sides=sides == "viewer")
    click.echo(f"wrote {out} and {out.with_suffix('.json')}")
    problems = Report()
    problems.problem(*(result.matching.unusable if result.matching else ()))
    problems.finish()
