"""Against a stand-in. scripts/virtual_camera.sh tries the real picamera2."""

import sys
from types import SimpleNamespace

import numpy as np
import pytest

from perigate.capture import picamera
from perigate.capture.opening import open_source
from perigate.config import Camera
from perigate.core.errors import CameraError

MODULE_3 = [
    {"size": (1536, 864), "crop_limits": (768, 432, 3072, 1728), "fps": 120, "bit_depth": 10},
    {"size": (2304, 1296), "crop_limits": (0, 0, 4608, 2592), "fps": 56, "bit_depth": 10},
    {"size": (4608, 2592), "crop_limits": (0, 0, 4608, 2592), "fps": 14, "bit_depth": 10},
]


class StandIn:
    sensor_modes, camera_controls = MODULE_3, ("LensPosition", "FrameDurationLimits")

    def __init__(self, frames):
        self.frames, self.held, self.flushed = frames, 0, 0
        self.start = self.close = lambda: None
        self.create_video_configuration = dict

    def configure(self, settings):
        self.settings = settings

    def camera_configuration(self):
        return self.settings

    def cancel_all_and_flush(self):
        self.flushed += 1

    def capture_request(self, wait):
        if not self.frames:
            raise TimeoutError
        self.frames, self.held = self.frames - 1, self.held + 1
        arrays = {"main": np.zeros((720, 1280, 3), np.uint8), "lores": np.zeros((540, 704), np.uint8)}
        return SimpleNamespace(
            make_array=arrays.get, get_metadata=lambda: {"SensorTimestamp": 5e9}, release=self.release
        )

    def release(self):
        self.held -= 1


@pytest.mark.parametrize(("width", "expected"), [(1280, 2304), (2304, 2304), (3000, 4608)])
def test_the_cropped_mode_is_never_chosen(width, expected):
    assert picamera.full_view_mode(MODULE_3, width)["size"][0] == expected


def test_frames_are_turned_and_unpadded_and_a_stall_ends_the_source(monkeypatch):
    camera = StandIn(frames=1)
    monkeypatch.setitem(sys.modules, "picamera2", SimpleNamespace(Picamera2=lambda _: camera))
    monkeypatch.setattr(picamera, "STALL_SECONDS", 0)
    with open_source("picamera", Camera(width=1280, search_width=640, rotation=90, focus_metres=0.5)) as source:
        frames = filter(None, source)
        frame = next(frames)
        with pytest.raises(CameraError, match="stopped sending"):
            next(frames)
    assert (frame.image.shape, frame.small.shape, frame.captured) == ((1280, 720, 3), (640, 360), 5)
    assert (camera.held, camera.flushed, camera.settings["main"]["format"]) == (0, 1, "RGB888")
    assert camera.settings["controls"] == {"LensPosition": 2, "FrameDurationLimits": (33333, 33333)}


def test_no_camera_is_explained(monkeypatch):
    monkeypatch.setitem(sys.modules, "picamera2", SimpleNamespace(Picamera2=[].__getitem__))
    with pytest.raises(CameraError, match="cable"):
        open_source("picamera")
