"""The camera loop, and the commands that subscribe to it."""

import functools
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
import msgspec

from perigate.cli.options import MATCHING, PATH, Report, as_json, configured, in_words
from perigate.config import Config
from perigate.core.errors import InputError, SetupError
from perigate.core.swap import keep_out_of_swap
from perigate.protocol.endpoints import TOPICS
from perigate.protocol.messages import DecisionMessage

if TYPE_CHECKING:
    from perigate.protocol.subscriber import Event

TOPIC = click.Choice(list(TOPICS))
COMMON_FIELDS = ("type", "version", "device", "boot")


def _refuse_bundle_option(config: Config) -> None:
    """The service moves the gallery to its bundle, which is right for the door's own, but not for one being tried."""
    from perigate.bundle import Bundle
    from perigate.gallery.store import Gallery
    from perigate.identity.migration import refuse_trial

    if click.get_current_context().params["bundle"] and config.gallery_file.exists():
        with Gallery(config.gallery_file) as gallery:
            refuse_trial(config, Bundle.load(config.bundle_folder), gallery)


@click.command()
@click.option("--realtime", is_flag=True, help="Play a file at its own speed, dropping frames as a camera would.")
@click.option("--wait-for", type=TOPIC, multiple=True, help="Start only when this topic has a subscriber.")
@as_json
@configured("source", "gallery", "bind", "liveness", "roi_rate", *MATCHING, "false_accept_rate")
def run(config: Config, realtime: bool, wait_for: tuple[str, ...], as_json: bool) -> None:
    """Run the camera loop, and publish ROIs and decisions."""
    from perigate.capture.opening import open_source
    from perigate.service.loop import Service

    _refuse_bundle_option(config)
    keep_out_of_swap()
    report = Report(as_json)

    def show(message: DecisionMessage) -> None:
        # Plain output ends up in the system's journal, which keeps its own time limits: the audit log has the ids.
        who = in_words(message) if sys.stdout.isatty() or not message.person else message.outcome
        report.result(msgspec.to_builtins(message), f"visit {message.visit}: {who}")

    with Service(config, show) as service:

        def stop(number: int, _: object) -> None:
            signal.signal(number, signal.SIG_DFL)
            click.echo(f"perigate: stopping on {signal.Signals(number).name}", err=True)
            service.stop()

        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, stop)
        try:
            source = open_source(config.source, config.camera, realtime=realtime)
        except InputError as error:
            raise SetupError(str(error)) from error
        with source:
            service.wait_for_subscriber(*wait_for)
            summary = service.run(source)
    report.result(vars(summary), f"{summary.frames} frames, {summary.frames_with_roi} with ROIs")
    report.incomplete = bool(summary.skipped_files)
    report.finish()


@click.command()
@click.option(
    "--topic", "topics", type=TOPIC, multiple=True, default=["decision"], show_default=True, help="May be repeated."
)
@click.option("--count", type=click.IntRange(1), help="Stop after this many messages.")
@as_json
@configured("connect", "key")
def listen(config: Config, topics: tuple[str, ...], count: int | None, as_json: bool) -> None:
    """Print what a running service publishes."""
    from perigate.protocol.subscriber import Subscriber, Trouble

    keep_out_of_swap()
    report = Report(as_json)
    heard = 0
    with suppress(KeyboardInterrupt), Subscriber(config.endpoint, topics, config.publish.client_key) as subscriber:
        for event in subscriber:
            if isinstance(event, Trouble):
                click.echo(f"perigate: {config.endpoint}: {event.kind}", err=True)
                if subscriber.shut_out:
                    click.get_current_context().exit(2)
                continue
            _print_event(report, event)
            heard += 1
            if heard == count:
                break


def _print_event(report: Report, event: "Event") -> None:
    from perigate.protocol.subscriber import Decided

    fields = msgspec.to_builtins(getattr(event, "message", event))
    if not isinstance(event, Decided):
        shown = [f"{name}={value}" for name, value in fields.items() if name not in COMMON_FIELDS]
        report.result(fields, f"{fields['type']}: {' '.join(shown)}")
        return
    fresh = event.fresh
    text = f"visit {event.message.visit}: {in_words(event.message)}"
    if not fresh:
        text += " [replayed]" if event.message.replayed else " [expired]"
    report.result(fields | {"fresh": fresh}, text)


def _or_shut(command: Callable[..., None]) -> Callable[..., None]:
    """Adds --shut ahead of the reading of the configuration, so that no mistake in it keeps the relay on."""

    @click.option("--shut", is_flag=True, help="Switch the relay off, and stop.")
    @functools.wraps(command)
    def wrapper(shut: bool, **values: Any) -> None:
        from perigate.subscribers import shutting

        if shut:
            shutting.shut(values["config"])
        else:
            command(**values)

    return wrapper


@click.command()
@_or_shut
@configured("connect", "key")
def door(config: Config) -> None:
    """Drive the relay and the lamps from a running service."""
    from perigate.core.systemd import notify
    from perigate.protocol.subscriber import Subscriber
    from perigate.subscribers import door, shutting

    # A terminal that closes in the middle of a pulse must not leave the relay on.
    for number in (signal.SIGHUP, signal.SIGQUIT):
        if signal.getsignal(number) is signal.SIG_DFL:
            signal.signal(number, signal.default_int_handler)
    with (
        suppress(KeyboardInterrupt),
        door.DoorDriver(config.door) as driver,
        Subscriber(config.endpoint, door.TOPICS, config.publish.client_key) as subscriber,
    ):
        shutting.remember(config.door)
        notify("READY=1")
        while not subscriber.shut_out:
            if event := subscriber.receive(1):
                driver.handle(event)
            notify("WATCHDOG=1")
        raise SetupError("the service does not admit this door, so it stays shut")


@click.command()
@configured("connect", "key", "port")
def view(config: Config) -> None:
    """Serve the operator's page on loopback, and print its address."""
    from perigate.subscribers.view import serve

    keep_out_of_swap()
    with suppress(KeyboardInterrupt):
        serve(config.endpoint, config.publish.client_key, config.view.port, click.echo)


@click.command()
@click.option("--out", type=PATH, default="perigate-demo", show_default=True, help="The folder for the overlay.")
def demo(out: Path) -> None:
    """Show the whole job on two photographs, without a camera."""
    from perigate.upkeep.demo import run_demo

    report = Report()
    report.problem(None if run_demo(out, click.echo) else "the demo did not go as it should")
    report.finish()


COMMANDS = (run, listen, door, view, demo)
