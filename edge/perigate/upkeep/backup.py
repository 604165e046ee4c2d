"""Saves all that a door needs to be set up again."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from perigate.audit.log import AuditLog
from perigate.bundle import Bundle
from perigate.config import Config
from perigate.core.errors import InputError, PerigateError
from perigate.gallery.store import Gallery
from perigate.upkeep import archive
from perigate.upkeep.upgrade import read_card


@dataclass
class Backup:
    """`left_out` says what could not be saved, and why."""

    saved: list[str] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)

    @contextmanager
    def saving(self, what: str) -> Iterator[None]:
        """A fault in a lesser part must not keep the gallery from being saved."""
        try:
            yield
        except (PerigateError, OSError) as error:
            self.left_out.append(f"{what} was left out: {error}")
        else:
            self.saved.append(what)


def back_up(config: Config, config_file: Path | None, out: Path) -> Backup:
    """Safe while the service runs. It saves nothing that `restore` would refuse."""
    if os.path.lexists(out):
        raise InputError(f"{out} exists already")
    with Gallery(config.gallery_file) as gallery, gallery.transaction(writing=False):
        members = {archive.GALLERY: gallery.to_bytes()}
        gallery.check_templates()
    backup = Backup(saved=[archive.GALLERY])
    if config.audit_file.exists():
        with backup.saving(archive.AUDIT), AuditLog(config.audit_file) as audit:
            members[archive.AUDIT] = audit.to_bytes()
    for name, path in {archive.CONFIG: config_file, **key_files(config)}.items():
        if path and path.exists():
            with backup.saving(name):
                content = path.read_bytes()
                archive.check_member(name, content)
                members[name] = content
    if config.bundle_folder:
        with backup.saving("bundle"):
            members |= archive.bundle_members(Bundle.load(config.bundle_folder), read_card(config.bundle_folder))
    archive.write_archive(out, members)
    return backup


def key_files(config: Config) -> dict[str, Path]:
    """By their names in a backup."""
    return {name: config.keys_folder / Path(name).name for name in (archive.SERVER_KEY, archive.CLIENT_KEYS)}
