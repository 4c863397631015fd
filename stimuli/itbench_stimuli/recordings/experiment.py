"""Join a recording's trials to its image files, as a `NeuralDataset`."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from itbench_stimuli.directories import list_file_names
from itbench_stimuli.errors import StimulusError
from itbench_stimuli.images import create_pictures
from itbench_stimuli.neural import (
    MAX_IMAGE_COUNT,
    MIN_IMAGE_COUNT,
    FloatArray,
    NeuralDataset,
    NeuralRegion,
    find_unscorable_neurons,
)
from itbench_stimuli.recordings.image_files import find_images
from itbench_stimuli.recordings.labels import Codes, index_naturally, join_label_columns, rank_rows
from itbench_stimuli.recordings.trials import Trials
from itbench_stimuli.source import format_names
from itbench_stimuli.tables import TABLE_SUFFIXES, match_columns

DEFAULT_REGION = "IT"
MAX_VALUES = 200_000_000
"""Images x neurons x the most trials of any one: 800 MB as float32."""
_MIN_TRIAL_LIMIT = 16
_MAX_PADDING_FACTOR = 4
_TABLE_NAMES = tuple(f"responses{suffix}" for suffix in TABLE_SUFFIXES)


def find_response_file(path: Path) -> Path:
    """Return the file `path`, or the one file of responses in the directory `path`.

    A table named responses takes precedence, then .nc, .nwb and .mat.
    """
    if not path.exists():
        raise StimulusError(f"There is no directory or file {path}.")
    if not path.is_dir():
        return path
    names, suffixes = list_file_names(path), (".nc", ".nwb", ".mat")
    groups = [[name for name in names if name.lower() in _TABLE_NAMES]]
    groups += [[name for name in names if name.lower().endswith(suffix)] for suffix in suffixes]
    candidates = next(filter(None, groups), [])
    if len(candidates) != 1:
        found = f"has {format_names(candidates)}" if candidates else "has neither"
        raise StimulusError(
            f"An experiment needs one responses.csv or one recording ({', '.join(suffixes)}), and "
            f"{path} {found}. Name the file itself."
        )
    return path / candidates[0]


def create_experiment(path: Path, trials: Trials) -> NeuralDataset:
    """Find the images of `trials`, which were read from `path`, beside that file."""
    column = _select_file_column(trials)
    names = join_label_columns(trials.origin, trials.labels, [column], is_case_sensitive=True)
    root, files = find_images(path, list(names.unique()))
    labels = trials.labels.assign(**{column: names.map(files)})
    trials = replace(trials, labels=labels).check_images([column], None)
    images, image_files = index_naturally(trials.labels[column])
    if not MIN_IMAGE_COUNT <= len(image_files) <= MAX_IMAGE_COUNT:
        raise StimulusError(
            f"{path} has {len(image_files):,} images. The folds need {MIN_IMAGE_COUNT}, and the "
            f"limit is {MAX_IMAGE_COUNT:,}."
        )
    objects = [""] * len(image_files)
    if object_columns := trials.roles.get("object"):
        first_rows = np.unique(images, return_index=True)[1]
        objects = trials.join_labels(object_columns).iloc[first_rows].tolist()
    # The card reports the region that has exactly the default spelling.
    regions = trials.neurons.region
    is_unlabelled = regions.isin(["", "unknown"]).all()
    regions = regions.mask(
        (regions.str.upper() == DEFAULT_REGION) | bool(is_unlabelled), DEFAULT_REGION
    )
    notes, by_name = [*trials.notes], {}
    for name, neurons in trials.neurons.groupby(regions):
        region = _build_region(trials, neurons, images, len(image_files))
        if scorable := _drop_unscorable_neurons(region, str(name), notes):
            by_name[str(name)] = scorable
    if not by_name:
        raise StimulusError(f"{path} has no neuron to score: {notes[-1]}")
    return NeuralDataset(
        path.absolute().parent.resolve().name or path.stem,
        create_pictures(root, dict(zip(image_files, objects, strict=True))),
        by_name,
        has_objects=1 < len(set(objects)) < len(objects),
        credit="The user's own experiment",
        notes=tuple(notes),
    )


def _select_file_column(trials: Trials) -> str:
    """Return the column that is named `image`; else that of file names, ahead of any id."""
    is_named = match_columns(trials.roles.get("image", []), {"image": ()})
    prefers_files = (
        "file" in trials.roles and not is_named and "image" not in trials.options.columns
    )
    return trials.require_role("file" if prefers_files else "image")[0]


def _build_region(
    trials: Trials, neurons: pd.DataFrame, images: Codes, image_count: int
) -> NeuralRegion:
    """Return the trials of `neurons`, in natural order. A repeated name gets a suffix: a, a #2."""
    names = neurons["id"] if neurons["id"].is_unique else neurons["name"]
    counts = names.groupby(names).cumcount() + 1
    ranks, sorted_names = index_naturally(
        names.where(counts == 1, names + counts.map(" #{}".format))
    )
    members = neurons.index[np.argsort(ranks)]
    if trials.key_columns:
        columns = members.get_indexer(pd.Index(trials.neuron_indices))
        rows = np.flatnonzero(columns >= 0)
        keys, rates = images[rows] * len(members) + columns[rows], trials.rates[rows]
    else:
        rows, keys, rates = np.arange(len(images)), images, trials.rates[:, members]
    if trials.trial_columns:
        order = np.lexsort((rank_rows(trials.labels[trials.trial_columns].iloc[rows]), keys))
    elif trials.key_columns:  # a fixed shuffle of the sorted rows: their order has no effect
        order = np.random.default_rng(0).permutation(np.lexsort((rates[:, 0], keys)))
    else:
        order = rows
    key_count = image_count * len(members) // rates.shape[1]
    values = _stack_trials(trials.origin, keys[order], rates[order], key_count)
    return NeuralRegion(values.reshape(image_count, len(members), -1), tuple(sorted_names))


def _drop_unscorable_neurons(
    region: NeuralRegion, name: str, notes: list[str]
) -> NeuralRegion | None:
    """Return `region` without the neurons that have no correlation; None if none remains."""
    is_kept, names = np.ones(len(region.neurons), bool), np.array(region.neurons)
    for reason, mask in find_unscorable_neurons(region).items():
        notes.append(
            f"in {name}, neuron {format_names(names[mask].tolist())} {reason}. It is left out."
        )
        is_kept &= ~mask
    if is_kept.all() or region.trials is None:
        return region
    kept_names = tuple(names[is_kept].tolist())
    return NeuralRegion(region.trials[:, is_kept], kept_names) if kept_names else None


def _stack_trials(
    origin: str, keys: NDArray[np.intp], rates: FloatArray, key_count: int
) -> FloatArray:
    """Arrange (row, column) `rates` as (key, column, trial), in row order, padded with NaN.

    A key with far more rows than the others would multiply the padding, so its rows are averaged
    in groups. That preserves its mean, and the means of its halves.
    """
    _, inverse, row_counts = np.unique(keys, return_inverse=True, return_counts=True)
    mean_count = len(keys) / max(len(row_counts), 1)
    limit = max(_MIN_TRIAL_LIMIT, int(_MAX_PADDING_FACTOR * mean_count))
    shape = key_count, rates.shape[1], min(int(row_counts.max(initial=1)), limit)
    if np.prod(shape, dtype=float) > MAX_VALUES:
        raise StimulusError(
            f"{origin} has {shape[0] * shape[1]:,} combinations of image and neuron, with up to "
            f"{shape[2]:,} trials. The limit on that product is {MAX_VALUES:,} for each region."
        )
    # A power of two brings any scale into the range of float32, and changes no score.
    peak = np.fmax.reduce(np.abs(rates), axis=None, initial=0)
    if peak and not 1e-12 < peak < 1e12:
        rates = np.ldexp(rates, -np.frexp(peak)[1])
    trial_indices = pd.Series(keys).groupby(keys).cumcount().to_numpy() % limit
    trials = np.full(shape, np.nan, np.float32)
    trials[keys, :, trial_indices] = rates
    if (is_pooled := row_counts[inverse] > limit).any():
        rows, keys = pd.DataFrame(rates[is_pooled], dtype=float), keys[is_pooled]
        means = rows.groupby([keys, trial_indices[is_pooled]]).mean()
        # Groups differ in size, so the mean of their means needs a correction.
        means = means.add(rows.groupby(keys).mean() - means.groupby(level=0).mean(), level=0)
        trials[np.unique(keys)] = means.to_numpy().reshape(-1, limit, shape[1]).swapaxes(1, 2)
    return trials
