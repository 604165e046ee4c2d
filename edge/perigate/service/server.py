"""The service's sockets. Nothing here waits for a client."""

import fcntl
import logging
import os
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

log = logging.getLogger(__name__)
# Messages queued for each client before further ones are dropped. ROIs are large, and soon stale.
QUEUE = {Channel.EVENTS: 1000, Channel.ROIS: 32, Channel.REPLAY: 8, Channel.CONTROL: 8}
PUBLISHED = (Channel.EVENTS, Channel.ROIS)
# Per socket and frame, so that a flood of requests cannot hold up the loop.
REQUESTS_AT_ONCE = 4
MOST_TOPICS = 64
LINGER_MILLISECONDS = 300


class Server:
    def __init__(self, config: Config) -> None:
        self._topics: dict[Channel, set[bytes]] = {channel: set() for channel in PUBLISHED}
        self._sockets: dict[Channel, zmq.Socket[bytes]] = {}
        self._poller = zmq.Poller()
        addresses = {channel: address(config.endpoint, channel) for channel in Channel}
        with ExitStack() as stack:
            context: zmq.Context[zmq.Socket[bytes]] = zmq.Context()
            stack.callback(context.term)
            path = ipc_path(config.endpoint)
            keyring = None if path else Keyring(config.keys_folder)
            if path:
                _claim(path, stack)
            elif keyring:
                _admit_listed_clients(context, keyring, stack)
            for channel in Channel:
                socket = self._sockets[channel] = stack.enter_context(_socket(context, channel, keyring))
                _bind(socket, addresses[channel], shared=channel.right in config.publish.group_rights)
                self._poller.register(socket, zmq.POLLIN)
            self._stack = stack.pop_all()

    def wanted(self, channel: Channel, topic: bytes) -> bool:
        return any(topic.startswith(prefix) for prefix in self._topics[channel])

    def publish(self, channel: Channel, message: Message, *parts: Any) -> None:
        self._sockets[channel].send_multipart([message.topic, encode(message), *parts])

    def attend(self, handlers: dict[Channel, tuple[Any, Callable[[Any], Reply]]], seconds: float = 0) -> None:
        """Note subscriptions and answer requests. A handler comes with the type of request that it takes."""
        for _ in range(REQUESTS_AT_ONCE):
            ready = dict(self._poller.poll(round(1000 * seconds)))
            if not ready:
                break
            seconds = 0
            for channel, socket in self._sockets.items():
                if socket in ready:
                    parts = socket.recv_multipart()
                    if channel in PUBLISHED:
                        self._note_subscription(self._topics[channel], parts[0])
                    else:
                        socket.send_multipart([*parts[:-1], encode(_answer(parts[-1], *handlers[channel]))])

    @staticmethod
    def _note_subscription(topics: set[bytes], notice: bytes) -> None:
        if notice[:1] == b"\x01":
            topics.add(notice[1:] if len(topics) < MOST_TOPICS else b"")
        elif notice[:1] == b"\x00":
            topics.discard(notice[1:])

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()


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


def _admit_listed_clients(context: "zmq.Context[Any]", keyring: Keyring, stack: ExitStack) -> None:
    from zmq.auth.thread import ThreadAuthenticator  # pulls in asyncio, which ipc has no need of

    class Listed:
        @staticmethod
        def callback(right: str, public: bytes) -> bool:
            try:
                return keyring.admits(public.decode(), right)
            except SetupError as error:
                log.error("%s", error)
                return False

    if not keyring.clients():
        raise SetupError("a TCP endpoint needs a list of client keys: make one with `perigate keys add NAME`")
    authenticator = ThreadAuthenticator(context)
    authenticator.start()
    stack.callback(authenticator.stop)
    for channel in Channel:
        authenticator.configure_curve_callback(channel.right, Listed)


def _socket(
    context: "zmq.Context[zmq.Socket[bytes]]", channel: Channel, keyring: Keyring | None
) -> "zmq.Socket[bytes]":
    secret = keyring.server().secret.encode() if keyring else None
    socket = context.socket(zmq.XPUB if channel in PUBLISHED else zmq.ROUTER)
    socket.sndhwm, socket.rcvhwm, socket.maxmsgsize = QUEUE[channel], 100, LARGEST_REQUEST
    socket.linger = LINGER_MILLISECONDS
    if secret:
        socket.curve_server, socket.curve_secretkey, socket.zap_domain = True, secret, channel.right.encode()
    return socket


def _bind(socket: "zmq.Socket[bytes]", where: str, *, shared: bool) -> None:
    if (path := ipc_path(where)) and path.exists() and not path.is_socket():
        raise SetupError(f"cannot bind {where}: a file is in the way")
    # A socket file takes its mode from the umask. Changing the mode afterwards would leave a moment open.
    umask = os.umask(0o117 if shared else 0o177)
    try:
        socket.bind(where)
    except zmq.ZMQError as error:
        raise SetupError(f"cannot bind {where}: {os.strerror(error.errno or 0)}") from error
    finally:
        os.umask(umask)
