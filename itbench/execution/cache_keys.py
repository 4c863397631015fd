"""Cache keys: a hash of everything that a result depends on, itbench's own code included."""

import hashlib
from collections.abc import Callable, Sequence
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import itbench
import itbench_stimuli
from itbench.core.hashing import compute_digest

NUMERIC_PACKAGES = ("numpy", "scipy", "numba", "scikit-learn")


def compute_step_key(function: Callable[..., Any], *inputs: Any) -> str:
    """Return the key of `function`'s result for `inputs`, which must be JSON-like."""
    return compute_digest(compute_code_digest(), function.__module__, function.__name__, inputs)


def compute_scores_key(responses: bytes, metric_names: Sequence[str]) -> str:
    """Return the key of these built-in metrics' scores for one file of responses."""
    responses_digest = hashlib.sha256(responses).hexdigest()
    return compute_digest(compute_code_digest(), metric_names, responses_digest)


@cache
def compute_code_digest() -> str:
    """Hash the source of itbench and itbench_stimuli, and the numeric libraries' versions."""
    roots = [Path(package.__path__[0]) for package in (itbench, itbench_stimuli)]
    files = [file for root in roots for file in sorted(root.rglob("*.py")) if file.is_file()]
    digests = [hashlib.sha256(file.read_bytes()).hexdigest() for file in files]
    return compute_digest(digests, [version(name) for name in NUMERIC_PACKAGES])
