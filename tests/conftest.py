import os
import shutil
import tempfile
from pathlib import Path

# Every kernel runs with bounds checks here, and so needs a cache of its own. Both must be set before numba loads.
os.environ |= {
    "NUMBA_BOUNDSCHECK": "1",
    "NUMBA_CACHE_DIR": str(Path(__file__).parents[1] / ".pytest_cache" / "numba"),
    "OPENBLAS_NUM_THREADS": "1",
    "ORT_DISABLE_TELEMETRY": "1",
}

import pytest
from hypothesis import settings

import perigate
from perigate.capture.pictures import encode_picture
from perigate.recognise.matchers import default_matcher
from perigate.service.warmup import warm_up
from perigate.simulation.clips import Clip
from perigate.simulation.photographs import admiral, astronaut

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")
DATA = Path(os.environ.get("PERIGATE_DATA", Path(__file__).parents[2] / "shared" / "data"))


@pytest.fixture(scope="session")
def data():
    if not DATA.is_dir():
        pytest.skip("the research data is not here; set PERIGATE_DATA")
    return DATA


@pytest.fixture(scope="session")
def bundle():
    return perigate.Bundle.load()


@pytest.fixture(scope="session")
def pipeline(bundle):
    pipeline = perigate.Pipeline(bundle)
    warm_up(pipeline)
    return pipeline


@pytest.fixture(scope="session")
def embedding(bundle):
    return default_matcher(bundle)


@pytest.fixture(scope="session")
def member():
    return astronaut()


@pytest.fixture(scope="session")
def stranger():
    return admiral()


@pytest.fixture(scope="session")
def photos(tmp_path_factory, member, stranger):
    folder = tmp_path_factory.mktemp("photos")
    for name, image in {"member": member, "stranger": stranger, "wall": member[300:, :]}.items():
        (folder / f"{name}.png").write_bytes(encode_picture(image))
    return folder


@pytest.fixture
def clip(pipeline):
    return Clip(pipeline.locator, (480, 360), 90)


@pytest.fixture(autouse=True)
def config(monkeypatch):
    """A state folder with a path short enough for sockets. Commands find it too, and never the machine's own."""
    folder = Path(tempfile.mkdtemp(prefix="pg", dir="/tmp"))
    (folder / "perigate.toml").write_text(f'state = "{folder}"\ndevice = "test"\nsource = "{folder}/none.avi"\n')
    monkeypatch.setenv("PERIGATE_CONFIG", str(folder / "perigate.toml"))
    yield perigate.load_config()
    shutil.rmtree(folder)


@pytest.fixture
def enrolled(config, photos, pipeline):
    assert perigate.enroll("17", [photos / "member.png"], config, name="Eileen").looks == 1
    return config
