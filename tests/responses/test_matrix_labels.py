import csv
import gzip
from pathlib import Path

import matio
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import io, sparse

from itbench import InputError
from itbench.responses.readers.matrices import read_arrays
from itbench.responses.storage import convert_to_float32

IMAGES = np.arange(1, 21)
RATES = np.random.default_rng(0).random((20, 6)).round(4)
FILES = [f"images/{number:06}.png" for number in IMAGES]


@pytest.mark.integration
@pytest.mark.parametrize(
    "columns",
    [["image", "units"], ["image", "file", "units"], ["units", "file"], ["seed", "units", "image"]],
)
@pytest.mark.parametrize("first_row_number", [0, 1])
@pytest.mark.parametrize("prefix", ["", "V"])
@pytest.mark.parametrize("index_label", [None, False])
def test_label_columns_are_not_units(tmp_path, columns, first_row_number, prefix, index_label):
    parts = {
        "units": pd.DataFrame(RATES).add_prefix(prefix),
        **pd.DataFrame({"image": IMAGES, "file": FILES, "seed": 7}),
    }
    table = pd.concat([parts[name] for name in columns], axis=1).sample(frac=1, random_state=0)
    table.index = np.arange(20) + first_row_number
    table.to_csv(tmp_path / "a.csv", quoting=csv.QUOTE_NONNUMERIC, index_label=index_label)
    np.testing.assert_array_equal(read_arrays(tmp_path / "a.csv", IMAGES)["output"], RATES)


def test_numbered_header_of_a_transposed_matrix_is_not_a_unit(tmp_path):
    pd.DataFrame(RATES.T).to_csv(tmp_path / "a.csv", index=False)
    np.testing.assert_array_equal(read_arrays(tmp_path / "a.csv", IMAGES)["output"], RATES.T)


def test_image_numbers_in_a_binary_file_are_not_a_unit(tmp_path):
    np.save(tmp_path / "a.npy", np.column_stack([IMAGES, RATES])[::-1])
    io.savemat(tmp_path / "a.mat", {"numbers": IMAGES, "rates": RATES})
    for name in ("a.npy", "a.mat"):
        (rates,) = read_arrays(tmp_path / name, IMAGES).values()
        np.testing.assert_array_equal(rates, RATES)


@pytest.mark.parametrize("bin_count", [1, 2])
@pytest.mark.parametrize("axes", [(0, 1, 2), (2, 1, 0), (1, 0, 2)])
def test_layer_coordinate_splits_units_in_any_axis_order(tmp_path, bin_count, axes):
    values = np.dstack([RATES] * bin_count)
    coordinates = {"layer": ("neuroid", ["V1", "IT", "V1"] * 2)}
    array = xr.DataArray(values, coordinates, ("presentation", "neuroid", "time_bin"))
    array.transpose(*(array.dims[axis] for axis in axes)).to_netcdf(tmp_path / "a.nc")
    layers = read_arrays(tmp_path / "a.nc", IMAGES)
    assert list(layers) == ["V1", "IT"]
    actual, expected = (np.sort(a.reshape(20, -1)) for a in (layers["IT"], RATES[:, 1::3]))
    np.testing.assert_array_equal(actual, expected)


def test_tiny_layers_survive_conversion_to_float32():
    layers = convert_to_float32(Path("a.mat"), {"V4": RATES * 1e-60, "IT": RATES * 4e-60})
    np.testing.assert_allclose(layers["IT"] / layers["V4"], 4, rtol=1e-6)
    layers = convert_to_float32(Path("a.mat"), {"V4": RATES, "IT": RATES * 1e-60})
    np.testing.assert_array_equal(layers["V4"], RATES.astype(np.float32))
    np.testing.assert_allclose(layers["IT"] / layers["IT"].max(), RATES / RATES.max(), rtol=1e-6)


@pytest.mark.parametrize("separator", [",", ";", "\t", "|", " "])
@pytest.mark.parametrize("name", ["a.csv", "a.CSV.gz"])
def test_text_matrix_is_read_with_any_separator(tmp_path, separator, name):
    decimal = "." if separator in ", " else ","
    text = pd.DataFrame(RATES, FILES).to_csv(sep=separator, decimal=decimal, header=False)
    content = f'# a "comment\nRates\n\n{text}{separator * 3}\n'.encode()
    (tmp_path / name).write_bytes(content if name == "a.csv" else gzip.compress(content))
    np.testing.assert_array_equal(read_arrays(tmp_path / name, IMAGES)["output"], RATES)


def test_header_of_file_names_orders_a_transposed_matrix(tmp_path):
    pd.DataFrame(RATES.T, columns=FILES).iloc[:, ::-1].to_csv(tmp_path / "a.csv")
    np.testing.assert_array_equal(read_arrays(tmp_path / "a.csv", IMAGES)["output"], RATES.T)


def test_unbalanced_quote_in_a_matrix_is_located(tmp_path):
    (tmp_path / "a.csv").write_text('1,2\n"3,4\n5,6\n')
    with pytest.raises(InputError, match=r"line 2.*quotes"):
        read_arrays(tmp_path / "a.csv", [1, 2, 3])


@pytest.mark.integration
@pytest.mark.parametrize("version", ["v7", "v7.3"])
def test_matlab_workspace_gives_its_dense_and_sparse_layers(tmp_path, version):
    workspace = {
        "V4": RATES,
        "IT": sparse.csc_array(2 * RATES),
        "title": np.array(["rates"]),
        "files": pd.DataFrame({"number": IMAGES}),
    }
    matio.save_to_mat(tmp_path / "a.mat", workspace, version=version)
    layers = read_arrays(tmp_path / "a.mat", IMAGES)
    assert layers.keys() == {"V4", "IT"}
    np.testing.assert_array_equal(layers["V4"], RATES)
    np.testing.assert_array_equal(layers["IT"], 2 * RATES)


@pytest.mark.parametrize("cell", ["#DIV/0!", "#N/A", "#NAME?"])
def test_spreadsheet_error_is_not_a_comment(tmp_path, cell):
    (tmp_path / "a.csv").write_text(f"5,2\n{cell},4\n5,6\n")
    with pytest.raises(InputError, match="line 2, column 1"):
        read_arrays(tmp_path / "a.csv", [1, 2, 3])
