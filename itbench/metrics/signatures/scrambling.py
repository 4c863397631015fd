"""Four-part scrambling halves the response of a minority of neurons (Vogels 1999)."""

from collections.abc import Iterator

import numpy as np

from itbench.conditions.colour import load_with_grey
from itbench.conditions.transforms import HALF_SIZE
from itbench.core.condition import Condition, ObjectSelection, create_condition, create_presentation
from itbench.core.names import Probe
from itbench.core.responses import Responses, Score
from itbench.core.signature import Signature
from itbench.core.specs import ConditionSpec
from itbench.discovery.hooks import hookimpl
from itbench.measures.arrays import BoolArray
from itbench.metrics.signatures import sampling
from itbench_stimuli import scramble

INTACT = "intact"
QUADRANT_ORDERS = ((1, 0, 3, 2), (2, 3, 0, 1), (3, 2, 1, 0))
"""Together they move each quadrant to each other location once."""
SIGNATURE = Signature(
    title="Share of units halved by four-part scrambling",
    label="halved",
    score="halved_share",
    condition="scrambled-objects",
    probe=Probe.SCRAMBLED,
    it_value=0.26,
    source="Vogels 1999",
    bibtex="""@article{vogels1999effect,
  author = {Vogels, Rufin},
  title = {Effect of image scrambling on inferior temporal cortical responses},
  journal = {NeuroReport},
  year = {1999}, volume = {10}, number = {9}, pages = {1811--1816}
}""",
    bounds=(0, 1),
)
CAPTION = (
    "The share of units whose rate to their best object falls to half or less when its "
    "quadrants are rearranged. Templates score 1, and a bag of features 0. IT is dashed."
)


def build_scrambled_objects(selection: ObjectSelection, seed: int) -> Condition:
    presentations = []
    for picture in (selection.get_pictures(name)[0] for name in selection.objects):
        image, grey = load_with_grey(selection, picture, HALF_SIZE)
        presentations.append(create_presentation(picture, image, INTACT))
        presentations += [
            create_presentation(picture, scramble(image, order, grey), Probe.SCRAMBLED)
            for order in QUADRANT_ORDERS
        ]
    return create_condition(presentations)


def score_signature(responses: Responses) -> Iterator[Score]:
    """The share of units whose rate to their best intact object falls to half or less."""
    rates = sampling.sample_relative_rates(responses, np.arange(len(responses.rates)))
    intact = rates[sampling.get_object_rows(responses, INTACT)]
    scrambled = rates[sampling.get_object_rows(responses, Probe.SCRAMBLED)]
    halved_shares = (scrambled <= sampling.HALF_RATE * intact).mean(axis=1)

    def compute_share(is_included: BoolArray) -> float:
        weights = sampling.compute_best_object_weights(intact[is_included, 0])
        return sampling.compute_ratio((weights * halved_shares[is_included]).sum(), weights.sum())

    values = sampling.compute_jackknife(compute_share, len(intact))
    yield Score(SIGNATURE.probe, SIGNATURE.score, values)


@hookimpl
def itbench_conditions() -> list[ConditionSpec]:
    description = "objects intact and in four scrambled parts"
    return [sampling.create_condition_spec(SIGNATURE, build_scrambled_objects, description)]
