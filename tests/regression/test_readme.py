"""The README's Python program works as printed."""

import re
from functools import partial
from pathlib import Path

import pytest

import itbench

README = Path(__file__).parents[2] / "README.md"


@pytest.mark.integration
def test_readme_program_scores_its_model(tmp_path, capsys, monkeypatch, no_report):
    """The program is unchanged, but its run is limited to one condition to save a minute."""
    blocks = re.findall(r"^```python\n(.*?)^```$", README.read_text(encoding="utf-8"), re.M | re.S)
    monkeypatch.setattr(itbench, "run", partial(itbench.run, conditions="views-9", objects="1-2"))
    monkeypatch.chdir(tmp_path)
    exec("\n".join(blocks), {"__name__": "__main__"})
    assert re.search(r"Thumbnail +invariance", capsys.readouterr().out)
    run = itbench.load_run(tmp_path / "itbench-runs/run-001")
    assert not run.failures
    assert run.card.query("model == 'Thumbnail' and property == 'sparseness'").value.item() > 0
