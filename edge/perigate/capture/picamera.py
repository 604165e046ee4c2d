"""A Raspberry Pi camera module, through picamera2."""

import threading
from collections.abc import Iterator
from time import monotonic
from typing import Any

from perigate.capture.live import Newest, rotate
from perigate.capture.source import STALL_SECONDS, Frame, Source
from perigate.config import Camera
from perigate.core.errors import CameraError

# libcamera's enums, by value.
MANUAL_FOCUS, SHORT_EXPOSURE, CENTRE_WEIGHTED = 0, 1, 0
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
        configure(camera, settings)
        camera.start()
    except (RuntimeError, OSError, ValueError) as error:
        camera.close()
        raise CameraError(f"the camera refuses the [camera] settings: {error}") from error
    return Newest(lambda stop: _frames(camera, settings.rotation, stop))


def full_view_mode(modes: list[dict[str, Any]], width: int) -> dict[str, Any]:
    """The smallest sensor mode that has the whole view and enough pixels. Left to itself, libcamera would crop."""

    def view(mode: dict[str, Any]) -> int:
        return int(mode["crop_limits"][2] * mode["crop_limits"][3])

    whole = sorted(
        (mode for mode in modes if view(mode) >= 0.98 * max(map(view, modes))), key=lambda mode: mode["size"]
    )
    return next((mode for mode in whole if mode["size"][0] >= width), whole[-1])


def configure(camera: Any, settings: Camera) -> None:
    mode = full_view_mode(camera.sensor_modes, settings.width)

    def size(width: int) -> tuple[int, int]:
        """In the sensor's own shape, since any other would be cropped from it."""
        width = min(width, settings.width, mode["size"][0])
        return width // 2 * 2, width * mode["size"][1] // mode["size"][0] // 2 * 2

    frame_time = round(1e6 / min(settings.frame_rate, mode["fps"]))
    controls = {
        "FrameDurationLimits": (frame_time, frame_time),
        "AfMode": MANUAL_FOCUS,  # autofocus would hunt between the person and the wall
        "LensPosition": 1 / settings.focus_metres,
        "AeExposureMode": SHORT_EXPOSURE,  # the usual 30 ms blurs someone who is walking
        "AeMeteringMode": CENTRE_WEIGHTED,
    }
    camera.configure(
        camera.create_video_configuration(
            main={"size": size(settings.width), "format": "RGB888"},  # B, G, R in memory
            lores={"size": size(settings.search_width), "format": "YUV420"},  # a Pi 4 has no other format for it
            sensor={"output_size": mode["size"], "bit_depth": mode["bit_depth"]},
            controls={name: value for name, value in controls.items() if name in camera.camera_controls},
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
                raise CameraError(
                    "the camera has stopped sending frames: check its cable and the power supply"
                ) from None
            continue
        try:
            image, luma = request.make_array("main"), request.make_array("lores")[:height, :width]
            last = request.get_metadata()["SensorTimestamp"] / 1e9
        except RuntimeError as error:
            raise CameraError(f"the camera's frames cannot be read: {error}") from error
        finally:
            request.release()
        yield Frame(rotate(image, rotation), last, last, rotate(luma, rotation))
    camera.close()
