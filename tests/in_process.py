"""Runs a command, and sees what a kill would leave, without starting a process."""

import sys
from contextlib import contextmanager

from click.testing import CliRunner

from perigate.cli import perigate

# The functions of os, io and sqlite3 after which a folder may have changed.
WRITING = {"backup", "close", "execute", "flush", "link", "mkdir", "open", "rename", "replace", "unlink", "write"}


def invoke(*words, status=0):
    result = CliRunner().invoke(perigate, [str(word) for word in words], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def sizes(folder):
    return {str(path.relative_to(folder)): path.stat().st_size for path in folder.rglob("*") if path.is_file()}


@contextmanager
def states_on_disk(folder):
    """Collects each state that the folder passes through, as its files' sizes by name."""
    states = [sizes(folder)]

    def watch(_, event, function):
        if event == "c_return" and function.__name__ in WRITING and (state := sizes(folder)) != states[-1]:
            states.append(state)

    sys.setprofile(watch)
    try:
        yield states
    finally:
        sys.setprofile(None)
