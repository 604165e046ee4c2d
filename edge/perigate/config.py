"""The configuration: one strict TOML file, in which an unknown key is an error."""

import os
import re
import socket
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct, field

from perigate.core.addresses import without_passwords
from perigate.core.errors import SetupError

SYSTEM_FILE = Path("/etc/perigate/perigate.toml")
FILE_VARIABLE = "PERIGATE_CONFIG"
LARGEST_FILE = 1 << 16
# By what shows in a line that is not valid TOML.
REMEDIES = {
    r"^\s*```": "remove the ``` lines",
    r"[\u00a0\u2000-\u200d\u202f\u3000\ufeff]": "the line holds a no-break or invisible space, so type it again",
    r"[\u2018-\u201e]": 'use straight quotes (")',
    r"=\s*(True|False|TRUE|FALSE)\b": "write true or false in lower case",
    r"^\s*\w+\s*=\s*(?!true|false)[A-Za-z/~]": "put text in quotes",
    r"=\s*\d+,\d": "write a decimal point, not a comma",
}

MatcherName = Literal["fused", "embedding", "park", "msift", "pdm"]
Liveness = Literal["off", "blink", "challenge"]
Right = Literal["decisions", "rois", "control"]
Share = Annotated[float, Meta(ge=0, le=1)]
Pin = Annotated[int, Meta(ge=0, le=27)]
Text = Annotated[str, Meta(min_length=1, max_length=1024, pattern=r"^[^\x00]*$")]


class Section(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    pass


class Camera(Section, frozen=True):
    width: Annotated[int, Meta(ge=320, le=4608)] = 2304
    search_width: Annotated[int, Meta(ge=320, le=1920)] = 1152
    frame_rate: Annotated[float, Meta(ge=1, le=120)] = 30
    rotation: Literal[0, 90, 180, 270] = 0
    focus_metres: Annotated[float, Meta(ge=0.1, le=10)] = 0.6
    field_of_view: Annotated[float, Meta(ge=10, le=170)] = 66
    metering: Literal["centre", "spot", "matrix"] = "centre"
    exposure_stops: Annotated[float, Meta(ge=-4, le=4)] = 0
    mains_hertz: Literal[50, 60] | None = None


class Recognition(Section, frozen=True):
    matcher: MatcherName = "fused"
    spectrum: Literal["visible", "nir"] = "visible"
    region: Annotated[int, Meta(ge=1, le=4)] | None = None
    false_accept_rate: Annotated[float, Meta(ge=1e-9, le=0.1)] = 0.001

    @property
    def chosen_region(self) -> int:
        """Smereka and Kumar found the large region best in visible light, and a tight one in near infrared."""
        return self.region or (1 if self.spectrum == "visible" else 3)


class Visits(Section, frozen=True):
    liveness: Liveness = "blink"
    zone: tuple[Share, Share, Share, Share] = (0, 0, 1, 1)
    furthest_metres: Annotated[float, Meta(ge=0.1, le=20)] | None = None
    tries_per_minute: Annotated[int, Meta(ge=1, le=10)] = 4

    def __post_init__(self) -> None:
        if self.zone[0] >= self.zone[2] or self.zone[1] >= self.zone[3]:
            raise ValueError("zone must be [left, top, right, bottom], with left < right and top < bottom")


class Publish(Section, frozen=True):
    bind: Text | None = None
    client_key: Text | None = None
    roi_rate: Annotated[float, Meta(ge=0, le=1000)] | None = None
    expiry_seconds: Annotated[float, Meta(ge=0.1, le=30)] = 2.0
    group_rights: tuple[Right, ...] = ()


class Audit(Section, frozen=True):
    days: Annotated[float, Meta(ge=0.01, le=3650)] = 30


class Door(Section, frozen=True):
    relay_pin: Pin | None = None
    active_high: bool = True
    pulse_seconds: Annotated[float, Meta(ge=0.05, le=30)] = 3.0
    require: Literal["challenge", "blink", "none"] = "challenge"
    lamps: dict[Literal["look_left", "look_right", "blink", "look_ahead", "refused"], Pin] = {}


class View(Section, frozen=True):
    port: Annotated[int, Meta(ge=0, le=65535)] = 8470


def _path(text: str) -> Path:
    return Path(os.path.expanduser(text))  # noqa: PTH111  Path's own raises for an unknown user


def _default_state() -> str:
    return str(Path(os.environ.get("XDG_DATA_HOME") or "~/.local/share", "perigate"))


class Config(Section, frozen=True):
    source: Text = "picamera"
    device: Annotated[str, Meta(min_length=1, max_length=64)] = field(default_factory=socket.gethostname)
    state: Text = field(default_factory=_default_state)
    gallery: Text | None = None
    bundle: Text | None = None
    camera: Camera = Camera()
    recognition: Recognition = Recognition()
    visits: Visits = Visits()
    publish: Publish = Publish()
    audit: Audit = Audit()
    door: Door = Door()
    view: View = View()

    @property
    def state_folder(self) -> Path:
        return _path(self.state)

    @property
    def gallery_file(self) -> Path:
        return _path(self.gallery) if self.gallery else self.state_folder / "gallery.db"

    @property
    def audit_file(self) -> Path:
        return self.gallery_file.with_suffix(".audit.db")

    @property
    def keys_folder(self) -> Path:
        return self.state_folder / "keys"

    @property
    def bundles_folder(self) -> Path:
        return self.state_folder / "bundles"

    @property
    def bundle_folder(self) -> Path | None:
        """The one that is named, or else the one that is installed; None for the shipped one."""
        if self.bundle:
            return _path(self.bundle)
        installed = self.bundles_folder / "current"
        return installed if os.path.lexists(installed) else None

    @property
    def endpoint(self) -> str:
        return self.publish.bind or f"ipc://{self.state_folder.absolute()}/run/events"

    def changed(self, changes: dict[str, Any]) -> "Config":
        """A checked copy. Keys are dotted, such as `visits.liveness`, and None leaves a value as it is."""
        values = msgspec.to_builtins(self)
        for key, value in changes.items():
            if value is not None:
                section, _, name = key.rpartition(".")
                table = values[section] if section else values
                table[name] = str(value) if isinstance(value, Path) else value
        return _checked(values, "bad option")


def config_file(named: Path | None = None) -> Path | None:
    if chosen := named or os.environ.get(FILE_VARIABLE):
        return Path(chosen)
    return SYSTEM_FILE if os.path.exists(SYSTEM_FILE) else None  # noqa: PTH110  Path.exists raises on a closed folder


def load_config(named: Path | None = None) -> Config:
    """The named file, or else $PERIGATE_CONFIG, or else the system's, or else the defaults."""
    path = config_file(named)
    if path is None:
        return Config()
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(LARGEST_FILE + 1)
    except OSError as error:
        raise SetupError(f"{path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise SetupError(f"{path}: not UTF-8 text; save it as UTF-8") from error
    return parse_config(text, str(path))


def parse_config(text: str, origin: str) -> Config:
    if len(text) > LARGEST_FILE:
        raise SetupError(f"{origin}: longer than {LARGEST_FILE} characters")
    try:
        return _checked(tomllib.loads(text), origin)
    except (ValueError, RecursionError) as error:
        cause = without_passwords(str(error))
        raise SetupError(f"{origin}: not valid TOML: {cause}{_remedy(text, cause)}") from None


def _remedy(text: str, cause: str) -> str:
    """For the usual reasons why the line that tomllib names looks right and is not."""
    place = re.search(r"at line (\d+)", cause)
    lines = text.split("\n")
    line = lines[int(place[1]) - 1] if place else lines[-1]
    return next((f"; {remedy}" for sign, remedy in REMEDIES.items() if re.search(sign, line)), "")


def _checked(values: dict[str, Any], origin: str) -> Config:
    try:
        return msgspec.convert(values, Config)
    except msgspec.ValidationError as error:
        cause = without_passwords(str(error)).replace("`$.", "`")
        raise SetupError(f"{origin}: {cause}") from None
