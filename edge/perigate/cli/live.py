"""The terminal's side of an enrolment at the running service's camera."""

import io
import secrets
import select
import sys
import termios
import time

import click
from PIL import Image

from perigate.config import Config
from perigate.core.errors import InputError
from perigate.gallery.names import clean_name
from perigate.protocol.client import Control
from perigate.protocol.requests import AskEnrolment, CancelEnrolment, ConfirmEnrolment, Progress, StartEnrolment

POLL_SECONDS = 0.15
# A character is two pixels, one above the other.
PICTURE_SIZE = (78, 42)


def enrol_live(config: Config, person: str, name: str | None, *, twin: bool, changed: bool) -> None:
    """At a terminal it asks before anyone is stored. If this process dies, the service ends the enrolment."""
    for text in filter(None, (person, name)):
        clean_name(text)
    ticket = secrets.token_hex(16)
    with Control(config.endpoint, config.publish.client_key) as control:
        progress = control.send(StartEnrolment(person, name, twin, changed, ticket, sys.stdin.isatty())).enrolment
        try:
            progress = _watch(control, ticket, progress)
            if progress and not progress.finished:
                progress = _ask_operator(control, ticket, progress)
        except KeyboardInterrupt:
            control.send(CancelEnrolment(ticket))
            raise
    if progress is None:
        raise InputError("the service restarted, or began another enrolment; start again")
    if progress.error:
        raise InputError(progress.error)


def _watch(control: Control, ticket: str, progress: Progress | None) -> Progress | None:
    """Until the enrolment has finished, or waits for an answer."""
    shown = None
    while progress and not progress.finished and not progress.pictures:
        line = _in_words(progress)
        if line != shown:
            click.echo(line, err=True)
            shown = line
        time.sleep(POLL_SECONDS)
        progress = control.send(AskEnrolment(ticket)).enrolment
    return progress


def _ask_operator(control: Control, ticket: str, captured: Progress) -> Progress | None:
    click.echo(_as_characters(captured.pictures[0]), err=True)
    termios.tcflush(sys.stdin, termios.TCIFLUSH)  # what was typed before the picture came is no answer
    click.echo(f"Enrol this person as {captured.person}? [y/N] ", nl=False, err=True)
    while not select.select([sys.stdin], [], [], POLL_SECONDS)[0]:
        progress = control.send(AskEnrolment(ticket)).enrolment
        if progress is None or progress.finished:
            return progress
    agreed = sys.stdin.readline().strip().lower() in ("y", "yes")
    return control.send(ConfirmEnrolment(ticket) if agreed else CancelEnrolment(ticket)).enrolment


def _as_characters(jpeg: bytes) -> str:
    picture = Image.open(io.BytesIO(jpeg)).convert("RGB").resize(PICTURE_SIZE)

    def character(x: int, y: int) -> str:
        return click.style("▀", fg=picture.getpixel((x, y)), bg=picture.getpixel((x, y + 1)))  # type: ignore[arg-type]

    return "\n".join("".join(character(x, y) for x in range(picture.width)) for y in range(0, picture.height, 2))


def _in_words(progress: Progress) -> str:
    line = f"{progress.looks} of {progress.wanted} looks: {progress.prompt.replace('_', ' ')}"
    return f"{line} ({progress.problem})" if progress.problem else line
