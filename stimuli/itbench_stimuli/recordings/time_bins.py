"""Weights that convert the rates in time bins to the mean rate over a window."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from itbench_stimuli.errors import StimulusError
from itbench_stimuli.formats.limits import require_readable
from itbench_stimuli.recordings.labels import split_words
from itbench_stimuli.tables import match_columns

Floats = NDArray[np.floating[Any]]
Indices = NDArray[np.intp]

_EDGE_NAMES = {
    "time_bin_start": ("bin_start", "bin_start_ms", "time_start", "t_start"),
    "time_bin_end": ("time_bin_stop", "bin_end", "bin_stop", "bin_end_ms", "time_end", "t_end"),
}
_RATE_UNIT = re.compile(r"\b(rates?|hz|fr|per|s|sec|ms)\b")
_COUNT_UNIT = re.compile(r"count|\b(n|num)?(spikes|spks?)\b")
_MAX_WIDTH_SECONDS = 5
"""A wider time bin is taken to be in milliseconds."""
_EDGE_TOLERANCE = 5e-7
"""Relative to the largest time: edges that differ by float32 rounding are one edge."""


def find_time_columns(header: Sequence[str]) -> list[str]:
    """Return the names of the bins' start and, if present, end; empty without a start."""
    indices = match_columns(header, _EDGE_NAMES)
    return [header[index] for index in indices.values()] if "time_bin_start" in indices else []


def compute_bin_weights(
    origin: str, times: Floats, window: tuple[float, float] | None, rate_name: str
) -> tuple[Floats, list[str]]:
    """Return one weight for each row of `times`, and notes for the user.

    `times` has the columns start and end, or start alone for contiguous bins. Without `window`,
    the mean is over the time covered by the bins that start at or after 0. The weights sum
    to 1, unless `rate_name` denotes spike counts, which they convert to a count over the window.
    """
    bins, bin_index, counts = np.unique(
        complete_bins(origin, times), axis=0, return_inverse=True, return_counts=True
    )
    extent = f"Its bins run from {bins.min():g} to {bins.max():g}"
    usable = np.arange(len(bins)) if window else np.flatnonzero(bins[:, 0] >= 0)
    if not usable.size:
        raise StimulusError(f"{origin} has no time bin after 0. {extent}: pass --window START END.")
    low, high = window or (bins[usable].min(), bins[usable].max())
    if not -np.inf < low < high < np.inf:
        raise StimulusError(f"--window {low:g} {high:g}: START must be finite and less than END.")
    edges, edge_index = _merge_edges(np.append(bins[usable], [low, high]))
    starts, ends, (first, last) = edge_index[:-2:2], edge_index[1:-2:2], edge_index[-2:]
    if (starts == ends).any() or first == last:
        raise StimulusError(
            f"{origin}: a time bin or the window is too short to resolve. {extent}."
        )

    opened, closed = (np.bincount(index, minlength=len(edges)) for index in (starts, ends))
    covered = np.cumsum(opened - closed)[:-1] > 0
    in_window = np.isin(np.arange(len(covered)), np.arange(first, last))
    if window and (gaps := np.flatnonzero(in_window & ~covered)).size:
        raise StimulusError(
            f"{origin} has no time bin from {edges[gaps[0]]:g} to {edges[gaps[0] + 1]:g}. "
            f"{extent}: pass a --window START END that they cover."
        )
    notes = [f"rates are means from {low:g} to {high:g}. --window START END sets the interval."]
    solved = _solve_exactly(edges, starts, ends, first, last)
    if solved is None:
        solved = _interpolate_weights(origin, edges, starts, ends, in_window & covered)
        notes.append("the time bins do not tile that interval, so its rates are interpolated.")
    weights = np.zeros(len(bins))
    weights[usable] = solved / solved.sum()
    if _is_count_name(rate_name):
        weights *= (high - low) / (bins[:, 1] - bins[:, 0])
    return (weights / counts)[bin_index.ravel()], notes


def may_be_counts(name: str, values: NDArray[Any], widths: Floats) -> bool:
    """Whether `values`, in bins of unequal `widths`, may be spike counts. The arrays broadcast.

    They may if `name` says so, or if it gives no unit and they are whole numbers, unless dividing
    whole numbers by the widths gives them, as for rates in Hz.
    """
    if np.allclose(widths, widths.max(), rtol=1e-3, atol=0) or _RATE_UNIT.search(split_words(name)):
        return False
    values = np.nan_to_num(values.astype(np.float64))
    if _is_count_name(name) or (values % 1).any() or not values.any() or values.min() < 0:
        return _is_count_name(name)
    seconds = widths / 1000 if widths.max() > _MAX_WIDTH_SECONDS else widths
    counts = values * seconds
    return bool(seconds.min() >= 1 or not np.allclose(counts, counts.round(), rtol=1e-4))


def reject_unnamed_counts(origin: str, name: str, values: NDArray[Any], times: Floats) -> None:
    """Refuse `values` that may be counts, which `compute_bin_weights` would take as rates.

    `times` has the (start, end) of the bin of each element along the last axis of `values`.
    """
    if not _is_count_name(name) and may_be_counts(name, values, times[:, 1] - times[:, 0]):
        raise StimulusError(
            f"{origin}: {name.strip()!r} has whole numbers in time bins of unequal widths, so they "
            "could be spike counts or rates. Name it 'spike_count' or 'rate'."
        )


def _is_count_name(name: str) -> bool:
    words = split_words(name)
    return bool(_COUNT_UNIT.search(words)) and not _RATE_UNIT.search(words)


def infer_bin_ends(starts: Floats) -> Floats:
    """Return the next start after each of two or more; the last bin repeats a duration."""
    distinct = np.unique(starts)
    ends = np.append(distinct[1:], 2 * distinct[-1] - distinct[-2])
    return ends[np.searchsorted(distinct, starts)]


def complete_bins(origin: str, times: Floats) -> Floats:
    """Return (bin, 2) edges. Missing ends are inferred from the starts."""
    if times.shape[1] == 1 and len(np.unique(times)) > 1:
        times = np.hstack([times, infer_bin_ends(times)])
    if times.shape[1] != 2 or not np.isfinite(times).all() or (times[:, 0] >= times[:, 1]).any():
        raise StimulusError(
            f"{origin}: each time bin needs a finite start and a later end. "
            "Name both, in that order, with --time-column."
        )
    return times


def _merge_edges(times: Floats) -> tuple[Floats, Indices]:
    """Return the sorted distinct times, and the index of each of `times` among them."""
    ordered = np.unique(times)
    edges = ordered[np.append(True, np.diff(ordered) > _EDGE_TOLERANCE * np.abs(times).max())]
    return edges, np.searchsorted(edges, times, side="right") - 1


def _solve_exactly(
    edges: Floats, starts: Indices, ends: Indices, first: int, last: int
) -> Floats | None:
    """Return signed durations of bins that sum to the window, or None if there are none.

    A bin gives the difference of the cumulative spike count between two edges, so a path of bins
    from edge `first` to edge `last` gives the window's count. A backward step subtracts its bin.
    """
    from scipy.sparse import csr_matrix
    from scipy.sparse.csgraph import dijkstra

    costs = np.repeat([1.0, len(edges)], len(starts))  # Any tiling is preferred to a subtraction.
    steps = np.append(starts, ends).astype(np.int32), np.append(ends, starts).astype(np.int32)
    graph = csr_matrix((costs, steps), shape=(len(edges), len(edges)))
    _, predecessors = dijkstra(graph, indices=first, return_predecessors=True)
    if predecessors[last] < 0:
        return None
    bin_indices = {pair: index for index, pair in enumerate(zip(starts, ends, strict=True))}
    weights, edge = np.zeros(len(starts)), last
    while edge != first:
        previous = predecessors[edge]
        index = bin_indices[min(previous, edge), max(previous, edge)]
        weights[index], edge = edges[edge] - edges[previous], previous
    return weights


def _interpolate_weights(
    origin: str, edges: Floats, starts: Indices, ends: Indices, target: NDArray[np.bool_]
) -> Floats:
    """Return the non-negative mix of bins nearest, in least squares, to the `target` segments.

    For disjoint bins, that is the duration of each bin's overlap with the target.
    """
    from scipy.optimize import nnls

    lengths = np.diff(edges)
    elapsed = np.append(0, np.cumsum(lengths * target))
    weights: Floats = elapsed[ends] - elapsed[starts]
    used = np.flatnonzero(weights > 0)
    if (starts[used][1:] < ends[used][:-1]).any():
        require_readable(origin, len(used) * len(lengths))
        segments = np.arange(len(lengths))[:, None]
        membership = (starts[used] <= segments) & (segments < ends[used])
        scale = np.sqrt(lengths / lengths.sum())
        coefficients, _ = nnls(membership * scale[:, None], target * scale)
        weights[used] = coefficients * (edges[ends] - edges[starts])[used]
    return weights
