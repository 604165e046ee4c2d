"""The four sockets behind one endpoint. They are apart so that each right has its own lock and its own queue."""

import os
import re
from enum import Enum
from pathlib import Path

from perigate.config import Right
from perigate.core.errors import SetupError

# Linux's limit for a socket's path, less the longest suffix.
LONGEST_PATH = 107 - len("-control")


class Channel(Enum):
    """The value is added to a TCP port."""

    EVENTS = 0
    ROIS = 1
    REPLAY = 2
    CONTROL = 3

    @property
    def right(self) -> Right:
        return _RIGHTS[self]

    @property
    def queue(self) -> int:
        """How many messages wait for one client, at each end, before further ones are dropped."""
        return _QUEUES[self]


_RIGHTS: dict[Channel, Right] = {
    Channel.EVENTS: "decisions",
    Channel.ROIS: "rois",
    Channel.REPLAY: "decisions",
    Channel.CONTROL: "control",
}
# ROIs are large, and soon stale.
_QUEUES = {Channel.EVENTS: 1000, Channel.ROIS: 32, Channel.REPLAY: 8, Channel.CONTROL: 8}
TOPICS = {
    "decision": Channel.EVENTS,
    "status": Channel.EVENTS,
    "prompt": Channel.EVENTS,
    "roi": Channel.ROIS,
    "preview": Channel.ROIS,
}


def address(endpoint: str, channel: Channel) -> str:
    if path := ipc_path(endpoint):
        if not path.name or str(path).startswith(("@", "*")):
            raise SetupError(f"{endpoint}: name a file; an abstract socket has no permissions, so anyone could read it")
        if len(os.fsencode(path)) > LONGEST_PATH:
            raise SetupError(f"{endpoint}: a socket's path has at most {LONGEST_PATH} bytes; choose a shorter one")
        return f"ipc://{path}" + ("" if channel is Channel.EVENTS else f"-{channel.name.lower()}")
    tcp = re.fullmatch(r"(tcp://.+):(\d{1,5})", endpoint)
    if not tcp or not 0 < int(tcp[2]) <= 65536 - len(Channel):
        raise SetupError(f"{endpoint!r} is not an endpoint such as ipc:///run/perigate/events or tcp://door.local:5550")
    return f"{tcp[1]}:{int(tcp[2]) + channel.value}"


def ipc_path(endpoint: str) -> Path | None:
    return Path(endpoint.removeprefix("ipc://")) if endpoint.startswith("ipc://") else None
