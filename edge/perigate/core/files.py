"""Writing files that are private, and whole even if the power is cut."""

import fcntl
import os
import secrets
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

OPEN_FILES = Path("/proc/self/fd")


def write_private(path: Path, content: bytes) -> None:
    """Replace a file in one step. Only its owner can read it."""
    with private_file(path) as file:
        file.write(content)


@contextmanager
def private_file(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` when the block ends well.

    Until then it has no name, where the disk allows that, so that a kill leaves no pictures in a stray file.
    """
    partial = path.with_name(f".perigate-{secrets.token_hex(6)}.partial")
    try:
        unnamed = _open_unnamed(path.parent)
        handle = os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600) if unnamed is None else unnamed
        with os.fdopen(handle, "wb") as file:
            yield file
            file.flush()
            os.fsync(handle)
            if unnamed is not None:
                _give_name(unnamed, partial if os.path.lexists(path) else path)
        if partial.exists():
            partial.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        with suppress(OSError):
            partial.unlink()
    sync_folder(path.parent)


def _open_unnamed(folder: Path) -> int | None:
    """None on FAT, NFS and macOS."""
    with suppress(AttributeError, OSError):
        if OPEN_FILES.is_dir():
            return os.open(folder, os.O_TMPFILE | os.O_WRONLY, 0o600)
    return None


def _give_name(handle: int, path: Path) -> None:
    with _opened(OPEN_FILES) as open_files:
        os.link(str(handle), path, src_dir_fd=open_files)


def create_folder(folder: Path, contents: Mapping[str, bytes]) -> None:
    """Make a folder of files in one step. It must be new or empty."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    partial = Path(tempfile.mkdtemp(dir=folder.parent, prefix=f".{folder.name}."))
    try:
        for name, content in contents.items():
            write_private(partial / name, content)
            (partial / name).chmod(0o644)
        partial.chmod(0o755)
        partial.replace(folder)
    finally:
        shutil.rmtree(partial, ignore_errors=True)
    sync_folder(folder.parent)


def sync_folder(folder: Path) -> None:
    with _opened(folder) as handle:
        os.fsync(handle)


@contextmanager
def folder_lock(folder: Path) -> Iterator[None]:
    """Keeps out other processes that ask for the same."""
    with _opened(folder) as handle:
        fcntl.flock(handle, fcntl.LOCK_EX)
        yield


@contextmanager
def _opened(folder: Path) -> Iterator[int]:
    handle = os.open(folder, os.O_RDONLY)
    try:
        yield handle
    finally:
        os.close(handle)
