"""The terminal's side of an enrolment at the running service's camera."""

import secrets
import time

import click

from perigate.config import Config
from perigate.core.errors import InputError
from perigate.gallery.names import clean_name
from perigate.protocol.client import Control
from perigate.protocol.requests import AskEnrolment, CancelEnrolment, Progress, StartEnrolment

POLL_SECONDS = 0.15


def enrol_live(config: Config, person: str, name: str | None, *, twin: bool, changed: bool) -> None:
    """If this process dies, the service misses its questions and ends the enrolment."""
    for text in filter(None, (person, name)):
        clean_name(text)
    ticket = secrets.token_hex(16)
    with Control(config.endpoint, config.publish.client_key) as control:
        progress = control.send(StartEnrolment(person, name, twin, changed, ticket)).enrolment
        shown = None
        try:
            while progress and not progress.finished:
                line = _in_words(progress)
                if line != shown:
                    click.echo(line, err=True)
                    shown = line
                time.sleep(POLL_SECONDS)
                progress = control.send(AskEnrolment(ticket)).enrolment
        except KeyboardInterrupt:
            control.send(CancelEnrolment(ticket))
            raise
    if progress is None:
        raise InputError("the service restarted, or began another enrolment; start again")
    if progress.error:
        raise InputError(progress.error)


def _in_words(progress: Progress) -> str:
    line = f"{progress.looks} of {progress.wanted} looks: {progress.prompt.replace('_', ' ')}"
    return f"{line} ({progress.problem})" if progress.problem else line
