"""`score` and `--suite neural=PATH` give one outcome for each recording, in each format."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import product

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from PIL import Image
from scipy import io

from itbench.discovery.registry import load_registry
from itbench.responses.recordings.recording import read_recording

pytestmark = pytest.mark.integration

TRIALS = pd.DataFrame(product(range(3), range(16), range(4)), columns=["neuron", "index", "trial"])
TRIALS["rate"] = np.random.default_rng(0).integers(1, 30, len(TRIALS)).astype(float)
TRIALS["object"] = TRIALS["index"].map(lambda index: f"object{index // 4}")
TRIALS["image"] = TRIALS.pop("index").map("{:02}.png".format)
NEURON_COLUMNS = ("neuron", "quality")


def split_axes(table):
    """Return the labels of the presentations, those of the neurons, and the matrix of rates."""
    rates = table.rate.to_numpy().reshape(table.neuron.nunique(), -1).T
    neurons = table[table.columns.intersection(NEURON_COLUMNS)].drop_duplicates()
    return table[: len(rates)].drop(columns=["rate", *neurons]), neurons, rates


def write_csv(table, directory):
    table.to_csv(directory / "cells.csv", index=False)
    return directory / "cells.csv"


def write_matlab_vectors(table, directory):
    io.savemat(directory / "cells.mat", {name: np.array(v.tolist()) for name, v in table.items()})
    return directory / "cells.mat"


def write_matlab_matrix(table, directory):
    labels, neurons, rates = split_axes(table)
    vectors = {name: np.array(v.tolist()) for name, v in (*labels.items(), *neurons.items())}
    io.savemat(directory / "cells.mat", vectors | {"rate": rates})
    return directory / "cells.mat"


def write_assembly(table, directory):
    """Only the stimulus table has the files, and the objects if each image has one."""
    labels, neurons, rates = split_axes(table)
    labels = labels.assign(stimulus_id="id" + labels.image).rename(columns={"image": "filename"})
    has_objects = labels.groupby("filename").object.nunique().max() == 1
    names = ["filename", "object"] if has_objects else ["filename"]
    labels[["stimulus_id", *names]].drop_duplicates().to_csv(directory / "stimuli.csv")
    axes = {"presentation": labels.drop(columns=names), "neuroid": neurons}
    coordinates = {k: (d, v.tolist()) for d, frame in axes.items() for k, v in frame.items()}
    xr.DataArray(rates, coordinates, list(axes), "rate").to_netcdf(directory / "cells.nc")
    return directory / "cells.nc"


def write_nwb(table, directory):
    pynwb = pytest.importorskip("pynwb")
    labels, neurons, rates = split_axes(table)
    file = pynwb.NWBFile("test", "test", datetime(2020, 1, 1, tzinfo=UTC))
    starts = 2.0 * np.arange(len(labels))
    labels = labels.assign(start_time=starts, stop_time=starts + 1)
    file.trials = pynwb.epoch.TimeIntervals.from_dataframe(labels, name="trials")
    for name in neurons:
        file.add_unit_column(name, name)
    for counts, values in zip(rates.T.astype(int), neurons.to_dict("records"), strict=True):
        file.add_unit(spike_times=np.repeat(starts + 0.5, counts), **values)
    with pynwb.NWBHDF5IO(directory / "cells.nwb", "w") as writer:
        writer.write(file)
    return directory / "cells.nwb"


TABLE_WRITERS = (write_csv, write_matlab_vectors)
RATE_WRITERS = (*TABLE_WRITERS, write_matlab_matrix, write_assembly)
ALL_WRITERS = (*RATE_WRITERS, write_nwb)


@dataclass
class Case:
    table: pd.DataFrame
    expected: pd.DataFrame | str
    """The rows that are scored, or a pattern of the error."""
    select: str = ""
    writers: tuple[Callable, ...] = ALL_WRITERS


def replace_where(column, mask, value):
    return TRIALS.assign(**{column: TRIALS[column].mask(mask, value)})


IS_ONE_TRIAL = (TRIALS.image == "05.png") & (TRIALS.trial == 1)
OTHER_TRIALS = TRIALS[~IS_ONE_TRIAL]
WITH_CONTRAST = TRIALS.assign(contrast=TRIALS.trial % 2)
WITH_QUALITY = TRIALS.assign(quality=TRIALS.neuron.map({0: "good", 1: "Noise", 2: "mua"}))
SIGNED = replace_where("rate", IS_ONE_TRIAL, -999).eval("rate = rate - 10 * (rate > 0)")
CASES = {
    "clean": Case(TRIALS, TRIALS),
    "aliases": Case(TRIALS.rename(columns={"trial": "rep"}), TRIALS),
    "units in cells": Case(
        TRIALS.assign(rate=TRIALS.rate.map("{} Hz".format)), TRIALS, "", TABLE_WRITERS
    ),
    "NaN rate": Case(replace_where("rate", IS_ONE_TRIAL, np.nan), OTHER_TRIALS, "", RATE_WRITERS),
    "-999": Case(replace_where("rate", IS_ONE_TRIAL, -999), OTHER_TRIALS, "", RATE_WRITERS),
    "-999 in signed rates": Case(SIGNED, SIGNED[~IS_ONE_TRIAL], "", RATE_WRITERS),
    "9999": Case(replace_where("rate", IS_ONE_TRIAL, 9999), OTHER_TRIALS, "", RATE_WRITERS),
    "-1": Case(replace_where("rate", IS_ONE_TRIAL, -1), "only negative", "", RATE_WRITERS),
    "infinite rate": Case(
        replace_where("rate", IS_ONE_TRIAL, np.inf), "'inf'|infinite", "", RATE_WRITERS
    ),
    "two rate columns": Case(
        TRIALS.assign(response=TRIALS.rate + 5), "could each", "", TABLE_WRITERS
    ),
    "repeated row": Case(pd.concat([TRIALS, TRIALS[:1]]), "trial are on", "", TABLE_WRITERS),
    "reused neuron id": Case(
        TRIALS.assign(session=TRIALS.trial), "earlier 'session'", "", TABLE_WRITERS
    ),
    "conditions": Case(WITH_CONTRAST, "differ in the column.s. 'contrast'"),
    "one condition": Case(WITH_CONTRAST, WITH_CONTRAST.query("contrast == 1"), "contrast>0.5"),
    "missing label": Case(replace_where("object", IS_ONE_TRIAL, "NaN"), "select 'object!='"),
    "labelled trials": Case(replace_where("object", IS_ONE_TRIAL, "NaN"), OTHER_TRIALS, "object!="),
    "label case": Case(replace_where("object", IS_ONE_TRIAL, "Object1"), "differs only in case"),
    "two objects": Case(replace_where("object", IS_ONE_TRIAL, "object2"), "several object labels"),
    "noise unit": Case(WITH_QUALITY, TRIALS.query("neuron != 1")),
    "selected noise": Case(WITH_QUALITY, TRIALS.query("neuron < 2"), "quality=good,noise"),
    "selected neurons": Case(TRIALS, TRIALS.query("neuron > 0"), "neuron!=0"),
    "empty selection": Case(TRIALS, "leaves no row", "neuron=7"),
    "unknown column": Case(TRIALS, "no column 'depth'", "depth>1"),
}


class InputsReadError(Exception):
    """Ends a command once it has read the recording."""


@pytest.fixture(scope="module")
def registry():
    return load_registry(())


@pytest.fixture
def run_until_read(cli, monkeypatch, registry):
    """Return a command's (image, neuron) mean rates, or else its error message."""

    def read_inputs(sources, create_plan, options):
        if options.command == "score":
            recording = read_recording(sources[0].source, sources[0].options)
            raise InputsReadError(recording.layers["neurons"])
        raise InputsReadError(create_plan().conditions[0][0].recordings["IT"].rates)

    def run_command(*arguments):
        try:
            status, output = cli(*arguments)
        except InputsReadError as result:
            return result.args[0]
        assert status == 2
        return output

    for module in ("scoring", "benchmark"):
        monkeypatch.setattr(f"itbench.api.{module}.execute_pipeline", read_inputs)
        monkeypatch.setattr(f"itbench.api.{module}.load_registry", lambda plugins: registry)
    return run_command


@pytest.mark.parametrize(
    ("name", "write_file"), [(name, w) for name, case in CASES.items() for w in case.writers]
)
def test_both_commands_give_the_expected_outcome(name, write_file, run_until_read, tmp_path):
    case = CASES[name]
    for index, file in enumerate(TRIALS.image.unique()):
        Image.new("L", (2, 2), index).save(tmp_path / file)
    path = write_file(case.table, tmp_path)
    for arguments, select_option in [
        (["score", path], "--select"),
        (["run", "pixels", "--quick", "--suite", f"neural={path}"], "--neural-select"),
    ]:
        outcome = run_until_read(*arguments, *([select_option, case.select] if case.select else []))
        if isinstance(case.expected, str):
            assert re.search(case.expected, str(outcome))
        else:
            assert not isinstance(outcome, str), outcome
            means = case.expected.groupby(["image", "neuron"]).rate.mean().unstack()
            np.testing.assert_allclose(outcome, means, rtol=1e-6, atol=1e-6)
