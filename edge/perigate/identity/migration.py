"""Moves a gallery from one bundle to another, and says who may."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from perigate.bundle import Bundle
from perigate.config import Config
from perigate.gallery.store import Gallery
from perigate.identity.looks import renew
from perigate.pipeline import Pipeline
from perigate.recognise.matchers import default_matcher

log = logging.getLogger(__name__)


def migrate(gallery: Gallery, bundle: Bundle) -> None:
    """Make the gallery's templates this bundle's, if they are another's. All or nothing."""
    before = gallery.setting("bundle")
    if before == bundle.id:
        return
    if before:
        log.warning("%s: remaking the templates for bundle %s, without any site calibration", gallery.path, bundle.id)
    gallery.rebuild(bundle.id, partial(renew, Pipeline(bundle), default_matcher(bundle)))


@contextmanager
def open_to_change(config: Config, bundle: Bundle, *, create: bool = False) -> Iterator[Gallery]:
    """The gallery, with this bundle's templates."""
    with Gallery(config.gallery_file, create=create) as gallery:
        migrate(gallery, bundle)
        yield gallery


@contextmanager
def open_to_read(config: Config, bundle: Bundle) -> Iterator[Gallery]:
    """The gallery, with this bundle's templates. Trying a bundle out works on a copy in memory."""
    with Gallery(config.gallery_file) as gallery:
        if config.bundle and gallery.setting("bundle") != bundle.id:
            gallery.detach()
        migrate(gallery, bundle)
        yield gallery
