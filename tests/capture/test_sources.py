import struct
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import islice

import cv2
import numpy as np
import pytest

from perigate.capture import live
from perigate.capture.opening import open_source
from perigate.capture.source import Frame
from perigate.core.errors import CameraError, InputError
from support import eventually, free_ports


def write_video(path, images, codec="MJPG"):
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*codec), 25, images[0].shape[1::-1])
    for image in images:
        writer.write(image)
    writer.release()
    return str(path)


def test_a_video_gives_every_frame_with_its_time(tmp_path):
    name = write_video(tmp_path / "ein Tür.avi", [np.full((48, 64, 3), 20 * n, np.uint8) for n in range(10)])
    with open_source(name) as source:
        assert [(round(frame.image.mean() / 20), frame.time) for frame in source] == [(n, n / 25) for n in range(10)]


def test_a_phone_video_is_turned_upright(tmp_path, member, pipeline):
    write_video(tmp_path / "a.mp4", [cv2.rotate(member[:400], cv2.ROTATE_90_COUNTERCLOCKWISE)] * 3, "mp4v")
    data = bytearray((tmp_path / "a.mp4").read_bytes())
    matrix = data.index(b"tkhd") + 44
    data[matrix : matrix + 20] = struct.pack(">5i", 0, 65536, 0, -65536, 0)
    (tmp_path / "phone.MOV").write_bytes(data)
    with open_source(str(tmp_path / "phone.MOV")) as source:
        eyes = pipeline.locator.find(next(iter(source)).image)
    assert eyes.axis.offset_from(pipeline.locator.find(member).axis) < 0.05


def test_a_folder_goes_on_past_a_bad_file(tmp_path, caplog):
    for name in ("1.png", "3.png"):
        cv2.imwrite(str(tmp_path / name), np.zeros((8, 8, 3), np.uint8))
    for name in ("2.png", "Thumbs.db"):
        (tmp_path / name).touch()
    with open_source(str(tmp_path)) as source:
        assert (len(list(source)), source.skipped) == (2, 1)
    assert "2.png" in caplog.text


def test_a_video_that_is_cut_short_is_named(tmp_path, member, caplog):
    write_video(tmp_path / "a.avi", [member] * 20)
    (tmp_path / "a.avi").write_bytes((data := (tmp_path / "a.avi").read_bytes())[: len(data) // 3])
    with open_source(str(tmp_path / "a.avi")) as source:
        assert (0 < len(list(source)) < 10, source.skipped) == (True, 1)
    assert "a.avi: damaged or cut short" in caplog.text


def test_an_empty_video_is_named(tmp_path):
    (tmp_path / "a.mp4").touch()
    with pytest.raises(InputError, match=r"a\.mp4: empty"):
        open_source(str(tmp_path / "a.mp4"))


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
    monkeypatch.setattr(live, "STALL_SECONDS", 1.0)
    monkeypatch.setattr(live, "RECONNECT_SECONDS", 0.05)
    connections = []

    class Camera(BaseHTTPRequestHandler):
        def do_GET(self):
            connections.append(self)
            jpeg = cv2.imencode(".jpg", np.full((48, 64, 3), 100 * min(len(connections), 2), np.uint8))[1].tobytes()
            self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Type: multipart/x-mixed-replace;boundary=b\r\n\r\n")
            part = b"--b\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%b\r\n" % (len(jpeg), jpeg)
            self.wfile.write(300 * part)
            time.sleep(4 if fault == "stalls" else 0)

    with ThreadingHTTPServer(("127.0.0.1", 0), Camera) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        with open_source(f"http://user:secret@127.0.0.1:{server.server_port}/video") as source:
            assert any(frame and frame.image.mean() > 150 for frame in islice(source, 2000))
        server.shutdown()
    assert eventually(lambda: "stopped sending" in caplog.text and "is back" in caplog.text)
    assert "secret" not in caplog.text


def test_a_stream_that_is_not_there_is_named_without_its_password():
    with pytest.raises(CameraError, match=r"cannot open rtsp://127\.0\.0\.1"):
        open_source(f"rtsp://admin:secret@127.0.0.1:{free_ports(1)}/door")
