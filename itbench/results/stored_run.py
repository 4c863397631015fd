"""A finished run in its directory. Opening it needs no model, plugin or images."""

import json
from dataclasses import dataclass, field
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pandas as pd
import xarray as xr

from itbench.conditions.plan import Plan
from itbench.core.names import Control, Probe
from itbench.core.responses import DETAIL_COLUMNS, SCORE_KEYS
from itbench.core.subject import RowKey
from itbench.core.tables import read_stored_table, write_table
from itbench.errors import InputError, create_unknown_name_error
from itbench.execution.output import restore_output_directory
from itbench.measures.intervals import Estimate
from itbench.responses.encoding import encode_netcdf
from itbench.responses.storage import read_netcdf
from itbench.results import migrations
from itbench.results.manifest import FORMAT_VERSION, MANIFEST_FILE, Manifest, ResponseRecord
from itbench.results.neural import NEURAL_TABLES, NeuralResults, load_neural_results
from itbench.results.tables import CRITERION_KEYS, index_resamples, parse_limit_columns

RESPONSE_DIRECTORY = "responses"
RESAMPLES_FILE = "resamples.nc"
THUMBNAIL_FILE = "stimuli.nc"
TABLES = {
    "card": [*RowKey._fields, "property", "verdict", "value", "low", "high"],
    "criteria": [*CRITERION_KEYS, "source", "value", "low", "high", "threshold", "status"],
    "scores": [*SCORE_KEYS, "value"],
    "details": DETAIL_COLUMNS,
}
"""The columns that each table has in every format version."""


@dataclass(frozen=True, eq=False)
class StoredRun:
    """A run's manifest and tables, and access to its other files."""

    directory: Path
    metadata: Manifest = field(repr=False)
    card: pd.DataFrame = field(repr=False)
    criteria: pd.DataFrame = field(repr=False)
    scores: pd.DataFrame = field(repr=False)
    details: pd.DataFrame = field(repr=False)
    """The scores for each object, and the curves."""
    resamples: xr.DataArray | None = field(repr=False)
    """(estimate, draw): the bootstrap of each criterion. None if the run does not have them."""
    neural_results: NeuralResults = field(repr=False)

    @property
    def neural(self) -> pd.DataFrame:
        """The scores against recorded neurons, averaged over seeds."""
        return self.neural_results.neural

    @property
    def neurons(self) -> pd.DataFrame:
        """The predictivity of each recorded neuron."""
        return self.neural_results.neurons

    @property
    def manifest(self) -> dict[str, Any]:
        """`metadata` as the plain JSON values of manifest.json."""
        content: dict[str, Any] = json.loads(self._encode_manifest())
        return content

    @property
    def failures(self) -> dict[str, str]:
        """The error of each model or plugin that is missing from the results."""
        return dict(self.metadata.failures)

    @cached_property
    def estimates(self) -> dict[tuple[str, ...], Estimate]:
        """Each criterion's bootstrap, by model, layer, control, property and criterion."""
        return index_resamples(self.resamples, CRITERION_KEYS)

    def list_available_responses(self) -> list[ResponseRecord]:
        """Return the records whose files exist. Users may delete responses to save space."""
        return [r for r in self.metadata.responses if self._get_response_path(r).is_file()]

    def _get_response_path(self, record: ResponseRecord) -> Path:
        return self.directory / RESPONSE_DIRECTORY / Path(record.file).name

    def responses(
        self, model: str, condition: str, seed: int = 0, control: str = Control.NONE.value
    ) -> xr.DataArray:
        """Return (presentation, neuroid) responses, with their labels as coordinates."""
        records = self.metadata.responses
        requested = {"model": model, "condition": condition, "control": control, "seed": seed}
        for key, value in requested.items():
            known = dict.fromkeys(str(getattr(record, key)) for record in records)
            records = [record for record in records if getattr(record, key) == value]
            if not records:
                raise create_unknown_name_error(key, str(value), known)
        return read_netcdf(self._get_response_path(records[0]))

    def load_thumbnails(self) -> xr.DataArray | None:
        """Return (stimulus_id, y, x): a sample of the first seed's images, at half size."""
        path = self.directory / THUMBNAIL_FILE
        return read_netcdf(path) if path.exists() else None

    def write_thumbnails(self, plan: Plan) -> None:
        """Write all images of the first two objects, and one training image of each other."""
        images = {}
        for condition in (c for c in plan.conditions[0] if not c.recordings):
            table = condition.table
            training = table[table.probe == Probe.TRAIN].drop_duplicates("object")
            first_objects = table[table.object.isin(table.object.unique()[:2])]
            for key in [*training.stimulus_id, *first_objects.stimulus_id]:
                images[key] = condition.images[key]
        if images:
            full_size = np.array(list(images.values()), np.uint16)
            half_size = sum(full_size[:, y::2, x::2] for y in (0, 1) for x in (0, 1)) // 4
            coords, dims = {"stimulus_id": list(images)}, ("stimulus_id", "y", "x")
            thumbnails = xr.DataArray(np.asarray(half_size, np.uint8), coords, dims, "thumbnails")
            (self.directory / THUMBNAIL_FILE).write_bytes(encode_netcdf(thumbnails))

    def write_tables(self) -> None:
        """Write the tables and the resamples into the run's directory."""
        self.neural_results.write_arrays(self.directory)
        for name in TABLES | (NEURAL_TABLES if len(self.neural) else {}):
            write_table(getattr(self, name), self.directory / f"{name}.csv")
            self.metadata.row_counts[name] = len(getattr(self, name))
        if self.resamples is not None and self.resamples.size:
            (self.directory / RESAMPLES_FILE).write_bytes(encode_netcdf(self.resamples))

    def write_manifest(self) -> None:
        """Write manifest.json, which marks the run as complete."""
        (self.directory / MANIFEST_FILE).write_text(self._encode_manifest(), encoding="utf-8")

    def _encode_manifest(self) -> str:
        return json.dumps(msgspec.to_builtins(self.metadata, enc_hook=str), indent=1)


def _has_final_newline(path: Path) -> bool:
    with path.open("rb") as stream:
        stream.seek(max(0, path.stat().st_size - 1))
        return stream.read() == b"\n"


def load_stored_run(directory: str | PathLike[str]) -> StoredRun:
    """Open a run of any format version; raise `InputError` if it is incomplete or damaged."""
    directory = Path(directory).expanduser()
    restore_output_directory(directory)
    path = directory / MANIFEST_FILE
    if not path.is_file():
        raise InputError(f"{directory} is not a finished run: it has no {MANIFEST_FILE}.")
    try:
        content = json.loads(path.read_text(encoding="utf-8"))
        if content["format_version"] > FORMAT_VERSION:
            raise InputError(f"{directory} was written by a later itbench. Upgrade to open it.")
        manifest = msgspec.convert(migrations.upgrade_manifest(content), Manifest)
        tables = {}
        stored = {k: columns for k, columns in NEURAL_TABLES.items() if k in manifest.row_counts}
        for name, columns in (TABLES | stored).items():
            path = directory / f"{name}.csv"
            tables[name] = parse_limit_columns(read_stored_table(path))
            if missing := [column for column in columns if column not in tables[name]]:
                raise ValueError(f"it lacks {', '.join(missing)}")
            if not _has_final_newline(path):
                raise ValueError("its last row is truncated")
        if manifest.row_counts:
            incomplete = [k for k, table in tables.items() if len(table) != manifest.row_counts[k]]
        else:
            incomplete = migrations.find_inconsistent_tables(manifest, tables)
        for name in incomplete:
            path = directory / f"{name}.csv"
            raise ValueError("it does not have the rows that the run wrote")
    except InputError:
        raise
    except Exception as error:  # json, pandas and msgspec each have their own types
        raise InputError(
            f"{path} is missing, damaged or edited ({error}). Restore it, or run again."
        ) from error
    if manifest.format_version == 1:
        tables["card"] = migrations.upgrade_card(tables["card"], tables["criteria"])
    path = directory / RESAMPLES_FILE
    return StoredRun(
        directory,
        manifest,
        **{name: tables[name] for name in TABLES},
        resamples=read_netcdf(path) if path.exists() else None,
        neural_results=load_neural_results(directory, tables),
    )
