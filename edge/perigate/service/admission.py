"""Lets listed keys in over TCP, and notices when one that was let in has been revoked."""

import logging
import threading
from collections import defaultdict
from typing import Any, Self

import zmq

from perigate.core.errors import SetupError
from perigate.protocol.endpoints import Channel
from perigate.protocol.keys import Keyring
from perigate.protocol.link import keep_alive

log = logging.getLogger(__name__)


class Admission:
    def __init__(self, context: "zmq.Context[Any]", keyring: Keyring) -> None:
        from zmq.auth.thread import ThreadAuthenticator  # pulls in asyncio, which ipc has no need of

        if not keyring.clients():
            raise SetupError("a TCP endpoint needs a list of client keys: make one with `perigate keys add NAME`")
        self._keyring = keyring
        self._secret = keyring.server().secret.encode()
        self._admitted: defaultdict[Channel, set[str]] = defaultdict(set)
        self._lock = threading.Lock()
        self._authenticator = ThreadAuthenticator(context)
        self._authenticator.start()
        for channel in Channel:
            self._authenticator.configure_curve_callback(channel.name, self)

    def guard(self, socket: "zmq.Socket[bytes]", channel: Channel) -> None:
        """Set up a channel's new socket, which nobody has been let into yet."""
        with self._lock:
            self._admitted[channel].clear()
        socket.curve_server = True
        socket.curve_secretkey = self._secret
        socket.zap_domain = channel.name.encode()
        keep_alive(socket)

    def callback(self, domain: str, public: bytes) -> bool:
        """pyzmq calls this from its own thread, for each new connection."""
        channel, key = Channel[domain], public.decode()
        if key not in self._holders(channel):
            return False
        with self._lock:
            self._admitted[channel].add(key)
        return True

    def any_revoked(self, channel: Channel) -> bool:
        with self._lock:
            admitted = set(self._admitted[channel])
        return bool(admitted) and not admitted <= self._holders(channel)

    def _holders(self, channel: Channel) -> set[str]:
        try:
            return self._keyring.holders(channel.right)
        except SetupError as error:
            log.error("%s; no key is admitted", error)
            return set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._authenticator.stop()
