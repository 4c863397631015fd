"""The six plugin hooks. Each is optional, takes no argument and returns a list of specs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import pluggy

if TYPE_CHECKING:
    from itbench.core.model import ModelSpec
    from itbench.core.specs import ConditionSpec, FigureSpec, MetricSpec, PropertySpec
    from itbench_stimuli import DatasetSpec

hookimpl = pluggy.HookimplMarker("itbench")
hookspec = pluggy.HookspecMarker("itbench")


@hookspec
def itbench_models() -> Sequence[ModelSpec]:
    """Return the plugin's models."""
    raise NotImplementedError


@hookspec
def itbench_datasets() -> Sequence[DatasetSpec]:
    """Return the plugin's data sets."""
    raise NotImplementedError


@hookspec
def itbench_conditions() -> Sequence[ConditionSpec]:
    """Return the plugin's conditions."""
    raise NotImplementedError


@hookspec
def itbench_metrics() -> Sequence[MetricSpec]:
    """Return the plugin's metrics."""
    raise NotImplementedError


@hookspec
def itbench_properties() -> Sequence[PropertySpec]:
    """Return the plugin's properties."""
    raise NotImplementedError


@hookspec
def itbench_figures() -> Sequence[FigureSpec]:
    """Return the plugin's figures."""
    raise NotImplementedError
