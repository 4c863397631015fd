"""Measures of weights and their changes, for the locality audit."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from itbench.measures.arrays import NOISE_FLOOR, FloatArray, IntArray

# Relative to a neuron's weights, a change below this is float32 rounding.
ROUNDING = 1e-5
MAX_ERROR_SIGNAL = 0.001
MAX_UNDECLARED_STATE = 0.001
MAX_SHARED_SHARE = 0.1
MIN_PRESYNAPTIC_SHARE = 0.9
MIN_POSTSYNAPTIC_SHARE = 0.5
MIN_FAIR_SHARE = 0.1
"""Of a layer's change in pretraining, in proportion to the frames that the audit presents."""
_RATE_TOLERANCE = 1e-4
_SHARING_TOLERANCE = 1e-3
EXACT_SHARE = 0.97
"""A presynaptic share from which no mean is tried: the plain inputs explain the change."""
_MEAN_RATES = np.geomspace(0.002, 0.7, 24)
"""The update rates, per presentation, of the running means that are tried."""


@dataclass(frozen=True)
class Episode:
    """A sample of one layer's neurons over a two-image episode."""

    before: FloatArray
    """(neuron, synapse) weights."""
    after: FloatArray
    inputs: list[FloatArray]
    """(neuron, image, synapse), before and after the episode.

    Layers that learn together receive the former, and layers that learn in turn the latter.
    """
    rates: FloatArray
    """(neuron, image), before the episode. Those after it would reveal the change."""
    history: IntArray
    """The image index of each earlier presentation."""


def compute_changed_share(expected: FloatArray, actual: FloatArray) -> float:
    """The share of units whose (image, unit) rates differ by more than rounding."""
    if expected.shape != actual.shape:
        return 1.0
    expected, actual = expected.astype(np.float64), actual.astype(np.float64)
    peaks = np.maximum(np.abs(expected), np.abs(actual)).max(axis=0)
    tolerance = _RATE_TOLERANCE * peaks + NOISE_FLOOR * np.median(peaks)
    return float((np.abs(actual - expected) > tolerance).any(axis=0).mean())


def compute_relative_change(before: FloatArray | None, after: FloatArray | None) -> float:
    """|after - before| / max(|before|, |after|); 1 if an array is missing or changed its shape."""
    if before is None or after is None or before.shape != after.shape:
        return float(before is not after)
    return _compute_distance(before, after) / (
        max(_compute_distance(before, 0), _compute_distance(after, 0)) or 1
    )


def compute_update_difference(
    start: FloatArray | None, expected: FloatArray, actual: FloatArray | None
) -> float:
    """|actual - expected| / |expected - start|, for two results of training from `start`."""
    if actual is None or actual.shape != expected.shape:
        return 1.0
    is_comparable = start is not None and start.shape == expected.shape
    update = _compute_distance(expected, start if start is not None and is_comparable else 0)
    difference = _compute_distance(expected, actual)
    return min(1.0, difference / update) if update else float(difference > 0)


def _compute_distance(first: FloatArray, second: FloatArray | int) -> float:
    differences = np.subtract(first, second, dtype=np.result_type(first, np.float32)).ravel()
    return float(np.sqrt(np.einsum("i,i", differences, differences, dtype=np.float64)))


def compute_response_change(before: FloatArray, after: FloatArray) -> float:
    """The distance between (image, unit) rates, each centred over images and of unit norm."""
    if before.shape != after.shape:
        return 1.0
    first, second = (rates - rates.mean(axis=0, dtype=np.float64) for rates in (before, after))
    first, second = (rates / (np.linalg.norm(rates) or 1) for rates in (first, second))
    return float(np.linalg.norm(first - second))


def compute_shared_share(changes: FloatArray, origins: IntArray | None) -> float:
    """The share of learning neurons whose weight changes equal those of one with other inputs.

    Both arrays are (neuron, synapse). The order of a neuron's synapses is ignored.
    """
    norms = np.sqrt(np.einsum("ns,ns->n", changes, changes, dtype=np.float64))
    rows = np.flatnonzero(norms > _SHARING_TOLERANCE * norms.max())
    if len(rows) < 2:
        return 0.0
    rows = rows[np.argsort(norms[rows])]
    extremes = np.column_stack([norms, changes.max(axis=1), changes.min(axis=1)])[rows]
    tolerances = _SHARING_TOLERANCE * norms[rows[1:]]
    is_equal = np.abs(np.diff(extremes, axis=0)).max(axis=1) <= tolerances
    pairs = np.flatnonzero(is_equal)
    first, second = rows[pairs], rows[pairs + 1]
    sorted_differences = np.sort(changes[first], axis=1) - np.sort(changes[second], axis=1)
    is_equal[pairs] = np.linalg.norm(sorted_differences, axis=1) <= tolerances[pairs]
    # Neurons with the same inputs may converge to the same weights, as under Oja's rule.
    is_moved = np.linalg.norm(changes[first] - changes[second], axis=1) > 100 * tolerances[pairs]
    if origins is not None:
        is_moved |= (origins[first] != origins[second]).any(axis=1)
    groups = np.append(0, np.cumsum(~is_equal))
    return float(np.isin(groups, groups[pairs[is_moved & is_equal[pairs]]]).mean())


@dataclass(frozen=True)
class WeightChange:
    """One episode's weight changes, less each neuron's rescaling, fitted to its own inputs."""

    factors: FloatArray
    """(neuron, image): the coefficient of each image's input in the weight change."""
    gram: FloatArray
    """(neuron, image, image): the inputs' inner products, which turn factors into weights."""
    size: float
    """The summed squares of the changes."""

    def compute_squared_norm(self, factors: FloatArray) -> float:
        """The summed squares of the weight changes that these factors would make."""
        return float(np.einsum("ni,nij,nj->", factors, self.gram, factors))


def remove_rescaling(before: FloatArray, after: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return each neuron's change orthogonal to its weights `before`, and their unit vector."""
    lengths = np.linalg.norm(before.astype(np.float64), axis=1, keepdims=True)
    direction = before / np.where(lengths > 0, lengths, np.inf)
    residual = after - direction * (after * direction).sum(axis=1, keepdims=True)
    residual *= np.linalg.norm(residual, axis=1, keepdims=True) > ROUNDING * lengths
    return residual, direction


def fit_weight_change(before: FloatArray, after: FloatArray, inputs: FloatArray) -> WeightChange:
    """Fit after = scale * before + sum over images of factor * input, neuron by neuron.

    Weights are (neuron, synapse), and inputs (neuron, image, synapse).
    """
    residual, direction = remove_rescaling(before, after)
    orthogonal_inputs = inputs - (inputs @ direction[:, :, None]) * direction[:, None]
    gram = orthogonal_inputs @ orthogonal_inputs.swapaxes(1, 2)
    factors = np.linalg.pinv(gram, rtol=1e-6, hermitian=True) @ (
        orthogonal_inputs @ residual[:, :, None]
    )
    return WeightChange(factors[..., 0], gram, float((residual**2).sum()))


def compute_rule_shares(
    episodes: list[Episode], get_all_inputs: Callable[[], FloatArray], mean_rates: FloatArray
) -> tuple[float, float] | None:
    """Return the presynaptic and postsynaptic shares; None if no weight changed.

    The presynaptic term is the input, or the input less its mean if that fits better.
    `get_all_inputs` returns (neuron, image, synapse) inputs for the images of `Episode.history`,
    and `mean_rates` are the neurons' means over them.
    """
    fits = [_fit_episode(episode) for episode in episodes]
    if not any(change.size for change, _ in fits):
        return None
    if compute_presynaptic_share([change for change, _ in fits]) < EXACT_SHARE:
        fits = max(
            fits,
            [_fit_episode(e, [x.mean(axis=2, keepdims=True) for x in e.inputs]) for e in episodes],
            _fit_with_running_mean(episodes, get_all_inputs()),
            key=lambda candidate: compute_presynaptic_share([change for change, _ in candidate]),
        )
    changes = [change for change, _ in fits]
    activity = [np.column_stack([features, mean_rates]) for _, features in fits]
    return compute_presynaptic_share(changes), compute_postsynaptic_share(changes, activity)


def _fit_episode(
    episode: Episode, means: Sequence[FloatArray | float] = (0, 0)
) -> tuple[WeightChange, FloatArray]:
    """Return the change, and the neurons' own activity: their rates and summed inputs."""
    terms = [inputs - mean for inputs, mean in zip(episode.inputs, means, strict=True)]
    change, term = max(
        ((fit_weight_change(episode.before, episode.after, term), term) for term in terms),
        key=lambda fit: fit[0].compute_squared_norm(fit[0].factors),
    )
    return change, np.hstack([episode.rates, np.einsum("nis,ns->ni", term, episode.before)])


def _fit_with_running_mean(
    episodes: list[Episode], all_inputs: FloatArray
) -> list[tuple[WeightChange, FloatArray]]:
    """Fit with the inputs less the running mean that explains most, the same for all neurons."""
    rng = np.random.default_rng(0)
    sizes = sum((remove_rescaling(e.before, e.after)[0] ** 2).sum(axis=1) for e in episodes)
    # The search uses the neurons that changed most, and a sample of their synapses.
    neurons, synapses = np.argsort(sizes)[-32:], rng.permutation(all_inputs.shape[2])[:256]

    def select_sample(values: FloatArray) -> FloatArray:
        return values[neurons][..., synapses]

    sampled_inputs = select_sample(all_inputs)
    sampled = [[*map(select_sample, (e.before, e.after, e.inputs[0]))] for e in episodes]

    def compute_explained_norm(parameters: tuple[float, bool]) -> float:
        total = 0.0
        for episode, (before, after, inputs) in zip(episodes, sampled, strict=True):
            mean = _compute_running_mean(sampled_inputs, episode.history, *parameters)
            change = fit_weight_change(before, after, inputs - mean)
            total += change.compute_squared_norm(change.factors)
        return total

    best = max(product(_MEAN_RATES, (False, True)), key=compute_explained_norm)
    return [
        _fit_episode(episode, [_compute_running_mean(all_inputs, episode.history, *best)] * 2)
        for episode in episodes
    ]


def _compute_running_mean(
    all_inputs: FloatArray, history: IntArray, rate: float, starts_at_zero: bool
) -> FloatArray:
    """Return the (neuron, 1, synapse) exponential moving average over `history`."""
    weights = rate * (1 - rate) ** np.arange(len(history))[::-1]
    weights /= 1 if starts_at_zero else weights.sum()
    image_weights = np.bincount(history, weights, all_inputs.shape[1]).astype(np.float32)
    return np.asarray(image_weights[None] @ all_inputs)


def compute_presynaptic_share(changes: list[WeightChange]) -> float:
    """The share of the change that is in proportion to each synapse's own input."""
    return sum(c.compute_squared_norm(c.factors) for c in changes) / sum(c.size for c in changes)


def compute_postsynaptic_share(changes: list[WeightChange], activity: list[FloatArray]) -> float:
    """The share of that part which follows from each neuron's own (neuron, feature) activity.

    One function, the same for all neurons, is fitted by regression trees and is scored on
    neurons that it was not fitted to.
    """
    from sklearn.ensemble import ExtraTreesRegressor
    from sklearn.model_selection import GroupKFold, cross_val_predict

    neurons = len(activity[0])
    predicted = cross_val_predict(
        ExtraTreesRegressor(20, min_samples_leaf=2, random_state=0),
        np.concatenate(activity),
        np.concatenate([change.factors for change in changes]),
        groups=np.tile(np.arange(neurons), len(changes)),
        cv=GroupKFold(min(4, neurons)),
    ).reshape(len(changes), neurons, -1)
    unexplained = sum(
        c.compute_squared_norm(c.factors - p) for c, p in zip(changes, predicted, strict=True)
    )
    total = sum(c.compute_squared_norm(c.factors) for c in changes)
    return max(0.0, 1 - unexplained / total) if total > 0 else 0.0
