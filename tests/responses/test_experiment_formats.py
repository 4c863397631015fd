import sys
from datetime import UTC, datetime

import matio
import numpy as np
import pandas as pd
import pytest
from PIL import Image

from itbench_stimuli import StimulusError, read_experiment

TRIALS = 1.0 + np.arange(16 * 3 * 2).reshape(16, 3, 2) % 7
"""(image, neuron, trial)."""
RATES = TRIALS.transpose(2, 0, 1).reshape(32, 3)
FILES = [f"{index}.png" for index in range(16)] * 2


@pytest.fixture
def directory(tmp_path):
    for index in range(16):
        Image.new("L", (8, 8), index).save(tmp_path / FILES[index])
    return tmp_path


def write_nwb(directory, image_column="image"):
    """Each trial lasts 1 s, and has its spikes after `onset`, in its second half."""
    pynwb = pytest.importorskip("pynwb")
    file = pynwb.NWBFile("test", "test", datetime(2020, 1, 1, tzinfo=UTC))
    starts = 2.0 * np.arange(32)
    times = {"start_time": starts, "stop_time": starts + 1, "onset": starts + 0.5}
    table = pd.DataFrame(times | {image_column: FILES})
    file.trials = pynwb.epoch.TimeIntervals.from_dataframe(table, name="trials")
    for counts in RATES.T.astype(int):
        bursts = [start + np.linspace(0.6, 0.9, n) for start, n in zip(starts, counts, strict=True)]
        file.add_unit(spike_times=np.concatenate(bursts))
    with pynwb.NWBHDF5IO(directory / "cells.nwb", "w") as writer:
        writer.write(file)


@pytest.mark.integration
def test_nwb_trials_and_window(directory):
    write_nwb(directory)
    np.testing.assert_allclose(read_experiment(directory).regions["IT"].trials, TRIALS)
    dataset = read_experiment(directory, columns={"time": "onset"}, window=(0, 0.5))
    np.testing.assert_allclose(dataset.regions["IT"].trials, 2 * TRIALS)
    assert "0 to 0.5 s after onset. --neural-window" in dataset.notes[0]
    with pytest.raises(StimulusError, match="Select one with --neural-column time=NAME"):
        read_experiment(directory, window=(0, 0.5))


@pytest.mark.integration
def test_image_column_can_be_named(directory):
    write_nwb(directory, "shown")
    with pytest.raises(StimulusError, match="--neural-column image=NAME"):
        read_experiment(directory)
    dataset = read_experiment(directory, columns={"image": "shown"})
    assert [picture.name for picture in dataset.pictures] == FILES[:16]


@pytest.mark.integration
@pytest.mark.parametrize("version", ["v7", "v7.3"])
@pytest.mark.parametrize("layout", ["matrix", "table"])
def test_matlab_layouts(directory, version, layout):
    labels = {"file": FILES, "object": ["cup", "car"] * 16, "trial": np.repeat([9.0, 10.0], 16)}
    areas = ["IT", "IT", "V4"]
    if layout == "matrix":
        variables = {name: np.array(values) for name, values in labels.items()}
        variables |= {"rate": RATES, "area": np.array(areas)}
    else:
        frames = (
            pd.DataFrame(labels).assign(neuron=float(index), area=area, rate=RATES[:, index])
            for index, area in enumerate(areas)
        )
        variables = {name: np.array(v.tolist()) for name, v in pd.concat(frames)[::-1].items()}
    matio.save_to_mat(directory / "cells.mat", variables, version=version)
    dataset = read_experiment(directory / "cells.mat")
    np.testing.assert_allclose(dataset.regions["IT"].trials, TRIALS[:, :2])
    np.testing.assert_allclose(dataset.regions["V4"].trials, TRIALS[:, 2:])
    assert [picture.object for picture in dataset.pictures] == ["cup", "car"] * 8


def test_missing_extra_gives_the_install_command(directory, cli, monkeypatch):
    (directory / "cells.nwb").touch()
    monkeypatch.setitem(sys.modules, "pynwb", None)
    status, output = cli("run", "pixels", "--suite", f"neural={directory}")
    assert status == 2 and 'pip install ".[nwb]"' in output


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["--neural-window", 0, 1], "need --suite neural=PATH"), (["--neural-column", "a"], "ROLE=")],
)
def test_invalid_neural_options(cli, arguments, message):
    status, output = cli("run", "pixels", *arguments)
    assert status == 2 and message in output
