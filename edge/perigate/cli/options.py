"""Options that several commands share, and how results are printed."""

import functools
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, get_args

import click

from perigate.config import Liveness, MatcherName, load_config
from perigate.core.addresses import public_name, scheme_of
from perigate.gallery.names import printable


class FileName(click.Path):
    """Refuses an address at once, since the messages about a file quote its name, and so would a password."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if scheme_of(str(value)):
            self.fail(f"{public_name(str(value))} is an address, and this takes a file", param, ctx)
        return super().convert(value, param, ctx)


PATH = FileName(path_type=Path, readable=False)
# For results that give the name back as it was typed.
PATH_AS_TYPED = FileName(readable=False)


class Override(NamedTuple):
    """An option that overrides one key of the configuration."""

    key: str
    type: Any
    help: str


OVERRIDES = {
    "gallery": Override("gallery", PATH, "The gallery file."),
    "bundle": Override("bundle", PATH, "A bundle folder, in place of the installed one."),
    "source": Override("source", str, "picamera, usb:N, an rtsp:// URL, a video or a folder."),
    "bind": Override("publish.bind", str, "Where to publish: ipc://PATH or tcp://ADDRESS:PORT."),
    "connect": Override("publish.bind", str, "The service's endpoint."),
    "key": Override("publish.client_key", PATH, "The client's key file, for a TCP endpoint."),
    "roi_rate": Override("publish.roi_rate", float, "Publish the ROIs of at most this many frames a second."),
    "matcher": Override("recognition.matcher", click.Choice(get_args(MatcherName)), "[default: fused]"),
    "region": Override(
        "recognition.region", click.IntRange(1, 4), "For park, msift and pdm: 1 is the widest, 4 the tightest."
    ),
    "spectrum": Override(
        "recognition.spectrum", click.Choice(["visible", "nir"]), "Picks the region. nir is experimental."
    ),
    "false_accept_rate": Override("recognition.false_accept_rate", float, "Per stranger's visit. [default: 0.001]"),
    "liveness": Override("visits.liveness", click.Choice(get_args(Liveness)), "[default: blink]"),
    "port": Override("view.port", int, "[default: 8470]"),
}
MATCHING = ("bundle", "matcher", "region", "spectrum")
Decorator = Callable[[Callable[..., None]], Callable[..., None]]

config_option = click.option("--config", type=PATH, help="The TOML file. [default: /etc/perigate/perigate.toml]")
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON lines only.")
twin = click.option("--twin", is_flag=True, help="Accept someone who looks like an enrolled person.")
changed = click.option("--changed", is_flag=True, help="Accept looks that seem not to be of one person.")


def configured(*names: str) -> Decorator:
    """Adds --config and the named overrides, and passes the result as the command's first argument."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(command)
        def wrapper(config: Path | None, **values: Any) -> None:
            changes = {OVERRIDES[name].key: values.pop(name) for name in names}
            command(load_config(config).changed(changes), **values)

        for name in reversed(names):
            override = OVERRIDES[name]
            click.option(f"--{name.replace('_', '-')}", type=override.type, help=override.help)(wrapper)
        return config_option(wrapper)

    return decorate


class Report:
    """Prints results, and remembers whether any input had no answer."""

    def __init__(self, as_json: bool = False) -> None:
        self._as_json = as_json
        self.incomplete = False

    def result(self, fields: dict[str, Any], text: str | None) -> None:
        if self._as_json:
            click.echo(json.dumps(fields, default=str))
        elif text:
            click.echo(text)

    def problem(self, *texts: str | None) -> None:
        for text in filter(None, texts):
            click.echo(f"perigate: {text}", err=True)
            self.incomplete = True

    def finish(self) -> None:
        click.get_current_context().exit(int(self.incomplete))


def in_words(decision: Any) -> str:
    """For a decision, or its message."""
    if not decision.person:
        return f"{decision.outcome} ({decision.reason})"
    words = f"{decision.outcome} {printable(decision.person)}"
    return words if decision.name in (None, decision.person) else f"{words} ({printable(decision.name)})"
