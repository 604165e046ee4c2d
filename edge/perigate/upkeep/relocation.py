"""Makes a backed-up configuration name the files of the door that it is restored to."""

import os
from collections.abc import MutableMapping
from typing import Any

import tomlkit

from perigate.config import Config, parse_config
from perigate.protocol.endpoints import ipc_path


def relocated(content: bytes, here: Config) -> bytes:
    """The other settings and the comments stay, and so does every byte if the paths agree."""
    text = content.decode("utf-8-sig")
    saved = parse_config(text, "the backup's configuration")
    moved = (saved.state_folder, saved.gallery_file) != (here.state_folder, here.gallery_file)
    bundle_is_gone = saved.bundle and saved.bundle_folder and not os.path.lexists(saved.bundle_folder)
    if not moved and not bundle_is_gone:
        return content
    document = tomlkit.parse(text)
    if bundle_is_gone:
        del document["bundle"]  # the backup's copy of it is installed
    if moved:
        _set(document, "state", here.state)
        _set(document, "gallery", here.gallery)
        if ipc_path(saved.endpoint) and saved.publish.bind != here.publish.bind:
            _set(document.setdefault("publish", tomlkit.table()), "bind", here.publish.bind)
    return tomlkit.dumps(document).encode()


def _set(table: MutableMapping[str, Any], key: str, value: str | None) -> None:
    if value is None:
        table.pop(key, None)
    else:
        table[key] = value
