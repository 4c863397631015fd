"""Is the code sparse and distributed?

Few cells are active at once, yet many take part; one cell's rate is informative about the object;
and a few randomly sampled cells decode several times better than one.
"""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from itbench.core.criteria import Criterion, Decision, combine_all, combine_any
from itbench.core.evidence import Evidence
from itbench.core.names import Role
from itbench.core.protocol import FEW_CELLS
from itbench.core.specs import CriterionSpec, PropertySpec, Threshold
from itbench.discovery.hooks import hookimpl
from itbench.measures.intervals import UNBOUNDED, Estimate
from itbench.properties.thresholds import (
    DECODING,
    OBJECTS_IN_CLUTTER,
    create_accuracy_criterion,
    decide_verdict,
    meet_with_margin,
)

ROLE = Role.NOVEL_CODING.value
POPULATION_SPARSENESS = Threshold(
    minimum=0.15,
    maximum=0.8,
    reason="The range of IT's recorded and published values. A dense code is near 1.",
)
LIFETIME_SPARSENESS = Threshold(
    maximum=0.9, reason="Just above IT's value on seven objects. An untuned cell is near 1."
)
ACTIVITY_SPREAD = Threshold(
    minimum=10, reason="Activity confined to a few units is sparse, but not distributed."
)
SINGLE_CELL_BITS = Threshold(
    minimum=0.4,
    reason="One cell's rate must be informative. The best cells of three IT recordings are above "
    "it, those of V4 far below, and noise has 0.",
)
FEW_CELLS_ACCURACY = Threshold(
    minimum=0.1, reason="A few randomly sampled cells must decode above chance."
)
FEW_CELLS_GAIN = Threshold(
    minimum=4, reason="About the square root of 14. Redundant cells gain nothing."
)


_BOUNDS = {
    "population_sparseness": (0, 1),
    "lifetime_sparseness": (0, 1),
    "activity_spread": (0, np.inf),
}


def _create_mean_criterion(
    metric: str, threshold: Threshold, familiar: bool = False, **options: Any
) -> CriterionSpec:
    name, role = (f"familiar_{metric}", Role.FAMILIAR_CODING.value) if familiar else (metric, ROLE)
    bounds = _BOUNDS.get(metric, UNBOUNDED)
    estimate = partial(Evidence.estimate_mean, condition=role, metric=metric, bounds=bounds)
    return CriterionSpec(name, role, estimate, threshold, familiar=familiar, **options)


def _estimate_gain(evidence: Evidence) -> Estimate:
    one_cell = evidence.estimate_accuracy(ROLE, "one_cell_accuracy")
    few_cells = evidence.estimate_accuracy(ROLE, "few_cells_accuracy")
    # The floor keeps the ratio finite, and has no effect once `few_cells` meets its threshold.
    return Estimate.combine(lambda few, one: few / np.maximum(one, 0.01), few_cells, one_cell)


CRITERIA = (
    create_accuracy_criterion(
        "objects_decoded",
        Role.NOVEL_DECODING,
        "associator_accuracy",
        description="accuracy on novel objects",
        label="decoding",
        prerequisite=True,
    ),
    OBJECTS_IN_CLUTTER,
    _create_mean_criterion(
        "population_sparseness",
        POPULATION_SPARSENESS,
        description="population sparseness",
        label="sparse",
    ),
    _create_mean_criterion(
        "lifetime_sparseness",
        LIFETIME_SPARSENESS,
        description="lifetime sparseness",
        label="lifetime",
    ),
    _create_mean_criterion(
        "activity_spread",
        ACTIVITY_SPREAD,
        description="spread of activity in units",
        label="spread",
        scale=20,
    ),
    _create_mean_criterion(
        "single_cell_bits",
        SINGLE_CELL_BITS,
        description="single-cell information in bits",
        label="one cell",
        scale=2,
    ),
    create_accuracy_criterion(
        "few_cells_accuracy",
        ROLE,
        "few_cells_accuracy",
        FEW_CELLS_ACCURACY,
        description=f"accuracy from {FEW_CELLS} cells",
        label=f"{FEW_CELLS} cells",
    ),
    CriterionSpec(
        "few_cells_gain",
        ROLE,
        _estimate_gain,
        FEW_CELLS_GAIN,
        description=f"gain of {FEW_CELLS} cells over one",
        label="gain",
        scale=8,
    ),
    CriterionSpec(
        "familiar_objects_decoded",
        Role.FAMILIAR_CODING.value,
        lambda evidence: evidence.estimate_accuracy(Role.FAMILIAR_CODING, "associator_accuracy"),
        DECODING,
        description="trained objects: accuracy",
        familiar=True,
    ),
    _create_mean_criterion(
        "population_sparseness",
        POPULATION_SPARSENESS,
        familiar=True,
        description="trained objects: population sparseness",
    ),
    _create_mean_criterion(
        "single_cell_bits",
        SINGLE_CELL_BITS,
        familiar=True,
        description="trained objects: single-cell information in bits",
        scale=2,
    ),
)


def decide_sparseness(criteria: Mapping[str, Criterion], evidence: Evidence) -> Decision:
    decoded, _, population, lifetime, spread, informative, few, gain, *familiar = criteria.values()
    additive = combine_all([few.met, gain.met])
    novel_partly = combine_all(
        [
            meet_with_margin(decoded),
            *(criterion.met for criterion in (population, lifetime, spread)),
            combine_any([informative.met, additive]),
        ]
    )
    familiar_partly = bool(familiar) and combine_all(
        [familiar[0].met, familiar[1].met, meet_with_margin(familiar[2])]
    )
    decision = decide_verdict(criteria, evidence, novel_partly, familiar_partly)
    if few.met is not None and spread.met is None and not evidence.subject.recorded:
        return replace(decision, note="Sparseness is undefined for signed units.")
    return decision


@hookimpl
def itbench_properties() -> list[PropertySpec]:
    spec = PropertySpec(
        "sparseness",
        "Is the code sparse and distributed?",
        CRITERIA,
        decide_sparseness,
        version=2,
        rule="Novel objects under combined transforms must be decodable from a code as sparse as "
        "IT's, in which many cells take part. Meets: so are objects in clutter, single cells are "
        "informative, and a few "
        "cells decode several times better than one. Partly: one of those two; or, on trained "
        "objects, such a code with single cells clearly better than pixels and V1 filters.",
        order=2,
    )
    return [spec]
