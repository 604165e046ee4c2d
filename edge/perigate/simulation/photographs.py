"""Two public-domain photographs that matplotlib and scikit-image ship."""

from importlib.resources import files
from pathlib import Path

from perigate.capture.pictures import read_picture
from perigate.core.arrays import Pixels


def astronaut() -> Pixels:
    """Eileen Collins, by NASA."""
    return read_picture(Path(str(files("skimage")), "data", "astronaut.png"))


def admiral() -> Pixels:
    """Grace Hopper, by the US Navy."""
    return read_picture(Path(str(files("matplotlib")), "mpl-data", "sample_data", "grace_hopper.jpg"))
