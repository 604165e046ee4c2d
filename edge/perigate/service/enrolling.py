"""Enrols whoever stands at the camera, with prompts to guide them."""

import math
from time import monotonic

from msgspec.structs import replace

from perigate.bundle import Bundle
from perigate.core.errors import PerigateError
from perigate.core.vocabulary import REMEDIES, Prompt, Reason
from perigate.decide.continuity import Continuity, Sameness
from perigate.gallery.names import clean_name
from perigate.gallery.store import Gallery, StoredLook
from perigate.identity.enrolment import Overrides, Registrar
from perigate.identity.looks import make_look
from perigate.identity.sameness import Verifier
from perigate.locate.tracker import Sighting
from perigate.pipeline import Observation
from perigate.protocol.requests import Progress, StartEnrolment
from perigate.recognise.matchers import default_matcher

LOOKS_WANTED, FRONTAL_LOOKS = 12, 3
LOOK_SECONDS = 0.35
PATIENCE_SECONDS = 45


class LiveEnrolment:
    def __init__(self, bundle: Bundle, gallery: Gallery, verifier: Verifier, request: StartEnrolment) -> None:
        self.progress = Progress(clean_name(request.person), 0, LOOKS_WANTED, Prompt.LOOK_AHEAD)
        self._name = clean_name(request.name) if request.name else None
        self._bundle, self._gallery, self._verifier = bundle, gallery, verifier
        self._embedding = default_matcher(bundle)
        self._overrides = Overrides(request.twin, request.changed)
        self._deadline, self._last_look = monotonic() + PATIENCE_SECONDS, -math.inf
        self._visitor: Continuity | None = None
        self._looks: list[StoredLook] = []
        self._fault: Reason | None = Reason.NO_EYES

    def see(self, time: float, sighting: Sighting | None, observation: Observation | None) -> None:
        self._fault = observation.fault if observation else Reason.NO_EYES
        if sighting and observation:
            self._visitor = self._visitor or Continuity(self._verifier)
            self._visitor.notice_cut(observation.grey, sighting.resumed)
            if not self._fault and time - self._last_look >= LOOK_SECONDS:
                look, self._last_look = make_look(self._embedding, observation), time
                if self._visitor.confirm(time, look.template):
                    self._looks.append(look)
                elif self._visitor.state is Sameness.REPLACED:
                    return self.finish("someone else came into view; start again")
        usual = Prompt.LOOK_AHEAD if len(self._looks) < FRONTAL_LOOKS else Prompt.TURN_SLIGHTLY
        self.progress = replace(
            self.progress, looks=len(self._looks), prompt=REMEDIES[self._fault][0] if self._fault else usual
        )
        return self._store() if len(self._looks) == LOOKS_WANTED else None

    def check_patience(self) -> None:
        if monotonic() > self._deadline:
            self.finish(
                f"too few usable looks in {PATIENCE_SECONDS} s"
                + (f": {REMEDIES[self._fault][1]}" if self._fault else "")
            )

    def _store(self) -> None:
        try:
            Registrar(self._bundle, self._gallery).enrol(self.progress.person, self._name, self._looks, self._overrides)
        except PerigateError as error:
            self.finish(str(error))
        else:
            self.finish(None)

    def finish(self, error: str | None) -> None:
        self._looks, self._visitor = [], None
        self.progress = replace(self.progress, prompt=Prompt.NONE, finished=True, error=error)
