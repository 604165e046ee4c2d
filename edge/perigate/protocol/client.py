"""Connecting to the service, and asking it things."""

import os
from pathlib import Path
from typing import Self

import msgspec
import zmq

from perigate.config import load_config
from perigate.core.errors import InputError, SetupError
from perigate.protocol.endpoints import Channel, address, ipc_path
from perigate.protocol.keys import read_client_key
from perigate.protocol.messages import encode
from perigate.protocol.requests import LARGEST_REQUEST, Command, Reply, Request

CONTROL_SECONDS = 10.0


class Connection:
    """`endpoint` is the service's, by default the configured one. TCP needs the `key` file from `perigate keys add`."""

    def __init__(self, endpoint: str | None = None, key: Path | str | None = None) -> None:
        if endpoint is None:
            config = load_config()
            endpoint, key = config.endpoint, key or config.publish.client_key
        self.endpoint = endpoint.replace("tcp://*:", "tcp://127.0.0.1:")
        address(self.endpoint, Channel.EVENTS)
        self._key = None
        if not ipc_path(self.endpoint):
            if key is None:
                raise SetupError(
                    f"{self.endpoint} needs a client key: make one on the device with `perigate keys add NAME`"
                )
            self._key = read_client_key(Path(key))
        self._context: zmq.Context[zmq.Socket[bytes]] = zmq.Context()

    def connect(self, channel: Channel, kind: int) -> "zmq.Socket[bytes]":
        socket = self._context.socket(kind)
        socket.linger = 0
        if self._key:
            socket.curve_secretkey, socket.curve_publickey = self._key.secret.encode(), self._key.public.encode()
            socket.curve_serverkey = self._key.server.encode()
            # A device that loses power closes no connection, and a subscriber would wait on it for ever.
            socket.heartbeat_ivl, socket.heartbeat_timeout = 2000, 6000
        socket.rcvhwm = 32 if channel is Channel.ROIS else 1000
        try:
            socket.connect(address(self.endpoint, channel))
        except zmq.ZMQError as error:
            self.close()
            raise SetupError(f"cannot connect to {self.endpoint}: {os.strerror(error.errno or 0)}") from error
        return socket

    def ask(self, channel: Channel, request: Request, seconds: float) -> Reply | None:
        """None if no reply came in time. Each request has its own socket, so a late reply cannot be mistaken."""
        with self.connect(channel, zmq.REQ) as socket:
            socket.sndtimeo = socket.rcvtimeo = round(1000 * seconds)
            try:
                socket.send(encode(request))
                return msgspec.json.decode(socket.recv(), type=Reply)
            except (zmq.Again, msgspec.MsgspecError):
                return None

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
        reply = self.ask(Channel.CONTROL, command, CONTROL_SECONDS)
        if reply is None:
            raise SetupError(
                f"no answer on {self.endpoint}: is `perigate run` running, and have you the control right?"
            )
        if reply.error:
            raise InputError(reply.error)
        return reply
