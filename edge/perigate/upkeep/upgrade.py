"""Installs a bundle, and rolls it back. The gallery is rebuilt before the switch."""

import os
import shutil
from pathlib import Path

from perigate.bundle import CARD, Bundle
from perigate.config import Config
from perigate.core.errors import SetupError
from perigate.core.files import sync_folder, write_private
from perigate.gallery.store import Gallery
from perigate.identity.migration import migrate
from perigate.pipeline import Pipeline
from perigate.recognise.matchers import default_matcher
from perigate.service.warmup import warm_up

SHIPPED = "shipped"


def install_bundle(config: Config, source: Path) -> str:
    bundle = Bundle.load(source)
    _try_out(config, bundle)
    folder = config.bundles_folder / bundle.id
    config.state_folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if folder.resolve() != source.resolve():
        shutil.rmtree(folder, ignore_errors=True)  # an earlier copy may be the reason for installing again
        bundle.save(folder, (source / CARD).read_text("utf-8") if (source / CARD).exists() else "")
    _switch(config, bundle, bundle.id)
    return bundle.id


def roll_back(config: Config) -> str:
    """Go back to the bundle that was in use before the last switch."""
    try:
        name = (config.bundles_folder / "previous").read_text()
    except FileNotFoundError:
        raise SetupError("no bundle has been installed, so there is nothing to roll back") from None
    bundle = Bundle.load(None if name == SHIPPED else config.bundles_folder / name)
    _try_out(config, bundle)
    _switch(config, bundle, name)
    return name


def _try_out(config: Config, bundle: Bundle) -> None:
    if config.bundle:
        raise SetupError("the configuration names a bundle; remove that key to use installed ones")
    try:
        default_matcher(bundle).describe(warm_up(Pipeline(bundle)).rois)
    except Exception as error:  # onnxruntime's errors share no narrower base
        raise SetupError(f"this perigate cannot run the bundle: {error}") from error


def _switch(config: Config, bundle: Bundle, name: str) -> None:
    if config.gallery_file.exists():
        with Gallery(config.gallery_file) as gallery:
            migrate(gallery, bundle)
    current, partial = config.bundles_folder / "current", config.bundles_folder / ".current"
    before = str(current.readlink()) if os.path.lexists(current) else SHIPPED
    if before != name:
        write_private(config.bundles_folder / "previous", before.encode())
    if name == SHIPPED:
        current.unlink(missing_ok=True)
    else:
        partial.unlink(missing_ok=True)
        partial.symlink_to(name)
        partial.replace(current)
    sync_folder(config.bundles_folder)
