"""Fits a backed-up configuration to the door that it is restored to."""

import os
from collections.abc import Iterator
from typing import Any

import msgspec
import tomlkit

from perigate.config import Config, parse_config
from perigate.core.addresses import public_name
from perigate.protocol.endpoints import ipc_path

# Another board's polarity would hold this door open.
WIRING = ("door.relay_pin", "door.active_high", "door.lamps")
# What tells one door of a machine from another.
OWN = ("source", "device", "camera.")


def relocated(content: bytes, here: Config) -> bytes:
    """The other settings and the comments stay, and so does every byte if the two doors agree."""
    saved = _parse(content)
    theirs, ours = _settings(saved), _settings(here)
    kept = {key: ours[key] for key in _keys_to_keep(saved, here) if ours[key] != theirs[key]}
    if saved.bundle and saved.bundle_folder and not os.path.lexists(saved.bundle_folder):
        kept["bundle"] = None  # the backup's copy of it is installed
    if not kept:
        return content
    document = tomlkit.parse(content.decode("utf-8-sig"))
    for key, value in kept.items():
        section, _, name = key.rpartition(".")
        table = document.setdefault(section, tomlkit.table()) if section else document
        if value is None:
            table.pop(name, None)
        else:
            table[name] = value
    return tomlkit.dumps(document).encode()


def setting_changes(here: Config, content: bytes) -> Iterator[str]:
    before = _settings(here)
    for key, value in _settings(_parse(content)).items():
        if value != before[key]:
            yield f"changes: {key}, from {public_name(str(before[key]))} to {public_name(str(value))}"


def _keys_to_keep(saved: Config, here: Config) -> Iterator[str]:
    if here.door.relay_pin is not None:
        yield from WIRING
    if (saved.state_folder, saved.gallery_file) != (here.state_folder, here.gallery_file):
        yield from ("state", "gallery")
        defaults = _settings(Config())
        yield from (key for key, value in _settings(here).items() if key.startswith(OWN) and value != defaults[key])
        if ipc_path(saved.endpoint):
            yield "publish.bind"


def _parse(content: bytes) -> Config:
    return parse_config(content.decode("utf-8-sig"), "the backup's configuration")


def _settings(config: Config) -> dict[str, Any]:
    """By their dotted keys."""
    settings: dict[str, Any] = {}
    for name, value in msgspec.to_builtins(config).items():
        is_section = isinstance(value, dict)
        settings |= {f"{name}.{key}": each for key, each in value.items()} if is_section else {name: value}
    return settings
