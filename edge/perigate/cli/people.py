"""Commands that change or list the gallery."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from perigate.bundle import Bundle
from perigate.cli.options import PATH, Report, as_json, changed, configured, twin
from perigate.config import Config
from perigate.core.errors import InputError
from perigate.gallery.names import printable
from perigate.upkeep import KEPT_BY_RESTORE

if TYPE_CHECKING:
    from perigate.gallery.store import Gallery


def _gallery(config: Config) -> "Gallery":
    from perigate.gallery.store import Gallery

    return Gallery(config.gallery_file)


@click.command("list")
@as_json
@configured("gallery")
def list_people(config: Config, as_json: bool) -> None:
    """List the enrolled people: id, display name and number of looks."""
    report = Report(as_json)
    with _gallery(config) as gallery:
        for person in gallery.people():
            report.result(asdict(person), f"{printable(person.id)}\t{printable(person.name)}\t{person.looks}")


@click.command()
@click.argument("person")
@click.argument("name")
@configured("gallery")
def rename(config: Config, person: str, name: str) -> None:
    """Change a person's display name. Their id stays."""
    with _gallery(config) as gallery:
        gallery.rename(person, name)


@click.command()
@click.argument("people", nargs=-1, required=True)
@configured("gallery")
def remove(config: Config, people: tuple[str, ...]) -> None:
    """Erase people's pictures and templates."""
    report = Report()
    with _gallery(config) as gallery:
        for person in people:
            try:
                gallery.remove(person)
            except InputError as error:
                report.problem(str(error))
    for path in config.state_folder.glob(KEPT_BY_RESTORE):
        click.echo(f"perigate: {path}, kept by `restore`, may still hold their pictures; delete it", err=True)
    report.finish()


@click.command()
@click.argument("file", type=PATH)
@click.argument("people", nargs=-1)
@configured("gallery")
def export(config: Config, file: Path, people: tuple[str, ...]) -> None:
    """Copy PEOPLE, or everyone, to a new FILE."""
    from perigate.offline.transfer import export_people

    with _gallery(config) as gallery:
        click.echo(f"{file}: {export_people(gallery, file, people)} exported")


@click.command("import")
@click.argument("file", type=PATH)
@twin
@changed
@configured("gallery", "bundle")
def import_file(config: Config, file: Path, twin: bool, changed: bool) -> None:
    """Add the people of an export or another gallery."""
    from perigate.identity.enrolment import Overrides
    from perigate.identity.migration import open_to_change
    from perigate.offline.transfer import Export, import_people

    report = Report()
    bundle = Bundle.load(config.bundle_folder)
    Export(file).close()  # so that a wrong file leaves no new gallery behind
    with open_to_change(config, bundle, create=True) as gallery:
        for result in import_people(bundle, gallery, file, Overrides(twin, changed)):
            if isinstance(result, InputError):
                report.problem(str(result))
            else:
                click.echo(f"{result}: imported")
    report.finish()


COMMANDS = (list_people, rename, remove, export, import_file)
