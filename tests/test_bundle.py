import json
import os
import subprocess
import sys

import pytest

from perigate.bundle import MANIFEST, REFINER, Bundle
from perigate.core.errors import SetupError


@pytest.fixture
def copy(tmp_path):
    Bundle.load().save(tmp_path / "bundle", "")
    return tmp_path / "bundle"


def test_a_saved_bundle_is_the_same_and_small(copy):
    assert Bundle.load(copy).id == Bundle.load().id
    assert sum(path.stat().st_size for path in copy.iterdir()) < 20e6


@pytest.mark.parametrize("name", [REFINER, MANIFEST])
def test_damage_is_named(copy, name):
    (copy / name).write_bytes((copy / name).read_bytes()[:-9])
    with pytest.raises(SetupError, match=f"{name} is damaged"):
        Bundle.load(copy)


def test_a_huge_part_is_refused_unread(copy):
    os.truncate(copy / REFINER, 5 * 10**9)
    with pytest.raises(SetupError, match="larger than"):
        Bundle.load(copy)


def test_a_newer_format_is_refused(copy):
    (copy / MANIFEST).write_text(json.dumps({"format": 3}))
    with pytest.raises(SetupError, match="newer"):
        Bundle.load(copy)


def test_the_device_code_loads_no_training_library_and_turns_telemetry_off(monkeypatch):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY")
    script = """
import os, sys, perigate
assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"
perigate.Subscriber
assert not {"numpy", "numba", "onnxruntime"} & set(sys.modules)
[getattr(perigate, name) for name in perigate.__all__]
assert not {"perigate_training", "sklearn", "torch", "matplotlib"} & set(sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
