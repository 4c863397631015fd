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
from itbench.core.neural import (
    NEURONS_LABEL,
    PREDICTIVITY,
    NeuralResponses,
    NeuralScore,
    merge_identical_images,
)
from itbench.errors import InputError
from itbench.measures.correlation import standardise_columns
from itbench.measures.intervals import Estimate
from itbench.measures.predictivity import compute_chance_bound
from itbench.measures.rsa import compute_dissimilarities, select_pairs
from itbench.metrics.neural import estimate_decoding, is_decodable
from itbench.metrics.scoring import NeuralRow
from itbench.responses.encoding import encode_netcdf
from itbench.responses.storage import read_netcdf
from itbench.results.tables import index_resamples, label_resamples
from itbench_stimuli.neural import MIN_IMAGE_COUNT

NEURAL_KEYS = ["model", "layer", "control", "dataset", "region", "metric"]
NEURAL_TABLES = {
    "neural": [*NEURAL_KEYS, "value", "low", "high", "ceiling"],
    "neurons": [*NEURAL_KEYS, "neuron", "value"],
}
_RESAMPLES_FILE, _RDM_FILE = "neural-resamples.nc", "neural-rdms.nc"
_NOISE_CONTROL = "noise"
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
    """Average `rows` over seeds, and add the decoding from the neurons themselves.

    Raises `InputError` if a data set has too few distinct images, or if `noise` predicts it.
    """
    conditions = [condition for condition in conditions if condition.recordings]
    datasets = {condition.name: _load_distinct_images(condition) for condition in conditions}
    by_key: dict[tuple[str, ...], list[NeuralScore]] = {}
    for model, control, dataset, score in [*rows, *_list_recorded_decoding(datasets)]:
        if model.partition(":")[0] == _NOISE_CONTROL and score.metric == PREDICTIVITY:
            _require_chance_level(score, dataset, datasets[dataset])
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
        _sample_rdms(conditions) if neural else None,
    )


def _load_distinct_images(condition: Condition) -> NeuralResponses:
    data = merge_identical_images(NeuralResponses({}, condition.table, condition.recordings))
    if len(data.table) < min(MIN_IMAGE_COUNT, len(condition.table)):
        raise InputError(
            f"{condition.name} has {len(condition.table)} image files, but only {len(data.table)} "
            f"distinct images. The folds need {MIN_IMAGE_COUNT}."
        )
    return data


def _require_chance_level(score: NeuralScore, dataset: str, data: NeuralResponses) -> None:
    rates = data.recordings[score.region].rates
    assert rates is not None
    if score.estimate.value > (bound := compute_chance_bound(rates)):
        raise InputError(
            f"The noise control predicts {dataset} {score.region} with r = "
            f"{score.estimate.value:.2f}, above the chance bound of {bound:.2f} for {len(rates)} "
            "images. Held-out images are not independent of the training images, so no score on "
            "this data set is valid. Check which image each response is assigned to."
        )


def _average_seeds(scores: Sequence[NeuralScore]) -> Estimate:
    """Resample the seeds too, independently of the neurons or images."""
    draws = np.array([score.estimate.draws for score in scores])
    seed_errors = Estimate.from_table(draws[:, :1].T).draws - draws[:, 0].mean()
    return Estimate(draws.mean(axis=0) + (seed_errors if len(scores) > 1 else 0))


def _list_recorded_decoding(datasets: Mapping[str, NeuralResponses]) -> list[NeuralRow]:
    return [
        NeuralRow(
            NEURONS_LABEL,
            Control.NONE.value,
            dataset,
            NeuralScore(
                name, name, "decoding", estimate_decoding(data, region.rates, len(region.neurons))
            ),
        )
        for dataset, data in datasets.items()
        if is_decodable(data)
        for name, region in data.recordings.items()
        if region.rates is not None
    ]


def _sample_rdms(conditions: Iterable[Condition]) -> xr.DataArray:
    regions = [(c, name, region) for c in conditions for name, region in c.recordings.items()]
    values = np.full((len(regions), _MAX_RDM_IMAGES, _MAX_RDM_IMAGES), np.nan, np.float32)
    images = np.full(values.shape[:2], -1)
    for index, (condition, _, region) in enumerate(regions):
        sample = np.sort(create_rng("rdm").permutation(len(condition.table))[:_MAX_RDM_IMAGES])
        sample = sample[np.argsort(condition.table.object.to_numpy(str)[sample], kind="stable")]
        if region.rates is not None:
            scores = standardise_columns(region.rates)[sample]
            rdm = compute_dissimilarities(scores, standardise=False)
        elif region.rdms is not None:
            pairs = sample[np.column_stack(np.triu_indices(len(sample), 1))]
            rdm = select_pairs(region.rdms, np.sort(pairs)).mean(axis=0)
        values[index, : len(sample), : len(sample)] = scipy.spatial.distance.squareform(rdm)
        images[index, : len(sample)] = sample
    coords = {
        "dataset": ("rdm", [condition.name for condition, _, _ in regions]),
        "region": ("rdm", [name for _, name, _ in regions]),
        "image": (("rdm", "row"), images),
    }
    return xr.DataArray(values, coords, ("rdm", "row", "column"), "rdms")
