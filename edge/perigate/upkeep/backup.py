"""One private zip file with the gallery, the configuration and the keys."""

import io
import logging
import os
import stat
import tempfile
import zipfile
from contextlib import suppress
from pathlib import Path

from perigate.config import SYSTEM_FILE, Config, parse_config
from perigate.core.errors import InputError, StorageError
from perigate.core.files import write_private
from perigate.gallery.store import Gallery

log = logging.getLogger(__name__)
GALLERY, CONFIG = "gallery.db", "perigate.toml"
KEYS = ("keys/server.json", "keys/clients.json")


def back_up(config: Config, config_file: Path | None, out: Path) -> list[str]:
    """Safe while the service runs. Returns the names of what was saved."""
    if out.exists():
        raise InputError(f"{out} exists already")
    with Gallery(config.gallery_file) as gallery:
        contents = {GALLERY: gallery.to_bytes()}
    files = {CONFIG: config_file} | {name: config.state_folder / name for name in KEYS}
    contents |= {name: path.read_bytes() for name, path in files.items() if path and path.exists()}
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, content in contents.items():
            archive.writestr(name, content)
    write_private(out, packed.getvalue())
    return list(contents)


def restore(config: Config, config_file: Path | None, backup: Path, *, replace: bool = False) -> list[Path]:
    """Returns the files written. A configuration that cannot go back in its place goes to the state folder."""
    try:
        with zipfile.ZipFile(backup) as archive:
            contents = {
                name: archive.read(name)
                for name in (GALLERY, CONFIG, *KEYS)
                if name == GALLERY or name in archive.namelist()
            }
    except (zipfile.BadZipFile, KeyError, EOFError) as error:
        raise InputError(f"{backup}: damaged, or not a perigate backup") from error
    in_place = config_file if config_file and os.access(config_file.parent, os.W_OK) else None
    if CONFIG in contents and in_place:  # the files go where the restored configuration will look for them
        config = parse_config(contents[CONFIG].decode("utf-8-sig"), str(backup))
    targets = {name: config.state_folder / name for name in contents} | {GALLERY: config.gallery_file}
    if CONFIG in contents and in_place:
        targets[CONFIG] = in_place
    if not replace and (taken := [path for name, path in targets.items() if _differs(path, contents[name], name)]):
        raise InputError(f"{taken[0]} exists already; use --replace to overwrite it")
    for path in targets.values():
        for folder in (config.state_folder, path.parent):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    _restore_gallery(contents.pop(GALLERY), config.gallery_file)
    for name, content in contents.items():
        mode = targets[name].stat().st_mode if targets[name].exists() else 0o600
        write_private(targets[name], content)
        targets[name].chmod(stat.S_IMODE(mode))
    if CONFIG in contents and not in_place:
        log.warning(
            "the configuration is not in force until you copy %s to %s", targets[CONFIG], config_file or SYSTEM_FILE
        )
    return list(targets.values())


def _differs(path: Path, content: bytes, name: str) -> bool:
    if name == GALLERY:
        with suppress(StorageError), Gallery(path) as gallery:
            return bool(gallery.people())
    return path.exists() and path.read_bytes() != content


def _restore_gallery(content: bytes, target: Path) -> None:
    with tempfile.TemporaryDirectory(dir=target.parent) as folder:
        write_private(Path(folder, GALLERY), content)
        with Gallery(Path(folder, GALLERY)) as saved:
            saved.check()
            try:
                with Gallery(target) as present:
                    present.check()
                    saved.copy_into(present)  # in place, so that a running service sees it
                    return
            except StorageError:
                Path(f"{target}-journal").unlink(missing_ok=True)
        write_private(target, content)
