"""Puts a backup back into the caller's state, and keeps what it replaces."""

import os
import stat
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

from perigate.audit.log import open_or_start_afresh
from perigate.bundle import Bundle
from perigate.config import SYSTEM_FILE, Config, load_config
from perigate.core.database import write_database
from perigate.core.errors import DamagedError, InputError, SetupError
from perigate.core.files import create_folder, private_file
from perigate.gallery.names import printable
from perigate.gallery.store import Gallery
from perigate.identity.calibration import is_calibrated
from perigate.upkeep import KEPT_BY_RESTORE, archive, upgrade
from perigate.upkeep.archive import AUDIT, CLIENT_KEYS, CONFIG, GALLERY, Members
from perigate.upkeep.backup import key_files
from perigate.upkeep.relocation import relocated, setting_changes


@dataclass
class Restored:
    """`changes` says what comes back, goes or differs, and `kept` is a backup of what was replaced."""

    changes: list[str]
    files: list[Path] = field(default_factory=list)
    kept: Path | None = None
    to_do: str | None = None


@dataclass(frozen=True)
class _SavedBundle:
    bundle: Bundle
    card: str


def restore(backup: Path, config_file: Path | None, *, replace: bool = False) -> Restored:
    """Paths come from `config_file` alone, and are the defaults if it is not there yet.

    Nothing is written until all of the backup has been checked. After a kill, running it again finishes the job.
    """
    fresh = config_file is not None and not os.path.lexists(config_file)
    config = Config() if fresh else load_config(config_file)
    members = archive.read_archive(backup)
    bundle = _bundle_to_install(members, config, backup)
    files = {name: path for name, path in key_files(config).items() if name in members}
    if CONFIG in members:
        members[CONFIG] = relocated(members[CONFIG], config)
        files[CONFIG] = config_file if config_file and _can_write(config_file) else config.state_folder / CONFIG

    with ExitStack() as stack:
        saved = stack.enter_context(archive.SavedGallery(GALLERY, content=members[GALLERY]))
        present = _open_locked(config.gallery_file, stack)
        before = _read_present(config, present, files)
        result = Restored(changes=[*_people_changes(present, saved), *_key_changes(before, members)])
        if present and is_calibrated(present) and not is_calibrated(saved):
            result.changes.append("goes: the site's calibration; run `perigate calibrate` again")
        if CONFIG in members and not fresh:
            result.changes += setting_changes(config, members[CONFIG])
        in_the_way = [path for name, path in files.items() if before.get(name, members[name]) != members[name]]
        damaged = not present and GALLERY in before
        if damaged or (present and present.people()):
            in_the_way.insert(0, config.gallery_file)
        if in_the_way and fresh:  # a mistyped name must not cost the default state its gallery
            raise SetupError(f"{config_file} does not exist, and {in_the_way[0]} does; write it, with a `state`, first")
        if in_the_way and not replace:
            refusal = f"{in_the_way[0]} exists already; use --replace to overwrite it"
            raise InputError("\n  ".join([refusal, *result.changes]))

        config.state_folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if in_the_way:
            result.kept = _keep(config, before)
        if bundle:  # before the gallery, whose change makes a running service start again
            result.files.append(upgrade.store(config, bundle.bundle, bundle.card))
            upgrade.select(config, bundle.bundle.id)
        if present:
            present.overwrite_with(saved)
        else:
            config.gallery_file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            write_database(config.gallery_file, members[GALLERY])
        result.files.append(config.gallery_file)

    for name, path in files.items():
        _put_back(path, members[name])
        result.files.append(path)
    if AUDIT in members:
        _merge_audit_log(config.audit_file, members[AUDIT])
        result.files.append(config.audit_file)
    if CONFIG in files and files[CONFIG] != config_file:
        result.to_do = (
            f"the configuration is not in force until you copy {files[CONFIG]} to {config_file or SYSTEM_FILE}"
        )
    return result


def _bundle_to_install(members: Members, config: Config, backup: Path) -> _SavedBundle | None:
    files = archive.bundle_files(members)
    if not files:
        return None
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "bundle")
        create_folder(folder, files)
        try:
            bundle = Bundle.load(folder)
            upgrade.try_out(bundle)
        except SetupError as error:
            raise InputError(f"{backup}: {str(error).replace(scratch + os.sep, '')}") from error
        return _SavedBundle(bundle, upgrade.read_card(folder))


def _can_write(path: Path) -> bool:
    nearest = next(folder for folder in path.resolve().parents if os.path.lexists(folder))
    return os.access(nearest, os.W_OK)


def _open_locked(path: Path, stack: ExitStack) -> Gallery | None:
    """None if it is missing or damaged. One that is locked, newer or another program's stops the restore."""
    if not path.exists():
        return None
    with suppress(DamagedError), ExitStack() as opening:
        gallery = opening.enter_context(Gallery(path))
        gallery.lock()  # so that no enrolment falls between the kept copy and the restored one
        gallery.check()
        stack.enter_context(opening.pop_all())
        return gallery
    return None


def _read_present(config: Config, gallery: Gallery | None, files: dict[str, Path]) -> Members:
    members = {name: path.read_bytes() for name, path in files.items() if path.exists()}
    if gallery:
        members[GALLERY] = gallery.to_bytes()
    elif config.gallery_file.exists():
        members[GALLERY] = config.gallery_file.read_bytes()
    return members


def _keep(config: Config, members: Members) -> Path:
    now = time.strftime("%Y%m%d-%H%M%S")
    candidates = (config.state_folder / KEPT_BY_RESTORE.replace("*", f"{now}-{number}") for number in count(1))
    path = next(candidate for candidate in candidates if not candidate.exists())
    if GALLERY not in members:  # no backup is without one
        with Gallery.blank(path) as empty:
            members = members | {GALLERY: empty.to_bytes()}
    archive.write_archive(path, {CLIENT_KEYS: b"{}"} | members)  # so that undoing revokes the keys that come back
    return path


def _put_back(path: Path, content: bytes) -> None:
    """A file that was there keeps its owner and mode, by which the door's own user reads the configuration."""
    path = path.resolve()
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with private_file(path) as file:
        file.write(content)
        with suppress(FileNotFoundError, PermissionError):
            earlier = path.stat()
            os.fchmod(file.fileno(), stat.S_IMODE(earlier.st_mode))
            os.fchown(file.fileno(), earlier.st_uid, earlier.st_gid)


def _merge_audit_log(path: Path, content: bytes) -> None:
    """What happened since the backup stays on record."""
    with open_or_start_afresh(path) as audit, archive.SavedAuditLog(AUDIT, content=content) as saved:
        audit.absorb(saved)


def _people_changes(present: Gallery | None, saved: Gallery) -> Iterator[str]:
    """An id that was enrolled at another time may be another person's, as when a badge is handed on."""

    def described(gallery: Gallery | None) -> dict[object, str]:
        people = gallery.people() if gallery else []
        return {(each.id, each.enrolled_at): f"{printable(each.id)} ({printable(each.name)})" for each in people}

    return _differences(described(present), described(saved))


def _key_changes(present: Members, saved: Members) -> Iterator[str]:
    def described(members: Members) -> dict[object, str]:
        try:
            clients = archive.clients_in(members[CLIENT_KEYS])
        except (KeyError, InputError):
            clients = {}
        return {
            (client.public, frozenset(client.rights)): f"the key of {printable(name)} ({', '.join(client.rights)})"
            for name, client in clients.items()
        }

    return _differences(described(present), described(saved))


def _differences(before: dict[object, str], after: dict[object, str]) -> Iterator[str]:
    yield from (f"comes back: {words}" for key, words in after.items() if key not in before)
    yield from (f"goes: {words}" for key, words in before.items() if key not in after)
