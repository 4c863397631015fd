import pandas as pd
import pytest

import itbench
from itbench.execution.cache import Cache

pytestmark = pytest.mark.usefixtures("no_report", "no_controls")


@pytest.mark.integration
def test_job_is_recomputed_only_when_an_input_changes(workspace):
    def count_trainings(*models, **options):
        before = len(workspace.read_trainings())
        run = itbench.run(models, **workspace.options | {"seeds": 1, "jobs": 1} | options)
        return len(workspace.read_trainings()) - before, run

    (count, first), (repeat_count, second) = count_trainings("learner"), count_trainings("learner")
    assert (count, repeat_count) == (1, 0)
    pd.testing.assert_frame_equal(first.details, second.details, check_exact=True)
    assert count_trainings("learner", "learner:gain=2", seeds=2)[0] == 3

    (workspace.directory / "weight").write_text("5")
    count, edited = count_trainings("learner")
    assert count == 1
    assert (
        edited.responses("learner", "lettering").max()
        > first.responses("learner", "lettering").max()
    )

    workspace.plugin.write_text(workspace.plugin.read_text().replace("np.abs(", "np.square("))
    assert count_trainings("learner")[0] == 1
    assert [
        count_trainings("learner", conditions="size", objects=ids)[0] for ids in ("1-2", "2-3")
    ] == [
        1,
        1,
    ]


@pytest.mark.integration
def test_model_without_fingerprint_is_never_cached(workspace):
    for _ in range(2):
        itbench.run("uncached", seeds=1, jobs=1, **workspace.options)
    assert len(workspace.read_trainings()) == 2


@pytest.mark.integration
def test_damaged_entries_are_recomputed(workspace, monkeypatch):
    monkeypatch.setenv("ITBENCH_CACHE", str(workspace.directory / "cache"))
    first = itbench.run("learner", seeds=1, **workspace.options)
    entries = list(Cache().list_entries())
    contents = [entry.read_bytes() for entry in entries]
    for index, (entry, content) in enumerate(zip(entries, contents, strict=True)):
        flipped = content[:-9] + bytes([content[-9] ^ 1]) + content[-8:]
        entry.write_bytes([b"", content[:-1], flipped, contents[index - 1]][index % 4])
    second = itbench.run("learner", seeds=1, **workspace.options)
    assert len(workspace.read_trainings()) == 2
    pd.testing.assert_frame_equal(first.details, second.details, check_exact=True)


@pytest.mark.integration
def test_editing_a_response_file_changes_no_other_file(workspace, monkeypatch):
    monkeypatch.setenv("ITBENCH_CACHE", str(workspace.directory / "cache"))
    for name in ("first", "second"):
        itbench.run(["learner", "pixels"], seeds=2, out=name, **workspace.options)
    responses = list(workspace.directory.glob("*/responses/*"))
    contents = {path: path.read_bytes() for path in [*responses, *Cache().list_entries()]}
    assert len(responses) == 8 and len({contents[path] for path in responses}) == 3
    for path in responses:
        assert path.read_bytes() == contents.pop(path)
        path.write_bytes(b"edited")
    assert contents == {path: path.read_bytes() for path in Cache().list_entries()}


def test_editing_any_file_changes_a_fingerprint(tmp_path):
    (tmp_path / "__pycache__").mkdir()
    (tmp_path / "kernels.py").write_text("a = 1")
    before = itbench.fingerprint_files(tmp_path)
    (tmp_path / "__pycache__/kernels.pyc").write_text("compiled")
    assert itbench.fingerprint_files(tmp_path) == before
    (tmp_path / "kernels.py").write_text("a = 2")
    assert itbench.fingerprint_files(tmp_path) != before


def test_cache_command_prints_size_and_clears_only_its_own_files(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("ITBENCH_CACHE", str(tmp_path))
    Cache().write_entry("key", bytes(2_000_000))
    (tmp_path / "thesis.tex").touch()
    assert "1 entries, 2.0 MB" in cli("cache")[1]
    assert cli("cache", "--clear")[0] == 0
    assert [path.name for path in tmp_path.iterdir()] == ["thesis.tex"]
