"""Turns what the loop saw and decided into messages."""

import logging
import math
import time
import uuid
from collections import deque
from collections.abc import Callable
from typing import Any, Literal

import cv2

from perigate.audit.log import AuditLog
from perigate.capture.pictures import encode_picture
from perigate.capture.source import Frame
from perigate.config import Config
from perigate.core.errors import DamagedError, StorageError
from perigate.core.geometry import Side
from perigate.core.vocabulary import Prompt
from perigate.decide.decision import Decision
from perigate.pipeline import Observation
from perigate.protocol.endpoints import Channel
from perigate.protocol.messages import (
    VERSION,
    DecisionMessage,
    PreviewMessage,
    PromptMessage,
    RoiMessage,
    StatusMessage,
)
from perigate.protocol.requests import AskClock, Question, Reply
from perigate.recognise.roi import ROI
from perigate.segment.overlay import draw_overlay
from perigate.service.server import Server

log = logging.getLogger(__name__)
PREVIEW_SECONDS, PREVIEW_WIDTH = 0.19, 640
PRUNE_SECONDS = 3600
MOST_UNLOGGED = 10_000


class Announcer:
    """`on_decision` hears each decision once it is logged and published."""

    def __init__(
        self, config: Config, server: Server, audit: AuditLog, on_decision: Callable[[DecisionMessage], None]
    ) -> None:
        self._config = config
        self._server = server
        self._audit = audit
        self._on_decision = on_decision
        self._header: dict[str, Any] = {"version": VERSION, "device": config.device, "boot": uuid.uuid4().hex}
        self._last_numbered = 0
        self._last_published = 0
        self._unlogged = deque[DecisionMessage]()
        self._prompt = Prompt.NONE
        self._next_roi = -math.inf
        self._next_preview = -math.inf
        self._next_prune = -math.inf
        self._audit_damaged = False
        self.fault: str | None = None
        audit.begin(self._header["boot"])

    def decision(self, decision: Decision, captured: float) -> None:
        """`captured` is the monotonic time of the last frame that the person was in."""
        if len(self._unlogged) >= MOST_UNLOGGED:
            self.require_all_logged()
        self._last_numbered += 1
        captured_at = _wall_time(captured)
        life = self._config.publish.expiry_seconds
        message = DecisionMessage(
            **self._header,
            **vars(decision),
            sequence=self._last_numbered,
            captured_at=captured_at,
            expires_at=captured_at + life,
            expires_uptime=captured + life,
            replayed=False,
        )
        self._unlogged.append(message)
        self._flush()

    def require_all_logged(self) -> None:
        if self._unlogged:
            raise StorageError(f"{self.fault}; decisions that were neither logged nor published: {len(self._unlogged)}")

    def _flush(self) -> None:
        """A decision that cannot be logged is held back, and tried again at each heartbeat."""
        try:
            self._audit.reopen_if_lost(self._header["boot"], damaged=self._audit_damaged)
            while self._unlogged:
                self._audit.record(self._unlogged[0])
                message = self._unlogged.popleft()
                self._last_published = message.sequence
                self._server.publish(Channel.EVENTS, message)
                self._on_decision(message)
            if time.monotonic() >= self._next_prune:
                self._audit.prune(self._config.audit.days)
                self._next_prune = time.monotonic() + PRUNE_SECONDS
        except StorageError as error:
            if not self.fault:
                log.error("%s; no decision is published until the audit log can be written", error)
            self.fault = str(error)
            self._audit_damaged = isinstance(error, DamagedError)
        else:
            if self.fault:
                log.warning("the audit log can be written again")
            self.fault = None
            self._audit_damaged = False

    def prompt(self, prompt: Prompt, visit: int | None) -> None:
        if prompt is not self._prompt:
            self._prompt = prompt
            self._server.publish(Channel.EVENTS, PromptMessage(**self._header, visit=visit, prompt=prompt))

    def status(
        self, state: Literal["running", "no_frames", "stopped"], frame_rate: float, people: int, bundle: str
    ) -> None:
        self._flush()
        message = StatusMessage(
            **self._header,
            sequence=self._last_published,
            state="fault" if self.fault and state != "stopped" else state,
            fault=self.fault,
            prompt=self._prompt,
            uptime=time.monotonic(),
            frame_rate=round(frame_rate, 1),
            people=people,
            bundle=bundle,
        )
        self._server.publish(Channel.EVENTS, message)

    def pictures(self, number: int, frame: Frame, observation: Observation | None, visit: int | None) -> None:
        """ROIs and the preview are made into messages only while someone subscribes."""
        if self._config.publish.roi_rate == 0:
            return
        if observation and frame.time >= self._next_roi and self._server.wanted(Channel.ROIS, b"roi"):
            self._publish_rois(number, frame, observation, visit)
        if frame.captured >= self._next_preview and self._server.wanted(Channel.ROIS, b"preview"):
            self._publish_preview(number, frame, observation)

    def _publish_rois(self, number: int, frame: Frame, observation: Observation, visit: int | None) -> None:
        if rate := self._config.publish.roi_rate:
            # Counted from when this one was due, so that a frame that comes a little late does not lower the rate.
            self._next_roi = max(self._next_roi + 1 / rate, frame.time + 0.75 / rate)
        for roi in observation.rois:
            header = self._roi_header(number, frame, observation, roi.side, visit)
            self._server.publish(Channel.ROIS, header, roi.image, roi.mask)

    def _publish_preview(self, number: int, frame: Frame, observation: Observation | None) -> None:
        self._next_preview = frame.captured + PREVIEW_SECONDS
        scale = min(PREVIEW_WIDTH / frame.image.shape[1], 1)
        small = cv2.resize(frame.image, None, fx=scale, fy=scale)
        if observation:
            small = draw_overlay(small, observation.segmentation.scaled(scale))
        header = PreviewMessage(**self._header, frame=number, captured_at=_wall_time(frame.captured))
        self._server.publish(Channel.ROIS, header, encode_picture(small, ".jpg"))

    def _roi_header(
        self, number: int, frame: Frame, observation: Observation, side: Side, visit: int | None
    ) -> RoiMessage:
        parts = observation.segmentation.parts[side]
        pose = observation.pose
        gaze = pose.eyes[side].gaze
        return RoiMessage(
            **self._header,
            frame=number,
            visit=visit,
            side="left" if side is Side.LEFT else "right",
            captured_at=_wall_time(frame.captured),
            width=ROI.width,
            height=ROI.height,
            centre=(round(parts.centre[0], 2), round(parts.centre[1], 2)),
            size=round(observation.eyes.axis.length * ROI.width / ROI.unit, 2),
            state=parts.state,
            brow_visible=parts.brow is not None,
            fault=observation.fault,
            openness=round(pose.eyes[side].openness, 3),
            gaze=(round(gaze[0], 1), round(gaze[1], 1)) if gaze else None,
            yaw=round(pose.yaw, 1),
            pitch=round(pose.pitch, 1),
            roll=round(pose.roll, 1),
        )

    def answer(self, question: Question) -> Reply:
        if isinstance(question, AskClock):
            return Reply(boot=self._header["boot"], uptime=time.monotonic())
        return Reply(decisions=self._audit.after(question.boot, question.sequence, until=question.until))


def _wall_time(uptime: float) -> float:
    return round(time.time() - (time.monotonic() - uptime), 3)
