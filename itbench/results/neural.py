"""A run's comparison with recorded neurons: its tables, resamples and dissimilarity matrices."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy  # loads a subpackage on first use, which shortens the start of every process
import xarray as xr

from itbench.core.condition import Condition
from itbench.core.hashing import create_rng
from itbench.core.names import Control
from itbench.core.neural import NEURONS_LABEL, NeuralResponses, NeuralScore
from itbench.measures.intervals import Estimate
from itbench.metrics.neural import estimate_decoding, get_region_rdms, is_decodable
from itbench.metrics.scoring import NeuralRow
from itbench.responses.encoding import encode_netcdf
from itbench.responses.storage import read_netcdf
from itbench.results.tables import index_resamples, label_resamples

NEURAL_KEYS = ["model", "layer", "control", "dataset", "region", "metric"]
NEURAL_TABLES = {
    "neural": [*NEURAL_KEYS, "value", "low", "high", "ceiling"],
    "neurons": [*NEURAL_KEYS, "neuron", "value"],
}
_RESAMPLES_FILE, _RDM_FILE = "neural-resamples.nc", "neural-rdms.nc"
_MAX_RDM_IMAGES = 96
"""As many as a figure can resolve."""


@dataclass(frozen=True, eq=False)
class NeuralResults:
    """Empty for a run without neural data."""

    neural: pd.DataFrame
    neurons: pd.DataFrame
    resamples: xr.DataArray | None = None
    """(estimate, draw), labelled by `NEURAL_KEYS`."""
    rdms: xr.DataArray | None = field(default=None, repr=False)
    """(rdm, row, column) of each data set and region, NaN-padded; `image` indexes its table."""

    @cached_property
    def estimates(self) -> dict[tuple[str, ...], Estimate]:
        return index_resamples(self.resamples, NEURAL_KEYS)

    def write_arrays(self, directory: Path) -> None:
        for name, array in ((_RESAMPLES_FILE, self.resamples), (_RDM_FILE, self.rdms)):
            if array is not None:
                (directory / name).write_bytes(encode_netcdf(array))


def load_neural_results(directory: Path, tables: Mapping[str, pd.DataFrame]) -> NeuralResults:
    """Combine those of `NEURAL_TABLES` that the run has with its arrays."""
    neural, neurons = (
        tables.get(name, pd.DataFrame(columns=columns)) for name, columns in NEURAL_TABLES.items()
    )
    if neural.empty:
        return NeuralResults(neural, neurons)
    arrays = (read_netcdf(directory / name) for name in (_RESAMPLES_FILE, _RDM_FILE))
    return NeuralResults(neural, neurons, *arrays)


def build_neural_results(
    rows: Iterable[NeuralRow], conditions: Sequence[Condition]
) -> NeuralResults:
    """Average `rows` over seeds, and add the decoding from the neurons themselves."""
    datasets = {condition.name: condition for condition in conditions if condition.recordings}
    by_key: dict[tuple[str, ...], list[NeuralScore]] = {}
    for model, control, dataset, score in [*rows, *_list_recorded_decoding(datasets.values())]:
        key: tuple[str, ...]
        key = model, score.layer, control, dataset, score.region, score.metric
        by_key.setdefault(key, []).append(score)
    estimates = {key: _average_seeds(scores) for key, scores in by_key.items()}
    neural = [(*key, e.value, *e.interval, by_key[key][0].ceiling) for key, e in estimates.items()]
    neurons: list[tuple[Any, ...]] = []
    for key, scores in by_key.items():
        if scores[0].by_neuron is not None:
            names = datasets[key[3]].recordings[key[4]].neurons
            values = np.mean([np.asarray(score.by_neuron) for score in scores], axis=0)
            neurons += [(*key, *pair) for pair in zip(names, values.tolist(), strict=True)]
    return NeuralResults(
        pd.DataFrame(neural, columns=NEURAL_TABLES["neural"]),
        pd.DataFrame(neurons, columns=NEURAL_TABLES["neurons"]),
        label_resamples(estimates, NEURAL_KEYS) if neural else None,
        _sample_rdms(datasets.values()) if neural else None,
    )


def _average_seeds(scores: Sequence[NeuralScore]) -> Estimate:
    """Resample the seeds too, independently of the neurons or images."""
    draws = np.array([score.estimate.draws for score in scores])
    seed_errors = Estimate.from_table(draws[:, :1].T).draws - draws[:, 0].mean()
    return Estimate(draws.mean(axis=0) + (seed_errors if len(scores) > 1 else 0))


def _list_recorded_decoding(conditions: Iterable[Condition]) -> list[NeuralRow]:
    return [
        NeuralRow(
            NEURONS_LABEL,
            Control.NONE.value,
            condition.name,
            NeuralScore(
                name, name, "decoding", estimate_decoding(data, region.rates, len(region.neurons))
            ),
        )
        for condition in conditions
        if is_decodable(data := NeuralResponses({}, condition.table, condition.recordings))
        for name, region in condition.recordings.items()
        if region.rates is not None
    ]


def _sample_rdms(conditions: Iterable[Condition]) -> xr.DataArray:
    regions = [(c, name, region) for c in conditions for name, region in c.recordings.items()]
    values = np.full((len(regions), _MAX_RDM_IMAGES, _MAX_RDM_IMAGES), np.nan, np.float32)
    images = np.full(values.shape[:2], -1)
    for index, (condition, _, region) in enumerate(regions):
        sample = np.sort(create_rng("rdm").permutation(len(condition.table))[:_MAX_RDM_IMAGES])
        sample = sample[np.argsort(condition.table.object.to_numpy(str)[sample], kind="stable")]
        rdm = scipy.spatial.distance.squareform(get_region_rdms(region).mean(axis=0), checks=False)
        values[index, : len(sample), : len(sample)] = rdm[np.ix_(sample, sample)]
        images[index, : len(sample)] = sample
    coords = {
        "dataset": ("rdm", [condition.name for condition, _, _ in regions]),
        "region": ("rdm", [name for _, name, _ in regions]),
        "image": (("rdm", "row"), images),
    }
    return xr.DataArray(values, coords, ("rdm", "row", "column"), "rdms")
