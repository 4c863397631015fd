"""The response to two objects is the mean of those to each alone (Zoccolan et al. 2005)."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from itbench.core.condition import Condition, ObjectSelection, create_condition, create_presentation
from itbench.core.responses import Responses, Score
from itbench.core.signature import Signature
from itbench.core.specs import ConditionSpec
from itbench.discovery.hooks import hookimpl
from itbench.measures.arrays import BoolArray, FloatArray
from itbench.metrics.signatures import sampling
from itbench_stimuli import SIZE, place

PARTNER_COUNT = 4
SCALE, OFFSET = 0.375, 48
"""Each object fills at most 96 pixels on its own side of the vertical midline."""
LEFT, RIGHT, PAIR = "left", "right", "pair"
STRONGER_WEIGHT = "stronger_object_weight"
SIGNATURE = Signature(
    title="Slope of the response to a pair against the sum",
    label="pairs",
    score="pair_slope",
    condition="object-pairs",
    probe=PAIR,
    it_value=0.5,
    it_text="0.5, the average",
    source="Zoccolan, Cox & DiCarlo 2005",
    bibtex="""@article{zoccolan2005multiple,
  author = {Zoccolan, Davide and Cox, David D. and DiCarlo, James J.},
  title = {Multiple object response normalization in monkey inferotemporal cortex},
  journal = {Journal of Neuroscience},
  year = {2005}, volume = {25}, number = {36}, pages = {8150--8164},
  doi = {10.1523/JNEUROSCI.2058-05.2005}
}""",
)
CAPTION = (
    "Left: a unit that sums its responses to two objects has a slope of 1, and one that "
    "averages them, as IT does, 0.5 (dashed). A maximum can give 0.5 too. Right: the weight "
    "of the more effective object is 0.5 for an average (or noise), and 1 for a maximum."
)


def build_pairs(selection: ObjectSelection, seed: int) -> Condition:
    """Present each object on either side, and on the left with each of the next on the right."""
    views = sampling.load_first_views(selection, SCALE)
    right_images = [place(image, dx=OFFSET) for _, image in views]
    presentations = []
    for index, (picture, image) in enumerate(views):
        left_image = place(image, dx=-OFFSET)
        presentations += [
            create_presentation(picture, left_image, LEFT, partner=""),
            create_presentation(picture, right_images[index], RIGHT, partner=""),
        ]
        for partner in (index + np.arange(1, len(views))[:PARTNER_COUNT]) % len(views):
            pair = np.hstack([left_image[:, : SIZE // 2], right_images[partner][:, SIZE // 2 :]])
            name = selection.objects[partner]
            presentations.append(create_presentation(picture, pair, PAIR, partner=name))
    return create_condition(presentations)


def fit_slope(x: FloatArray, y: FloatArray) -> float:
    """Return one least-squares slope for (pair, unit) values, with an intercept for each unit."""
    if len(x) < 2:
        return np.nan
    x = x - x.mean(axis=0)
    return sampling.compute_ratio(np.vdot(x, y - y.mean(axis=0)) / len(x), np.vdot(x, x) / len(x))


def score_signature(responses: Responses) -> Iterator[Score]:
    """Yield the slope, and the stronger object's weight, which tells a mean from a maximum."""
    scores = sampling.sample_z_scores(responses, np.arange(len(responses.rates)))
    rows = responses.get_indices(PAIR)
    labels = responses.labels[rows]
    partners = pd.Index(responses.objects).get_indexer(pd.Index(responses.table.partner.iloc[rows]))
    left = scores[sampling.get_object_rows(responses, LEFT)[labels, 0]]
    right = scores[sampling.get_object_rows(responses, RIGHT)[partners, 0]]

    def fit_included_pairs(x: FloatArray, y: FloatArray, is_included: BoolArray) -> float:
        is_pair_included = is_included[labels] & is_included[partners]
        return fit_slope(x[is_pair_included], y[is_pair_included])

    for name, x, y in (
        (SIGNATURE.score, left + right, scores[rows]),
        (STRONGER_WEIGHT, np.abs(left - right), scores[rows] - np.minimum(left, right)),
    ):
        measure = partial(fit_included_pairs, x, y)
        yield Score(PAIR, name, sampling.compute_jackknife(measure, len(responses.objects)))


@hookimpl
def itbench_conditions() -> list[ConditionSpec]:
    return [sampling.create_condition_spec(SIGNATURE, build_pairs, "objects alone and in pairs")]
