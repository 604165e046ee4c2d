"""A Raspberry Pi camera module, through picamera2."""

import atexit
import logging
import threading
from collections.abc import Iterator
from time import monotonic
from typing import Any

from perigate.capture.live import Newest, rotate
from perigate.capture.source import STALL_SECONDS, Frame, Source
from perigate.config import Camera
from perigate.core.errors import CameraError

log = logging.getLogger(__name__)
# libcamera's enums, by value.
MANUAL_FOCUS = 0
SHORT_EXPOSURE = 1
MANUAL_FLICKER = 1
METERING = {"centre": 0, "spot": 1, "matrix": 2}
# Modes that differ by less than these shares have the same view, or reach the same frame rate.
SAME_VIEW, SAME_RATE = 0.98, 0.95
BUFFERS = 4
WAIT_SECONDS = 1.0


def open_picamera(settings: Camera, number: int = 0) -> Source:
    try:
        from picamera2 import Picamera2
    except (ImportError, ValueError) as error:  # a numpy that apt's modules were not built for gives ValueError
        raise CameraError(
            f"picamera2 cannot be imported ({error}): apt install python3-picamera2, in a venv made with "
            "--system-site-packages, or name another --source"
        ) from error
    try:
        camera = Picamera2(number)
    except (IndexError, RuntimeError) as error:
        raise CameraError("no free camera module: check the cable, and stop any program that holds it") from error
    try:
        if not all("crop_limits" in mode for mode in camera.sensor_modes):
            camera.close()
            raise CameraError(
                'this is a USB camera, not a camera module: set source = "usb:0", or give --source usb:0 '
                "(`v4l2-ctl --list-devices` shows its number)"
            )
        configure(camera, settings)
        camera.start()
    except (RuntimeError, OSError, ValueError) as error:
        camera.close()
        raise CameraError(f"the camera refuses the [camera] settings: {error}") from error
    return Newest(lambda stop: _frames(camera, settings.rotation, stop))


def choose_mode(modes: list[dict[str, Any]], settings: Camera) -> dict[str, Any]:
    """The whole view comes first, then the frame rate, then enough pixels. Left to itself, libcamera would crop."""

    def view(mode: dict[str, Any]) -> int:
        return int(mode["crop_limits"][2] * mode["crop_limits"][3])

    widest_view = max(map(view, modes))
    whole = [mode for mode in modes if view(mode) >= SAME_VIEW * widest_view]
    rate = min(settings.frame_rate, max(mode["fps"] for mode in whole))
    fast = [mode for mode in whole if mode["fps"] >= SAME_RATE * rate]
    fast.sort(key=lambda mode: mode["size"])
    return next((mode for mode in fast if mode["size"][0] >= settings.width), fast[-1])


def _controls(camera: Any, settings: Camera, mode: dict[str, Any]) -> dict[str, Any]:
    """Those that this camera has."""
    frame_time = round(1e6 / min(settings.frame_rate, mode["fps"]))
    controls = {
        "FrameDurationLimits": (frame_time, frame_time),
        "AfMode": MANUAL_FOCUS,  # autofocus would hunt between the person and the wall
        "LensPosition": 1 / settings.focus_metres,
        "AeExposureMode": SHORT_EXPOSURE,  # the usual 30 ms blurs someone who is walking
        "AeMeteringMode": METERING[settings.metering],
        "ExposureValue": settings.exposure_stops,
    }
    if settings.mains_hertz:
        controls["AeFlickerMode"] = MANUAL_FLICKER
        controls["AeFlickerPeriod"] = round(1e6 / (2 * settings.mains_hertz))  # lamps pulse twice in each cycle
    for key, control in (("exposure_stops", "ExposureValue"), ("mains_hertz", "AeFlickerPeriod")):
        if getattr(settings, key) and control not in camera.camera_controls:
            log.warning("camera.%s has no effect: this camera lacks %s", key, control)
    return {name: value for name, value in controls.items() if name in camera.camera_controls}


def configure(camera: Any, settings: Camera) -> None:
    mode = choose_mode(camera.sensor_modes, settings)

    def size(width: int) -> tuple[int, int]:
        """In the sensor's own shape, since any other would be cropped from it. Both sides must be even."""
        width = min(width, settings.width, mode["size"][0])
        height = width * mode["size"][1] // mode["size"][0]
        return width - width % 2, height - height % 2

    camera.configure(
        camera.create_video_configuration(
            main={"size": size(settings.width), "format": "RGB888"},  # B, G, R in memory
            lores={"size": size(settings.search_width), "format": "YUV420"},  # a Pi 4 has no other format for it
            sensor={"output_size": mode["size"], "bit_depth": mode["bit_depth"]},
            controls=_controls(camera, settings, mode),
            buffer_count=BUFFERS,
            queue=False,  # a queued frame would be older than the call
        )
    )


def _frames(camera: Any, rotation: int, stop: threading.Event) -> Iterator[Frame]:
    width, height = camera.camera_configuration()["lores"]["size"]  # libcamera may have adjusted it
    last = monotonic()
    while not stop.is_set():
        try:
            request = camera.capture_request(wait=WAIT_SECONDS)
        except TimeoutError:
            camera.cancel_all_and_flush()  # the job would stay queued, and swallow a later buffer
            if monotonic() - last > STALL_SECONDS:
                # Stopping a stalled camera can block in the kernel, so the process ends instead.
                atexit.unregister(camera.close)
                raise CameraError(
                    "the camera has stopped sending frames: check its cable and the power supply"
                ) from None
            continue
        try:
            image = request.make_array("main")
            luma = request.make_array("lores")[:height, :width]
            last = request.get_metadata()["SensorTimestamp"] / 1e9
        except RuntimeError as error:
            raise CameraError(f"the camera's frames cannot be read: {error}") from error
        finally:
            request.release()
        yield Frame(rotate(image, rotation), last, last, rotate(luma, rotation))
    camera.close()
