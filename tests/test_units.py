"""What the manual promises of the Pi's units. scripts/debian.sh runs the install script itself."""

import re
from pathlib import Path

import pytest

SYSTEMD = Path(__file__).parents[1] / "systemd"


def settings(name):
    return (SYSTEMD / name).read_text().splitlines()


@pytest.mark.parametrize("name", ["perigate.service", "perigate-door.service"])
def test_the_units_reach_each_other_over_tcp_and_nothing_else(name):
    rules = [line for line in settings(name) if line.startswith("IPAddress")]
    assert rules == ["IPAddressDeny=any", "IPAddressAllow=localhost"]


def test_the_service_may_lock_all_its_memory():
    assert "LimitMEMLOCK=infinity" in settings("perigate.service")


def test_the_configuration_is_never_open_to_other_users():
    lines = [line for line in settings("install.sh") if line.endswith("/etc/perigate/perigate.toml")]
    assert re.findall(r"(?:install -D -m|chmod) (\d+)", "\n".join(lines)) == ["640", "640"]
