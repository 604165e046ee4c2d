"""The service's sockets. Nothing here waits for a client."""

import fcntl
import logging
import os
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

import msgspec
import zmq

from perigate.config import Config
from perigate.core.errors import PerigateError, SetupError
from perigate.protocol.endpoints import Channel, address, ipc_path
from perigate.protocol.keys import Keyring
from perigate.protocol.messages import Message, encode
from perigate.protocol.requests import LARGEST_REQUEST, Reply
from perigate.service.admission import Admission

log = logging.getLogger(__name__)
PUBLISHED = (Channel.EVENTS, Channel.ROIS)
# Per socket and frame, so that a flood of requests cannot hold up the loop.
REQUESTS_AT_ONCE = 4
MOST_TOPICS = 64
LINGER_MILLISECONDS = 300
# ZeroMQ frees the port of a closed socket in the background.
REBIND_SECONDS = 5.0
# The kernel's own buffer would grow to megabytes, which a slow network turns into seconds of old pictures.
PICTURE_BUFFER_BYTES = 1 << 18
SUBSCRIBE, UNSUBSCRIBE = b"\x01", b"\x00"


class Server:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._topics: dict[Channel, set[bytes]] = {}
        self._sockets: dict[Channel, zmq.Socket[bytes]] = {}
        self._addresses = {channel: address(config.endpoint, channel) for channel in Channel}
        self._admission: Admission | None = None
        with ExitStack() as stack:
            self._context: zmq.Context[zmq.Socket[bytes]] = zmq.Context()
            stack.callback(self._context.term)
            if path := ipc_path(config.endpoint):
                _claim(path, stack)
            else:
                self._admission = stack.enter_context(Admission(self._context, Keyring(config.keys_folder)))
            stack.callback(self._close_sockets)
            for channel in Channel:
                self._open(channel)
            self._stack = stack.pop_all()

    def wanted(self, channel: Channel, topic: bytes) -> bool:
        return any(topic.startswith(prefix) for prefix in self._topics[channel])

    def publish(self, channel: Channel, message: Message, *parts: Any) -> None:
        self._cut_if_revoked(channel)
        self._sockets[channel].send_multipart([message.topic, encode(message), *parts])

    def attend(self, handlers: dict[Channel, tuple[Any, Callable[[Any], Reply]]], seconds: float = 0) -> None:
        """Note subscriptions and answer requests. A handler comes with the type of request that it takes."""
        for _ in range(REQUESTS_AT_ONCE):
            readable, _, _ = zmq.select(list(self._sockets.values()), [], [], seconds)
            seconds = 0
            for channel in Channel:
                self._cut_if_revoked(channel)
                if self._sockets[channel] in readable:
                    self._read(channel, handlers)
            if not readable:
                break

    def _read(self, channel: Channel, handlers: dict[Channel, tuple[Any, Callable[[Any], Reply]]]) -> None:
        socket = self._sockets[channel]
        parts = socket.recv_multipart()
        if channel in PUBLISHED:
            _note_subscription(self._topics[channel], parts[0])
        else:
            *sender, body = parts
            reply = _answer(body, *handlers[channel])
            socket.send_multipart([*sender, encode(reply)])

    def _open(self, channel: Channel, patience: float = 0) -> None:
        socket = self._context.socket(zmq.XPUB if channel in PUBLISHED else zmq.ROUTER)
        self._sockets[channel] = socket
        self._topics[channel] = set()
        socket.sndhwm = channel.queue
        socket.rcvhwm = 100
        socket.maxmsgsize = LARGEST_REQUEST
        socket.linger = LINGER_MILLISECONDS
        if channel is Channel.ROIS:
            socket.sndbuf = PICTURE_BUFFER_BYTES
        if self._admission:
            self._admission.guard(socket, channel)
        shared = channel.right in self._config.publish.group_rights
        _bind(socket, self._addresses[channel], shared=shared, patience=patience)

    def _cut_if_revoked(self, channel: Channel) -> None:
        """ZeroMQ cannot drop one client, so all go. Those whose keys still hold reconnect by themselves."""
        if self._admission and self._admission.any_revoked(channel):
            log.info("a key was revoked; the clients of %s must connect again", self._addresses[channel])
            self._sockets[channel].close(linger=0)
            self._open(channel, REBIND_SECONDS)

    def _close_sockets(self) -> None:
        for socket in self._sockets.values():
            socket.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()


def _note_subscription(topics: set[bytes], notice: bytes) -> None:
    kind, topic = notice[:1], notice[1:]
    if kind == SUBSCRIBE:
        # Past the limit, everything counts as wanted, and the set stops growing.
        topics.add(topic if len(topics) < MOST_TOPICS else b"")
    elif kind == UNSUBSCRIBE:
        topics.discard(topic)


def _answer(body: bytes, kind: Any, handler: Callable[[Any], Reply]) -> Reply:
    try:
        request = msgspec.json.decode(body, type=kind)
    except (msgspec.MsgspecError, ValueError, RecursionError) as error:
        return Reply(error=f"bad request: {error}")
    try:
        return handler(request)
    except PerigateError as error:
        return Reply(error=str(error))


def _claim(path: Path, stack: ExitStack) -> None:
    """ZeroMQ lets a second process steal an ipc path, and deletes whatever file is there."""
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock = os.open(f"{path}.lock", os.O_CREAT | os.O_RDWR | os.O_NOFOLLOW, 0o600)
        stack.callback(os.close, lock)
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise SetupError(f"another perigate is running on {path}") from None
    except OSError as error:
        raise SetupError(f"cannot bind {path}: {error.strerror}") from error


def _bind(socket: "zmq.Socket[bytes]", where: str, *, shared: bool, patience: float) -> None:
    deadline = time.monotonic() + patience
    while True:
        try:
            _bind_once(socket, where, shared=shared)
            return
        except zmq.ZMQError as error:
            if time.monotonic() >= deadline:
                raise SetupError(f"cannot bind {where}: {os.strerror(error.errno or 0)}") from error
            time.sleep(0.002)


def _bind_once(socket: "zmq.Socket[bytes]", where: str, *, shared: bool) -> None:
    if (path := ipc_path(where)) and path.exists() and not path.is_socket():
        raise SetupError(f"cannot bind {where}: a file is in the way")
    # A socket file takes its mode from the umask. Changing the mode afterwards would leave a moment open.
    umask = os.umask(0o117 if shared else 0o177)
    try:
        socket.bind(where)
    finally:
        os.umask(umask)
