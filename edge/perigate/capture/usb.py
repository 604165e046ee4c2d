"""A USB camera, through OpenCV, which settles on another format if the camera has no MJPEG."""

from collections.abc import Iterator
from time import monotonic

import cv2

from perigate.capture.feed import Connection
from perigate.config import Camera
from perigate.core.arrays import Pixels
from perigate.core.errors import CameraError

# MJPEG any wider costs a Pi more to decode than to analyse.
WIDEST = 1280


class UsbCamera(Connection):
    def __init__(self, device: str, camera: Camera) -> None:
        self._capture = cv2.VideoCapture(device, cv2.CAP_V4L2)
        if not self._capture.isOpened():
            raise CameraError("check the cable, and that no other program holds it")
        width = min(camera.width, WIDEST)
        self._capture.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))
        self._capture.set(cv2.CAP_PROP_FRAME_WIDTH, width)
        self._capture.set(cv2.CAP_PROP_FRAME_HEIGHT, width * 9 // 16)
        self._capture.set(cv2.CAP_PROP_FPS, camera.frame_rate)

    def pictures(self) -> Iterator[tuple[Pixels, float]]:
        while True:
            asked = monotonic()
            read, image = self._capture.read()
            if not read:
                raise CameraError("check the cable")
            yield image, asked

    def close(self) -> None:
        self._capture.release()
