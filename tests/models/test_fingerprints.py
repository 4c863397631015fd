import pytest

from itbench import fingerprint_files
from itbench.discovery.plugin_files import PluginFile
from itbench.execution.cache import Cache
from itbench.execution.output import lock_output_directory
from itbench.execution.output_listing import OutputKind, write_listing


def write_files(directory, contents):
    for name, text in contents.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(text)


@pytest.mark.parametrize(
    ("name", "is_covered"),
    [("inner.py", True), ("net/core.py", True), ("net/weights.bin", True), ("unused.py", False)],
)
def test_file_fingerprint_covers_transitive_imports(tmp_path, name, is_covered):
    sources = {"net/__init__.py": "from . import core", "net/core.py": "import inner, plugin"}
    write_files(tmp_path, sources | {"plugin.py": "import net, numpy", "inner.py": ""})
    before = fingerprint_files(tmp_path / "plugin.py")
    write_files(tmp_path, {name: "edited = 1"})
    assert (fingerprint_files(tmp_path / "plugin.py") != before) == is_covered


def test_directory_fingerprint_follows_symbolic_links(tmp_path):
    write_files(tmp_path, {"plugin/model.py": "", "store/weights": "1"})
    for name, target in {"weights": "store", "cycle": "plugin", "dangling": "absent"}.items():
        (tmp_path / "plugin" / name).symlink_to(tmp_path / target)
    before = fingerprint_files(tmp_path / "plugin")
    write_files(tmp_path, {"store/weights": "2"})
    assert fingerprint_files(tmp_path / "plugin") != before


def test_directory_fingerprint_ignores_outputs_caches_and_logs(tmp_path):
    write_files(tmp_path, {"plugin.py": ""})
    expected = fingerprint_files(tmp_path)
    write_files(tmp_path, dict.fromkeys([".git/index", "env/pyvenv.cfg", "slurm-1.out"], ""))
    run_files = ["manifest.json", "card.csv", "report.html", "responses/model.nc"]
    write_files(tmp_path / "finished", dict.fromkeys(run_files, ""))
    write_listing(tmp_path / "finished", OutputKind.RUN)
    Cache(tmp_path / "cache").write_entry("key", b"content")
    with lock_output_directory(tmp_path / "running", OutputKind.RUN, False) as output:
        write_files(output.staging_directory, {"responses/model.nc": ""})
        assert fingerprint_files(tmp_path) == expected
    write_files(tmp_path, {"finished/weights.npy": ""})
    assert fingerprint_files(tmp_path) != expected


def test_data_digest_covers_files_named_by_helpers(tmp_path):
    sources = {"plugin.py": "import net", "net.py": "FILE = HERE / 'data' / 'weights.npy'"}
    write_files(tmp_path, sources | {"data/weights.npy": "1"})
    file = PluginFile.from_path(tmp_path / "plugin.py")
    before = file.hash_data_files()
    write_files(tmp_path, {"data/weights.npy": "2"})
    assert file.hash_data_files() != before
