"""Runs written by released versions. Their directories are never edited."""

import csv
import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

import itbench
from itbench.results.manifest import FORMAT_VERSION
from itbench.results.stored_run import TABLES

STORED_RUNS = sorted((Path(__file__).parents[1] / "stored_runs").glob("format-*"))
for_each_run = pytest.mark.parametrize(
    "directory", STORED_RUNS, ids=lambda directory: directory.name
)


def read_manifest(directory):
    return json.loads((directory / "manifest.json").read_text(encoding="utf-8"))


def test_every_format_has_a_stored_run():
    versions = {read_manifest(directory)["format_version"] for directory in STORED_RUNS}
    assert versions == set(range(1, FORMAT_VERSION + 1))


@pytest.mark.integration
@for_each_run
def test_every_cell_of_every_table_opens(directory):
    run = itbench.load_run(directory)
    for name in TABLES:
        with (directory / f"{name}.csv").open(encoding="utf-8", newline="") as file:
            rows = list(csv.DictReader(file))
        for column in rows[0]:
            expected, actual = [row[column] for row in rows], getattr(run, name)[column]
            if actual.dtype.kind in "fi":
                np.testing.assert_allclose(actual, [float(cell or "nan") for cell in expected])
            else:
                assert list(actual.fillna("")) == expected


@pytest.mark.integration
@for_each_run
def test_every_response_opens_with_its_labels(directory):
    run, entries = itbench.load_run(directory), read_manifest(directory)["responses"]
    assert {directory / entry["file"] for entry in entries} == set(directory.glob("responses/*"))
    for entry in entries:
        rates = run.responses(entry["model"], entry["condition"], entry["seed"], entry["control"])
        assert rates.dims == ("presentation", "neuroid")
        assert {"object", "probe", "stimulus_id", "layer"} <= set(rates.coords)
        assert np.isfinite(rates).all() and rates.std() > 0
    assert run.load_thumbnails().shape[1:] == (128, 128)


@pytest.mark.integration
@for_each_run
def test_report_shows_the_stored_verdicts(directory, cli, tmp_path):
    status, _ = cli("report", directory, "--format", "html", "--format", "markdown", "--out", "new")
    assert status == 0
    assert (tmp_path / "new/report.html").stat().st_size
    table = (tmp_path / "new/card.md").read_text(encoding="utf-8").replace("\\", "")
    card = itbench.load_run(directory).card.query("control == 'none'")
    decided = set(card.verdict) - {"unmeasured"}
    assert decided
    for model, rows in card.groupby("model"):
        lines = "".join(re.findall(rf"^\| {re.escape(model)}(?: [A-Z]\w*)? \|.*", table, re.M))
        assert re.findall("|".join(decided), lines) == [v for v in rows.verdict if v in decided]


@pytest.mark.integration
@for_each_run
@pytest.mark.parametrize("name", TABLES)
@pytest.mark.parametrize("end", ["empty", "header", "half", "last row", "last bytes"])
def test_truncated_table_is_refused(directory, tmp_path, name, end):
    shutil.copytree(directory, tmp_path / "run", ignore=shutil.ignore_patterns("responses"))
    path = tmp_path / f"run/{name}.csv"
    lines = path.read_bytes().splitlines(keepends=True)
    count = {"empty": 0, "header": 1, "half": len(lines) // 2, "last row": -1}.get(end)
    path.write_bytes(b"".join(lines[:count])[: -3 if end == "last bytes" else None])
    with pytest.raises(itbench.InputError, match=f"{name}.csv"):
        itbench.load_run(path.parent)


@for_each_run
def test_truncated_responses_are_refused(directory, tmp_path):
    entry = read_manifest(directory)["responses"][0]
    path = shutil.copytree(directory, tmp_path / "run") / entry["file"]
    path.write_bytes(path.read_bytes()[:4000])
    run = itbench.load_run(tmp_path / "run")
    with pytest.raises(itbench.InputError, match=path.name):
        run.responses(entry["model"], entry["condition"], entry["seed"], entry["control"])
