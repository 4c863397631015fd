"""Is the code sparse and distributed?

Few cells are active at once, yet many take part; one cell's rate is informative about the object;
and a few randomly sampled cells decode several times better than one.
"""

from functools import partial
from typing import Any

import numpy as np

from itbench.core.evidence import Evidence
from itbench.core.names import Role
from itbench.core.protocol import FEW_CELLS
from itbench.core.specs import CriterionSpec, PropertySpec, Threshold
from itbench.discovery.hooks import hookimpl
from itbench.measures.intervals import UNBOUNDED, Estimate
from itbench.properties.thresholds import (
    OBJECTS_IN_CLUTTER,
    create_accuracy_criterion,
    decide_by_headline,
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


def _create_mean_criterion(metric: str, threshold: Threshold, **options: Any) -> CriterionSpec:
    bounds = _BOUNDS.get(metric, UNBOUNDED)
    estimate = partial(Evidence.estimate_mean, condition=ROLE, metric=metric, bounds=bounds)
    return CriterionSpec(metric, ROLE, estimate, threshold, **options)


def _estimate_gain(evidence: Evidence) -> Estimate:
    one_cell = evidence.estimate_accuracy(ROLE, "one_cell_accuracy")
    few_cells = evidence.estimate_accuracy(ROLE, "few_cells_accuracy")
    # The floor keeps the ratio finite, and has no effect once `few_cells` meets its threshold.
    return Estimate.combine(lambda few, one: few / np.maximum(one, 0.01), few_cells, one_cell)


CRITERIA = (
    _create_mean_criterion(
        "single_cell_bits",
        SINGLE_CELL_BITS,
        description="single-cell information in bits",
        label="one cell",
        scale=2,
    ),
    create_accuracy_criterion(
        "objects_decoded",
        Role.NOVEL_DECODING,
        description="accuracy on novel objects",
        label="decoding",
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
    create_accuracy_criterion(
        "few_cells_accuracy",
        ROLE,
        FEW_CELLS_ACCURACY,
        "few_cells_accuracy",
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
)


@hookimpl
def itbench_properties() -> list[PropertySpec]:
    spec = PropertySpec(
        "sparseness",
        "Is the code sparse and distributed?",
        CRITERIA,
        decide_by_headline,
        version=3,
        rule="The headline is the information in single cells about novel objects. To meet the "
        "test, those objects must be decodable, in clutter too, from a code as sparse as IT's, in "
        "which many cells take part. Signed units have no sparseness, so they get at most partly.",
        order=2,
    )
    return [spec]
