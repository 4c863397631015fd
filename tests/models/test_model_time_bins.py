import json

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import itbench
from itbench.core.responses import DETAIL_COLUMNS
from itbench.metrics.stage import _score_file
from itbench.models import adapter
from itbench.models.time_axis import TimeAxis
from itbench.responses.readers.matrices import read_arrays
from itbench.responses.storage import decode_time_course
from itbench.responses.time_course import plan_time_reduction, select_time_course_units

KEY = "views-9", 0
MILLISECONDS = {"time_bin_start": [-50, 0, 50, 100], "time_bin_stop": [0, 50, 100, 200]}


class Ramp:
    """Its rate in bin i is `gains[i]` times a sample of the pixels."""

    def __init__(self, gains=(0, 1, 2, 4), coords=()):
        self.gains = xr.DataArray(np.array(gains, np.float32), dims="time_bin")
        self.coords = {name: ("time_bin", values) for name, values in dict(coords).items()}

    def respond(self, images):
        rates = (self.gains * images[:, 96:160:16, 96:160:16]).assign_coords(self.coords)
        return itbench.layered({"static": images.values[:, 128, :3], "IT": rates})


def get_drive(plan):
    condition = plan.conditions[0][0]
    images = np.array([condition.images[key] for key in condition.table.stimulus_id])
    return images[:, 96:160:16, 96:160:16].reshape(len(images), -1) / 255


@pytest.mark.integration
@pytest.mark.parametrize(
    ("coords", "gains"),
    [
        ({}, {None: 7 / 4, (2, 4): 3}),
        ({"time_bin": [4, 3, 2, 1]}, {(1, 2): 4}),
        (MILLISECONDS, {None: 11 / 4, (50, 200): 10 / 3}),
    ],
)
def test_rates_are_means_over_the_window(present, small_plan, coords, gains):
    for window, gain in gains.items():  # one cache serves all windows
        result = present(lambda seed: Ramp(coords=coords), window=window)
        rates = result.rates[KEY]
        np.testing.assert_allclose(rates[:, 3:], gain * get_drive(small_plan), rtol=1e-6)
        assert (rates[:, :3] == np.float32(128 / 255)).all()
    assert result.subject.window == list(window)
    assert result.subject.time_unit == ("ms" if coords is MILLISECONDS else "step")


def test_default_window_starts_at_the_stimulus():
    reduction = plan_time_reduction("model", TimeAxis([-2, -1, 0, 1], [-1, 0, 1, 2], "step"), None)
    assert (reduction.window, reduction.window_weights.tolist()) == ([0, 2], [0, 0, 0.5, 0.5])
    with pytest.raises(itbench.InputError, match="no time bin after 0"):
        plan_time_reduction("model", TimeAxis([-2], [0], "ms"), None)


def test_counts_in_unequal_bins_are_refused():
    coords = {name: ("time_bin", values) for name, values in MILLISECONDS.items()}
    values = np.random.default_rng(0).poisson(3, (2, 5, 4))
    counts = xr.DataArray(values, coords, ("presentation", "neuroid", "time_bin"))
    hertz = 1000 * counts / (counts.time_bin_stop - counts.time_bin_start)
    for refused in (
        itbench.layered({"IT": counts, "V1": counts / 7}),
        (counts / 7).rename("spikes"),
    ):
        with pytest.raises(adapter.ShapeError, match="may be spike counts"):
            adapter.parse_output(refused, 2)
    for rates in (hertz, counts.assign_attrs(units="Hz"), counts[..., :3]):
        assert adapter.parse_output(rates, 2).time_axis.starts[:3] == [-50, 0, 50]


def test_saved_responses_are_averaged_from_the_stimulus(tmp_path):
    drive = np.random.default_rng(0).random((6, 3))
    coords = {name: ("time_bin", values) for name, values in MILLISECONDS.items()}
    dims = "presentation", "neuroid", "time_bin"
    array = xr.DataArray(drive[..., None] * [np.nan, 1, 2, 4], coords, dims, "responses")
    array.reset_coords().to_netcdf(tmp_path / "rates.nc")
    (rates,) = read_arrays(tmp_path / "rates.nc", range(1, 7)).values()
    np.testing.assert_allclose(rates, 11 / 4 * drive)
    array.round().to_netcdf(tmp_path / "counts.nc")
    with pytest.raises(itbench.InputError, match="may be spike counts"):
        read_arrays(tmp_path / "counts.nc", range(1, 7))


@pytest.mark.integration
def test_invalid_windows_are_input_errors(present):
    with pytest.raises(itbench.InputError, match="no time bin from 4 to 9"):
        present(lambda seed: Ramp(), window=(2, 9))
    for window in [(3, 3), (1, 2, 3), "early", (0, np.inf)]:
        with pytest.raises(itbench.InputError, match="START less than END"):
            itbench.run("pixels", window=window)


@pytest.mark.integration
def test_time_course_merges_bins_and_is_scored_at_each_point(present, small_plan):
    content = present(lambda seed: Ramp([0] * 16 + [1, 3] * 8)).files[KEY]
    course = decode_time_course(content)
    assert course.time_bin.values.tolist() == [2 * index + 0.5 for index in range(16)]
    np.testing.assert_allclose(course[..., 8], 2 * get_drive(small_plan), rtol=1e-6)
    rows = _score_file(content, 0, ["associator"], None, {})
    details = pd.DataFrame(json.loads(rows), columns=DETAIL_COLUMNS).query("layer == 'IT'")
    accuracy = details.query("metric == 'associator_accuracy' and probe == 'held-out'").value.mean()
    curve = details.query("metric == 'associator_accuracy_by_time'").value
    assert accuracy > 0.7
    assert curve.tolist() == pytest.approx([0.5] * 8 + [accuracy] * 8)


def test_time_course_size_is_bounded():
    layers = {f"layer{index}": 100_000 for index in range(20)}
    units = select_time_course_units(layers, list(layers))
    assert {k: len(v) for k, v in units.items()} == dict.fromkeys(list(layers)[-8:], 1024)
    reduction = plan_time_reduction("model", TimeAxis([0, 10], [10, 40], "ms"), None)
    assert reduction.times.tolist() == [5, 25]


@pytest.mark.parametrize(
    ("coords", "message"),
    [
        ({"time_bin": ["early", "late"]}, "a number for each"),
        ({"time_bin": [0, 0.5]}, "step indices"),
        ({"time_bin": [1, 1]}, "distinct"),
        ({"time_bin_stop": [1, 2]}, "needs time_bin_start"),
        ({"time_bin_start": [0, np.nan]}, "finite"),
        ({"time_bin_start": [0, 5], "time_bin_stop": [5, 5]}, "end after its start"),
    ],
)
def test_invalid_time_bins_are_shape_faults(coords, message):
    with pytest.raises(adapter.ShapeError, match=message):
        adapter.compute_output(Ramp((1, 2), coords), np.zeros((2, 256, 256)))


def test_time_bins_must_not_depend_on_the_batch(present):
    class Varying(Ramp):
        def respond(self, images):
            return super().respond(images)[..., : 2 if len(images) > 10 else 4]

    with pytest.raises(itbench.ModelError, match="other time bins for one batch"):
        present(lambda seed: Varying())


def test_layered_rejects_different_time_bins():
    rates = xr.DataArray(np.ones((1, 2, 3)), dims=("presentation", "neuroid", "time_bin"))
    with pytest.raises(ValueError, match="'b' and 'a' have different time bins"):
        itbench.layered({"a": rates, "b": rates.assign_coords(time_bin=[1, 2, 3])})
