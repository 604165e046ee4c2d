"""One socket from a client to the service, which can tell being refused from getting no answer."""

import os
from typing import Self

import zmq

from perigate.core.errors import SetupError
from perigate.protocol.endpoints import Channel, address, ipc_path
from perigate.protocol.keys import ClientKey


def keep_alive(socket: "zmq.Socket[bytes]") -> None:
    """Notice within 8 s a peer that lost power, and so closed nothing.

    ZeroMQ's own heartbeats would abort a subscriber whose queue is full (zeromq/libzmq#3937).
    """
    socket.tcp_keepalive = 1
    socket.tcp_keepalive_idle = 2
    socket.tcp_keepalive_intvl = 2
    socket.tcp_keepalive_cnt = 3


class Link:
    """`alarm` becomes readable when the service refuses the key."""

    def __init__(self, socket: "zmq.Socket[bytes]", endpoint: str, channel: Channel, key: ClientKey | None) -> None:
        self.socket = socket
        self._endpoint = endpoint
        self._channel = channel
        self._key_refused = False
        socket.linger = 0
        socket.rcvhwm = channel.queue
        if key:
            socket.curve_secretkey = key.secret.encode()
            socket.curve_publickey = key.public.encode()
            socket.curve_serverkey = key.server.encode()
            keep_alive(socket)
        self.alarm: zmq.Socket[bytes] = socket.get_monitor_socket(zmq.EVENT_HANDSHAKE_FAILED_AUTH)
        try:
            socket.connect(address(endpoint, channel))
        except zmq.ZMQError as error:
            self.close()
            raise SetupError(f"cannot connect to {endpoint}: {os.strerror(error.errno or 0)}") from error

    def refusal(self) -> str | None:
        """Why the service does not let this client in, if it is known not to."""
        while self.alarm.poll(0):
            self.alarm.recv_multipart()
            self._key_refused = True
        right = self._channel.right
        if self._key_refused:
            return f"{self._endpoint} refused this key: it was revoked, or lacks the right `{right}`"
        if self._file_is_closed():
            return f"this user may not use `{right}` on {self._endpoint}: see `group_rights` under [publish]"
        return None

    def _file_is_closed(self) -> bool:
        path = ipc_path(address(self._endpoint, self._channel))
        try:
            return path is not None and path.is_socket() and not os.access(path, os.W_OK)
        except PermissionError:  # its folder is closed
            return True

    def close(self) -> None:
        if not self.socket.closed:
            self.socket.disable_monitor()
        self.alarm.close(linger=0)
        self.socket.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
