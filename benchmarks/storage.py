"""Print the size of a run's responses as stored, and under stronger and lossy encodings."""

import argparse
import lzma
from pathlib import Path

import numpy as np
import pandas as pd

import itbench


def count_compressed_bytes(values: np.ndarray) -> int:
    """Return the least LZMA size over both axis orders, with and without a mask of the zeros."""

    def count_plane_bytes(array: np.ndarray) -> int:
        planes = array.ravel().view(np.uint8).reshape(-1, array.itemsize).T
        return sum(len(lzma.compress(plane.tobytes(), preset=1)) for plane in planes)

    sizes = []
    for layout in (values, values.T):
        is_nonzero = layout != 0
        mask_size = count_plane_bytes(np.packbits(is_nonzero))
        sizes.append(mask_size + count_plane_bytes(layout[is_nonzero]))
        if is_nonzero.mean() > 0.5:
            sizes.append(count_plane_bytes(layout))
    return min(sizes)


def quantise_units(values: np.ndarray) -> np.ndarray:
    """Return 256 levels over each unit's range."""
    spans = np.ptp(values, axis=0)
    return np.rint(255 * (values - values.min(axis=0)) / np.where(spans, spans, 1)).astype(np.uint8)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path, help="a run's directory")
    run, rows = itbench.load_run(parser.parse_args().run), []
    for record in run.list_available_responses():
        values = run.responses(record.model, record.condition, record.seed, record.control).data
        rows.append(
            {
                "model": record.model,
                "stored": (run.directory / record.file).stat().st_size,
                "lossless LZMA": count_compressed_bytes(values),
                "float16": count_compressed_bytes(values.astype(np.float16)),
                "8 bits a unit": count_compressed_bytes(quantise_units(values)),
            }
        )
    table = pd.DataFrame(rows).groupby("model").sum() / 1e6
    table.loc["MB in all"] = table.sum()
    print(table.round(1).to_string())


if __name__ == "__main__":
    main()
