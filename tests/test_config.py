import re
from contextlib import suppress
from pathlib import Path

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from perigate.config import Config, load_config, parse_config
from perigate.core.errors import SetupError

ROOT = Path(__file__).parents[1]
SECTIONS = {
    field.name: field.type for field in msgspec.structs.fields(Config) if hasattr(field.type, "__struct_fields__")
}
KEYS = [name for name in Config.__struct_fields__ if name not in SECTIONS] + [
    f"{section}.{name}" for section, kind in SECTIONS.items() for name in kind.__struct_fields__
]


def test_the_defaults_are_safe():
    config = Config()
    assert (config.visits.liveness, config.door.require, config.door.relay_pin) == ("blink", "challenge", None)
    assert config.endpoint.startswith("ipc://")


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ('[visits]\nlivenes = "off"', "livenes"),
        ('[visits]\nliveness = "of"', "visits.liveness"),
        ("[recognition]\nfalse_accept_rate = nan", "false_accept_rate"),
        ("[visits]\nzone = [0.9, 0, 0.1, 1]", "zone"),
        ('[door]\nactive_high = "false"', "active_high"),
        ("source = picamera", "put text in quotes"),
        ("\nsource = \u201cpicamera\u201d\n", "line 2.*straight quotes"),
        ('source =\u00a0"picamera"', "no-break"),
        ("```toml\n[door]\n```", "remove the ```"),
        ("[door]\nactive_high = False", "lower case"),
        ("[camera]\nfocus_metres = 0,6", "decimal point"),
        ("#" * 70000, "longer"),
    ],
)
def test_a_mistake_is_named(text, named):
    with pytest.raises(SetupError, match=named):
        parse_config(text, "file")


@pytest.mark.parametrize(
    "text",
    [
        "source = URL",
        'source = ["URL"]',
        'sorce = "URL"',
        '"URL" = 1',
        '[visits]\nliveness = "URL"',
        '["URL"]\n["URL"]',
        'source = "URL' + "x" * 2000 + '"',
    ],
)
def test_a_mistake_does_not_repeat_a_password(text):
    with pytest.raises(SetupError) as caught:
        parse_config(text.replace("URL", "rtsp://admin:secret@camera/?pwd=secret"), "file")
    assert "secret" not in str(caught.value)


def test_files_as_windows_saves_them(tmp_path):
    text = 'device = "Tür"\r\n[audit]\r\ndays = 7\r\n'
    (tmp_path / "a.toml").write_bytes(text.encode("utf-8-sig"))
    assert (load_config(tmp_path / "a.toml").device, load_config(tmp_path / "a.toml").audit.days) == ("Tür", 7)
    (tmp_path / "a.toml").write_bytes(text.encode("utf-16"))
    with pytest.raises(SetupError, match="UTF-8"):
        load_config(tmp_path / "a.toml")


@given(
    st.sampled_from(KEYS),
    st.text(max_size=12) | st.sampled_from(["-1", "1e999", "[]", "{}", "true", '""', "1979-05-27"]),
)
def test_any_value_gives_a_configuration_or_a_message(key, value):
    with suppress(SetupError):
        assert parse_config(f"{key} = {value}", "file").endpoint


def test_the_pi_example_is_valid_and_uses_the_challenge():
    text = re.sub(r"^# (\w+ = )", r"\1", (ROOT / "systemd/perigate.toml").read_text(), flags=re.MULTILINE)
    config = parse_config(text, "example")
    assert (config.visits.liveness, config.door.relay_pin) == ("challenge", 17)


def test_every_key_is_in_the_manual():
    manual = (ROOT / "docs/configuration.md").read_text()
    assert [key for key in KEYS if f"`{key}`" not in manual] == []
