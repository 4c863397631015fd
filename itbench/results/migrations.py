"""Upgrade a stored run to the current format, in memory. Its directory is never changed."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from itbench.core.subject import RowKey
from itbench.results.manifest import Manifest
from itbench.results.tables import build_scores_table

_FORMAT_1_PROPERTIES = Path(__file__).with_name("format_1_properties.json")
_FORMAT_1_SERIES = re.compile(r"(views|exemplars)-(\d+)")


def upgrade_manifest(manifest: dict[str, Any]) -> dict[str, Any]:
    """Add what earlier versions did not store. Format 1 lacks the display text and the series."""
    manifest = {"measurement_version": manifest["protocol_version"]} | manifest
    if manifest["format_version"] > 1:
        return manifest
    conditions = {}
    for name, condition in manifest["conditions"].items():
        match = _FORMAT_1_SERIES.fullmatch(name)
        series = {"series": match[1], "training_count": int(match[2])} if match else {}
        conditions[name] = condition | series
    properties = json.loads(_FORMAT_1_PROPERTIES.read_text(encoding="utf-8"))
    return manifest | {"conditions": conditions, "metrics": {}, "properties": properties}


def upgrade_card(card: pd.DataFrame, criteria: pd.DataFrame) -> pd.DataFrame:
    """Add to a format 1 card the criterion and threshold behind each value, and empty notes."""
    keys = ["model", "layer", "control", "property", "value"]
    names = criteria.dropna(subset="value").drop_duplicates(keys)[[*keys, "criterion", "threshold"]]
    return card.merge(names, "left", keys).fillna({"criterion": ""}).assign(basis="", note="")


def find_inconsistent_tables(manifest: Manifest, tables: Mapping[str, pd.DataFrame]) -> list[str]:
    """Format 1 stored no row counts, but each of its tables follows from `details`."""
    details, scores = tables["details"], tables["scores"]
    if set(details.model) != set(manifest.models):
        return ["details"]
    derived = build_scores_table(details)
    if len(derived) != len(scores) or not np.allclose(derived.value, scores.value, equal_nan=True):
        return ["scores" if len(scores) < len(derived) else "details"]
    keys = map(RowKey._make, details[list(RowKey._fields)].drop_duplicates().to_numpy())
    row_count = sum(key.layer in manifest.models[key.model].it_layers for key in keys)
    if len(tables["card"]) != row_count * len(manifest.properties):
        return ["card"]
    # Only the audit's criteria, which have no condition, can be absent from a row.
    criteria = tables["criteria"]
    for name, record in manifest.properties.items():
        expected_count = row_count * sum(bool(c.condition) for c in record.criteria.values())
        if (criteria["property"] == name).sum() < expected_count:
            return ["criteria"]
    return []
