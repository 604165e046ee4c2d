import re
import shutil
from pathlib import Path

import click
import numpy as np
import pytest
from PIL import Image

from in_process import invoke
from perigate.cli import perigate as commands
from support import cli, json_lines

ROOT = Path(__file__).parents[2]


def test_segment_answers_each_picture_in_order_and_overwrites_nothing(photos, tmp_path, member):
    for name, source in (("a/x.png", "member"), ("b/x.png", "stranger"), ("b/x-2.png", "member"), ("wall.png", "wall")):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        shutil.copy(photos / f"{source}.png", tmp_path / name)
    files = [str(tmp_path / name) for name in ("a/x.png", "missing.jpg", "b/x.png", "wall.png", "b/x-2.png")]
    done = cli("segment", *files, "--out", tmp_path / "out", "--json", status=1)
    lines = json_lines(done.stdout)
    assert [(line["file"], bool(line["eyes"])) for line in lines] == list(
        zip(files, [True, False, True, False, True], strict=True)
    )
    assert [Path(line["labels"]).name for line in lines[::2]] == ["x.labels.png", "x-3.labels.png", "x-2.labels.png"]
    assert [name in line for name, line in zip(("missing.jpg", "wall.png"), done.stderr.splitlines(), strict=True)] == [
        True,
        True,
    ]
    (x, y), (left_x, _) = lines[0]["eyes"]["right"], lines[0]["eyes"]["left"]
    with Image.open(lines[0]["labels"]) as picture:
        assert (picture.mode, picture.size) == ("P", member.shape[1::-1])
        assert np.array(picture)[round(y), round(x)] == 1
    assert x < left_x
    assert (tmp_path / "out/x.overlay.png").exists()


def test_scores_leaves_nan_for_a_picture_without_eyes(photos, tmp_path):
    cli(
        "scores",
        *(photos / f"{name}.png" for name in ("member", "wall", "stranger")),
        "--out",
        tmp_path / "s",
        "--matcher",
        "pdm",
        "--region",
        2,
        status=1,
    )
    scores = np.load(tmp_path / "s")
    assert (np.isnan(scores) == [[0, 1, 0], [1, 1, 1], [0, 1, 0]]).all()
    assert scores[0, 0] > scores[0, 2] == scores[2, 0]


def test_enrol_identify_rename_list_and_remove(photos, tmp_path, clip, member):
    person, mixed = tmp_path / "people" / "Zoë 0042", tmp_path / "mixed"
    shutil.copytree(photos, mixed)
    person.mkdir(parents=True)
    shutil.copy(photos / "member.png", person / "IMG 1.PNG")
    for junk in (person / ".DS_Store", person / "._IMG 1.PNG", person / "Thumbs.db", person.parent / ".DS_Store"):
        junk.write_bytes(b"junk")
    gallery = ["--gallery", tmp_path / "gallery.db"]
    cli("enroll", "--from-folders", person.parent, *gallery)
    cli("rename", "Zoë 0042", "Eileen", *gallery)
    video = clip.add(member, 9).save(tmp_path / "visit.avi")
    visits = [person, video, photos / "stranger.png", mixed, photos / "wall.png", tmp_path / "missing"]
    lines = json_lines(cli("identify", *visits, *gallery, "--json", status=1).stdout)
    assert [line["source"] for line in lines] == list(map(str, visits))
    assert [(line["outcome"], line["person"] or line["reason"]) for line in lines] == [
        ("match", "Zoë 0042"),
        ("match", "Zoë 0042"),
        ("no_match", "unknown"),
        ("no_match", "several_people"),
        ("unusable", "no_eyes"),
        ("unusable", "unreadable"),
    ]
    assert cli("list", *gallery).stdout == "Zoë 0042\tEileen\t1\n"
    assert "'nobody' is not enrolled" in cli("remove", "nobody", "Zoë 0042", *gallery, status=1).stderr
    assert cli("list", *gallery).stdout == ""


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["enroll"], "give PERSON"),
        (["list", "--gallery", "/nowhere/gallery.db"], "no gallery"),
        (["listen", "--config", "/nowhere.toml"], "nowhere.toml"),
        (["listen", "--connect", "tcp://127.0.0.1:21000"], "key"),
        (["run", "--false-accept-rate", "5"], "false_accept_rate"),
        (["run"], "none.avi"),
        (["door"], "relay_pin"),
        (["segment", "a.jpg", "--out", "/dev/null/x"], "/dev/null"),
    ],
)
def test_a_mistake_gets_one_message_and_status_2(words, said):
    done = cli(*words, status=2)
    assert (said in done.stderr, done.stdout) == (True, "")


def test_collect_keeps_varied_pictures_per_person(clip, member, stranger, tmp_path):
    video = clip.add(member, 40).add(stranger, 20).save(tmp_path / "door.avi")
    cli("collect", "--source", video, "--out", tmp_path / "site")
    assert sorted(path.name for path in (tmp_path / "site").glob("*/*")) == ["person1-1.png", "person2-1.png"]


def test_the_demo(tmp_path):
    assert re.findall(r"-> (\w+)", cli("demo", "--out", tmp_path).stdout) == ["match", "not_live", "no_match"]
    assert (tmp_path / "overlay.png").exists()


def test_bench_times_each_stage():
    (stages,) = json_lines(cli("bench", "--frames", 2, "--json").stdout)
    assert {"track", "Hough transform and MRF", "tracked frame"} <= set(stages)


def faults_in(manual):
    """The commands and options that a text shows, and that do not exist."""
    blocks = re.findall(r"^```\w*\n(.*?)^```", manual, re.MULTILINE | re.DOTALL)
    lines = [line for block in blocks for line in re.findall(r"^(?:sudo |\S*/bin/)?perigate ([^\n#|]*)", block, re.M)]
    for line in lines + re.findall(r"`(?:sudo )?perigate ([^`|]*)", manual):
        command, words = commands, line.split()
        while isinstance(command, click.Group) and words and re.fullmatch(r"[a-z][\w-]*", words[0]):
            command = command.get_command(None, words.pop(0))
        if command is None:
            yield line.strip()
            continue
        known = {"--help", *(option for parameter in command.params for option in parameter.opts)}
        yield from (option for option in re.findall(r"--[a-z-]+", line) if option not in known)


def test_the_manual_names_every_command_and_nothing_that_does_not_exist():
    manual = "\n".join(path.read_text() for path in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")])
    assert [name for name in commands.list_commands(None) if f"perigate {name}" not in manual] == []
    assert list(faults_in(manual)) == []


def test_a_command_that_does_not_exist_would_be_noticed_in_the_manual():
    manual = "perigate is fine.\n```sh\nperigate purge\n```\n`perigate keys drop x`, `perigate keys list --out x`"
    assert list(faults_in(manual)) == ["purge", "keys drop x", "--out"]


@pytest.mark.parametrize("words", ["identify", "import", "restore", "bundle install", "enroll 17", "segment --out o"])
def test_an_address_in_place_of_a_file_is_not_repeated(words):
    said = invoke(*words.split(), "rtsp://user:secret@127.0.0.1:1/a", status=2).output
    assert ("secret" in said, "is an address" in said) == (False, True)
