import errno

import numba
import pytest
from numba.core.caching import IndexDataCacheFile

from perigate.core.kernel import kernel


def double(number):
    return 2 * number


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
@pytest.mark.parametrize("share", [0, 0.5])
def test_a_cache_file_that_is_cut_short_is_made_again(tmp_path, pattern, share):
    kernel(double)(1)
    (path,) = tmp_path.rglob(pattern)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    assert kernel(double)(2) == 4
    next_start = kernel(double)
    assert (next_start(3), len(next_start.stats.cache_hits)) == (6, 1)


def test_a_full_disk_stops_no_kernel(monkeypatch, caplog):
    def refuse(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(IndexDataCacheFile, "save", refuse)
    assert kernel(double)(2) == 4
    assert "No space left" in caplog.text
