"""Files whose chunks itbench compresses itself must read back through plain netCDF."""

import netCDF4
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

from itbench.responses import encoding
from itbench.responses.storage import (
    decode_responses,
    decode_time_course,
    encode_responses,
    label_responses,
)


def create_responses(row_count, unit_count, density, seed=0):
    rng = np.random.default_rng(seed)
    rates = rng.normal(size=(unit_count, row_count)) * (rng.random((unit_count, 1)) < density)
    labels = {"object": "tasse é", "lettered": True, "value": np.linspace(0, 1, row_count)}
    layers = {"V4": rates.T[:, :1], "IT/é": rates.T}
    return label_responses(layers, pd.DataFrame(labels), {"model": "=é"})


@pytest.mark.integration
@given(st.integers(1, 40), st.integers(1, 90), st.sampled_from([0, 0.1, 1]), st.integers(0, 99))
def test_responses_round_trip_for_any_chunking(row_count, unit_count, density, seed):
    expected = create_responses(row_count, unit_count, density, seed)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(encoding, "_CHUNK_BYTES", 256)
        content = encode_responses(expected)
    for actual in (xr.load_dataarray(content, engine="netcdf4"), decode_responses(content, 0)):
        xr.testing.assert_identical(actual, expected)
        assert actual.values.tobytes() == expected.values.tobytes()


def test_file_uses_only_standard_filters_and_named_dimensions(tmp_path):
    path = tmp_path / "responses.nc"
    path.write_bytes(encode_responses(create_responses(20, 4096, density=0.02)))
    assert path.stat().st_size < 20 * 4096 * 4 / 4
    with netCDF4.Dataset(path) as file:
        variable = file["responses"]
        assert variable.dimensions == ("presentation", "neuroid")
        assert {name for name, is_used in variable.filters().items() if is_used} == {
            "zlib",
            "complevel",
        }


def test_time_course_round_trips_in_its_group():
    responses = create_responses(5, 7, density=1)
    course = responses[:, :3].expand_dims(time_bin=[10.0, 20.0], axis=2).cumsum("time_bin")
    content = encode_responses(responses, course)
    xr.testing.assert_equal(decode_time_course(content), course)
    xr.testing.assert_equal(decode_responses(content), responses)
    group = xr.load_dataarray(content, engine="netcdf4", group="time_course")
    xr.testing.assert_equal(group.rename(sampled_neuroid="neuroid"), course)
