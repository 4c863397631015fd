"""A recording, reduced to each neuron's mean rate for each image, and split for the readouts."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from itbench.conditions.object_selection import MAX_OBJECTS
from itbench.core.hashing import create_rng
from itbench.core.names import SubjectKind
from itbench.core.responses import RECORDING_SUITE
from itbench.core.specs import STANDARD_METRICS
from itbench.core.subject import Subject
from itbench.errors import InputError
from itbench.models.adapter import LayerRates
from itbench.responses.recordings.layout import Layout, infer_layout
from itbench.responses.storage import convert_to_float32, label_responses
from itbench_stimuli import format_names
from itbench_stimuli.formats.limits import require_readable
from itbench_stimuli.recordings.labels import rank_rows
from itbench_stimuli.recordings.options import ReadOptions
from itbench_stimuli.recordings.reader import RecordingInput, read_trials
from itbench_stimuli.recordings.trials import Trials

NO_REGION = "neurons"
SPLIT_COUNT = 10
RECORDING_METRICS = (*STANDARD_METRICS, "multiple_cell_information", "classifiers")
MAX_RECORDED_IMAGES = 6000
"""The cost of the one-view readout is quadratic in the image count."""


@dataclass(frozen=True)
class Recording:
    layers: LayerRates
    """(image, neuron) mean rates for each region, with no NaN."""
    neurons: list[str]
    """Their names, region by region."""
    images: pd.DataFrame
    """object, transform."""
    transform: str | None
    faces: bool
    notes: list[str]
    """Messages on the data that were excluded and the tests that are unmeasured."""

    @property
    def summary(self) -> str:
        objects = self.images.object.nunique()
        return f"{len(self.neurons)} neurons, {objects} objects, {len(self.images)} means each"

    def create_subject(self, name: str) -> Subject:
        sizes = {region: rates.shape[1] for region, rates in self.layers.items()}
        return Subject(name, SubjectKind.RECORDING, sizes, list(sizes), self.summary)

    def iter_responses(self, name: str) -> Iterator[tuple[dict[str, Any], xr.DataArray]]:
        """Yield the description and responses of each split into training and held-out images."""
        for table, description in iter_splits(self.images, name, self.transform, self.faces):
            description |= {"model": name, "it_layers": list(self.layers)}
            responses = label_responses(self.layers, table, description)
            yield description, responses.assign_coords(neuroid_id=("neuroid", self.neurons))


def read_recording(
    source: RecordingInput, options: ReadOptions, transform: str | None = None, faces: bool = False
) -> Recording:
    """Return each neuron's mean rate for each image of each object. See `itbench.score`."""
    trials = read_trials(source, options, "object")
    object_columns = trials.require_role("object")
    objects = trials.join_labels(object_columns)
    layout = infer_layout(trials, objects, transform, faces)
    trials = trials.check_images([*object_columns, *layout.columns], layout.columns)
    objects = objects.loc[trials.labels.index]
    values = _alternate_trials(trials, objects) if layout.values is None else layout.values
    image_indices, images = _index_images(trials.origin, objects, values.loc[objects.index])
    require_readable(trials.origin, len(images) * len(trials.neurons))
    keys = image_indices * len(trials.neurons) + trials.neuron_indices
    group_means = pd.DataFrame(trials.rates, dtype=np.float64).groupby(keys).mean()
    means = np.full((len(images), len(trials.neurons)), np.nan)
    means.flat[np.add.outer(group_means.index.to_numpy(), group_means.columns)] = group_means
    return _drop_incomplete(trials.origin, means, images, trials.neurons, layout, trials.notes)


def _alternate_trials(trials: Trials, objects: pd.Series) -> pd.Series:
    """Label alternate trials of each object and neuron, independently of their order in the file.

    Without trial labels, the order is a seeded shuffle of the rows sorted by group and rates.
    Alternating the sorted rows would make the two halves more alike than independent trials are.
    """
    groups = objects.groupby([objects.to_numpy(), trials.neuron_indices]).ngroup().to_numpy()
    if trials.trial_columns:
        ranks = rank_rows(trials.labels[trials.trial_columns])
    elif trials.time_columns:
        raise InputError(
            f"{trials.origin} has time bins and one image of each object, so its trials must be "
            "labelled. Name their column with --trial-column."
        )
    else:
        order = np.lexsort([*trials.rates.T, groups])
        ranks = np.argsort(create_rng("trial order").permutation(order))
    positions = pd.Series(ranks, objects.index).groupby(groups).rank(method="dense")
    return (positions % 2).map({1: "odd trials", 0: "even trials"})


def _index_images(
    origin: str, objects: pd.Series, values: pd.Series
) -> tuple[NDArray[np.intp], pd.DataFrame]:
    """Return each trial's row in a sorted table of images, and that table."""
    groups = pd.DataFrame({"object": objects, "transform": values}).groupby(["object", "transform"])
    images = groups.size().index.to_frame(index=False)
    for kind, count, limit in (
        ("objects", images.object.nunique(), MAX_OBJECTS),
        ("images", len(images), MAX_RECORDED_IMAGES),
    ):
        if count > limit:
            raise InputError(
                f"{origin} has {count:,} {kind}, over the limit of {limit:,}. Keep a sample of "
                "them, or check --object-column and --transform-column."
            )
    return np.asarray(groups.ngroup(), np.intp), images


def _drop_incomplete(
    origin: str,
    means: NDArray[np.floating[Any]],
    images: pd.DataFrame,
    neurons: pd.DataFrame,
    layout: Layout,
    notes: list[str],
) -> Recording:
    """Drop the images that most neurons lack, then incomplete neurons. No NaN is imputed.

    `means` is (image, neuron), and `neurons` has their name and layer.
    """
    notes = [*notes, *layout.notes]
    is_present = ~np.isnan(means)
    is_kept = 2 * is_present.sum(axis=1) > is_present.any(axis=0).sum()
    if not is_kept.all():
        rare = [f"{name} at {value}" for name, value in images[~is_kept].to_numpy()]
        notes.append(f"left out images that half the neurons or more lack: {format_names(rare)}.")
    counts = pd.Series(is_kept).groupby(images.object).transform("sum").to_numpy()
    if single_image_objects := images.object[counts < 2].unique().tolist():
        names = format_names(single_image_objects)
        notes.append(f"left out objects with no image to hold out: {names}.")
    is_kept &= counts >= 2
    if not is_kept.any() or images.object[is_kept].nunique() < 2:
        raise InputError(
            f"{origin} needs two objects that most neurons saw in two images (or, with one image "
            "each, on two trials): one to train a readout and one to test it. "
            "Check --neuron-column, --object-column and --transform-column."
        )
    is_complete = is_present[is_kept].all(axis=0)
    if not is_complete.any():
        raise InputError(
            f"{origin}: every neuron lacks some image, and missing rates are not imputed. "
            "Keep a set of images that some neurons saw in full."
        )
    if incomplete := neurons.name[~is_complete].tolist():
        notes.append(
            f"left out {len(incomplete)} of {len(neurons)} neurons, which lack some images: "
            f"{format_names(incomplete)}."
        )
    means, neurons = means[np.ix_(is_kept, is_complete)], neurons[is_complete]
    if means.min() < 0:
        notes.append("some mean rates are negative, and sparseness is defined only for raw rates.")
    notes.append("configuration, cups and locality need other experiments, and are unmeasured.")
    regions = neurons.groupby(neurons["layer"].replace("", NO_REGION)).indices
    return Recording(
        convert_to_float32(origin, {str(name): means[:, index] for name, index in regions.items()}),
        [name for members in regions.values() for name in neurons.name.iloc[members]],
        images[is_kept].reset_index(drop=True),
        layout.transform,
        layout.faces,
        notes,
    )


def iter_splits(
    stimuli: pd.DataFrame, source: str, transform: str | None, faces: bool
) -> Iterator[tuple[pd.DataFrame, dict[str, Any]]]:
    """Yield the labels and description of each split into training and held-out images.

    `stimuli` has a row for each image: its `object`, and its value of `transform`. The argument
    `transform` names the member of `TRANSFORMS` that varies, if any. Half of each object's
    values, rounded up, are held out; objects that have the same values hold out the same ones.
    The index of a split is stored as its seed.
    """
    values, value_indices = np.unique(stimuli["transform"].to_numpy(str), return_inverse=True)
    objects = pd.factorize(stimuli["object"])[0]
    train_counts = np.bincount(objects)[objects] // 2
    rng = create_rng("splits")
    masks: dict[bytes, Any] = {}
    for _ in range(20 * SPLIT_COUNT):
        ranks = pd.Series(np.argsort(rng.permutation(len(values)))[value_indices])
        held_out = ranks.groupby(objects).rank().to_numpy() > train_counts
        masks.setdefault(held_out.tobytes(), held_out)
        if len(masks) == SPLIT_COUNT:
            break
    roles = ["sparseness", *([transform] if transform else []), *(["faces"] if faces else [])]
    names = {"suite": RECORDING_SUITE, "condition": transform or "recorded", "source": source}
    for seed, held_out in enumerate(masks.values()):
        description = names | {"roles": roles, "unit": "", "control": "none", "seed": seed}
        yield stimuli.assign(probe=np.where(held_out, "held-out", "train")), description
