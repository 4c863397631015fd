"""The baseline of partial predictivity: one model's predictions, fitted once for a data set."""

from collections.abc import Mapping
from dataclasses import dataclass
from io import BytesIO

import numpy as np
import pandas as pd
import xarray as xr

from itbench.core.neural import NeuralResponses, merge_identical_images
from itbench.core.responses import split_by_layer
from itbench.measures.arrays import FloatArray
from itbench.measures.predictivity import iter_predictions
from itbench_stimuli.neural import MIN_IMAGE_COUNT, NeuralRegion

BASELINE_MODEL = "gabor"


@dataclass(frozen=True, eq=False)
class Baseline:
    """Arrays with a row for each distinct grey image."""

    predictions: list[FloatArray]
    """Held-out (image, neuron) predictions, for each region that has rates."""
    features: FloatArray
    """Empty unless grey images repeat, which is when a colour model may have other folds."""

    def get_predictions(self, data: NeuralResponses) -> dict[str, FloatArray]:
        """Return, by region, the predictions on the rows and folds of the merged `data`."""
        predictions = self.predictions
        if not data.table.stimulus_id.is_unique:
            features = self.features[pd.factorize(data.table.stimulus_id)[0]]
            predictions = _predict_regions(features, data.recordings)
        return dict(zip(_get_rates(data.recordings), predictions, strict=True))

    def encode(self) -> bytes:
        np.savez(buffer := BytesIO(), self.features, *self.predictions)
        return buffer.getvalue()

    @classmethod
    def decode(cls, content: bytes) -> "Baseline":
        with np.load(BytesIO(content)) as arrays:
            features, *predictions = arrays.values()
        return cls(predictions, features)


def needs_baseline(recordings: Mapping[str, NeuralRegion]) -> bool:
    return any(region.trials is not None for region in recordings.values())


def fit_baseline(
    responses: xr.DataArray, recordings: Mapping[str, NeuralRegion]
) -> Baseline | None:
    """Fit the `responses` of `BASELINE_MODEL`; return None if too few images are distinct."""
    (layer,) = split_by_layer(responses).values()
    data = merge_identical_images(NeuralResponses({"": layer.rates}, layer.table, recordings))
    if len(data.table) < min(MIN_IMAGE_COUNT, len(layer.table)):
        return None
    (features,) = data.layers.values()
    kept_features = features if len(features) < len(layer.table) else np.empty(0)
    return Baseline(_predict_regions(features, data.recordings), kept_features)


def _predict_regions(
    features: FloatArray, recordings: Mapping[str, NeuralRegion]
) -> list[FloatArray]:
    return [
        predictions.predicted
        for rates in _get_rates(recordings).values()
        for _, predictions in iter_predictions({BASELINE_MODEL: features}, rates)
    ]


def _get_rates(recordings: Mapping[str, NeuralRegion]) -> dict[str, FloatArray]:
    return {name: region.rates for name, region in recordings.items() if region.rates is not None}
