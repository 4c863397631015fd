"""Turn a run's scores and those of the shipped IT recordings into verdicts and tables."""

from pathlib import Path

import msgspec
import pandas as pd

from itbench.core.names import Control
from itbench.core.subject import Subject
from itbench.core.tables import read_stored_table
from itbench.discovery.registry import Registry
from itbench.properties.protocol import VerdictProtocol
from itbench.properties.roles import add_fallback_roles
from itbench.results import tables
from itbench.results.manifest import Manifest, PropertyRecord
from itbench.results.neural import NeuralResults
from itbench.results.stored_run import StoredRun

REFERENCE_DIRECTORY = Path(__file__).with_name("reference_scores")


def load_references() -> tuple[dict[str, Subject], pd.DataFrame]:
    """Return the recordings' subjects by label, and their detailed scores."""
    content = (REFERENCE_DIRECTORY / "subjects.json").read_bytes()
    subjects = msgspec.json.decode(content, type=dict[str, Subject])
    return subjects, read_stored_table(REFERENCE_DIRECTORY / "details.csv")


def evaluate_run(
    directory: Path,
    manifest: Manifest,
    details: pd.DataFrame,
    neural: NeuralResults,
    registry: Registry,
) -> StoredRun:
    """Add the shipped IT recordings to `manifest` and `details`, and evaluate every property."""
    references, reference_details = load_references()
    added = {name: subject for name, subject in references.items() if name not in manifest.models}
    manifest.models |= added
    reference_details = reference_details[reference_details.model.isin(added)]
    details = pd.concat([details, reference_details], ignore_index=True)
    for subject in manifest.models.values():
        add_fallback_roles(subject)
    row_keys = {(record.model, record.control) for record in manifest.responses}
    row_keys |= {(name, Control.NONE) for name in (*added, *neural.neural.model)}
    protocol = VerdictProtocol.from_registry(registry)
    evaluation = protocol.evaluate_properties(details, manifest.models, row_keys)
    manifest.protocol_version = protocol.version
    manifest.properties = {
        e.spec.name: PropertyRecord.from_spec(e.spec) for e in protocol.properties
    }
    manifest.failures |= evaluation.errors
    return StoredRun(
        directory,
        manifest,
        tables.build_card_table(evaluation),
        tables.build_criteria_table(evaluation),
        tables.build_scores_table(details),
        details,
        tables.build_resamples(evaluation),
        neural,
    )
