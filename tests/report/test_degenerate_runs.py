"""The report is written at the end of every run, so no result may be able to break it."""

import numpy as np
import pandas as pd
import pytest

import itbench
from itbench.report.card import Card
from itbench.report.reasons import describe_verdict
from itbench.report.rows import RowGroup

pytestmark = pytest.mark.integration


class Rates:
    def __init__(self, function):
        self.function = function

    def respond(self, images):
        return self.function(images.values[:, 64:192:32, 64:192:32].reshape(len(images), -1))


def test_silent_signed_and_one_unit_models_get_a_page(tmp_path):
    functions = {"silent": np.zeros_like, "signed": lambda x: x - 0.5, "one": lambda x: x[:, 10:11]}
    models = {name: Rates(function) for name, function in functions.items()}
    options = {"conditions": ["combined", "scramble"], "objects": "1-2", "quick": True}
    run = itbench.run(models, jobs=1, out=tmp_path / "run", progress=False, **options)
    reasons = {row.name: describe_verdict(row.cells["sparseness"]) for row in Card([run]).rows}
    assert "Falls short on single-cell information" in reasons["silent"]
    assert "population sparseness" in reasons["signed"].partition("there is no value for")[2]
    page = (run.directory / "report.html").read_text(encoding="utf-8")
    assert reasons["silent"] in page and ">nan" not in page and "nan%" not in page


def test_recording_has_a_page_alone_and_joins_a_run(cli, run, tmp_path):
    rng = np.random.default_rng(0)
    tuning = rng.gamma(1, 8, (30, 4))
    trials = [
        (neuron, f"${object_index}_{{", size, rng.poisson(tuning[neuron, object_index]))
        for neuron, object_index, size in np.ndindex(30, 4, 3)
    ]
    table = pd.DataFrame(trials, columns=["neuron", "object", "size", "rate"])
    table.to_csv(tmp_path / "cells.csv", index=False)
    status, output = cli("score", "cells.csv", "--out", "scored")
    assert status == 0 and "Your recordings" in output and "images alone" not in output
    assert "$0_{" in (tmp_path / "scored/figures/cells.svg").read_text(encoding="utf-8")

    card = Card([run, itbench.load_run(tmp_path / "scored")])
    assert [row.name for row in card.groups[RowGroup.RECORDINGS]] == ["cells [B]"]
    assert len(card.groups[RowGroup.REAL_IT]) == 3
