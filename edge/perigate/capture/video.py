"""A video file or an animation. It drops no frame."""

import logging
from collections.abc import Iterator
from pathlib import Path

import av
from av.container import InputContainer
from av.stream import Disposition

from perigate.capture.display import DECODER_OPTIONS, Display
from perigate.capture.pictures import check_size
from perigate.capture.source import USUAL_FRAME_RATE, Frame, Source
from perigate.core.errors import InputError

log = logging.getLogger(__name__)
# Left to itself, FFmpeg also plays text files, and playlists that name other files and hosts.
CONTAINERS = (
    "apng,asf,avi,dhav,dv,flv,gif,h264,hevc,ivf,jpeg_pipe,m4v,matroska,mjpeg,mov,mpeg,mpegts,mpegvideo,mpjpeg,mxf,nut,"
    "obu,ogg,rm,webp_anim,yuv4mpegpipe"
)
# A file is cut short if it ends before this share of its stated length, less the seconds that a last frame may last.
LEAST_SHARE, LAST_FRAME_SECONDS = 0.9, 0.2


def _open(path: Path) -> tuple[InputContainer, av.VideoStream]:
    try:
        # An absolute path cannot be mistaken for a URL.
        container = av.open(
            str(path.absolute()), options=DECODER_OPTIONS, container_options={"format_whitelist": CONTAINERS}
        )
    except (FileNotFoundError, PermissionError) as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except av.FFmpegError as error:
        raise InputError(f"{path}: empty, damaged, or neither a picture nor a video") from error
    stream = container.streams.best("video")
    if not isinstance(stream, av.VideoStream) or Disposition.attached_pic in stream.disposition:
        container.close()
        raise InputError(f"{path}: holds no video")
    return container, stream


def holds_video(path: Path) -> bool:
    try:
        container, _ = _open(path)
    except InputError:
        return False
    container.close()
    return True


class Video(Source):
    """Frames at the times that the file gives them, from 0. Damage is logged and counted, and the rest goes on."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._container, self._stream = _open(path)
        try:
            self._decoded = self._decode()
            self._first = self._start()
        except InputError:
            self.close()
            raise

    def _start(self) -> av.VideoFrame:
        codec = self._stream.codec_context
        if codec is None:
            raise InputError(f"{self._path}: its kind of video cannot be read; export it as H.264")
        check_size(self._path, codec.width, codec.height)
        codec.options = dict(DECODER_OPTIONS)
        first = next(self._decoded, None)
        if first is None:
            raise InputError(f"{self._path}: damaged, or too large: no frame can be read")
        return first

    def __iter__(self) -> Iterator[Frame]:
        display = Display(self._stream)
        rate = float(self._stream.guessed_rate or 0)
        usual_step = 1 / (rate if 1 <= rate <= 240 else USUAL_FRAME_RATE)
        time, origin = 0.0, self._stamp(self._first) or 0.0
        yield Frame(display.show(self._first), time)
        for decoded in self._decoded:
            stamp = self._stamp(decoded)
            if stamp is not None and stamp - origin > time:
                time = stamp - origin
            else:  # a raw stream has no stamps, and those of joined recordings start again
                time += usual_step
                origin = origin if stamp is None else stamp - time
            yield Frame(display.show(decoded), time)

    def _stamp(self, frame: av.VideoFrame) -> float | None:
        ticks, tick = frame.best_effort_timestamp, self._stream.time_base
        return None if ticks is None else ticks * tick.numerator / tick.denominator

    def _decode(self) -> Iterator[av.VideoFrame]:
        count, end = 0, 0.0
        damaged = last_is_partial = False
        try:
            # The sound is read too, since the stated length is that of the longest track.
            for packet in self._container.demux():
                if packet.size:
                    last_is_partial = packet.is_corrupt
                    end = max(end, _end_of(packet))
                if packet.stream is not self._stream:
                    continue
                try:
                    frames = self._stream.decode(packet)
                except av.InvalidDataError:
                    damaged = count > 0  # a recording may well begin between two key frames
                    continue
                count += len(frames)
                yield from frames
        except av.FFmpegError:
            damaged = True
        if count and (damaged or last_is_partial or self._is_early(end)):
            log.warning("%s: damaged or cut short; %d frames could be read", self._path, count)
            self.skipped += 1

    def _is_early(self, end: float) -> bool:
        if self._container.duration_estimation_method != "stream":  # the length is only FFmpeg's guess
            return False
        stated = (self._container.duration or 0) / av.time_base
        return end < LEAST_SHARE * stated - LAST_FRAME_SECONDS

    def close(self) -> None:
        self._container.close()


def _end_of(packet: "av.Packet[av.stream.Stream]") -> float:
    ticks = (packet.pts or packet.dts or 0) + (packet.duration or 0)
    return ticks * float(packet.time_base)
