"""Recognises people at a door from the region around their eyes. docs/commands.md describes these names."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

# onnxruntime reads this once, when it is first imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

if TYPE_CHECKING:
    from perigate.bundle import Bundle
    from perigate.capture.opening import open_source
    from perigate.config import Config, load_config
    from perigate.core.errors import PerigateError
    from perigate.gallery.store import Gallery
    from perigate.offline.enrolling import enroll, enroll_folders
    from perigate.offline.identifying import identify
    from perigate.offline.scoring import scores
    from perigate.offline.segmenting import segment_pictures
    from perigate.pipeline import Pipeline
    from perigate.protocol.subscriber import Decided, RoiFrame, Subscriber, Trouble
    from perigate.service.loop import Service

__all__ = [
    "Bundle",
    "Config",
    "Decided",
    "Gallery",
    "PerigateError",
    "Pipeline",
    "RoiFrame",
    "Service",
    "Subscriber",
    "Trouble",
    "enroll",
    "enroll_folders",
    "identify",
    "load_config",
    "open_source",
    "scores",
    "segment_pictures",
]
# Each is imported when it is first used, so that a subscriber never loads numba or onnxruntime.
_HOMES = {
    "bundle": ("Bundle",),
    "capture.opening": ("open_source",),
    "config": ("Config", "load_config"),
    "core.errors": ("PerigateError",),
    "gallery.store": ("Gallery",),
    "offline.enrolling": ("enroll", "enroll_folders"),
    "offline.identifying": ("identify",),
    "offline.scoring": ("scores",),
    "offline.segmenting": ("segment_pictures",),
    "pipeline": ("Pipeline",),
    "protocol.subscriber": ("Decided", "RoiFrame", "Subscriber", "Trouble"),
    "service.loop": ("Service",),
}


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"perigate.{home}"), name)
    raise AttributeError(f"module 'perigate' has no attribute {name!r}")
