"""Left-right mirror images evoke more similar responses than up-down ones.

After Rollenhagen and Olson (2000).
"""

from collections.abc import Iterator

import numpy as np

from itbench.core.condition import Condition, ObjectSelection, create_condition, create_presentation
from itbench.core.responses import Responses, Score
from itbench.core.signature import Signature
from itbench.core.specs import ConditionSpec
from itbench.discovery.hooks import hookimpl
from itbench.measures.readouts import TIE_TOLERANCE
from itbench.metrics.signatures import sampling

ORIGINAL, LEFT_RIGHT, UP_DOWN = "original", "left-right", "up-down"
SIGNATURE = Signature(
    title="Mirror confusion index",
    label="mirror",
    score="mirror_confusion",
    condition="mirror-images",
    probe=ORIGINAL,
    it_value="positive",
    source="Rollenhagen & Olson 2000",
    bibtex="""@article{rollenhagen2000mirror,
  author = {Rollenhagen, J. E. and Olson, C. R.},
  title = {Mirror-image confusion in single neurons of the macaque inferotemporal cortex},
  journal = {Science},
  year = {2000}, volume = {287}, number = {5457}, pages = {1506--1508},
  doi = {10.1126/science.287.5457.1506}
}""",
    bounds=(-1, 1),
)
CAPTION = (
    "1 if left-right mirror images evoke the same responses, and -1 if up-down ones do. A code "
    "that treats both axes alike scores 0. Shading has IT's sign."
)


def build_mirror_images(selection: ObjectSelection, seed: int) -> Condition:
    """Reflect each image and its transpose, so that an object's own symmetry favours no axis."""
    presentations = [
        create_presentation(picture, np.ascontiguousarray(pixels), probe)
        for picture, upright in sampling.load_first_views(selection)
        for image in (upright, upright.T)
        for probe, pixels in (
            (ORIGINAL, image),
            (LEFT_RIGHT, image[:, ::-1]),
            (UP_DOWN, image[::-1]),
        )
    ]
    return create_condition(presentations)


def score_signature(responses: Responses) -> Iterator[Score]:
    """(V - H) / (V + H), for distances from an image to its up-down and left-right reflections."""
    probes = (ORIGINAL, LEFT_RIGHT, UP_DOWN)
    rows = np.array([sampling.get_object_rows(responses, probe) for probe in probes])
    scores = sampling.sample_z_scores(responses, rows)
    horizontal, vertical = np.linalg.norm(scores[1:] - scores[0], axis=-1).sum(axis=-1)
    totals = (vertical + horizontal) / np.sqrt(max(scores.shape[-1], 1))
    is_distinct = totals > TIE_TOLERANCE
    indices = (vertical - horizontal) / np.where(is_distinct, vertical + horizontal, np.nan)
    yield Score(SIGNATURE.probe, SIGNATURE.score, indices)


@hookimpl
def itbench_conditions() -> list[ConditionSpec]:
    description = "left-right and up-down reflections"
    return [sampling.create_condition_spec(SIGNATURE, build_mirror_images, description)]
