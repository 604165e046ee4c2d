"""What a client may ask of the service, and the replies."""

from typing import Annotated, TypeAlias

from msgspec import Meta, Struct

from perigate.core.vocabulary import Prompt
from perigate.protocol.messages import DecisionMessage

LARGEST_REQUEST = 4096
# A random text that a client makes up, to tell its own enrolment from another's.
Ticket: TypeAlias = Annotated[str, Meta(min_length=1, max_length=64)]


class Request(Struct, frozen=True, forbid_unknown_fields=True, tag_field="op"):
    pass


class AskClock(Request, frozen=True, tag="clock"):
    pass


class AskReplay(Request, frozen=True, tag="replay"):
    """The decisions after this one, up to the end of the boot `until`. With no boot, from the oldest."""

    boot: str | None = None
    sequence: Annotated[int, Meta(ge=0, le=2**62)] = 0
    until: str | None = None


class ListPeople(Request, frozen=True, tag="people"):
    pass


class Rename(Request, frozen=True, tag="rename"):
    person: str
    name: str


class Remove(Request, frozen=True, tag="remove"):
    person: str


class StartEnrolment(Request, frozen=True, tag="enroll"):
    """With `confirm`, the looks are shown, and stored only on a ConfirmEnrolment."""

    person: str
    name: str | None = None
    twin: bool = False
    changed: bool = False
    ticket: Ticket | None = None
    confirm: bool = False


class AskEnrolment(Request, frozen=True, tag="enrolment"):
    """Also tells the service that the operator is still there."""

    ticket: Ticket | None = None


class ConfirmEnrolment(Request, frozen=True, tag="confirm"):
    ticket: Ticket | None = None


class CancelEnrolment(Request, frozen=True, tag="cancel"):
    ticket: Ticket | None = None


Question: TypeAlias = AskClock | AskReplay
Command: TypeAlias = ListPeople | Rename | Remove | StartEnrolment | AskEnrolment | ConfirmEnrolment | CancelEnrolment


class Member(Struct, frozen=True):
    id: str
    name: str
    looks: int


class Progress(Struct, frozen=True):
    """Of a live enrolment. When it is `finished`, `error` says why it failed, if it did.

    `problem` says why no look can be taken just now. `pictures` are JPEGs of whoever awaits confirmation.
    """

    person: str
    looks: int
    wanted: int
    prompt: Prompt
    finished: bool = False
    error: str | None = None
    problem: str | None = None
    pictures: tuple[bytes, ...] = ()


class Reply(Struct, frozen=True, omit_defaults=True):
    """Only the fields that answer the request are sent."""

    error: str | None = None
    boot: str | None = None
    uptime: float | None = None
    decisions: list[DecisionMessage] | None = None
    people: list[Member] | None = None
    enrolment: Progress | None = None
