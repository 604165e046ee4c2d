"""SIGKILL at random moments. It shows that writes are atomic; what a power cut does to an SD card it cannot show."""

import subprocess
import sys
from pathlib import Path

from perigate.audit.log import AuditLog
from perigate.gallery.store import Gallery

# Forking keeps each round to milliseconds. A child acknowledges a write on its pipe only after it has returned.
KILLER = """
import itertools, os, random, signal, sys, time
from pathlib import Path
from support import decision_message, made_up_look
from perigate.gallery.store import Gallery
from perigate.audit.log import AuditLog

folder, rng, looks = Path(sys.argv[1]), random.Random(0), [made_up_look(seed) for seed in range(3)]
for boot in map(str, range(200)):
    heard, tell = os.pipe()
    if not (child := os.fork()):
        gallery, log = Gallery(folder / "gallery.db", create=True), AuditLog(folder / "audit.db", create=True)
        log.begin(boot)
        for number in itertools.count(1):
            gallery.add(f"{boot}-{number}", None, looks)
            os.write(1, f"person {boot}-{number}\\n".encode())
            log.record(decision_message(boot=boot, sequence=number))
            os.write(1, f"decision {boot}-{number}\\n".encode())
            os.write(tell, b".")
    os.close(tell)
    if int(boot) % 10 == 9:  # so that some writes are acknowledged, however busy the machine is
        os.read(heard, 1)
    time.sleep(rng.uniform(0, 0.04))
    os.kill(child, signal.SIGKILL)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -signal.SIGKILL
    os.close(heard)
"""


def test_200_kills_lose_no_acknowledged_write(tmp_path):
    done = subprocess.run(
        [sys.executable, "-c", KILLER, tmp_path],
        cwd=Path(__file__).parents[1],
        capture_output=True,
        text=True,
        check=True,
    )
    with Gallery(tmp_path / "gallery.db") as gallery, AuditLog(tmp_path / "audit.db") as log:
        gallery.check()
        log.check()
        assert {person.looks for person in gallery.people()} == {3}
        stored = {f"person {person}" for person in gallery.templates()[0]}
        stored |= {f"decision {message.boot}-{message.sequence}" for message in log.after(None, 0, 10**6)}
    assert len(done.stdout.splitlines()) > 20
    assert set(done.stdout.splitlines()) <= stored
