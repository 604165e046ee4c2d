"""Switches the relay off after `door` has died, whatever has become of the configuration meanwhile."""

import logging
import os
import re
import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from perigate.config import LARGEST_FILE, Door, config_file, load_config
from perigate.core.errors import SetupError
from perigate.subscribers.pins import open_output

log = logging.getLogger(__name__)


def remember(settings: Door) -> None:
    """Under systemd, note the pins in use for `shut`, since the configuration may be edited while the door runs."""
    if note := _note_file():
        note.write_bytes(msgspec.json.encode(settings))


def shut(named_file: Path | None) -> None:
    """A mistake in the configuration is raised only once all that can be switched off is off."""
    mistakes = []
    try:
        configured = load_config(named_file).door
    except SetupError as error:
        mistakes.append(str(error))
        configured = _salvaged(config_file(named_file))
    doors = [door for door in (_remembered(), configured) if door.relay_pin is not None]
    if not doors and mistakes:
        raise SetupError(f"{mistakes[0]}; relay_pin and active_high are in doubt, so THE RELAY WAS NOT SWITCHED OFF")
    if not doors:
        raise SetupError("set relay_pin under [door]")
    # Where the two disagree about a pin, the configuration is the later word.
    relays = {door.relay_pin: door.active_high for door in doors if door.relay_pin is not None}
    lamps = {pin: True for door in doors for pin in door.lamps.values() if pin not in relays}
    for pin, active_high in (relays | lamps).items():
        try:
            with open_output(pin, active_high=active_high):
                log.info("pin %d is off", pin)
        except SetupError as error:
            mistakes.append(str(error))
    if mistakes:
        raise SetupError("; ".join(dict.fromkeys(mistakes)))


def _note_file() -> Path | None:
    """systemd keeps this folder until the unit's ExecStopPost has run."""
    folder = os.environ.get("RUNTIME_DIRECTORY", "").partition(":")[0]
    return Path(folder, "door.json") if folder else None


def _remembered() -> Door:
    if note := _note_file():
        with suppress(OSError, msgspec.MsgspecError):
            return msgspec.json.decode(note.read_bytes(), type=Door)
    return Door()


def _salvaged(path: Path | None) -> Door:
    """The relay's settings from a faulty file. The polarity is never guessed, since a wrong one opens the door."""
    lines = _lines(path)
    stated: dict[str, Any] = {}
    all_understood = True
    for line in _door_section(lines):
        try:
            setting = tomllib.loads(line)
            msgspec.convert(setting, Door)
        except (ValueError, RecursionError, msgspec.ValidationError):
            all_understood = False
            continue
        if any(stated.get(key, value) != value for key, value in setting.items()):
            return Door()
        stated |= setting
    polarity_astray = any("active" in line.partition("#")[0].lower() for line in lines)
    if "active_high" in stated or (all_understood and not polarity_astray):
        return msgspec.convert(stated, Door)
    return Door()


def _lines(path: Path | None) -> list[str]:
    if path:
        with suppress(OSError), path.open(encoding="utf-8-sig", errors="replace") as file:
            return file.read(LARGEST_FILE).splitlines()
    return []


def _door_section(lines: list[str]) -> list[str]:
    section = []
    inside = False
    for line in lines:
        if header := re.match(r"\s*\[\s*([^\]\s]*)", line):
            inside = header[1] == "door"
        elif inside:
            section.append(line)
    return section
