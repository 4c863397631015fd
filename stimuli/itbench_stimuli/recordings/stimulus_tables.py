"""Add the columns of a brainio stimulus table to the presentations of its assembly."""

import os
from pathlib import Path

import pandas as pd

from itbench_stimuli.errors import StimulusError
from itbench_stimuli.recordings.image_files import list_siblings
from itbench_stimuli.recordings.options import ReadOptions
from itbench_stimuli.source import format_names
from itbench_stimuli.tables import match_columns, read_header_candidates, read_table

_ID_COLUMN = {"stimulus_id": ("image_id",)}
_FILE_COLUMN = {"filename": ("image_file_name", "file")}


def join_stimulus_table(path: Path, labels: pd.DataFrame) -> pd.DataFrame:
    """Add the columns of the CSV files beside `path` that describe the stimulus ids of `labels`.

    The assembly's own labels take precedence, except that the table's file names become `file`.
    """
    if not (indices := match_columns(list(labels.columns), _ID_COLUMN)):
        return labels
    ids = labels.iloc[:, indices["stimulus_id"]]
    files = filter(_is_stimulus_table, list_siblings(path, ".csv"))
    tables = {file: _read_stimuli(file) for file in files}
    expected = set(ids.unique()) - {""}
    absent = {file: sorted(expected - set(table.index)) for file, table in tables.items()}
    closest = min(absent, key=lambda file: len(absent[file]), default=None)
    if closest is None or len(absent[closest]) == len(expected):
        return labels
    if absent[closest]:
        raise StimulusError(f"{closest} lacks the stimulus {format_names(absent[closest])}.")
    complete = [file for file in tables if not absent[file]]
    by_id = pd.concat(tables[file].loc[list(expected)] for file in complete).groupby(level=0)
    if (is_conflict := (by_id.nunique() > 1).any(axis=1)).any():
        raise StimulusError(
            f"{path}: the stimulus {is_conflict.idxmax()!r} has conflicting rows in "
            f"{format_names([file.name for file in complete])}."
        )
    stimuli = by_id.first()
    names = [
        n for n in stimuli if n == "file" or not match_columns(list(labels.columns), {str(n): ()})
    ]
    stimuli = stimuli[names].reindex(ids, fill_value="").set_axis(labels.index)
    return labels.drop(columns=names, errors="ignore").join(stimuli)


def _is_stimulus_table(path: Path) -> bool:
    """Whether the header has stimulus ids with files or objects, and no neurons or rates."""
    for header in read_header_candidates(path) if os.access(path, os.R_OK) else ():
        if match_columns(header, _ID_COLUMN):
            roles = ReadOptions().find_columns(header).keys()
            return bool(roles & {"file", "object"}) and not roles & {"neuron", "rate", "trial"}
    return False


def _read_stimuli(path: Path) -> pd.DataFrame:
    """Return the table, indexed by stimulus id, without unnamed or empty columns."""
    table = read_table(path, _ID_COLUMN, all_columns=True)
    header = list(map(str, table))
    columns = {k: header[i] for k, i in match_columns(header, _ID_COLUMN | _FILE_COLUMN).items()}
    if "filename" in columns:
        table["file"] = table.pop(columns["filename"])
    table = table.set_index(columns["stimulus_id"])
    return table.loc[:, ~table.columns.str.fullmatch(r"column \d+") & (table != "").any()]
