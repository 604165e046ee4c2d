"""Against a stand-in. scripts/virtual_camera.py tries the real picamera2."""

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
HIGH_QUALITY = [
    {"size": (1332, 990), "crop_limits": (696, 528, 2664, 1980), "fps": 120.05, "bit_depth": 10},
    {"size": (2028, 1080), "crop_limits": (0, 440, 4056, 2160), "fps": 50.03, "bit_depth": 12},
    {"size": (2028, 1520), "crop_limits": (0, 0, 4056, 3040), "fps": 40.01, "bit_depth": 12},
    {"size": (4056, 3040), "crop_limits": (0, 0, 4056, 3040), "fps": 10, "bit_depth": 12},
]
AI_CAMERA = [
    {"size": (2028, 1520), "crop_limits": (0, 0, 4056, 3040), "fps": 30.02, "bit_depth": 10},
    {"size": (4056, 3040), "crop_limits": (0, 0, 4056, 3040), "fps": 10, "bit_depth": 10},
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


@pytest.mark.parametrize(
    ("modes", "settings", "expected"),
    [
        (MODULE_3, Camera(width=1280), 2304),
        (MODULE_3, Camera(), 2304),
        (MODULE_3, Camera(frame_rate=120), 2304),
        (MODULE_3, Camera(width=3000), 2304),
        (MODULE_3, Camera(width=3000, frame_rate=14), 4608),
        (HIGH_QUALITY, Camera(), 2028),
        (AI_CAMERA, Camera(), 2028),
    ],
)
def test_the_mode_has_the_whole_view_and_reaches_the_frame_rate(modes, settings, expected):
    mode = picamera.choose_mode(modes, settings)
    assert (mode["size"][0], mode["crop_limits"][:2]) == (expected, (0, 0))


def test_backlight_and_flicker_reach_the_camera_or_are_said_not_to(caplog):
    camera = StandIn(frames=0)
    settings = Camera(metering="spot", exposure_stops=1.5, mains_hertz=50)
    expected = {"AeMeteringMode": 1, "ExposureValue": 1.5, "AeFlickerMode": 1, "AeFlickerPeriod": 10000}
    picamera.configure(camera, settings)
    assert "camera.mains_hertz has no effect" in caplog.text
    camera.camera_controls = tuple(expected)
    picamera.configure(camera, settings)
    assert camera.settings["controls"] == expected


def test_a_usb_camera_is_told_from_a_module(monkeypatch):
    camera = StandIn(frames=0)
    camera.sensor_modes = [{"format": "MJPEG"}, {"format": "YUYV"}]
    monkeypatch.setitem(sys.modules, "picamera2", SimpleNamespace(Picamera2=lambda _: camera))
    with pytest.raises(CameraError, match="--source usb:0"):
        open_source("picamera")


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
        open_source("PiCamera")
