"""Commands that look after an installation."""

from itertools import islice
from pathlib import Path
from typing import get_args

import click

from perigate.bundle import Bundle
from perigate.cli.options import PATH, Report, as_json, config_option, configured, in_words
from perigate.config import Config, Right, config_file
from perigate.gallery.names import appearance, clean_name, find_name, printable


def _config_file() -> Path | None:
    return config_file(click.get_current_context().params["config"])


@click.command()
@as_json
@configured("source", "gallery", "bind", "bundle")
def doctor(config: Config, as_json: bool) -> None:
    """Check the models, gallery, service, socket, camera, liveness setting, permissions and speed."""
    from perigate.upkeep.doctor import examine

    report = Report(as_json)
    for finding in examine(config, _config_file()):
        text = f"{'FAIL' if finding.remedy else 'ok':4} {finding.subject}: {finding.text}"
        report.result(vars(finding), f"{text}\n     To mend: {finding.remedy}" if finding.remedy else text)
        report.incomplete |= bool(finding.remedy)
    report.finish()


@click.command()
@click.argument("source", required=False)
@click.option("--frames", type=click.IntRange(1), default=100, show_default=True)
@as_json
@configured("bundle")
def bench(config: Config, source: str | None, frames: int, as_json: bool) -> None:
    """Time each stage on SOURCE, by default a clip made from the demo's photograph."""
    from perigate.capture.opening import open_source
    from perigate.locate.locator import Locator
    from perigate.simulation.clips import Clip
    from perigate.simulation.photographs import astronaut
    from perigate.upkeep.bench import time_stages

    bundle = Bundle.load(config.bundle_folder)
    opened = open_source(source, config.camera) if source else Clip(Locator(bundle)).add(astronaut(), frames)
    with opened:
        stages = time_stages(bundle, filter(None, islice(opened, frames)))
    lines = [f"{milliseconds:7.2f} ms  {stage}" for stage, milliseconds in stages.items()]
    Report(as_json).result(stages, "\n".join(lines))


@click.command()
@configured("bundle")
def warm(config: Config) -> None:
    """Compile the kernels now, so that later starts are quick."""
    from perigate.pipeline import Pipeline
    from perigate.service.warmup import warm_up

    warm_up(Pipeline(Bundle.load(config.bundle_folder)))


@click.group()
def keys() -> None:
    """Make and revoke the client keys that a TCP endpoint needs."""


@keys.command("add")
@click.argument("name")
@click.option(
    "--right",
    "rights",
    type=click.Choice(get_args(Right)),
    multiple=True,
    default=["decisions"],
    show_default=True,
    help="May be repeated.",
)
@click.option("--out", type=PATH, required=True, help="The key file to write. Move it to the client.")
@configured()
def add_key(config: Config, name: str, rights: tuple[Right, ...], out: Path) -> None:
    """Make a key for one client."""
    from perigate.protocol.keys import Keyring

    keyring, name = Keyring(config.keys_folder), clean_name(name)
    taken = {appearance(other): other for other in keyring.clients()}
    keyring.add(taken.get(appearance(name), name), list(rights), out)  # which refuses a name that is taken
    click.echo(f"{out}: may use {', '.join(rights)}")


@keys.command("list")
@configured()
def list_keys(config: Config) -> None:
    """List the clients and their rights."""
    from perigate.protocol.keys import Keyring

    for name, client in Keyring(config.keys_folder).clients().items():
        click.echo(f"{printable(name)}\t{', '.join(client.rights)}")


@keys.command("revoke")
@click.argument("name")
@configured()
def revoke_key(config: Config, name: str) -> None:
    """Stop admitting a client."""
    from perigate.protocol.keys import Keyring

    keyring = Keyring(config.keys_folder)
    keyring.revoke(find_name(name, keyring.clients()) or name)
    click.echo("revoked; a running service cuts its connections at once")


@click.group()
def bundle() -> None:
    """Install a retrained bundle, or roll it back."""


@bundle.command("install")
@click.argument("folder", type=PATH)
@configured("gallery")
def install(config: Config, folder: Path) -> None:
    """Verify a bundle, rebuild the gallery's templates, and switch to it."""
    from perigate.upkeep.upgrade import install_bundle

    click.echo(f"now using bundle {install_bundle(config, folder)}")


@bundle.command()
@configured("gallery")
def rollback(config: Config) -> None:
    """Go back to the bundle before the last switch."""
    from perigate.upkeep.upgrade import roll_back

    click.echo(f"now using bundle {roll_back(config)}")


@click.command()
@click.argument("file", type=PATH)
@configured("gallery")
def backup(config: Config, file: Path) -> None:
    """Save the gallery, audit log, configuration, keys and installed bundle in one private FILE."""
    from perigate.upkeep.backup import back_up

    report = Report()
    result = back_up(config, _config_file(), file)
    click.echo(f"{file}: {', '.join(result.saved)}")
    report.problem(*result.left_out)
    report.finish()


@click.command("restore")
@click.argument("file", type=PATH)
@click.option("--replace", is_flag=True, help="Overwrite what is there, and keep a backup of it.")
@config_option
def restore_backup(config: Path | None, file: Path, replace: bool) -> None:
    """Put a backup back, into the state that this device's configuration names."""
    from perigate.upkeep.restore import restore

    result = restore(file, config_file(config), replace=replace)
    for path in result.files:
        click.echo(f"restored {path}")
    for change in result.changes:
        click.echo(change)
    if result.kept:
        click.echo(f"kept what was replaced in {result.kept}; it holds pictures, so delete it once you are sure")
    if result.to_do:
        click.echo(f"perigate: {result.to_do}", err=True)


@click.command()
@as_json
@configured("gallery")
def audit(config: Config, as_json: bool) -> None:
    """Print the audit log, oldest first."""
    from datetime import datetime

    import msgspec

    from perigate.audit.log import AuditLog

    report = Report(as_json)
    with AuditLog(config.audit_file) as log:
        page = log.after(None, 0)
        while page:
            for message in page:
                when = datetime.fromtimestamp(message.captured_at).astimezone().isoformat(timespec="seconds")
                report.result(msgspec.to_builtins(message), f"{when} {in_words(message)}")
            page = log.after(page[-1].boot, page[-1].sequence)


COMMANDS = (doctor, bench, warm, keys, bundle, backup, restore_backup, audit)
