"""An edit to any source file of either package changes every cache key."""

import pytest

from itbench.execution.cache_keys import compute_code_digest, compute_scores_key, compute_step_key


def compute_keys():
    compute_code_digest.cache_clear()
    try:
        return {compute_step_key(compute_keys, 1), compute_scores_key(b"responses", ["metric"])}
    finally:
        compute_code_digest.cache_clear()


@pytest.mark.parametrize("package", ["itbench", "itbench_stimuli"])
def test_keys_depend_on_source_files_alone(package, tmp_path, monkeypatch):
    monkeypatch.setattr(f"{package}.__path__", [str(tmp_path)])
    source = tmp_path / "subpackage/never_imported.py"
    source.parent.mkdir()
    source.write_text("GAIN = 1")
    expected = compute_keys()
    source.with_suffix(".pyc").write_text("bytecode")
    (tmp_path / ".#editor_lock.py").symlink_to("missing")
    assert compute_keys() == expected
    source.write_text("GAIN = 2")
    assert compute_keys().isdisjoint(expected)
