"""What the operator's page shows, kept up to date from the service's messages."""

import base64
import threading
from collections import deque
from time import monotonic
from typing import Any

import cv2
import msgspec

from perigate.capture.pictures import encode_picture
from perigate.core.vocabulary import Prompt
from perigate.protocol.messages import DecisionMessage, PromptMessage, StatusMessage
from perigate.protocol.subscriber import SILENCE_SECONDS, Decided, Event, Preview, RoiFrame

RECENT_DECISIONS = 20
# A picture is dropped this long after it came, so that nobody stays on the page after they have left.
PICTURE_SECONDS = 1.0


class PageState:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._decisions = deque[DecisionMessage](maxlen=RECENT_DECISIONS)
        self._latest: dict[str, tuple[float, Any]] = {}
        self._prompt = Prompt.NONE

    def note(self, event: Event) -> None:
        with self._lock:
            match event:
                case Decided(message):
                    self._decisions.appendleft(message)
                case StatusMessage():
                    self._latest["status"], self._prompt = (monotonic(), event), event.prompt
                case PromptMessage():
                    self._prompt = event.prompt
                case RoiFrame(message):
                    self._latest[message.side] = (monotonic(), event)
                case Preview():
                    self._latest["preview"] = (monotonic(), event)

    def snapshot(self) -> dict[str, Any]:
        with self._lock:
            status, preview = self._recent("status", SILENCE_SECONDS), self._recent("preview", PICTURE_SECONDS)
            rois = {side: self._recent(side, PICTURE_SECONDS) for side in ("right", "left")}
            decisions, prompt = list(self._decisions), self._prompt
        return {
            "status": msgspec.to_builtins(status),
            "prompt": prompt if status else Prompt.NONE,
            "decisions": msgspec.to_builtins(decisions),
            "pictures": {"preview": preview and _data_url(preview.jpeg)}
            | {side: roi and _masked(roi) for side, roi in rois.items()},
        }

    def _recent(self, name: str, seconds: float) -> Any:
        when, value = self._latest.get(name, (0, None))
        return value if monotonic() - when < seconds else None


def _masked(roi: RoiFrame) -> str:
    return _data_url(encode_picture(cv2.copyTo(roi.image, roi.mask, roi.image // 3), ".jpg"))


def _data_url(jpeg: bytes) -> str:
    return "data:image/jpeg;base64," + base64.b64encode(jpeg).decode()
