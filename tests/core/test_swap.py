import ctypes
import resource
from unittest.mock import Mock

import pytest
from click.testing import CliRunner

from perigate.cli import perigate
from perigate.core.swap import keep_out_of_swap


@pytest.fixture
def libc(monkeypatch):
    """A stand-in, since the tests may not lift the limit on locked memory, nor should they lock their own."""
    libc = Mock()
    libc.mlockall.return_value = 0
    real = ctypes.CDLL
    monkeypatch.setattr(ctypes, "CDLL", lambda name, *words, **keys: real(name, *words, **keys) if name else libc)
    monkeypatch.setattr(resource, "getrlimit", lambda _: (8 << 20, resource.RLIM_INFINITY))
    monkeypatch.setattr(resource, "setrlimit", Mock())
    return libc


@pytest.mark.parametrize("words", [["run", "--bind"], ["view", "--connect"], ["listen", "--connect"]])
def test_the_commands_that_hold_faces_for_long_lock_their_memory_first(libc, words):
    assert "not an endpoint" in CliRunner().invoke(perigate, [*words, "nowhere"]).output
    libc.mlockall.assert_called_once_with(7)


def test_a_failure_to_lock_is_told(libc, caplog):
    libc.mlockall.return_value = -1
    keep_out_of_swap()
    assert "may be swapped" in caplog.text


def test_memory_is_not_locked_under_a_limit_that_would_make_allocations_fail(libc, monkeypatch):
    monkeypatch.setattr(resource, "getrlimit", lambda _: (8 << 20, 8 << 20))
    keep_out_of_swap()
    libc.mlockall.assert_not_called()
