"""The shipped scores of the reference models. Verdicts are computed when they are loaded."""

from collections.abc import Collection
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from itbench.core.tables import read_stored_table
from itbench.discovery.registry import Registry
from itbench.errors import InputError
from itbench.measures.intervals import Estimate
from itbench.results.evaluation import evaluate_run
from itbench.results.manifest import MANIFEST_FILE, Manifest
from itbench.results.neural import NEURAL_KEYS, NEURAL_TABLES, NeuralResults
from itbench.results.stored_run import StoredRun
from itbench.results.tables import label_resamples

REFERENCE_MODEL_DIRECTORY = Path(__file__).with_name("reference_model_scores")
DETAILS_FILE, NEURAL_FILE, DEVIATIONS_FILE = "details.csv.gz", "neural.csv", "deviations.npz"


@dataclass(frozen=True, eq=False)
class ReferenceScores:
    """Models that were all scored on the conditions of `manifest`, without their responses."""

    manifest: Manifest
    details: pd.DataFrame
    neural: pd.DataFrame
    deviations: NDArray[np.float32]
    """(row of `neural`, resample): each bootstrap resample, minus the row's value."""

    def evaluate(self, conditions: Collection[str]) -> StoredRun:
        """Return the run that these models would have given on `conditions` alone."""
        manifest = deepcopy(self.manifest)
        manifest.conditions = {k: c for k, c in manifest.conditions.items() if k in conditions}
        sources = {condition.source for condition in manifest.conditions.values()}
        manifest.sources = {k: source for k, source in manifest.sources.items() if k in sources}
        for subject in manifest.models.values():
            subject.roles = {k: name for k, name in subject.roles.items() if name in conditions}
        is_selected = self.neural.dataset.isin(conditions).to_numpy()
        neural = self.neural[is_selected].reset_index(drop=True)
        estimates = {
            tuple(key): Estimate(value + np.append(0.0, deviations))
            for key, value, deviations in zip(
                neural[NEURAL_KEYS].to_numpy(),
                neural.value,
                self.deviations[is_selected],
                strict=True,
            )
        }
        neurons = pd.DataFrame(columns=NEURAL_TABLES["neurons"])
        results = NeuralResults(neural, neurons, label_resamples(estimates, NEURAL_KEYS))
        details = self.details[self.details.condition.isin(conditions)]
        return evaluate_run(REFERENCE_MODEL_DIRECTORY, manifest, details, results, Registry())


def read_reference_scores(directory: Path = REFERENCE_MODEL_DIRECTORY) -> ReferenceScores:
    """Read what benchmarks/reference_models.py wrote; raise `InputError` if it is damaged."""
    try:
        with np.load(directory / DEVIATIONS_FILE) as arrays:
            return ReferenceScores(
                msgspec.json.decode((directory / MANIFEST_FILE).read_bytes(), type=Manifest),
                read_stored_table(directory / DETAILS_FILE),
                read_stored_table(directory / NEURAL_FILE),
                arrays["deviations"].astype(np.float32),
            )
    except Exception as error:  # gzip, zipfile, pandas and msgspec each have their own types
        raise InputError(
            f"Cannot read the reference models' scores in {directory} ({error}). Reinstall itbench."
        ) from error
