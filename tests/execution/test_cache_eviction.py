"""The cache stays within its limit, and yields its space to the output."""

import errno
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from hypothesis import given, strategies

import itbench
from itbench.execution.cache import MIN_FREE_BYTES, Cache


def count_bytes(directory):
    return sum(path.stat().st_size for path in directory.rglob("*") if path.is_file())


def write_aged_entries(cache, keys):
    """Write 1,000-byte files whose modification times increase, whatever the clock's resolution."""
    for timestamp, key in enumerate(keys):
        cache.write_entry(key, bytes(968))
        os.utime(cache.directory / f"{key}.itbench", (timestamp, timestamp))


def list_keys(cache):
    return "".join(sorted(path.stem for path in cache.list_entries()))


def limit_disk(monkeypatch, directory, capacity):
    """Make `directory` a disk with `capacity` bytes beyond `MIN_FREE_BYTES`."""
    total = MIN_FREE_BYTES + capacity
    monkeypatch.setattr(
        shutil,
        "disk_usage",
        lambda path: SimpleNamespace(total=total, free=total - count_bytes(directory)),
    )


def test_least_recently_used_entry_is_evicted(tmp_path):
    cache = Cache(tmp_path, max_bytes=4000)
    (tmp_path / "thesis.tex").write_bytes(bytes(9000))
    write_aged_entries(cache, "abc")
    assert cache.read_entry("a") == bytes(968)
    cache.write_entry("d", bytes(968))
    cache.write_entry("e", bytes(4000))
    assert list_keys(cache) == "acd"
    assert (tmp_path / "thesis.tex").exists()


@pytest.mark.integration
@given(strategies.lists(strategies.integers(0, 900) | strategies.integers(0, 120_000)))
def test_size_never_exceeds_limit(tmp_path_factory, sizes):
    cache = Cache(tmp_path_factory.mktemp("cache"), max_bytes=100_000)
    for index, size in enumerate(sizes):
        cache.write_entry(str(index), bytes(size))
        assert count_bytes(cache.directory) <= cache.max_bytes


def test_concurrent_eviction_gives_only_hits_and_misses(tmp_path):
    cache = Cache(tmp_path, max_bytes=5000)

    def write_and_read(index):
        content = bytes([index % 9]) * 968
        cache.write_entry(str(index % 9), content)
        return cache.read_entry(str(index % 9)) in (content, None)

    with ThreadPoolExecutor(4) as threads:
        assert all(threads.map(write_and_read, range(200)))
    assert count_bytes(tmp_path) <= cache.max_bytes


def test_entries_yield_disk_space(tmp_path, monkeypatch):
    limit_disk(monkeypatch, tmp_path, 3500)
    cache = Cache(tmp_path)
    write_aged_entries(cache, "abcd")
    assert list_keys(cache) == "bcd"
    assert cache.reserve_space(2000) and list_keys(cache) == "d"
    (tmp_path / "output").write_bytes(bytes(3000))
    cache.write_entry("e", bytes(968))
    assert list_keys(cache) == ""


def test_entries_yield_quota(tmp_path):
    def write_output(size):
        if count_bytes(tmp_path) + size > 3500:
            raise OSError(errno.EDQUOT, "Disk quota exceeded")
        return size

    cache = Cache(tmp_path)
    write_aged_entries(cache, "abc")
    assert (cache.call_within_quota(lambda: write_output(500)), list_keys(cache)) == (500, "abc")
    assert (cache.call_within_quota(lambda: write_output(3000)), list_keys(cache)) == (3000, "")
    with pytest.raises(OSError, match="quota"):
        cache.call_within_quota(lambda: write_output(4000))


@pytest.mark.parametrize("text", ["10GB", "-1", "nan"])
def test_invalid_limit_is_refused(monkeypatch, text):
    monkeypatch.setenv("ITBENCH_CACHE_GB", text)
    with pytest.raises(itbench.InputError, match=f"ITBENCH_CACHE_GB .* not '{text}'"):
        Cache()


@pytest.mark.parametrize(("text", "expected"), [("", 10e9), ("0.5", 5e8), ("0", 0)])
def test_limit_is_in_gigabytes(monkeypatch, text, expected):
    monkeypatch.setenv("ITBENCH_CACHE_GB", text)
    assert Cache().max_bytes == expected
