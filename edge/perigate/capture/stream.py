"""A camera on the network: RTSP, RTMP, or over HTTP a stream or a snapshot."""

from collections.abc import Iterator
from itertools import islice
from time import monotonic

import av

from perigate.capture.clocks import StampClock, WaitClock
from perigate.capture.display import DECODER_OPTIONS, Display
from perigate.capture.feed import Connection
from perigate.capture.pictures import PICTURE_SUFFIXES
from perigate.capture.source import STALL_SECONDS
from perigate.core.arrays import Pixels
from perigate.core.errors import CameraError

OPTIONS = {
    "rtsp_flags": "prefer_tcp",  # UDP loses parts of frames
    "analyzeduration": "100000",  # in microseconds; frames grow old while FFmpeg studies them
    **DECODER_OPTIONS,
}
# Opening may have to wait for a key frame, and some cameras send one only every ten seconds.
OPEN_SECONDS = 15.0
# FFmpeg makes up the stamps of these, as it does for the formats named *_pipe, which are single pictures.
UNSTAMPED_FORMATS = ("mpjpeg", "mjpeg", "image2", "h264", "hevc")
# This far behind, a new connection is the one way to be rid of what is queued along the way.
MOST_SECONDS_BEHIND = 1.5
# This far behind, JPEG frames are passed over without being decoded.
SKIP_SECONDS_BEHIND = 0.2


class Stream(Connection):
    def __init__(self, address: str) -> None:
        self._connected = monotonic()
        if address.startswith("http") and address.lower().endswith(tuple(PICTURE_SUFFIXES)):
            # Going by the suffix, FFmpeg would need a length, which many cameras do not state. A fragment is not sent.
            address += "#"
        try:
            self._container = av.open(address, options=OPTIONS, timeout=(OPEN_SECONDS, STALL_SECONDS))
        except av.FFmpegError as error:
            raise CameraError(_cause(error)) from None
        stream = self._container.streams.best("video")
        if not isinstance(stream, av.VideoStream) or stream.codec_context is None:
            self.close()
            raise CameraError("it sends no video that can be read")
        stream.codec_context.options = dict(DECODER_OPTIONS)
        self._stream = stream

    def pictures(self) -> Iterator[tuple[Pixels, float]]:
        display = Display(self._stream)
        kind = self._container.format.name
        unstamped = kind in UNSTAMPED_FORMATS or kind.endswith("_pipe")
        try:
            for frame, captured in self._unstamped_frames() if unstamped else self._stamped_frames():
                yield display.show(frame), captured
        except av.FFmpegError as error:
            raise CameraError(_cause(error)) from None

    def _stamped_frames(self) -> Iterator[tuple[av.VideoFrame, float]]:
        clock = StampClock()
        for packet in self._packets():
            for frame in self._decode(packet):
                if frame.time is None:  # as RTSP's first may be
                    continue
                arrived = monotonic()
                captured = clock.captured(frame.time, arrived)
                _require_keeping_up(arrived - captured)
                yield frame, captured

    def _unstamped_frames(self) -> Iterator[tuple[av.VideoFrame, float]]:
        clock = WaitClock(self._connected)
        packets = self._packets()
        # The first picture may be a snapshot's only one, so it is given with its age however long it took.
        for packet in islice(packets, 1):
            yield from ((frame, self._connected) for frame in self._decode(packet))
        may_skip = self._stream.codec_context.name == "mjpeg"
        while True:
            asked = monotonic()
            following = next(packets, None)
            if following is None or not following.size:
                return
            arrived = monotonic()
            captured = clock.captured(asked, arrived)
            if may_skip and asked - captured > SKIP_SECONDS_BEHIND:
                continue
            _require_keeping_up(arrived - captured)
            yield from ((frame, captured) for frame in self._decode(following))

    def _packets(self) -> Iterator["av.Packet[av.stream.Stream]"]:
        """Those of the picture. The sound is read too, or its flow would hide that they have stopped."""
        last = monotonic()
        for packet in self._container.demux():
            if packet.stream is self._stream:
                last = monotonic()
                yield packet
            elif monotonic() - last > STALL_SECONDS:
                raise CameraError("it sends sound alone")

    def _decode(self, packet: "av.Packet[av.stream.Stream]") -> list[av.VideoFrame]:
        try:
            return self._stream.decode(packet)
        except av.InvalidDataError:  # the next key frame mends it
            return []

    def close(self) -> None:
        self._container.close()


def _require_keeping_up(seconds_behind: float) -> None:
    if seconds_behind > MOST_SECONDS_BEHIND:
        raise CameraError("its frames come late: check the network, or lower the camera's resolution")


def _cause(error: av.FFmpegError) -> str:
    """The error's own text holds the whole address."""
    if isinstance(error, av.HTTPUnauthorizedError | av.HTTPForbiddenError):
        return "the login was refused; check the user name and the password"
    if isinstance(error, av.ExitError):
        return "it does not answer in time"
    if isinstance(error, av.InvalidDataError):
        return "what it sends is neither a video nor a picture"
    return f"{error.strerror}; check the address"
