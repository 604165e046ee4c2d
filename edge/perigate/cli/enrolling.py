"""Commands that enrol people, and calibrate on them."""

from dataclasses import asdict
from pathlib import Path

import click

from perigate.bundle import Bundle
from perigate.cli.options import MATCHING, PATH, PATH_AS_TYPED, Report, as_json, changed, configured, twin
from perigate.config import Config

THIN = "; this enrolment is thin, so expect refusals: add pictures from other days, or enrol with --live"


@click.command()
@click.argument("person", required=False)
@click.argument("paths", nargs=-1, type=PATH_AS_TYPED)
@click.option("--from-folders", type=PATH, help="Enrol one person per sub-folder, with its name as their id.")
@click.option("--live", is_flag=True, help="Enrol whoever is at the running service's camera.")
@click.option("--name", help="A display name, which can change later.")
@twin
@changed
@as_json
@configured("gallery", "bundle", "connect", "key")
def enroll(
    config: Config,
    person: str | None,
    paths: tuple[str, ...],
    from_folders: Path | None,
    live: bool,
    name: str | None,
    twin: bool,
    changed: bool,
    as_json: bool,
) -> None:
    """Enrol PERSON (a stable id) from pictures, folders or videos, or add to their looks."""
    if (
        sum(map(bool, (paths, from_folders, live))) != 1
        or (person is None) != bool(from_folders)
        or (name and from_folders)
    ):
        raise click.UsageError("give PERSON with PATHS, or PERSON with --live, or --from-folders alone")
    report = Report(as_json)
    if person is not None and live:
        from perigate.cli.live import enrol_live

        enrol_live(config, person, name, twin=twin, changed=changed)
        return report.result({"person": person, "error": None}, f"{person}: enrolled")
    from perigate.offline import enrolling

    if from_folders:
        results = enrolling.enroll_folders(from_folders, config, twin=twin, changed=changed)
    else:
        results = iter([enrolling.enroll(person or "", paths, config, name=name, twin=twin, changed=changed)])
    for result in results:
        report.problem(*result.refused, result.error)
        added = f"{result.person}: {result.looks} new look{'s' * (result.looks != 1)}"
        report.result(asdict(result), None if result.error else added + THIN * result.thin)
    return report.finish()


@click.command()
@click.option("--may-loosen", is_flag=True, help="Use the site's figures even where the shipped ones are stricter.")
@click.option("--reset", is_flag=True, help="Drop the site's calibration.")
@as_json
@configured("gallery", *MATCHING, "false_accept_rate")
def calibrate(config: Config, may_loosen: bool, reset: bool, as_json: bool) -> None:
    """Tighten the threshold, if this site's camera makes people look alike."""
    from perigate.identity.calibration import store_site_distribution
    from perigate.identity.identifier import Identifier
    from perigate.identity.migration import open_to_change
    from perigate.identity.site import calibrate_site

    bundle = Bundle.load(config.bundle_folder)
    with open_to_change(config, bundle) as gallery:
        identifier = Identifier(bundle, gallery, config.recognition)
        if reset:
            return store_site_distribution(gallery, identifier.index.matcher, None)
        result = calibrate_site(identifier, may_loosen=may_loosen)
    text = f"{result.people} people: threshold {result.threshold_before:.3f}, now {result.threshold_after:.3f}"
    return Report(as_json).result(asdict(result), text)


COMMANDS = (enroll, calibrate)
