"""Opens and joins what the camera loop works with."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

from perigate.audit.log import open_or_start_afresh
from perigate.bundle import Bundle
from perigate.config import Config
from perigate.decide.visits import VisitManager
from perigate.gallery.store import Gallery, StoredLook
from perigate.identity.enrolment import Overrides, Registrar
from perigate.identity.identifier import Identifier
from perigate.identity.looks import make_look
from perigate.identity.migration import migrate
from perigate.identity.sameness import Verifier
from perigate.locate.area import Area
from perigate.locate.tracker import Tracker
from perigate.pipeline import Pipeline
from perigate.protocol.messages import DecisionMessage
from perigate.recognise.matchers import default_matcher
from perigate.service.announcer import Announcer
from perigate.service.control import Controller
from perigate.service.enrolling import FURTHEST_METRES, EnrolmentDesk
from perigate.service.server import Server
from perigate.service.warmup import warm_up

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Parts:
    bundle_id: str
    server: Server
    announcer: Announcer
    pipeline: Pipeline
    tracker: Tracker
    identifier: Identifier
    visits: VisitManager
    controller: Controller


@contextmanager
def open_parts(config: Config, on_decision: Callable[[DecisionMessage], None]) -> Iterator[Parts]:
    """Creates or migrates the gallery. The endpoint is bound first, so that a second instance leaves it alone."""
    with Server(config) as server:
        bundle = Bundle.load(config.bundle_folder)
        with Gallery(config.gallery_file, create=True) as gallery, open_or_start_afresh(config.audit_file) as audit:
            migrate(gallery, bundle)
            pipeline = Pipeline(bundle)
            identifier = Identifier(bundle, gallery, config.recognition)
            identifier.identify([identifier.describe(warm_up(pipeline))], checks=1)
            if not identifier.people:
                log.warning("%s: nobody is enrolled yet", config.gallery_file)
            visits = VisitManager(identifier, config.visits)
            desk = _enrolment_desk(config, bundle, gallery, identifier.verifier, visits)
            yield Parts(
                bundle_id=bundle.id,
                server=server,
                announcer=Announcer(config, server, audit, on_decision),
                pipeline=pipeline,
                tracker=Tracker(pipeline.locator, Area.from_config(config)),
                identifier=identifier,
                visits=visits,
                controller=Controller(gallery, desk),
            )


def _enrolment_desk(
    config: Config, bundle: Bundle, gallery: Gallery, verifier: Verifier, visits: VisitManager
) -> EnrolmentDesk:
    def store(person: str, name: str | None, looks: list[StoredLook], overrides: Overrides) -> None:
        # A registrar holds a copy of every template, so one is made only when it is needed.
        Registrar(bundle, gallery).enrol(person, name, looks, overrides)
        visits.welcome(looks[0].template)

    area = Area.within(config.visits.furthest_metres or FURTHEST_METRES, config)
    return EnrolmentDesk(area, verifier, partial(make_look, default_matcher(bundle)), store)
