"""The table of trials that every format is read into, and the checks that all of them share."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np
import pandas as pd

from itbench_stimuli.errors import StimulusError
from itbench_stimuli.formats.cells import parse_numbers
from itbench_stimuli.neural import FloatArray
from itbench_stimuli.recordings import ambiguity, time_bins
from itbench_stimuli.recordings.labels import (
    Codes,
    encode_rows,
    is_determined_by,
    join_label_columns,
    locate_cell,
)
from itbench_stimuli.recordings.options import MODEL_HINT, ColumnsByRole, ReadOptions
from itbench_stimuli.source import format_names

_AMBIGUOUS_CODES = (-1, -9)
_MISSING_VALUE_CODES = (-99, -999, -9999, -99999, -32768, 999, 9999, 99999, 65535)
_MIN_CODE_RATIO = 4
"""How many times more extreme than every other value a missing-value code is."""


@dataclass(frozen=True, eq=False)
class Trials:
    """Single-trial rates. Column c of row r belongs to neuron `neuron_indices[r] + c`.

    A table has one column, and a row for each neuron and trial. A matrix has a column for each
    neuron, and `neuron_indices` of 0.
    """

    origin: str
    """Names the recording in messages."""
    options: ReadOptions
    labels: pd.DataFrame
    """The strings of each row."""
    rates: FloatArray
    """(row, column); NaN is a missing trial."""
    neurons: pd.DataFrame
    """id; name, with any animal and site; region, or ""; layer, a region or its subdivision."""
    neuron_indices: Codes
    notes: list[str]
    key_columns: list[str] = field(default_factory=list)
    """A table's columns that identify the neuron. Empty for a matrix."""
    time_columns: list[str] = field(default_factory=list)
    """A table's columns of bin edges, until `check_images` averages the bins."""
    trial_columns: list[str] = field(default_factory=list)
    """The columns that order the trials, once `check_images` has found them."""

    @cached_property
    def roles(self) -> ColumnsByRole:
        return self.options.find_columns(list(map(str, self.labels)))

    def require_role(self, role: str) -> list[str]:
        """Return the columns that have `role`; raise `StimulusError` if there is none."""
        if role not in self.roles:
            names = format_names(list(map(str, self.labels)), 20) or "no labels"
            raise StimulusError(
                f"{self.origin} has no column for the {role}. Name one with --{role}-column. "
                f"It has {names}. {MODEL_HINT}"
            )
        return self.roles[role]

    def join_labels(self, names: Sequence[str]) -> pd.Series:
        return join_label_columns(self.origin, self.labels, names)

    def check_images(self, columns: list[str], transform_columns: list[str] | None) -> "Trials":
        """Check that rows with equal `columns` are trials of one image, and average time bins.

        `transform_columns` are those among `columns` that vary within an object; None if `columns`
        names image files.
        """
        labels, roles = self.labels, self.roles
        ambiguity.check_synonyms(self.origin, labels, roles, self.options)
        self._reject_object_conflicts(columns[0] if transform_columns is None else None)
        keys = [*self.key_columns, *columns, *self.time_columns]
        averaged = [name for name in self._find_averaged_columns() if name not in columns]
        used = [*keys, *averaged, *(roles["rate"] if self.key_columns else [])]
        unused = [name for name in map(str, labels) if name not in used]
        ambiguity.check_unassigned_columns(
            self.origin,
            labels[unused],
            [labels[name] for name in columns],
            transform_columns,
            self.neuron_indices,
            roles["neuron"] if self.key_columns else [],
            has_trials="trial" in roles or (not self.key_columns and "image" in roles),
        )
        trial_columns = averaged if "trial" in roles else []
        trials = replace(self, trial_columns=trial_columns, notes=[*self.notes])
        if self.key_columns and "trial" in roles:
            self._reject_repeated_trials(labels[list(dict.fromkeys(keys + averaged))])
        if self.key_columns and (unused := [n for n in unused if n not in roles.get("object", [])]):
            trials.notes.append(f"did not use the columns {format_names(list(map(repr, unused)))}.")
        return trials._average_time_bins([*columns, *averaged]) if self.time_columns else trials

    def _find_averaged_columns(self) -> list[str]:
        """Return the columns that number trials, or that the user's options say to average over."""
        options, header = self.options, list(map(str, self.labels))
        names = [*self.roles.get("trial", []), *self.roles.get("average", [])]
        names += options.find_synonyms("trial", header)
        if not self.key_columns:
            names = [*self.roles.get("session", []), *names]
        # Naming a neuron column that needs no option states that its labels hold across sessions.
        elif ReadOptions().find_synonyms("neuron", options.columns.get("neuron", [])):
            names += options.find_synonyms("session", header)
        return list(dict.fromkeys(names))

    def _reject_object_conflicts(self, file_column: str | None) -> None:
        """Refuse an image of several objects. Ids, unlike files, may restart in every object."""
        name = file_column or next(iter(self.roles.get("image", [])), None)
        if name is None or "object" not in self.roles:
            return
        images, objects = self.labels[name], self.join_labels(self.roles["object"])
        codes = encode_rows(images)
        if not is_determined_by(objects, codes):
            is_shared = objects.groupby(images).nunique() > 1
            if file_column or is_shared.mean() < 0.5:
                image = is_shared.idxmax()
                raise StimulusError(
                    f"{self.origin}: the image {image} has several object labels: "
                    f"{format_names(list(map(repr, objects[images == image].unique())))}."
                )

    def _reject_repeated_trials(self, keys: pd.DataFrame) -> None:
        """A repeated key is a duplicated row, or two neurons with one name."""
        is_repeated = keys.duplicated().to_numpy()
        if is_repeated.any():
            row = int(is_repeated.argmax())
            first = (keys == keys.iloc[row]).all(axis=1).idxmax()
            raise StimulusError(
                f"{locate_cell(self.origin, keys, self.roles['trial'][0], row)}: this neuron, "
                f"image and trial are on {keys.index.name} {first} too. Remove one; or if another "
                "column distinguishes them, such as a session, name it as well with "
                "--neuron-column or --trial-column."
            )

    def _average_time_bins(self, key_columns: list[str]) -> "Trials":
        """Return a row for each neuron and trial that has all the time bins of the window."""
        labels, rates = self.labels, pd.Series(self.rates[:, 0])
        groups = encode_rows(self.neuron_indices, *(labels[name] for name in key_columns))
        edges = [
            parse_numbers(labels[name], partial(locate_cell, self.origin, labels, name))
            for name in self.time_columns
        ]
        by_bin, (name,) = rates.groupby(edges, dropna=False), self.roles["rate"]
        bins = time_bins.complete_bins(self.origin, by_bin.size().index.to_frame().to_numpy(float))
        weights, notes = time_bins.compute_bin_weights(self.origin, bins, self.options.window, name)
        bin_indices = by_bin.ngroup().to_numpy()
        is_used = weights[bin_indices] != 0
        rates, bin_indices = rates[is_used], bin_indices[is_used]
        time_bins.reject_unnamed_counts(self.origin, name, rates.to_numpy(), bins[bin_indices])
        bin_means = rates.groupby([groups[is_used], bin_indices]).mean()
        weighted = bin_means * weights[bin_means.index.get_level_values(1)]
        means = weighted.groupby(level=0).sum(min_count=int(np.count_nonzero(weights))).dropna()
        if means.empty:
            raise StimulusError(f"{self.origin}: no trial has every time bin of the window.")
        if incomplete_count := groups.max() + 1 - len(means):
            notes.append(f"skipped {incomplete_count:,} trial(s) that lack a bin of the window.")
        rows = np.unique(groups, return_index=True)[1][means.index]
        return replace(
            self,
            labels=labels.iloc[rows],
            rates=means.to_numpy()[:, None],
            neuron_indices=self.neuron_indices[rows],
            notes=[*self.notes, *notes],
        )


def create_matrix_trials(
    origin: str,
    options: ReadOptions,
    labels: pd.DataFrame,
    neuroids: pd.DataFrame,
    rates: FloatArray,
    notes: list[str],
) -> Trials:
    """Join (presentation, neuroid) `rates` to the labels of each axis. No neuroids are merged."""
    roles = options.find_columns(list(map(str, neuroids)))
    for role, names in options.columns.items():
        table = neuroids if role in ("neuron", "region") else labels
        found = options.find_columns(list(map(str, table))).get(role, [])
        if role not in ("rate", "time", "average") and len(found) < len(names):
            raise StimulusError(
                f"{origin} has no {table.index.name} label {' and '.join(map(repr, names))}. Name "
                f"one with --{role}-column. It has {format_names(list(map(str, table)), 20)}."
            )
    for name in options.find_synonyms("region", list(map(str, labels))):
        if "region" not in roles and labels[name].nunique() > 1:
            raise StimulusError(f"{origin}: {name!r} must lie along {neuroids.index.name}.")
    ambiguity.check_synonyms(origin, neuroids, roles, options)
    join_columns = partial(join_label_columns, origin, neuroids)
    ids = join_columns(roles["neuron"]) if "neuron" in roles else neuroids.index.astype(str)
    columns = roles.get("region", [])
    regions = join_columns(columns) if columns else ""
    neurons = pd.DataFrame({"id": ids, "name": ids, "region": regions, "layer": regions})
    if "layer" in neuroids and "region" not in options.columns:
        layer_counts = neuroids["layer"].groupby(neurons.region.to_numpy()).nunique()
        if layer_counts.max() > 1:
            neurons["layer"] = join_columns([*columns, "layer"]).to_numpy()
    if "neuron" in roles:
        order = np.argsort(neurons["name"].to_numpy(), kind="stable")
        neurons, rates = neurons.iloc[order], rates[:, order]
    is_missing = np.isnan(rates)
    if is_missing.all():
        raise StimulusError(f"{origin} has no rate: every value is missing.")
    if is_missing.any():
        notes = [*notes, f"skipped {is_missing.sum():,} missing rate(s)."]
        rows = np.flatnonzero(~is_missing.all(axis=1))
        labels, rates = labels.iloc[rows], rates[rows]
    neuron_indices = np.zeros(len(labels), np.intp)
    return Trials(
        origin, options, labels, rates, neurons.reset_index(drop=True), neuron_indices, notes
    )


def mask_missing_codes(
    origin: str, name: str, rates: FloatArray, options: ReadOptions, notes: list[str]
) -> FloatArray:
    """Replace codes such as -999 by NaN, with a note. Refuse one that may be a rate, like -1."""
    for sign, reduce in ((-1, np.fmin.reduce), (1, np.fmax.reduce)):
        extreme = reduce(rates, axis=None, initial=0)
        if extreme not in (*_AMBIGUOUS_CODES, *_MISSING_VALUE_CODES):
            continue
        is_code = rates == extreme
        runner_up = reduce(rates, axis=None, initial=0, where=~is_code)
        if extreme in _MISSING_VALUE_CODES and sign * (extreme - _MIN_CODE_RATIO * runner_up) > 0:
            notes.append(f"took {is_code.sum():,} value(s) of {extreme:g} as missing rates.")
            return mask_missing_codes(
                origin, name, np.where(is_code, np.nan, rates), options, notes
            )
        if sign < 0 and not runner_up and "rate" not in options.columns:
            raise StimulusError(
                f"{origin}: {extreme:g} is the only negative value of {name!r}, and may mark a "
                f"missing rate. Make such cells empty or NaN, or pass --rate-column {name!r} to "
                "score them as rates."
            )
    return rates
