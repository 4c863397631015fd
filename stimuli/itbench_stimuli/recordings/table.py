"""Read a table with a row for each neuron and trial."""

from functools import partial

import numpy as np
import pandas as pd

from itbench_stimuli.errors import StimulusError
from itbench_stimuli.formats.cells import parse_numbers
from itbench_stimuli.neural import FloatArray
from itbench_stimuli.recordings import ambiguity
from itbench_stimuli.recordings.labels import encode_rows, join_label_columns, locate_cell
from itbench_stimuli.recordings.options import ReadOptions
from itbench_stimuli.recordings.selection import select_rows
from itbench_stimuli.recordings.time_bins import find_time_columns
from itbench_stimuli.recordings.trials import Trials, mask_missing_codes


def parse_table(origin: str, table: pd.DataFrame, options: ReadOptions) -> Trials:
    """Return the selected rows that have a rate. `table` has strings, and a named index."""
    roles = options.find_columns(list(map(str, table)))
    for role in ("neuron", "rate"):
        if role not in roles:
            raise StimulusError(f"{origin} has no column left for the {role}. Use --{role}-column.")
    (rate_column,) = roles["rate"]
    required = [*roles["neuron"], rate_column]
    table = table[[name for name in table if name in required or any(table[name].array)]]
    roles, notes = options.find_columns(list(map(str, table))), list[str]()
    scopes = [*roles.get("animal", []), *roles.get("site", [])]
    name_columns = list(dict.fromkeys([*scopes, *roles["neuron"]]))
    key_columns = [*name_columns, *roles.get("region", [])]
    neuron_codes = encode_rows(*(table[name] for name in key_columns))
    table = table[select_rows(origin, [table], options, notes, neuron_codes)[0]]

    rates: FloatArray = parse_numbers(
        table[rate_column], partial(locate_cell, origin, table, rate_column)
    )
    unassigned = [str(n) for n in table if not any(n in names for names in roles.values())]
    if np.isnan(rates).all():
        raise StimulusError(f"{origin} has no number in the column {rate_column!r}.")
    if "rate" not in options.columns:
        ambiguity.check_rate_column(origin, table[unassigned], rate_column, rates)
    rates = mask_missing_codes(origin, rate_column, rates, options, notes)
    for mask, template in (
        (np.isnan(rates), "skipped {} row(s) with no rate, first on {} {}."),
        (rates < 0, "kept {} negative rate(s), first on {} {}. Leave a missing rate empty."),
    ):
        if mask.any():
            notes.append(template.format(mask.sum(), table.index.name, table.index[mask][0]))
    table, rates = table[~np.isnan(rates)], rates[~np.isnan(rates), None]
    if table.empty:
        raise StimulusError(f"{origin} has no rate: every value is missing.")

    join_columns = partial(join_label_columns, origin, table)
    regions = join_columns(roles["region"]) if "region" in roles else ""
    names = pd.DataFrame({"name": join_columns(name_columns), "region": regions})
    indices = names.groupby(["name", "region"]).ngroup()
    first_rows = np.unique(indices, return_index=True)[1]
    ids = join_label_columns(origin, table.iloc[first_rows], roles["neuron"])
    neurons = names.iloc[first_rows].assign(id=ids).reset_index(drop=True)
    if "session" in roles and "neuron" not in options.columns:
        _reject_reused_names(origin, table, roles["neuron"][0], roles["session"][0], indices)
    # Without a window, a time column is checked like any other unassigned column.
    time_columns = roles.get("time") or (find_time_columns(unassigned) if options.window else [])
    if options.window and not time_columns:
        raise StimulusError(
            f"--window needs time bins. Name the column of {origin} that holds their start "
            "times with --time-column, and repeat the option for their end times."
        )
    neurons["layer"], codes = neurons.region, np.asarray(indices, np.intp)
    return Trials(origin, options, table, rates, neurons, codes, notes, key_columns, time_columns)


def _reject_reused_names(
    origin: str, table: pd.DataFrame, column: str, session_column: str, neuron_indices: pd.Series
) -> None:
    """A name in two sessions is one neuron for a chronic array, and otherwise two neurons."""
    sessions = table[session_column]
    is_reused = (sessions != sessions.groupby(neuron_indices).transform("first")).to_numpy()
    if is_reused.any():
        raise StimulusError(
            f"{locate_cell(origin, table, column, int(is_reused.argmax()))}: this name is in an "
            f"earlier {session_column!r} too. If it is the same neuron, pass --neuron-column "
            f"{column!r}. If it is another, add --neuron-column {session_column!r} to that."
        )
