import struct
from fractions import Fraction

import av
import numpy as np
import pytest
from PIL import Image

from perigate.capture.opening import open_source
from perigate.core.errors import InputError
from perigate.core.vocabulary import Reason
from perigate.identity.sampling import sample_looks
from perigate.offline.gathering import gather_looks

STEPS = [np.full((48, 64, 3), 5 * number, np.uint8) for number in range(50)]


def write_video(path, images=STEPS, codec="mpeg4", ticks=None, sound_seconds=0, prepare=lambda _: None, **opening):
    """At 25 ticks a second."""
    with av.open(str(path), "w", **opening) as container:
        stream = container.add_stream(codec, 25, {"qmax": "2"})
        stream.codec_context.height, stream.codec_context.width = images[0].shape[:2]
        stream.codec_context.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        prepare(stream)
        sound = container.add_stream("mp2", 32000, layout="mono") if sound_seconds else None
        for image, tick in zip(images, ticks or range(len(images)), strict=False):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(image), "bgr24")
            frame.pts, frame.time_base = tick, Fraction(1, 25)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
        if sound:
            silence = av.AudioFrame.from_ndarray(np.zeros((1, 32000 * sound_seconds), np.int16), layout="mono")
            silence.sample_rate, silence.pts = 32000, 0
            container.mux(sound.encode(silence) + sound.encode())
    return path


def read(path):
    with open_source(str(path)) as source:
        return list(source), source.skipped


def test_a_video_gives_every_frame_with_its_time(tmp_path):
    frames, skipped = read(write_video(tmp_path / "ein Tür: 1.avi", codec="mjpeg"))
    assert [(round(frame.image.mean() / 5), frame.time) for frame in frames] == [(n, n / 25) for n in range(50)]
    assert skipped == 0


@pytest.mark.parametrize("suffix", ["avi", "mkv", "mp4", "ts"])
def test_a_varying_frame_rate_keeps_its_times_and_is_no_damage(tmp_path, suffix):
    ticks = [*range(10), *range(10, 50, 5)]
    frames, skipped = read(write_video(tmp_path / f"a.{suffix}", ticks=ticks))
    assert ([round(25 * frame.time) for frame in frames], skipped) == (ticks, 0)


@pytest.mark.parametrize("suffix", ["avi", "mkv", "ts"])
def test_sound_that_outlasts_the_picture_is_no_damage(tmp_path, suffix):
    frames, skipped = read(write_video(tmp_path / f"a.{suffix}", sound_seconds=5))
    assert (len(frames), skipped) == (50, 0)


def test_a_video_trimmed_without_encoding_it_again_is_no_damage(tmp_path):
    """The frames from the key frame before the cut stay in the file, before its time 0."""
    frames, skipped = read(write_video(tmp_path / "a.mp4", ticks=range(-30, 20)))
    assert (len(frames), frames[0].time, skipped) == (20, 0, 0)


def test_time_runs_on_through_joined_recordings(tmp_path):
    (tmp_path / "both.ts").write_bytes(2 * write_video(tmp_path / "a.ts").read_bytes())
    frames, skipped = read(tmp_path / "both.ts")
    assert ([round(25 * frame.time) for frame in frames], skipped) == (list(range(100)), 0)


@pytest.mark.parametrize(("aspect", "shape"), [(2, (48, 128)), (Fraction(1, 2), (96, 64))])
def test_oblong_pixels_are_made_square(tmp_path, aspect, shape):
    def prepare(stream):
        stream.codec_context.sample_aspect_ratio = aspect

    frames, _ = read(write_video(tmp_path / "a.mp4", STEPS[:2], prepare=prepare))
    assert frames[1].image.shape[:2] == shape


@pytest.mark.parametrize(
    ("matrix", "shown"),
    [
        ((0, 1, -1, 0), lambda image: np.rot90(image, -1)),
        ((0, -1, 1, 0), np.rot90),
        ((-1, 0, 0, -1), lambda image: np.rot90(image, 2)),
        ((-1, 0, 0, 1), np.fliplr),
    ],
)
def test_a_phone_video_is_turned_upright(tmp_path, matrix, shown):
    image = np.zeros((48, 64, 3), np.uint8)
    image[:16, :32] = 200
    data = bytearray(write_video(tmp_path / "a.mp4", [image] * 2).read_bytes())
    a, b, c, d = (65536 * value for value in matrix)
    struct.pack_into(">5i", data, data.index(b"tkhd") + 44, a, b, 0, c, d)
    (tmp_path / "phone.MOV").write_bytes(data)
    frames, _ = read(tmp_path / "phone.MOV")
    assert np.array_equal(frames[1].image > 100, shown(image) > 100)


@pytest.mark.parametrize("name", ["a.gif", "a.png", "a.webp", "a.avif"])
def test_an_animation_gives_every_frame(tmp_path, name):
    first, *rest = (Image.fromarray(image) for image in STEPS[::10])
    first.save(tmp_path / name, save_all=True, append_images=rest, duration=200)
    frames, skipped = read(tmp_path / name)
    assert [(round(frame.image.mean() / 50), round(5 * frame.time)) for frame in frames] == [(n, n) for n in range(5)]
    assert skipped == 0


@pytest.mark.parametrize("suffix", ["avi", "mkv", "mp4"])
def test_a_video_that_is_cut_short_is_named(tmp_path, caplog, suffix):
    noise = list(np.random.default_rng(0).integers(0, 256, (50, 48, 64, 3), np.uint8))
    options = {"movflags": "faststart"} if suffix == "mp4" else {}
    path = write_video(tmp_path / f"a.{suffix}", noise, container_options=options)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    frames, skipped = read(path)
    assert (15 < len(frames) < 30, skipped) == (True, 1)
    assert f"a.{suffix}: damaged or cut short" in caplog.text


@pytest.mark.parametrize(
    ("name", "content"),
    [("a.mp4", ""), ("notes.txt", "a note\n" * 999), ("list", "ffconcat version 1.0\nfile b.avi\n")],
)
def test_what_is_no_video_is_named(tmp_path, name, content):
    write_video(tmp_path / "b.avi")
    (tmp_path / name).write_text(content)
    with pytest.raises(InputError, match=f"{name}: empty, damaged, or neither"):
        open_source(str(tmp_path / name))


def test_a_folder_plays_all_its_pictures_and_videos_and_goes_on_past_a_bad_one(tmp_path, caplog):
    Image.fromarray(STEPS[0]).save(tmp_path / "1.png")
    write_video(tmp_path / "3.ts")
    write_video(tmp_path / "4.recording", STEPS[:5], format="matroska")
    Image.fromarray(STEPS[0]).save(tmp_path / "5", "JPEG")
    (tmp_path / "2.png").touch()
    (tmp_path / "Thumbs.db").touch()
    (tmp_path / "notes.txt").write_text("a note\n" * 999)
    frames, skipped = read(tmp_path)
    assert (len(frames), skipped) == (57, 1)
    assert min(np.diff([frame.time for frame in frames])) > 0.03
    assert "2.png" in caplog.text


def test_every_recording_in_a_folder_gives_looks(tmp_path, member, pipeline, embedding):
    face = member[:320, :480]
    write_video(tmp_path / "a.ts", [face] * 2)
    write_video(tmp_path / "b.recording", [face] * 2, format="matroska")
    Image.fromarray(face[..., ::-1]).save(tmp_path / "c", "JPEG", quality=95)
    blank = Image.new("RGB", (480, 320))
    blank.save(tmp_path / "d.webp", save_all=True, append_images=[Image.fromarray(face[..., ::-1])], duration=200)
    (tmp_path / "e.mp4").touch()
    looks, refusals = gather_looks(embedding, pipeline, [tmp_path])
    assert [path.name for path in looks.values()] == ["a.ts", "b.recording", "c", "d.webp"]
    assert ["e.mp4" in refusal for refusal in refusals] == [True]
    sample = sample_looks(pipeline, tmp_path, 16, id)
    assert (len(sample.looks), sample.faults[Reason.UNREADABLE]) == (4, 1)
