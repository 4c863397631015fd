"""Published IT effects, one in each module: its stimuli, measure, IT value and source.

A module defines `SIGNATURE`, `score_signature` and its figure's `CAPTION`.
"""

from typing import Any

from itbench.core.specs import MetricSpec
from itbench.discovery.hooks import hookimpl
from itbench.metrics.signatures import (
    mirror_images,
    object_pairs,
    occlusion,
    position_decoding,
    rank_order,
    scrambling,
    selectivity_tolerance,
    swap,
    tuning_breadth,
)

MODULES: dict[int, Any] = dict(
    enumerate(
        [
            rank_order,
            position_decoding,
            object_pairs,
            scrambling,
            selectivity_tolerance,
            mirror_images,
            occlusion,
            tuning_breadth,
            swap,
        ],
        start=80,
    )
)
"""By the `order` of their specs, which is that of the table's columns."""


@hookimpl
def itbench_metrics() -> list[MetricSpec]:
    return [
        MetricSpec(
            "swapped_objects" if module is swap else module.SIGNATURE.score,
            module.score_signature,
            description=module.SIGNATURE.title,
            signature=module.SIGNATURE,
            order=order,
        )
        for order, module in MODULES.items()
    ]
