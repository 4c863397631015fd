"""What a neural metric receives and what it returns."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd

from itbench.core.hashing import compute_digest
from itbench.measures.arrays import FloatArray
from itbench.measures.intervals import Estimate
from itbench.measures.repeats import average_rdm_repeats, stack_repeats
from itbench_stimuli.neural import NeuralRegion

NEURAL_SUITE = "neural"
"""Also the kind of its data sets."""
PREDICTIVITY = "predictivity"
PARTIAL_PREDICTIVITY = "predictivity_partial"
"""A second score of the metric `PREDICTIVITY`, from the same predictions."""
IT_REGION = "IT"
NEURONS_LABEL = "neurons"
"""In the `model` column: a score of the recorded neurons themselves."""


@dataclass(frozen=True, eq=False)
class NeuralResponses:
    """One model's responses to the images of a neural data set, beside the neurons'.

    The images are distinct: files with identical pixels are one row, with all their trials.

    Parameters
    ----------
    layers : mapping of str to numpy.ndarray
        (image, unit) rates of every stored layer, earliest first.
    table : pandas.DataFrame
        A row for each image. Its `object` column is empty if the data set has no object labels.
    recordings : mapping of str to itbench_stimuli.NeuralRegion
        By brain region.
    baseline : mapping of str to numpy.ndarray, optional
        By region with rates: the held-out (image, neuron) predictions of `gabor`, on the folds of
        `predictivity`, less the training mean. Empty where `gabor` was not run, as in `check`.

    Examples
    --------
    >>> NeuralResponses({}, pd.DataFrame({"object": ["cup", "cup", "car"]}), {}).has_objects
    True
    """

    layers: Mapping[str, FloatArray]
    table: pd.DataFrame
    recordings: Mapping[str, NeuralRegion]
    baseline: Mapping[str, FloatArray] = field(default_factory=dict)

    @property
    def has_objects(self) -> bool:
        """Whether the images have labels of at least two objects."""
        return self.table.object.nunique() > 1


class NeuralScore(NamedTuple):
    """One result of a neural metric: a row of neural.csv.

    Parameters
    ----------
    layer, region, metric : str
        The labels of the row.
    estimate : Estimate
        The value and its resamples. Resample every model alike, so that differences are paired.
    ceiling : float, optional
        The noise ceiling, where the data has one.
    by_neuron : numpy.ndarray, optional
        A value for each of the region's neurons.

    Examples
    --------
    >>> NeuralScore("output", "IT", "example", Estimate.from_constant(0.4)).estimate.value
    0.4
    """

    layer: str
    region: str
    metric: str
    estimate: Estimate
    ceiling: float = float("nan")
    by_neuron: FloatArray | None = None


def merge_identical_images(responses: NeuralResponses) -> NeuralResponses:
    """Return a row for each distinct image, with the labels of its first occurrence.

    A `stimulus_id` covers the grey pixels. A model sees each distinct image once, so if its rates
    differ within one identifier, the images differ in colour and stay separate.
    """
    if responses.table.stimulus_id.is_unique:
        return responses
    keys = [
        (identifier, *(hash(rates[row].tobytes()) for rates in responses.layers.values()))
        for row, identifier in enumerate(responses.table.stimulus_id)
    ]
    stimuli = pd.Series(keys).factorize()[0]
    first_rows = np.unique(stimuli, return_index=True)[1]
    recordings = {}
    for name, region in responses.recordings.items():
        if region.trials is not None:
            recordings[name] = NeuralRegion(stack_repeats(region.trials, stimuli), region.neurons)
        elif region.rdms is not None:
            rdms = [average_rdm_repeats(rdm, stimuli) for rdm in region.rdms]
            recordings[name] = NeuralRegion(rdms=np.array(rdms))
    return NeuralResponses(
        {name: rates[first_rows] for name, rates in responses.layers.items()},
        responses.table.iloc[first_rows].reset_index(drop=True),
        recordings,
    )


def hash_recordings(recordings: Mapping[str, NeuralRegion]) -> str:
    """Return a digest of the recorded values and the neurons' names; "" if there are none."""
    parts = [
        (name, region.neurons, array.shape, hashlib.sha256(array.tobytes()).hexdigest())
        for name, region in recordings.items()
        for array in (region.trials, region.rdms)
        if array is not None
    ]
    return compute_digest(parts) if parts else ""
