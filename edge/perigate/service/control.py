"""Carries out commands from the control socket."""

from perigate.core.errors import InputError
from perigate.gallery.store import Gallery
from perigate.protocol.requests import (
    AskEnrolment,
    CancelEnrolment,
    Command,
    ConfirmEnrolment,
    ListPeople,
    Member,
    Remove,
    Rename,
    Reply,
    StartEnrolment,
)
from perigate.service.enrolling import EnrolmentDesk, LiveEnrolment, Step


class Controller:
    def __init__(self, gallery: Gallery, desk: EnrolmentDesk) -> None:
        self._gallery, self._desk = gallery, desk
        self._latest: LiveEnrolment | None = None

    @property
    def enrolling(self) -> LiveEnrolment | None:
        return self._latest if self._latest and self._latest.step is not Step.FINISHED else None

    def carry_out(self, command: Command) -> Reply:
        match command:
            case ListPeople():
                return Reply(people=[Member(person.id, person.name, person.looks) for person in self._gallery.people()])
            case Rename(person, name):
                self._gallery.rename(person, name)
                return Reply()
            case Remove(person):
                self._gallery.remove(person)
                return Reply()
            case StartEnrolment():
                return self._start(command)
            case _:
                return self._attend_to_enrolment(command)

    def _start(self, command: StartEnrolment) -> Reply:
        if self.enrolling:
            raise InputError(f"{self.enrolling.person!r} is being enrolled; wait, or cancel that")
        self._latest = LiveEnrolment(self._desk, command)
        return Reply(enrolment=self._latest.progress(for_operator=True))

    def _attend_to_enrolment(self, command: AskEnrolment | ConfirmEnrolment | CancelEnrolment) -> Reply:
        """Without a ticket, anyone may watch or cancel. A ticket speaks for its own enrolment and no other."""
        enrolment = self._latest
        if enrolment is None or command.ticket not in (None, enrolment.ticket):
            return Reply()
        is_operator = command.ticket == enrolment.ticket
        match command:
            case AskEnrolment() if is_operator:
                enrolment.hear_operator()
            case ConfirmEnrolment() if is_operator:
                enrolment.confirm()
            case ConfirmEnrolment():
                raise InputError("only whoever started the enrolment may confirm it, with their ticket")
            case CancelEnrolment() if self.enrolling:
                enrolment.finish("cancelled")
        return Reply(enrolment=enrolment.progress(for_operator=is_operator))
