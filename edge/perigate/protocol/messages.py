"""The messages, from which schema.json is made. Readers must ignore fields that they do not know.

Fields that end in `_at` are Unix times by the device's clock, for people to read. Those that end in `uptime` are
seconds on its monotonic clock, and mean something only within one `boot`.
"""

from typing import Annotated, Any, Literal, TypeAlias

import msgspec
from msgspec import Meta, Struct

from perigate.core.vocabulary import EyeState, Outcome, Prompt, Proof, Reason

VERSION: Literal[1] = 1


class Message(Struct, frozen=True, kw_only=True, tag_field="type"):
    """`boot` is new each time that the service starts."""

    version: Literal[1]
    device: str
    boot: str

    @property
    def topic(self) -> bytes:
        return str(self.__struct_config__.tag).encode()


class DecisionMessage(Message, frozen=True, kw_only=True, tag="decision"):
    """The end of one visit. `sequence` counts from 1 in each boot, without gaps."""

    sequence: Annotated[int, Meta(ge=1)]
    visit: int
    outcome: Outcome
    person: str | None
    name: str | None
    liveness: Proof
    reason: Reason | None
    looks: int
    captured_at: float
    expires_at: float
    expires_uptime: float
    replayed: bool


class StatusMessage(Message, frozen=True, kw_only=True, tag="status"):
    """A heartbeat each second, with the last decision's sequence number."""

    sequence: Annotated[int, Meta(ge=0)]
    state: Literal["running", "no_frames", "fault", "stopped"]
    fault: str | None
    prompt: Prompt
    uptime: float
    frame_rate: float
    people: int
    bundle: str


class PromptMessage(Message, frozen=True, kw_only=True, tag="prompt"):
    """Sent when what the person should do changes."""

    visit: int | None
    prompt: Prompt


class RoiMessage(Message, frozen=True, kw_only=True, tag="roi"):
    """One eye. Two more parts follow: height x width x 3 bytes of B, G, R, and height x width bytes of mask."""

    frame: int
    visit: int | None
    side: Literal["left", "right"]
    captured_at: float
    width: int
    height: int
    centre: tuple[float, float]
    size: float
    state: EyeState
    brow_visible: bool
    fault: Reason | None
    openness: float
    gaze: tuple[float, float] | None
    yaw: float
    pitch: float
    roll: float


class PreviewMessage(Message, frozen=True, kw_only=True, tag="preview"):
    """One more part follows: the whole frame with its overlay, as a small JPEG."""

    frame: int
    captured_at: float


AnyMessage: TypeAlias = DecisionMessage | StatusMessage | PromptMessage | RoiMessage | PreviewMessage
encode = msgspec.json.encode
_decoder: "msgspec.json.Decoder[AnyMessage]" = msgspec.json.Decoder(AnyMessage)


def decode(header: bytes) -> AnyMessage:
    """Raises ValueError if it is not a message of this version."""
    try:
        return _decoder.decode(header)
    except (msgspec.MsgspecError, RecursionError) as error:
        raise ValueError(f"not a version {VERSION} perigate message: {error}") from error


def schema() -> dict[str, Any]:
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **msgspec.json.schema(AnyMessage)}
