"""Installs a bundle, and rolls it back. The gallery is rebuilt before the switch."""

import os
import tempfile
from contextlib import suppress
from pathlib import Path

import numpy as np

from perigate.bundle import CARD, Bundle
from perigate.config import Config
from perigate.core.errors import SetupError
from perigate.core.files import sync_folder, write_private
from perigate.gallery.store import Gallery
from perigate.identity.calibration import shipped_distribution
from perigate.identity.migration import migrate
from perigate.pipeline import Pipeline
from perigate.recognise.matchers import all_matchers
from perigate.service.warmup import warm_up

SHIPPED = "shipped"
LARGEST_CARD = 1_000_000


def install_bundle(config: Config, source: Path) -> str:
    _require_no_named_bundle(config)
    bundle = Bundle.load(source)
    try_out(bundle)
    store(config, bundle, read_card(source))
    _migrate_gallery(config, bundle)
    select(config, bundle.id)
    return bundle.id


def roll_back(config: Config) -> str:
    """Go back to the bundle that was in use before the last switch."""
    _require_no_named_bundle(config)
    try:
        name = (config.bundles_folder / "previous").read_text(errors="replace")
    except FileNotFoundError:
        raise SetupError("no bundle has been installed, so there is nothing to roll back") from None
    bundle = _load(config, name)
    try_out(bundle)
    _migrate_gallery(config, bundle)
    select(config, name)
    return SHIPPED if name == SHIPPED else bundle.id


def try_out(bundle: Bundle) -> None:
    """Run every part and every matcher, so that no setting can find the bundle wanting later."""
    try:
        rois = warm_up(Pipeline(bundle)).rois
        for matcher in all_matchers(bundle):
            shipped_distribution(bundle, matcher)
            template = matcher.describe(rois)
            if not np.isfinite(matcher.compare([template], [template])).all():
                raise ValueError(f"the scores of {matcher.name} are not numbers")
    except Exception as error:  # onnxruntime's errors share no narrower base
        cause = f"a part lacks {error}" if isinstance(error, KeyError) else error
        raise SetupError(f"this perigate cannot run the bundle: {cause}") from error


def read_card(folder: Path) -> str:
    """It is only for people to read, so its bytes are passed on as an editor saved them."""
    path = folder / CARD
    if not path.is_file():
        return ""
    if path.stat().st_size > LARGEST_CARD:
        raise SetupError(f"{path}: larger than {LARGEST_CARD // 10**6} MB, which no model card is")
    return path.read_bytes().decode(errors="surrogateescape")


def store(config: Config, bundle: Bundle, card: str) -> Path:
    """A copy that is there may be in use, or may be damaged. So each of its files is replaced, and none deleted."""
    folder = config.bundles_folder / bundle.id
    config.state_folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not folder.exists():
        bundle.save(folder, card)
        return folder
    with tempfile.TemporaryDirectory(dir=config.bundles_folder, prefix=".") as scratch:
        copy = Path(scratch, bundle.id)
        bundle.save(copy, card)
        for path in list(copy.iterdir()):
            path.replace(folder / path.name)
    sync_folder(folder)
    return folder


def select(config: Config, name: str) -> None:
    """Make a stored bundle the one in use."""
    current = config.bundles_folder / "current"
    before = str(current.readlink()) if os.path.lexists(current) else SHIPPED
    if not _same_installed_bundle(config, before, name):
        write_private(config.bundles_folder / "previous", before.encode())
    if name == SHIPPED:
        current.unlink(missing_ok=True)
    else:
        partial = config.bundles_folder / ".current"
        partial.unlink(missing_ok=True)
        partial.symlink_to(name)
        partial.replace(current)
    sync_folder(config.bundles_folder)


def _same_installed_bundle(config: Config, before: str, name: str) -> bool:
    """A folder of an older format is not named after the id that its bundle has now."""
    if before not in (name, SHIPPED):
        with suppress(SetupError):
            return _load(config, before).id == name
    return before == name


def _load(config: Config, name: str) -> Bundle:
    return Bundle.load(None if name == SHIPPED else config.bundles_folder / name)


def _require_no_named_bundle(config: Config) -> None:
    if config.bundle:
        raise SetupError("the configuration names a bundle; remove that key to use installed ones")


def _migrate_gallery(config: Config, bundle: Bundle) -> None:
    if config.gallery_file.exists():
        with Gallery(config.gallery_file) as gallery:
            migrate(gallery, bundle)
