"""Carries out commands from the control socket."""

from perigate.bundle import Bundle
from perigate.core.errors import InputError
from perigate.gallery.store import Gallery
from perigate.identity.sameness import Verifier
from perigate.protocol.requests import (
    CancelEnrolment,
    Command,
    ListPeople,
    Member,
    Remove,
    Rename,
    Reply,
    StartEnrolment,
)
from perigate.service.enrolling import LiveEnrolment


class Controller:
    def __init__(self, bundle: Bundle, gallery: Gallery, verifier: Verifier) -> None:
        self._bundle, self._gallery, self._verifier = bundle, gallery, verifier
        self._enrolment: LiveEnrolment | None = None

    @property
    def enrolling(self) -> LiveEnrolment | None:
        return self._enrolment if self._enrolment and not self._enrolment.progress.finished else None

    def carry_out(self, command: Command) -> Reply:
        gallery = self._gallery
        match command:
            case ListPeople():
                return Reply(people=[Member(person.id, person.name, person.looks) for person in gallery.people()])
            case Rename(person, name):
                gallery.rename(person, name)
            case Remove(person):
                gallery.remove(person)
            case StartEnrolment():
                if self.enrolling:
                    raise InputError(f"{self.enrolling.progress.person!r} is being enrolled; wait, or cancel that")
                self._enrolment = LiveEnrolment(self._bundle, self._gallery, self._verifier, command)
            case CancelEnrolment() if self.enrolling:
                self.enrolling.finish("cancelled")
        return Reply(enrolment=self._enrolment.progress if self._enrolment else None)
