"""CURVE keys: the server's pair, and a list of the clients that it admits, with their rights."""

from pathlib import Path
from typing import Annotated, TypeVar

import msgspec
import zmq
from msgspec import Meta, Struct

from perigate.config import Right
from perigate.core.errors import InputError, SetupError
from perigate.core.files import write_private

Key = Annotated[str, Meta(pattern=r"^[0-9a-zA-Z.\-:+=^!/*?&<>()\[\]{}@%$#]{40}$")]  # Z85
Content = TypeVar("Content")


class Pair(Struct, frozen=True):
    public: Key
    secret: Key


class ClientKey(Pair, frozen=True):
    """The one file that a client needs."""

    server: Key


class Client(Struct, frozen=True):
    public: Key
    rights: list[Right]


def _read(path: Path, kind: type[Content]) -> Content:
    try:
        return msgspec.json.decode(path.read_bytes(), type=kind)
    except PermissionError as error:
        raise SetupError(f"{path}: this user may not read it; make them its owner") from error
    except OSError as error:
        raise SetupError(f"{path}: {error.strerror}; `perigate keys add` makes keys") from error
    except (msgspec.MsgspecError, ValueError) as error:
        raise SetupError(f"{path}: not a perigate key file") from error


def _write(path: Path, content: object) -> None:
    write_private(path, msgspec.json.format(msgspec.json.encode(content)) + b"\n")


def read_client_key(path: Path) -> ClientKey:
    return _read(path, ClientKey)


class Keyring:
    def __init__(self, folder: Path) -> None:
        self._server = folder / "server.json"
        self._clients = folder / "clients.json"

    def server(self) -> Pair:
        return _read(self._server, Pair)

    def clients(self) -> dict[str, Client]:
        return _read(self._clients, dict[str, Client]) if self._clients.exists() else {}

    def holders(self, right: Right) -> set[str]:
        """The public keys that have this right."""
        return {client.public for client in self.clients().values() if right in client.rights}

    def add(self, name: str, rights: list[Right], out: Path) -> None:
        """Make a client's key. Its secret goes to `out` alone."""
        clients = self.clients()
        if name in clients:
            raise InputError(f"there is a key for {name!r} already; revoke it first")
        if out.exists():
            raise InputError(f"{out} exists already")
        self._server.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not self._server.exists():
            _write(self._server, _new_pair())
        pair = _new_pair()
        _write(out, ClientKey(pair.public, pair.secret, self.server().public))
        _write(self._clients, clients | {name: Client(pair.public, rights)})

    def revoke(self, name: str) -> None:
        clients = self.clients()
        if name not in clients:
            raise InputError(f"there is no key for {name!r}")
        del clients[name]
        _write(self._clients, clients)


def _new_pair() -> Pair:
    public, secret = zmq.curve_keypair()
    return Pair(public.decode(), secret.decode())
