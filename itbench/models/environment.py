"""The installed distributions, and a model's own account of where it runs."""

import re
from collections.abc import Mapping
from importlib import metadata
from typing import Any

from itbench.errors import ModelError
from itbench.models.adapter import wrap_model_errors


def list_distributions() -> dict[str, str]:
    """Return each installed distribution's version, by lower-case name."""
    versions: dict[str, str] = {}
    for distribution in metadata.distributions():
        # `distribution.metadata` is ten times slower, and raises if an installation is incomplete.
        text = distribution.read_text("METADATA") or distribution.read_text("PKG-INFO") or ""
        name, version = (re.search(rf"^{key}: (.+)", text, re.M) for key in ("Name", "Version"))
        if name and version:  # the first on sys.path is the one that is imported
            versions.setdefault(name[1].lower(), version[1])
    return dict(sorted(versions.items()))


def read_declared_environment(model: Any) -> dict[str, str] | None:
    """Return the result of the model's `describe_environment`; None if it has no such method."""
    if not callable(getattr(model, "describe_environment", None)):
        return None
    with wrap_model_errors("describe_environment"):
        declared = model.describe_environment()
    if not isinstance(declared, Mapping):
        raise ModelError(
            f"describe_environment returned {type(declared).__name__}, not a dict of strings."
        )
    return {str(name): str(value) for name, value in declared.items()}
