"""View-tuned units: one Gaussian on the top features for each stored view."""

from dataclasses import dataclass

import numpy as np

from itbench_hmax.kernels import FloatArray
from itbench_hmax.kernels.distances import compute_squared_distances


@dataclass(frozen=True)
class ViewTunedUnits:
    centres: FloatArray
    """(view, feature)."""
    sigma: float

    def __call__(self, features: FloatArray) -> FloatArray:
        """exp(-||features - centre||^2 / (2 sigma^2)), as (presentation, view)."""
        distances = compute_squared_distances(features, self.centres).astype(float)
        return np.asarray(np.exp(distances / (-2 * self.sigma**2)), np.float32)


def build_view_tuned_units(views: FloatArray, width: float) -> ViewTunedUnits:
    """Return units with sigma = `width` * the root-mean-square distance between views.

    If that distance is zero or undefined, as for a single view, 1 is used.
    """
    variance = views.var(axis=0, ddof=1, dtype=float).sum() if len(views) > 1 else 0
    return ViewTunedUnits(views, width * (float(np.sqrt(2 * variance)) or 1))
