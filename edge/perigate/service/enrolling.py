"""Enrols whoever stands at the camera, with prompts to guide them, for as long as an operator is watching."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from time import monotonic

from perigate.core.errors import InputError, PerigateError
from perigate.core.vocabulary import REMEDIES, Prompt, Reason
from perigate.decide.continuity import Continuity, Sameness
from perigate.gallery.names import clean_name
from perigate.gallery.store import StoredLook
from perigate.identity.enrolment import Overrides
from perigate.identity.sameness import Verifier
from perigate.locate.area import Area
from perigate.locate.tracker import Sighting
from perigate.pipeline import Observation
from perigate.protocol.requests import Progress, StartEnrolment

LOOKS_WANTED, FRONTAL_LOOKS = 12, 3
LOOK_SECONDS = 0.35
# People stand 0.4 to 0.8 m from the camera. Someone further away is a bystander, even if nobody else is in view.
FURTHEST_METRES = 0.9
# For the looks, and again for the operator's answer. The door is out of use meanwhile.
PATIENCE_SECONDS = 45
# How long an operator may be silent. One with a ticket has undertaken to ask often.
SILENCE_SECONDS, SILENCE_WITHOUT_TICKET = 2.0, 5.0


class Step(Enum):
    CAPTURING = auto()
    CAPTURED = auto()  # nothing is stored until the operator is heard from again
    FINISHED = auto()


@dataclass(frozen=True)
class EnrolmentDesk:
    """What a live enrolment needs of the service. `store` takes the id, the name, the looks and the overrides."""

    area: Area
    verifier: Verifier
    make_look: Callable[[Observation], StoredLook]
    store: Callable[[str, str | None, list[StoredLook], Overrides], None]


class LiveEnrolment:
    def __init__(self, desk: EnrolmentDesk, request: StartEnrolment) -> None:
        self.person = clean_name(request.person)
        self.ticket = request.ticket
        self.step = Step.CAPTURING
        self._name = clean_name(request.name) if request.name else None
        self._desk = desk
        self._request = request
        self._continuity = Continuity(desk.verifier)
        self._looks: list[StoredLook] = []
        self._count = 0  # outlives the looks
        self._last_look = -math.inf
        self._fault: Reason | None = Reason.NO_EYES
        self._error: str | None = None
        self._operator_heard = monotonic()
        self._step_began = monotonic()

    @property
    def prompt(self) -> Prompt:
        if self.step is Step.FINISHED:
            return Prompt.NONE
        if self.step is Step.CAPTURED:
            return Prompt.WAIT
        if self._fault:
            return REMEDIES[self._fault][0]
        return Prompt.LOOK_AHEAD if self._count < FRONTAL_LOOKS else Prompt.TURN_SLIGHTLY

    def progress(self, *, for_operator: bool) -> Progress:
        asking = self.step is Step.CAPTURED and self._request.confirm
        shown = (0, LOOKS_WANTED // 2, -1) if asking and for_operator else ()
        return Progress(
            self.person,
            self._count,
            LOOKS_WANTED,
            self.prompt,
            finished=self.step is Step.FINISHED,
            error=self._error,
            problem=self._problem(),
            pictures=tuple(self._looks[number].crop for number in shown),
        )

    def see_nobody(self, time: float) -> None:
        self._fault = Reason.NO_EYES

    def see(self, time: float, sighting: Sighting, observation: Observation, is_nearest: Callable[[], bool]) -> None:
        if self.step is not Step.CAPTURING:
            return
        self._continuity.notice_cut(observation.grey, sighting.resumed)
        at_the_door = self._desk.area.holds(sighting.eyes.axis, observation.image.shape)
        self._fault = observation.fault if at_the_door else Reason.TOO_FAR
        look_is_due = not self._fault and time - self._last_look >= LOOK_SECONDS
        if sighting.contested or sighting.overtook or (look_is_due and not is_nearest()):
            # The looks so far may be a bystander's. They must not need only a few more to be stored.
            self._fault = Reason.SEVERAL_PEOPLE
            self._looks.clear()
            self._count = 0
        elif look_is_due:
            self._take_look(time, observation)

    def hear_operator(self) -> None:
        self._operator_heard = monotonic()
        if self.step is Step.CAPTURED and not self._request.confirm:
            self._store()

    def confirm(self) -> None:
        if self.step is Step.CAPTURING:
            raise InputError("there is nobody to confirm yet")
        if self.step is Step.CAPTURED:
            self._store()

    def check_time_limits(self) -> None:
        silence = monotonic() - self._operator_heard
        allowed = SILENCE_SECONDS if self.ticket else SILENCE_WITHOUT_TICKET
        overdue = monotonic() - self._step_began > PATIENCE_SECONDS
        if silence > allowed:
            self.finish(f"the operator was not heard from for {allowed:g} s, so nobody was enrolled; start again")
        elif overdue and self.step is Step.CAPTURED:
            self.finish(f"not confirmed in {PATIENCE_SECONDS} s, so nobody was enrolled; start again")
        elif overdue:
            cause = f": {self._problem()}" if self._fault else ""
            self.finish(f"too few usable looks in {PATIENCE_SECONDS} s{cause}")

    def finish(self, error: str | None) -> None:
        self.step = Step.FINISHED
        self._error = error
        # Nothing of the person stays in memory.
        self._looks = []
        self._continuity = Continuity(self._desk.verifier)

    def _problem(self) -> str | None:
        if self.step is not Step.CAPTURING or self._fault is None:
            return None
        return "too far from the camera" if self._fault is Reason.TOO_FAR else REMEDIES[self._fault][1]

    def _take_look(self, time: float, observation: Observation) -> None:
        look = self._desk.make_look(observation)
        self._last_look = time
        if self._continuity.confirm(time, look.template):
            self._looks.append(look)
            self._count = len(self._looks)
        if self._continuity.state is Sameness.REPLACED:
            self.finish("someone else came into view; start again")
        elif self._count == LOOKS_WANTED:
            self.step = Step.CAPTURED
            self._step_began = monotonic()

    def _store(self) -> None:
        overrides = Overrides(twin=self._request.twin, changed=self._request.changed)
        try:
            self._desk.store(self.person, self._name, self._looks, overrides)
        except PerigateError as error:
            self.finish(str(error))
        else:
            self.finish(None)
