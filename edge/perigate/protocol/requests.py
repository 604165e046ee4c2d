"""What a client may ask of the service, and the replies."""

from typing import Annotated, TypeAlias

from msgspec import Meta, Struct

from perigate.core.vocabulary import Prompt
from perigate.protocol.messages import DecisionMessage

LARGEST_REQUEST = 4096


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
    person: str
    name: str | None = None
    twin: bool = False
    changed: bool = False


class AskEnrolment(Request, frozen=True, tag="enrolment"):
    pass


class CancelEnrolment(Request, frozen=True, tag="cancel"):
    pass


Question: TypeAlias = AskClock | AskReplay
Command: TypeAlias = ListPeople | Rename | Remove | StartEnrolment | AskEnrolment | CancelEnrolment


class Member(Struct, frozen=True):
    id: str
    name: str
    looks: int


class Progress(Struct, frozen=True):
    """Of a live enrolment. When it is `finished`, `error` says why it failed, if it did."""

    person: str
    looks: int
    wanted: int
    prompt: Prompt
    finished: bool = False
    error: str | None = None


class Reply(Struct, frozen=True, omit_defaults=True):
    """Only the fields that answer the request are sent."""

    error: str | None = None
    boot: str | None = None
    uptime: float | None = None
    decisions: list[DecisionMessage] | None = None
    people: list[Member] | None = None
    enrolment: Progress | None = None
