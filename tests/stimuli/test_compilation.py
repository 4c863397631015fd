import runpy
import subprocess
import sys

import numba
import pytest

KERNEL_SOURCE = """
from itbench_stimuli.compilation import make_kernel_decorator

@make_kernel_decorator(error_model="numpy")
def compute_reciprocal(value):
    return 1 / value
"""


@pytest.mark.parametrize("is_writable", [True, False])
def test_kernel_runs_and_is_cached_only_if_writable(is_writable, tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    if not is_writable:
        # A regular file at a cache path makes it unwritable for root too.
        (tmp_path / "__pycache__").touch()
        for variable in ("HOME", "XDG_CACHE_HOME"):
            monkeypatch.setenv(variable, str(tmp_path / "__pycache__"))
    (tmp_path / "kernel.py").write_text(KERNEL_SOURCE)
    compute_reciprocal = runpy.run_path(str(tmp_path / "kernel.py"))["compute_reciprocal"]
    assert compute_reciprocal(4.0) == 0.25
    assert compute_reciprocal(0.0) == float("inf")
    assert any(tmp_path.rglob("*.nbi")) == is_writable


@pytest.mark.integration
def test_edit_of_a_dependency_recompiles_a_cached_kernel(tmp_path):
    (tmp_path / "kernel.py").write_text(
        "import settings\n"
        "from itbench_stimuli.compilation import make_kernel_decorator\n"
        "@make_kernel_decorator(settings.__file__)\n"
        "def get_gain():\n"
        "    return settings.GAIN\n"
    )
    script = "from kernel import *; print(get_gain(), len(get_gain.stats.cache_hits))"
    for gain, hit_count in ((1, 0), (1, 1), (20, 0)):
        (tmp_path / "settings.py").write_text(f"GAIN = {gain}")
        output = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
        assert output.split() == [str(gain), str(hit_count)]
