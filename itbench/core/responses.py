"""What a metric receives and what it returns."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from itbench.core.hashing import create_rng
from itbench.core.names import Probe
from itbench.core.protocol import CELLS_PER_CLASS, POOL_DRAWS, POOL_SIZE
from itbench.measures.arrays import BoolArray, FloatArray, IntArray, compute_class_means
from itbench.measures.pools import draw_pools, standardise_rates
from itbench.measures.readouts import compute_selectivity, select_best_cells

SCORE_KEYS = [
    "model",
    "layer",
    "control",
    "suite",
    "source",
    "condition",
    "probe",
    "metric",
    "seed",
]
DETAIL_COLUMNS = [*SCORE_KEYS, "object", "x", "value"]
"""A row has an object if the score has a value for each, and an x if it is part of a curve."""
RECORDING_SUITE = "recording"
CRITERIA_ONLY = "criteria_only"
"""Set in a description if a metric may omit the scores that no built-in criterion reads."""


class Score(NamedTuple):
    """One result of a metric.

    Parameters
    ----------
    probe : str
        The images that it was measured on, such as "held-out".
    metric : str
        The score's name in scores.csv.
    value : float or numpy.ndarray
        One number, or one for each of `Responses.objects`. Only the latter gives an interval over
        objects.
    x : float, optional
        The position along a curve, if the score is part of one.

    Examples
    --------
    >>> Score("held-out", "peak_rate", 0.9)
    Score(probe='held-out', metric='peak_rate', value=0.9, x=nan)
    """

    probe: str
    metric: str
    value: float | FloatArray
    x: float = float("nan")


@dataclass(frozen=True)
class Pool:
    """One draw of units, standardised on the training images, and the cells chosen in it."""

    units: IntArray
    scores: FloatArray
    """(presentation, cell) z-scores, for every presentation."""
    means: FloatArray
    """(object, cell), over the training images."""
    chosen: BoolArray
    """(object, cell)."""


@dataclass(frozen=True, eq=False)
class Responses:
    """One layer's responses to one condition, with their labels.

    Parameters
    ----------
    rates : numpy.ndarray
        (presentation, unit), raw.
    table : pandas.DataFrame
        A row for each presentation: object, probe, and the condition's other labels.
    description : mapping
        model, control, seed, it_layers, suite, condition, source, roles and unit.
    layer : str, optional
        The layer's name.

    Examples
    --------
    >>> table = pd.DataFrame({"object": ["cup", "car"] * 2, "probe": ["train"] * 4})
    >>> responses = Responses(np.eye(4), table, {"condition": "mine", "seed": 0})
    >>> responses.objects, responses.labels.tolist()
    (['cup', 'car'], [0, 1, 0, 1])
    >>> responses.pools[0].scores.shape
    (4, 4)
    """

    rates: FloatArray
    table: pd.DataFrame
    description: Mapping[str, Any]
    layer: str = ""

    @property
    def stands_for_it(self) -> bool:
        return self.layer in self.description["it_layers"]

    @property
    def recorded(self) -> bool:
        """Whether these are real neurons, whose images are split only for the readouts."""
        return bool(self.description["suite"] == RECORDING_SUITE)

    @cached_property
    def objects(self) -> list[str]:
        """The names of the objects that are scored, in the order of their labels."""
        return list(self.table.object[self.table.probe != Probe.FAMILIAR].unique())

    @cached_property
    def labels(self) -> IntArray:
        """Each presentation's index into `objects`."""
        return np.asarray(pd.Index(self.objects).get_indexer(pd.Index(self.table.object)))

    @cached_property
    def _probes(self) -> NDArray[np.str_]:
        return self.table.probe.to_numpy(str)

    @cached_property
    def pools(self) -> list[Pool]:
        """The random pools of units that readouts use, fitted on the `train` probe."""
        return self.draw_pools(self.get_indices(Probe.TRAIN))

    def get_indices(self, probe: str) -> IntArray:
        """Return the row indices of the presentations with this probe.

        Parameters
        ----------
        probe : str
            Such as "train" or "held-out".

        Returns
        -------
        numpy.ndarray
            Empty if the condition has no such probe.
        """
        return np.flatnonzero(self._probes == str(probe))

    def iter_probes(self, *probes: str) -> Iterator[tuple[str, IntArray]]:
        """Yield each of `probes` that the condition has, with its row indices.

        Parameters
        ----------
        *probes : str
            The probes to look for.

        Yields
        ------
        tuple of (str, numpy.ndarray)
            A probe and its row indices.
        """
        return ((probe, indices) for probe in probes if len(indices := self.get_indices(probe)))

    def create_rng(self, purpose: str) -> np.random.Generator:
        """Return a generator that depends only on `purpose`, the condition and the seed.

        Parameters
        ----------
        purpose : str
            Distinguishes independent random streams.

        Returns
        -------
        numpy.random.Generator
            The same for every model and layer.
        """
        return create_rng(purpose, self.description["condition"], self.description["seed"])

    def draw_pools(self, training: IntArray) -> list[Pool]:
        """Draw random pools of units, and standardise them.

        Parameters
        ----------
        training : numpy.ndarray
            The indices of the rows to fit on.

        Returns
        -------
        list of Pool
            One for each draw. An empty pool gets a silent cell, which scores chance.
        """
        return list(self._iter_pools(training))

    @cached_property
    def first_pool(self) -> Pool:
        """`pools[0]`, without drawing the others."""
        return next(self._iter_pools(self.get_indices(Probe.TRAIN)))

    def _iter_pools(self, training: IntArray) -> Iterator[Pool]:
        rng = self.create_rng("pools")
        for units in draw_pools(self.rates, training, POOL_SIZE, POOL_DRAWS, rng):
            rates = self.rates.take(units, axis=1) if len(units) else np.zeros((len(self.rates), 1))
            scores = standardise_rates(rates, rates[training])
            means = compute_class_means(scores[training], self.labels[training])
            chosen = select_best_cells(compute_selectivity(means), CELLS_PER_CLASS)
            yield Pool(units, scores, means, chosen)


def split_by_layer(responses: xr.DataArray) -> dict[str, Responses]:
    """Split a stored (presentation, neuroid) array into its layers."""
    description = json.loads(responses.attrs["description"])
    labels = {str(k): v.values for k, v in responses.coords.items() if v.dims == ("presentation",)}
    table, layer_names = pd.DataFrame(labels), responses.layer.values
    layers = {}
    for name in pd.unique(layer_names):
        units = np.flatnonzero(layer_names == name)
        is_contiguous = units[-1] - units[0] < len(units)  # then a view saves a copy
        rates = responses.values[:, slice(units[0], units[-1] + 1) if is_contiguous else units]
        layers[str(name)] = Responses(rates, table, description, str(name))
    return layers
