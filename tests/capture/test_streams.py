"""Against cameras served from this process."""

import io
import socket
import subprocess
import sys
import threading
import time
import traceback
from contextlib import contextmanager, suppress
from fractions import Fraction
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count, islice
from socketserver import StreamRequestHandler

import av
import cv2
import numpy as np
import pytest

from perigate.capture import feed, live, stream
from perigate.capture.clocks import StampClock, WaitClock
from perigate.capture.opening import open_source
from perigate.capture.pictures import encode_picture
from perigate.capture.source import Frame
from perigate.core.addresses import public_name
from perigate.core.errors import CameraError, PerigateError
from perigate.locate.tracker import Tracker

MJPEG_HEADER = b"HTTP/1.0 200 OK\r\nContent-Type: multipart/x-mixed-replace;boundary=b\r\n\r\n"


@pytest.fixture(autouse=True)
def quick_reconnection(monkeypatch):
    monkeypatch.setattr(feed, "RECONNECT_SECONDS", 0.05)


@contextmanager
def serving(handler):
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@contextmanager
def watching(answer, path="video"):
    """`answer(send, number)` serves each connection, numbered from 0."""
    numbers = count()

    class Camera(BaseHTTPRequestHandler):
        def do_GET(self):
            assert self.path == f"/{path}"
            with suppress(ConnectionError):
                answer(self.wfile.write, next(numbers))

    with serving(Camera) as host, open_source(f"http://user:secret@{host}/{path}") as source:
        yield islice(source, 400)


def grey(level):
    return np.full((48, 64, 3), level, np.uint8)


def part(image):
    jpeg = encode_picture(image, ".jpg")
    return b"--b\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%b\r\n" % (len(jpeg), jpeg)


def transport_stream(images):
    """The bytes of each frame, stamped 40 ms apart."""
    out, pieces = io.BytesIO(), []
    with av.open(out, "w", "mpegts", container_options={"flush_packets": "1", "omit_video_pes_length": "0"}) as file:
        video = file.add_stream("libx264", 25, {"tune": "zerolatency", "preset": "ultrafast", "qp": "10", "g": "1"})
        video.codec_context.height, video.codec_context.width = images[0].shape[:2]
        for number, image in enumerate(images):
            frame = av.VideoFrame.from_ndarray(image, "bgr24")
            frame.pts, frame.time_base = number, Fraction(1, 25)
            start = out.tell()
            file.mux(video.encode(frame))
            pieces.append(out.getvalue()[start:])
    return pieces


def send_paced(send, pieces, seconds=0.04):
    start = time.monotonic()
    for number, piece in enumerate(pieces):
        time.sleep(max(start + number * seconds - time.monotonic(), 0))
        send(piece)


def test_a_live_source_gives_only_the_newest_frame_and_then_its_error():
    go, done = threading.Event(), threading.Event()

    def produce(_):
        yield Frame(None, 0)
        go.wait()
        yield from (Frame(None, number) for number in range(1, 100))
        done.set()
        raise CameraError("gone")

    with live.Newest(produce) as source:
        frames = iter(source)
        assert next(filter(None, frames)).time == 0
        assert next(frames) is None
        go.set()
        done.wait()
        assert next(frames).time == 99
        with pytest.raises(CameraError, match="gone"):
            list(frames)


@pytest.mark.parametrize("fault", ["stalls", "vanishes"])
def test_a_stream_is_picked_up_again(monkeypatch, caplog, fault):
    monkeypatch.setattr(stream, "STALL_SECONDS", 1.0)

    def answer(send, number):
        send(MJPEG_HEADER)
        send_paced(send, [part(grey(200 if number else 100))] * (50 if number else 8))
        time.sleep(3 if fault == "stalls" else 0)

    with watching(answer) as frames:
        assert any(frame and frame.image.mean() > 150 for frame in frames)
    assert "stopped sending" in caplog.text
    assert "is back" in caplog.text
    assert "secret" not in caplog.text


@pytest.mark.parametrize("kind", ["mjpeg", "h264"])
@pytest.mark.parametrize("held_seconds", [0.8, 1.8])
def test_frames_that_were_held_up_do_not_pass_for_new(kind, held_seconds):
    """The network stalls after 15 frames, and then delivers what it held. A frame's brightness is its number."""
    images = [grey(3 * number) for number in range(20)]
    header = MJPEG_HEADER if kind == "mjpeg" else b"HTTP/1.0 200 OK\r\n\r\n"
    pieces = [part(image) for image in images] if kind == "mjpeg" else transport_stream(images)
    started = []

    def answer(send, number):
        if number:
            send(MJPEG_HEADER)
            send_paced(send, [part(grey(255))] * 50)
            return
        send(header)
        started.append(time.monotonic())
        send_paced(send, pieces[:15])
        time.sleep(held_seconds)
        send(b"".join(pieces[15:]))
        time.sleep(0.2)

    understated = []
    with watching(answer) as frames:
        for frame in filter(None, frames):
            if frame.image.mean() > 250:
                break
            understated.append(frame.captured - (started[0] + round(frame.image.mean() / 3) / 25))
    assert frame.image.mean() > 250
    assert max(understated) < 0.5


def test_a_stamped_frame_is_dated_by_the_quickest_one():
    clock = StampClock()
    arrivals = {7.0: 100.3, 7.1: 100.31, 7.2: 100.32, 7.3: 100.5, 7.4: 103.6}
    dates = [clock.captured(stamp, arrived) for stamp, arrived in arrivals.items()]
    assert dates == pytest.approx([100.3, 100.31, 100.32, 100.42, 100.52], abs=0.01)


def test_a_camera_whose_clock_runs_slow_does_not_grow_late():
    clock = StampClock()
    assert max(second - clock.captured(second * 0.9998, second) for second in range(0, 86400, 60)) < 0.01


def test_an_unstamped_frame_is_as_old_as_the_last_wait():
    clock = WaitClock(connected=10)
    reads = [(10.5, 10.5), (10.6, 10.64), (10.65, 13.65), (13.66, 13.66), (13.67, 13.7)]
    assert [clock.captured(*read) for read in reads] == [10, 10.6, 10.65, 10.65, 13.67]


def test_a_frozen_stream_grows_old_and_then_gives_no_frames_until_it_moves(monkeypatch, caplog):
    monkeypatch.setattr(feed, "FROZEN_SECONDS", 0.3)
    thawed = threading.Event()

    def answer(send, _):
        send(MJPEG_HEADER)
        send_paced(send, (part(grey(200 if thawed.is_set() else 100)) for _ in range(500)), 0.02)

    with watching(answer) as frames:
        dates = set()
        for frame in frames:
            if frame:
                dates.add(frame.captured)
            elif "is frozen" in caplog.text:
                break
        assert (len(dates), list(islice(frames, 2))) == (1, [None, None])
        thawed.set()
        assert next(filter(None, frames)).image.mean() > 150


@pytest.mark.parametrize("path", ["snapshot.jpg", "snapshot.jpg?channel=1", "snapshot?file=a.JPG", "cgi-bin/snapshot"])
@pytest.mark.parametrize("states_length", [True, False])
def test_a_snapshot_address_is_asked_again_at_once(monkeypatch, caplog, path, states_length):
    monkeypatch.setattr(feed, "RECONNECT_SECONDS", 1000)

    def answer(send, number):
        jpeg = encode_picture(np.random.default_rng(number).integers(0, 256, (240, 320, 3), np.uint8), ".jpg")
        length = b"Content-Length: %d\r\n" % len(jpeg) if states_length else b""
        send(b"HTTP/1.0 200 OK\r\nContent-Type: image/jpeg\r\n%b\r\n%b" % (length, jpeg))

    with watching(answer, path) as frames:
        pictures = [frame.image for frame in islice(filter(None, islice(frames, 40)), 3)]
    assert [picture[-8:].std() > 30 for picture in pictures] == [True] * 3  # each whole, down to its last rows
    assert not caplog.text


@pytest.mark.parametrize("kind", ["mjpeg", "h264"])
def test_a_stream_that_changes_size_is_not_squeezed(member, pipeline, kind):
    before, after = cv2.resize(member[:288, :512], (384, 216)), np.ascontiguousarray(member[:400, :400])

    def answer(send, _):
        if kind == "mjpeg":
            send(MJPEG_HEADER)
            send_paced(send, [part(before)] * 10 + [part(after)] * 50)
        else:
            send(b"HTTP/1.0 200 OK\r\n\r\n")
            send_paced(send, transport_stream([before] * 10) + transport_stream([after] * 25))

    tracker = Tracker(pipeline.locator)
    expected = pipeline.locator.find(after).axis
    with watching(answer) as frames:
        for frame in filter(None, frames):
            sighting = tracker.follow(frame)
            if frame.image.shape == after.shape and sighting:
                break
    assert sighting.eyes.axis.offset_from(expected) < 0.05


@pytest.mark.parametrize(
    "address",
    [
        "rtsp://admin:secret@HOST/door",
        "rtsp://HOST/user=admin&password=secret",
        "http://HOST/?user=admin@b.c&pwd=secret",
        "RTSP://admin:secret@HOST",
        "rtmp://admin:secret@HOST/live/secret",
        " https://admin:se@cret@HOST#secret",
    ],
)
def test_a_stream_that_is_not_there_is_named_by_scheme_host_and_port(capfd, address):
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        host = f"127.0.0.1:{unanswered.getsockname()[1]}"
        with pytest.raises(CameraError, match=f"^cannot open [a-z]+://{host}: Connection refused") as caught:
            open_source(address.replace("HOST", host))
    shown = "".join([*traceback.format_exception(caught.value), *capfd.readouterr()])
    assert "cret" not in shown
    assert "admin" not in shown


@pytest.mark.parametrize(
    "address",
    [
        "rtsp://admin:12/secret@camera/door",
        "rtsp://admin:x@secret/y@camera",
        "rtsp://admin:secret?@camera",
        "rtsp://admin:secret",
        "http://camera&pwd=secret",
    ],
)
def test_an_address_whose_host_is_unclear_is_hidden(address):
    assert public_name(address) == address[:7] + "(hidden)"


@pytest.mark.parametrize(
    "address",
    ["rtsp:/admin:secret@camera", "rtsp//camera/secret", "admin:secret@camera/a.jpg", "rstp://admin:secret@camera"],
)
def test_a_mistyped_address_is_not_repeated(address):
    with pytest.raises(PerigateError) as caught:
        open_source(address)
    assert "secret" not in str(caught.value)


@pytest.mark.parametrize("scheme", ["http", "rtsp"])
def test_a_refused_login_is_named(scheme):
    class Camera(StreamRequestHandler):
        def handle(self):
            number = b""
            for line in self.rfile:
                if line.startswith(b"CSeq"):
                    number = line
                elif not line.strip():
                    status = b"%b/1.0 401 Unauthorized\r\n" % scheme.upper().encode()
                    self.wfile.write(status + number + b'WWW-Authenticate: Basic realm="door"\r\n\r\n')

    with serving(Camera) as host, pytest.raises(CameraError, match=f"{host}: the login was refused"):
        open_source(f"{scheme}://admin:secret@{host}/door")


def test_pictures_and_camera_modules_do_without_pyav():
    program = "import sys, perigate.capture.opening; sys.exit('av' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0
