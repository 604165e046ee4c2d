"""The backup file: a private zip, and what each of its members must be."""

import io
import re
import struct
import tempfile
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import TypeAlias

import msgspec
import zmq

from perigate.audit.log import AuditLog
from perigate.bundle import LARGEST_PART, Bundle
from perigate.config import LARGEST_FILE, parse_config
from perigate.core.database import LARGEST_COPY, SIGNATURE
from perigate.core.errors import InputError, PerigateError
from perigate.core.files import private_file
from perigate.gallery.store import Gallery
from perigate.protocol.keys import Client, Pair

Members: TypeAlias = dict[str, bytes]

GALLERY, AUDIT, CONFIG = "gallery.db", "gallery.audit.db", "perigate.toml"
SERVER_KEY, CLIENT_KEYS = "keys/server.json", "keys/clients.json"
BUNDLE_FILE = re.compile(r"bundle/(\w[\w.-]{0,99})", re.ASCII)
MOST_BUNDLE_FILES = 20
LARGEST = {
    GALLERY: LARGEST_COPY,
    AUDIT: LARGEST_COPY,
    CONFIG: 4 * LARGEST_FILE,
    SERVER_KEY: 10**3,
    CLIENT_KEYS: 10**7,
}
ENCRYPTED_FLAG = 1
# What zipfile raises depends on which byte is damaged.
ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, struct.error, EOFError, OSError, OverflowError, RuntimeError, ValueError)


class SavedGallery(Gallery):
    REPAIR = "use another backup"
    REPAIR_PERSON = "use another backup, or unzip this one and `perigate import` its gallery.db"


class SavedAuditLog(AuditLog):
    REPAIR = "use another backup"


def write_archive(path: Path, members: Mapping[str, bytes]) -> None:
    with private_file(path) as file, zipfile.ZipFile(file, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)


def read_archive(path: Path) -> Members:
    """The members that we know, each found sound but for the bundle. None is written to disk."""
    with path.open("rb") as file:
        try:
            members = _unzip(file)
            for name, content in members.items():
                check_member(name, content)
        except PerigateError as error:
            raise InputError(f"{path}: {error}") from error
    return members


def _unzip(file: io.BufferedReader) -> Members:
    try:
        with zipfile.ZipFile(file) as archive:
            names = set(archive.namelist())
            of_bundle = sorted(filter(BUNDLE_FILE.fullmatch, names))
            if GALLERY not in names or len(of_bundle) > MOST_BUNDLE_FILES:
                raise InputError("not a perigate backup")
            known = [name for name in LARGEST if name in names] + of_bundle
            members = {name: _read_member(archive, archive.getinfo(name)) for name in known}
            for name in names - set(known):
                archive.open(name).close()  # raises if it is one of ours whose name was damaged
            return members
    except ZIP_ERRORS as error:
        raise InputError("damaged, or not a perigate backup") from error


def _read_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    name = member.filename
    if member.flag_bits & ENCRYPTED_FLAG:
        raise InputError("is encrypted; unzip it with its password, and zip its files again without one")
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):  # the others unpack without bound
        raise InputError("damaged, or compressed in an unusual way; unzip it, and zip its files again")
    if member.file_size > LARGEST.get(name, LARGEST_PART):
        raise InputError(f"{name} is damaged, or too large for a backup: {member.file_size:,} bytes")
    with archive.open(member) as file:
        if name in (GALLERY, AUDIT):
            if file.read(len(SIGNATURE)) != SIGNATURE:
                raise InputError(f"{name} is damaged; use another backup")
            file.seek(0)
        return file.read(member.file_size)


def check_member(name: str, content: bytes) -> None:
    """Raise if putting it back would put the door out of service."""
    try:
        if name == GALLERY:
            with SavedGallery(name, content=content) as gallery:
                gallery.check()
                gallery.check_templates()
        elif name == AUDIT:
            with SavedAuditLog(name, content=content) as audit:
                audit.check()
        elif name == CONFIG:
            parse_config(content.decode("utf-8-sig"), name)
        elif name == CLIENT_KEYS:
            clients_in(content)
        elif name == SERVER_KEY:
            pair = msgspec.json.decode(content, type=Pair)
            if zmq.curve_public(pair.secret.encode()) != pair.public.encode():
                raise ValueError("the two keys are no pair")
    except (msgspec.MsgspecError, ValueError, RecursionError, zmq.ZMQError) as error:
        raise InputError(f"{name} is damaged") from error


def clients_in(content: bytes) -> dict[str, Client]:
    try:
        return msgspec.json.decode(content, type=dict[str, Client])
    except (msgspec.MsgspecError, ValueError, RecursionError) as error:
        raise InputError(f"{CLIENT_KEYS} is damaged") from error


def bundle_members(bundle: Bundle, card: str) -> Members:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "bundle")
        bundle.save(folder, card)
        return {f"bundle/{path.name}": path.read_bytes() for path in sorted(folder.iterdir())}


def bundle_files(members: Members) -> dict[str, bytes]:
    """By their names within a bundle's folder."""
    return {found[1]: content for name, content in members.items() if (found := BUNDLE_FILE.fullmatch(name))}
