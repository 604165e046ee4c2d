"""Times each feature through each interface, on small and large inputs. Run it on an idle machine.

python benchmarks/speed.py DATASET [--peers PYTHON]
"""

import os
import subprocess
import sys
import tempfile
import time
import urllib.request
from pathlib import Path
from statistics import median

from common import bundle, embedding, faces_of, options, pipeline, run_parts, show  # isort: skip

import cv2
import numpy as np

import perigate
from perigate.capture.pictures import read_picture
from perigate.capture.source import Frame, Playback
from perigate.gallery.store import StoredLook
from perigate.identity.identifier import Identifier
from perigate.identity.looks import make_look
from perigate.identity.migration import migrate
from perigate.protocol.client import Control
from perigate.protocol.requests import ListPeople
from perigate.recognise.embedding import unit
from perigate.simulation.clips import Clip

COMMAND, CORES = [sys.executable, "-m", "perigate"], os.sched_getaffinity(0)
PEERS = {
    "mediapipe": """
import mediapipe
work = mediapipe.solutions.face_mesh.FaceMesh(refine_landmarks=True).process
""",
    "dlib": """
import dlib, face_recognition_models as files
find, align = dlib.get_frontal_face_detector(), dlib.shape_predictor(files.pose_predictor_five_point_model_location())
network = dlib.face_recognition_model_v1(files.face_recognition_model_location())
def work(frame):
    small = cv2.resize(frame, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    for box in list(find(small, 0))[:1]:
        network.compute_face_descriptor(small, align(small, box))
""",
}
TIMING = """
import cv2, statistics, sys, time
video, times = cv2.VideoCapture(sys.argv[1]), []
while (frame := video.read()[1]) is not None and sum(times) < 5:
    start = time.perf_counter()
    work(cv2.cvtColor(frame, cv2.COLOR_BGR2RGB))
    times.append(time.perf_counter() - start)
print(1000 * statistics.mean(times[10:]))
"""


def milliseconds(work, repeats: int = 9) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(1000 * (time.perf_counter() - start))
    return median(times)


def command(*words: object) -> None:
    done = subprocess.run([*COMMAND, *map(str, words)], capture_output=True, text=True, check=False)
    if done.returncode > 1:
        sys.exit(done.stderr)


def frame_times(frames) -> np.ndarray:
    """The loop's own time for each frame, without that of making or decoding it."""
    times = []

    def timed():
        for frame in frames:
            start = time.perf_counter()
            yield frame
            times.append(1000 * (time.perf_counter() - start))

    with perigate.Service(config) as service:
        service.run(Playback(timed()))
    return np.array(times)


def visits(size: tuple[int, int], people: int) -> Clip:
    clip = Clip(pipeline.locator, size, size[0] / 10)
    for face in members[:people]:
        clip.add(read_picture(face.path), 60, range(30, 34))
    return clip


def time_frames() -> None:
    for size in ((640, 480), (1280, 720), (2304, 1296), (4608, 2592)):
        clip = visits(size, 8 if size[0] <= 1280 else 2)
        times, image = frame_times(clip), next(iter(clip)).image
        fresh = milliseconds(lambda image=image: embedding.describe(pipeline.analyse(image).rois))
        empty = frame_times(Frame(np.ascontiguousarray(image[::-1]), n / 30) for n in range(90))
        show(
            f"loop at {size[0]}x{size[1]}",
            mean_ms=times.mean(),
            worst_ms=times.max(),
            no_history_ms=fresh,
            empty_scene_core_share=empty.mean() * 30 / 1000,
        )


def time_peers() -> None:
    video, rounds = visits((1280, 720), 8).save(folder / "visits.avi"), []
    for _ in range(3):
        times = {"perigate": frame_times(perigate.open_source(str(video))).mean()}
        for name, script in PEERS.items() if options.peers else ():
            done = subprocess.run([options.peers, "-c", script + TIMING, video], capture_output=True, check=True)
            times[name] = float(done.stdout)
        rounds.append(times)
    show("a frame of one video", **{f"{name}_ms": median(each[name] for each in rounds) for name in rounds[0]})


def time_large_gallery() -> None:
    seen, path = pipeline.analyse(read_picture(members[0].path)), folder / "large.db"
    look = make_look(embedding, seen)
    with perigate.Gallery(path, create=True) as gallery, gallery.transaction():
        migrate(gallery, bundle)
        for number, template in enumerate(unit(np.random.default_rng(0).standard_normal((10_000, len(look.template))))):
            gallery.add(str(number), None, [StoredLook(look.crop, look.landmarks, template)])
    start = time.perf_counter()
    with perigate.Gallery(path) as gallery:
        identifier = Identifier(bundle, gallery, config.recognition)
        opening, looks = 1000 * (time.perf_counter() - start), [identifier.describe(seen)]
        decision, removal = (
            milliseconds(lambda: identifier.identify(looks, 4)),
            milliseconds(lambda: gallery.remove("7"), 1),
        )
    enrol = milliseconds(lambda: command("enroll", "new", members[0].path, "--gallery", path), 1)
    show(
        "gallery of 10,000",
        open_ms=opening,
        decision_ms=decision,
        remove_ms=removal,
        enroll_command_ms=enrol,
        list_command_ms=milliseconds(lambda: command("list", "--gallery", path), 1),
    )


def time_commands() -> None:
    show(
        "start",
        help_ms=milliseconds(lambda: command("--help")),
        first_frame_ms=milliseconds(lambda: command("run", "--source", members[0].path), 3),
    )
    cv2.imwrite(str(folder / "12mp.jpg"), next(iter(visits((4000, 3000), 1))).image)
    show(
        "segment one picture",
        **{
            f"{name}_ms": milliseconds(lambda p=path: command("segment", p, "--out", folder / "out"), 3)
            for name, path in (("small", members[0].path), ("12_megapixel", folder / "12mp.jpg"))
        },
    )
    for matcher in ("fused", "park", "msift", "pdm"):
        show(
            f"scores of 1,000 pictures, {matcher}",
            seconds=milliseconds(
                lambda m=matcher: command("scores", *thousand, "--out", folder / "s.npy", "--matcher", m), 1
            )
            / 1000,
        )
    for name, words in {
        "segment": ["--out", folder / "out"],
        "scores": ["--out", folder / "s.npy"],
        "identify": [],
    }.items():
        seconds = []
        for cores in (1, 2):
            os.sched_setaffinity(0, sorted(CORES)[:cores])
            seconds.append(milliseconds(lambda n=name, o=words: command(n, *thousand, *o), 1) / 1000)
        show(
            f"{name}, 1,000 pictures",
            one_core_seconds=seconds[0],
            two_cores_seconds=seconds[1],
            gain=seconds[0] / seconds[1],
        )


def time_service() -> None:
    """Needs the video of `time_peers` and the gallery of `time_large_gallery`."""

    def start(*words: object) -> subprocess.Popen:
        return subprocess.Popen(
            [*COMMAND, *map(str, words)], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
        )

    service, view, delays = (
        start("run", "--source", folder / "visits.avi", "--realtime", "--gallery", folder / "large.db"),
        start("view", "--port", 0),
        [],
    )
    page, token = view.stdout.readline().strip().split("#")
    with perigate.Subscriber(topics=["roi"]) as subscriber, Control() as control:
        while len(delays) < 300:
            delays.append(-1000 * (subscriber.receive(30).message.captured_at - time.time()))
        state = urllib.request.Request(page + "api/state", headers={"Authorization": f"Bearer {token}"})
        asking = {
            "page_state_ms": lambda: urllib.request.urlopen(state).read(),
            "list_10000_ms": lambda: control.send(ListPeople()),
        }
        figures = {name: milliseconds(work) for name, work in asking.items()}
    listen = milliseconds(lambda: command("listen", "--topic", "preview", "--count", 1), 1)
    peak = next(line for line in Path(f"/proc/{service.pid}/status").read_text().splitlines() if "VmHWM" in line)
    show(
        "service",
        capture_to_subscriber_ms=median(delays),
        listen_to_first_message_ms=listen,
        peak_mb=int(peak.split()[1]) / 1024,
        **figures,
    )
    for process in (service, view):
        process.terminate()
        process.communicate()


with tempfile.TemporaryDirectory() as name:
    folder = Path(name)
    (folder / "perigate.toml").write_text(f'state = "{folder}"')
    os.environ["PERIGATE_CONFIG"] = str(folder / "perigate.toml")
    config = perigate.load_config()
    members = [face for face in faces_of("london") if face.session == "neutral_front"]
    thousand = [face.path for face in faces_of("muct") + faces_of("georgia-tech")][:1000]
    for face in members:
        perigate.enroll(face.person, [face.path], config)
    os.sched_setaffinity(0, {min(CORES)})
    run_parts(time_frames, time_peers, time_large_gallery)
    os.sched_setaffinity(0, CORES)
    run_parts(time_commands, time_service)
