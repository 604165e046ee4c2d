"""Connecting to the service, and asking it things."""

import re
from pathlib import Path
from typing import Self

import msgspec
import zmq

from perigate.config import load_config
from perigate.core.errors import InputError, SetupError
from perigate.protocol.endpoints import Channel, address, ipc_path
from perigate.protocol.keys import read_client_key
from perigate.protocol.link import Link
from perigate.protocol.messages import encode
from perigate.protocol.requests import LARGEST_REQUEST, Command, Reply, Request

CONTROL_SECONDS = 10.0


class Connection:
    """`endpoint` is the service's, by default the configured one. TCP needs the `key` file from `perigate keys add`."""

    def __init__(self, endpoint: str | None = None, key: Path | str | None = None) -> None:
        if endpoint is None:
            config = load_config()
            endpoint = config.endpoint
            key = key or config.publish.client_key
        # A service that is bound to every address is reached on loopback.
        self.endpoint = re.sub(r"^tcp://(\*|0\.0\.0\.0):", "tcp://127.0.0.1:", endpoint)
        address(self.endpoint, Channel.EVENTS)
        self._key = None
        if not ipc_path(self.endpoint):
            if key is None:
                raise SetupError(
                    f"{self.endpoint} needs a client key: make one on the device with `perigate keys add NAME`"
                )
            self._key = read_client_key(Path(key))
        self._context: zmq.Context[zmq.Socket[bytes]] = zmq.Context()

    def connect(self, channel: Channel, kind: int) -> Link:
        return Link(self._context.socket(kind), self.endpoint, channel, self._key)

    def ask(self, channel: Channel, request: Request, seconds: float) -> Reply | None:
        """None if no reply came in time. Each request has its own socket, so a late reply cannot be mistaken."""
        with self.connect(channel, zmq.REQ) as link:
            return _exchange(link, request, seconds)

    def close(self) -> None:
        self._context.destroy()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Control(Connection):
    """Changes the running service's gallery."""

    def send(self, command: Command) -> Reply:
        if len(msgspec.json.encode(command)) > LARGEST_REQUEST:
            raise InputError(f"a request has at most {LARGEST_REQUEST} bytes")
        with self.connect(Channel.CONTROL, zmq.REQ) as link:
            reply = _exchange(link, command, CONTROL_SECONDS)
            if reply is None:
                raise SetupError(link.refusal() or f"no answer on {self.endpoint}: is `perigate run` running?")
        if reply.error:
            raise InputError(reply.error)
        return reply


def _exchange(link: Link, request: Request, seconds: float) -> Reply | None:
    """None if the link is refused, or no reply comes in time."""
    if link.refusal():
        return None
    try:
        link.socket.send(encode(request), zmq.NOBLOCK)
        zmq.select([link.socket, link.alarm], [], [], seconds)
        return msgspec.json.decode(link.socket.recv(zmq.NOBLOCK), type=Reply)
    except (zmq.Again, msgspec.MsgspecError):
        return None
