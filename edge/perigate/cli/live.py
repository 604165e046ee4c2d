"""The terminal's side of an enrolment at the running service's camera."""

import time

import click

from perigate.config import Config
from perigate.core.errors import InputError
from perigate.gallery.names import clean_name
from perigate.protocol.client import Control
from perigate.protocol.requests import AskEnrolment, CancelEnrolment, StartEnrolment


def enrol_live(config: Config, person: str, name: str | None, *, twin: bool, changed: bool) -> None:
    start = StartEnrolment(person, name, twin, changed)
    for text in filter(None, (start.person, start.name)):
        clean_name(text)
    with Control(config.endpoint, config.publish.client_key) as control:
        progress, shown = control.send(start).enrolment, None
        try:
            while progress and not progress.finished:
                if shown != (
                    shown := f"{progress.looks} of {progress.wanted} looks: {progress.prompt.replace('_', ' ')}"
                ):
                    click.echo(shown, err=True)
                time.sleep(0.15)
                progress = control.send(AskEnrolment()).enrolment
        except KeyboardInterrupt:
            control.send(CancelEnrolment())
            raise
    if progress is None or progress.error:
        raise InputError(progress.error if progress else "the service restarted; start again")
