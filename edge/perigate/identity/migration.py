"""Moves a gallery from one bundle to another, and says which commands may."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from perigate.bundle import Bundle
from perigate.config import Config, Recognition
from perigate.core.errors import DamagedError, InputError, SetupError
from perigate.gallery.store import Gallery, StoredLook
from perigate.identity.calibration import shipped_distribution, site_key, store_site_distribution
from perigate.identity.identifier import Identifier
from perigate.identity.looks import renew
from perigate.identity.site import calibrate_site
from perigate.pipeline import Pipeline
from perigate.recognise.matchers import CHOICES, default_matcher

log = logging.getLogger(__name__)
# How much stricter than the bundle a site is made, in deviations, if it had calibrated and now has too few people to.
UNMEASURED_SITE_SHIFT = 1.0


def migrate(gallery: Gallery, bundle: Bundle) -> None:
    """Remake the templates from the stored crops, if they are another bundle's, and calibrate again. All or nothing."""
    if gallery.setting("bundle") == bundle.id:
        return
    with gallery.transaction():
        if people := gallery.people():
            log.warning("%s: remaking the templates of %d people for bundle %s", gallery.path, len(people), bundle.id)
        calibrated = [choice for name, choice in CHOICES.items() if gallery.setting(site_key(name))]
        _remake_templates(gallery, bundle)
        for recognition in calibrated:
            _calibrate_again(gallery, bundle, recognition)


def _remake_templates(gallery: Gallery, bundle: Bundle) -> None:
    pipeline, embedding = Pipeline(bundle), default_matcher(bundle)

    def remake(look: StoredLook) -> StoredLook:
        try:
            return renew(pipeline, embedding, look)
        except DamagedError:  # one bad picture must not keep everyone out
            log.warning("%s: a stored picture is damaged, and no longer counts", gallery.path)
            return replace(look, template=np.zeros(embedding.size))

    gallery.rebuild(bundle.id, remake)
    for person in gallery.without_template():
        log.warning("%s: all pictures of %r are damaged; enrol them again", gallery.path, person)


def _calibrate_again(gallery: Gallery, bundle: Bundle, recognition: Recognition) -> None:
    """It only tightens: leave to loosen was given for the other bundle's scores."""
    identifier = Identifier(bundle, gallery, recognition)
    try:
        result = calibrate_site(identifier)
    except InputError as error:
        shipped = shipped_distribution(bundle, identifier.index.matcher)
        stricter = replace(shipped, location=shipped.location + UNMEASURED_SITE_SHIFT * shipped.scale)
        store_site_distribution(gallery, identifier.index.matcher, stricter)
        log.warning("%s: %s; its threshold is raised until you run `perigate calibrate`", gallery.path, error)
    else:
        log.warning("%s: calibrated again on %d people", gallery.path, result.people)


def _is_on_trial(config: Config, bundle: Bundle, gallery: Gallery) -> bool:
    """Whether the gallery has another bundle, and this one is not known to be the one installed at its door."""
    if gallery.setting("bundle") in (None, bundle.id, bundle.former_id):
        return False
    its_door = Config(state=str(gallery.path.parent))
    has_its_own = its_door.bundle_folder and its_door.state_folder.resolve() != config.state_folder.resolve()
    return bool(config.bundle or has_its_own)


def refuse_trial(config: Config, bundle: Bundle, gallery: Gallery) -> None:
    if _is_on_trial(config, bundle, gallery) and gallery.people():
        raise SetupError(
            f"{gallery.path}: belongs to another bundle than {config.bundle or bundle.id}, and was left as it is; "
            "use its door's configuration and bundle, or switch with `perigate bundle install`"
        )


@contextmanager
def open_to_change(config: Config, bundle: Bundle, *, create: bool = False) -> Iterator[Gallery]:
    """The gallery, with this bundle's templates. A bundle on trial may change only a gallery that is empty."""
    with Gallery(config.gallery_file, create=create) as gallery:
        refuse_trial(config, bundle, gallery)
        migrate(gallery, bundle)
        yield gallery


@contextmanager
def open_to_read(config: Config, bundle: Bundle) -> Iterator[Gallery]:
    """The gallery, with this bundle's templates. A bundle on trial gets a copy in memory."""
    with Gallery(config.gallery_file) as gallery:
        if _is_on_trial(config, bundle, gallery):
            gallery.detach()
        migrate(gallery, bundle)
        yield gallery
