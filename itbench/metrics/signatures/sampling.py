"""The units and images that a signature is measured on, and its jackknife over objects."""

from collections.abc import Callable

import numpy as np

from itbench.conditions.transforms import HALF_SIZE
from itbench.core.condition import Condition, ImageArray, ObjectSelection
from itbench.core.names import Probe
from itbench.core.protocol import NOVEL_OBJECT_COUNT
from itbench.core.responses import Responses
from itbench.core.signature import Signature
from itbench.core.specs import ConditionSpec
from itbench.measures.arrays import BoolArray, FloatArray, IntArray, compute_winner_votes
from itbench.measures.intervals import compute_pseudo_values
from itbench.measures.pools import standardise_rates
from itbench.measures.sparseness import remove_rounding_noise
from itbench_stimuli import Picture, place

POSITION_CONDITION = "novel-position"
HALF_RATE = 0.5 + 1e-4
"""Half of a unit's peak. The excess keeps a rate of exactly half on one side under rounding."""
_GRID_OFFSETS = (-32, 0, 32)


def create_condition_spec(
    signature: Signature, build: Callable[[ObjectSelection, int], Condition], description: str
) -> ConditionSpec:
    """Return a default condition of turntable objects that only the signature's metric scores."""
    return ConditionSpec(
        signature.condition,
        "turntable",
        "turntable",
        build,
        [signature.score],
        default=True,
        description=f"signature: {description}",
        object_count=NOVEL_OBJECT_COUNT,
        order=42,
    )


def load_first_views(
    selection: ObjectSelection, scale: float = HALF_SIZE
) -> list[tuple[Picture, ImageArray]]:
    """Return each object's first picture, with its pixels rescaled by `scale`."""
    pictures = (selection.get_pictures(name)[0] for name in selection.objects)
    return [(picture, place(selection.load(picture), scale=scale)) for picture in pictures]


def sample_units(responses: Responses) -> IntArray:
    """Return the units of all pools: those of the readouts, if the condition has any."""
    has_readouts = len(responses.get_indices(Probe.TRAIN)) > 0
    all_rows = np.arange(len(responses.rates))
    pools = responses.pools if has_readouts else responses.draw_pools(all_rows)
    return np.unique(np.concatenate([pool.units for pool in pools]))


def sample_z_scores(responses: Responses, rows: IntArray) -> FloatArray:
    """Return (*rows.shape, unit) z-scores over `rows`, which are defined for signed rates too."""
    rates = responses.rates.take(sample_units(responses), axis=1)[rows.ravel()]
    return standardise_rates(rates, rates).astype(np.float32).reshape(*rows.shape, rates.shape[1])


def sample_relative_rates(responses: Responses, rows: IntArray) -> FloatArray:
    """Return (*rows.shape, unit) rates over each unit's peak in `rows`.

    Silent units are omitted, and so are all units of a layer that has negative rates.
    """
    if responses.rates.min() < 0 and remove_rounding_noise(responses.rates).min() < 0:
        return np.empty((*rows.shape, 0))
    rates = remove_rounding_noise(
        responses.rates.take(sample_units(responses), axis=1)[rows.ravel()]
    )
    rates = rates.compress(rates.any(axis=0), axis=1)
    return np.asarray(rates / rates.max(axis=0)).reshape(*rows.shape, rates.shape[1])


def get_object_rows(responses: Responses, *probes: str) -> IntArray:
    """Return the (object, image) row indices of `probes`. All objects have equally many."""
    rows = np.flatnonzero(responses.table.probe.isin(probes))
    rows = rows[np.argsort(responses.labels[rows], kind="stable")]
    return rows.reshape(len(responses.objects), -1)


def get_grid_rows(responses: Responses) -> IntArray:
    """Return the (object, position) row indices of the 3 x 3 grid in `POSITION_CONDITION`."""
    rows = get_object_rows(responses, Probe.TRAIN)
    offsets = responses.table[["value", "value_y"]].iloc[rows[0]]
    return rows[:, offsets.isin(_GRID_OFFSETS).all(axis=1).to_numpy()]


def compute_jackknife(measure: Callable[[BoolArray], float], object_count: int) -> FloatArray:
    """Return (object,) pseudo-values of `measure(is_included)`, whose mean is its value on all."""
    leave_one_out = np.array([measure(mask) for mask in ~np.eye(object_count, dtype=bool)])
    return compute_pseudo_values(measure(np.ones(object_count, bool)), leave_one_out)


def compute_best_object_weights(rates: FloatArray) -> FloatArray:
    """Return (object, unit) weights: 1 at a unit's best object, shared among ties; 0 if silent."""
    return np.asarray(compute_winner_votes(rates.T).T * rates.any(axis=0))


def compute_ratio(numerator: float, denominator: float) -> float:
    """Return the quotient; NaN unless `denominator` exceeds rounding error on a scale of 1."""
    return float(numerator / denominator) if denominator > 1e-6 else np.nan
