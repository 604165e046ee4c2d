"""Drives perigate's camera source through the real picamera2, on libcamera's virtual camera. See debian.sh.

That camera gives NV12 only and has no controls, so this tests configuration, the life of requests and time-outs. It
cannot test colour order, focus or exposure.
"""

import inspect
import mmap
import os
import sys
import textwrap
import time
from contextlib import nullcontext
from itertools import islice, pairwise
from pathlib import Path
from unittest.mock import MagicMock

import cv2
import libcamera

from perigate import Bundle, Pipeline, open_source
from perigate.capture import picamera
from perigate.config import Camera
from perigate.core.errors import CameraError

SIZE = (1280, 720)
MODE = {"format": "SRGGB10", "size": SIZE, "bit_depth": 10, "fps": 30, "crop_limits": (0, 0, *SIZE)}

settings = Path("/usr/share/libcamera/pipeline/virtual/virtual.yaml")
settings.parent.mkdir(parents=True, exist_ok=True)
settings.write_text(f"""\
"Virtual0":
  supported_formats:
  - {{width: 1280, height: 720, frame_rates: [30]}}
  - {{width: 640, height: 360, frame_rates: [30]}}
  frames: {{path: "{sys.argv[1]}"}}
""")

# What a machine without a display, a dma-heap or a raw sensor lacks.
sys.modules |= {name: MagicMock() for name in ("kms", "pykms", "pidng", "pidng.camdefs", "pidng.core")}
import picamera2.picamera2 as real  # noqa: E402
from picamera2.allocators import Allocator  # noqa: E402


class SharedMemory(Allocator):
    def __init__(self):
        super().__init__()
        self.mapped_buffers, self.by_stream = {}, {}
        self.sync = lambda _, buffer, write: nullcontext(self.mapped_buffers[buffer])

    def allocate(self, configuration, _):
        for each in configuration:
            self.by_stream[each.stream] = [
                self.make(each.size.width * each.size.height) for _ in range(each.buffer_count)
            ]

    def make(self, luma):
        os.ftruncate(handle := os.memfd_create("frame"), luma * 3 // 2)
        planes = [libcamera.FrameBuffer.Plane() for _ in range(2)]
        for plane, offset, length in zip(planes, (0, luma), (luma, luma // 2), strict=True):
            plane.fd, plane.offset, plane.length = handle, offset, length
        buffer = libcamera.FrameBuffer(planes)
        self.mapped_buffers[buffer] = mmap.mmap(handle, luma * 3 // 2)
        return buffer

    def buffers(self, stream):
        return self.by_stream[stream]


real.DmaAllocator = SharedMemory
real.Picamera2._get_raw_modes = lambda _: [MODE]
real.Picamera2.sensor_modes = [MODE]
# libcamera 0.4 leaves a virtual frame's status unset.
source = textwrap.dedent(inspect.getsource(real.Picamera2.process_requests))
exec(source.replace("== libcamera.FrameMetadata.Status.Success", "is not None"), vars(real), patched := {})
real.Picamera2.process_requests = patched["process_requests"]

cameras, configure = [], picamera.configure
picamera.configure = lambda camera, settings: cameras.append(camera) or configure(camera, settings)
locator = Pipeline(Bundle.load()).locator

with open_source("picamera", Camera(width=1280, search_width=640)) as camera:
    frames = list(islice(filter(None, camera), 100))  # far more than there are buffers
    assert all(later.time > earlier.time for earlier, later in pairwise(frames))
    assert 0 <= time.monotonic() - frames[-1].captured < 1
    assert frames[-1].small.shape == (360, 640)
    assert locator.find(cv2.cvtColor(frames[-1].image, cv2.COLOR_YUV2BGR_NV12), frames[-1].small)
print("100 frames in order, on the monotonic clock, with eyes found through the small stream")

with open_source("picamera", Camera(width=1280, search_width=640)) as camera:
    frames = iter(camera)
    next(filter(None, frames))
    held = [cameras[-1].capture_request(wait=1.0) for _ in range(picamera.BUFFERS)]
    time.sleep(2.5)
    held.pop().release()
    assert len(list(islice(filter(None, frames), 10))) == 10
    print("frames flow again after a short stall")
    held.append(cameras[-1].capture_request(wait=1.0))
    try:
        for _ in islice(frames, 100):
            pass
    except CameraError as error:
        print(f"a long stall ends the source: {error}", flush=True)
        os._exit(0)
sys.exit("a long stall went unnoticed")
