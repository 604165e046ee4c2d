"""What every source of frames offers."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from time import monotonic
from typing import Self

from perigate.core.arrays import Pixels

# A live source waits no longer than this at a time, so that heartbeats and stop signals are seen to.
LONGEST_WAIT = 0.25
STALL_SECONDS = 5.0
# For pictures, and for videos that do not say.
USUAL_FRAME_RATE = 30.0


@dataclass(frozen=True, eq=False)
class Frame:
    """`time` is in seconds on the source's own clock, which for a file is the place in it. `captured` is when the
    picture was taken, on this machine's monotonic clock. `small` is the same view at a lower resolution, if the camera
    makes one. A stream's frames may change in size."""

    image: Pixels
    time: float = 0.0
    captured: float = field(default_factory=monotonic)
    small: Pixels | None = None


class Source(ABC):
    """Iterates over frames. A live source gives the newest, and None when it has waited in vain."""

    skipped = 0  # files that could not be read

    @abstractmethod
    def __iter__(self) -> Iterator[Frame | None]: ...

    def close(self) -> None:  # noqa: B027  Not every source holds anything.
        pass

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Playback(Source):
    """Frames that a program brings itself."""

    def __init__(self, frames: Iterable[Frame]) -> None:
        self._frames = frames

    def __iter__(self) -> Iterator[Frame]:
        return iter(self._frames)
