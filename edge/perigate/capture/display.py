"""Turns a video's decoded frames into pictures as a player would show them: upright, and with square pixels."""

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

from perigate.capture.pictures import MOST_MEGAPIXELS
from perigate.core.arrays import Pixels

# Pixels that are said to be more oblong than this are taken for a mistake in the header.
MOST_OBLONG = 4
# With these, FFmpeg refuses a huge frame before it takes the memory.
DECODER_OPTIONS = {"max_pixels": str(MOST_MEGAPIXELS * 10**6)}


class Display:
    def __init__(self, stream: av.VideoStream) -> None:
        self._codec = stream.codec_context
        # The container's pixel shape overrules the codec's, but only the codec's follows a change of size.
        stated = stream.sample_aspect_ratio
        self._container_aspect = stated if stated != self._codec.sample_aspect_ratio else None
        self._reformatter = VideoReformatter()  # each frame's own would set the converter up again
        self._matrix: tuple[int, int, int, int] | None = None

    def show(self, frame: av.VideoFrame) -> Pixels:
        width, height = self._square_size(frame)
        converted = self._reformatter.reformat(frame, width, height, "bgr24", threads=1)
        if self._matrix is None:
            self._matrix = _display_matrix(frame)
        return _orient(np.ascontiguousarray(converted.to_ndarray(), np.uint8), *self._matrix)

    def _square_size(self, frame: av.VideoFrame) -> tuple[int, int]:
        """One side is stretched, since shrinking the other would lose detail."""
        aspect = float(self._container_aspect or self._codec.sample_aspect_ratio or 1)
        if not 1 / MOST_OBLONG <= aspect <= MOST_OBLONG:
            return frame.width, frame.height
        if aspect > 1:
            return round(frame.width * aspect), frame.height
        return frame.width, round(frame.height / aspect)


def _display_matrix(frame: av.VideoFrame) -> tuple[int, int, int, int]:
    """(a, b, c, d), by which a stored pixel (x, y) is shown at (a x + c y, b x + d y)."""
    stated = frame.side_data.get("DISPLAYMATRIX")
    if stated is None:
        return 1, 0, 0, 1
    a, b, _, c, d = np.frombuffer(bytes(stated), np.int32)[:5].tolist()
    return a, b, c, d


def _orient(image: Pixels, a: int, b: int, c: int, d: int) -> Pixels:
    across, down = a, d
    if abs(b) > abs(a):
        image = cv2.transpose(image)
        across, down = c, b
    if across < 0:
        image = cv2.flip(image, 1)
    if down < 0:
        image = cv2.flip(image, 0)
    return image
