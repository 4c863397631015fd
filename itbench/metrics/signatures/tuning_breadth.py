"""About a tenth of images drive a neuron above half its peak (Rust & DiCarlo 2012)."""

from collections.abc import Iterator

import numpy as np

from itbench.core.names import Probe, Role
from itbench.core.responses import Responses, Score
from itbench.core.signature import Signature
from itbench.measures.arrays import BoolArray
from itbench.metrics.signatures import sampling

SIGNATURE = Signature(
    title="Share of images above half a unit's peak",
    label="breadth",
    score="tuning_breadth",
    condition=Role.COMBINED,
    it_value=0.1,
    it_text="about 0.1 of natural images, as in V4",
    source="Rust & DiCarlo 2012",
    bibtex="""@article{rust2012balanced,
  author = {Rust, Nicole C. and DiCarlo, James J.},
  title = {Balanced increases in selectivity and tolerance produce constant sparseness along the
    ventral visual stream},
  journal = {Journal of Neuroscience},
  year = {2012}, volume = {32}, number = {30}, pages = {10170--10182},
  doi = {10.1523/JNEUROSCI.6125-11.2012}
}""",
    bounds=(0, 1),
)
CAPTION = (
    "The mean share of the images of the combined condition that drive a unit above half its "
    "peak rate. The dashed line is IT's value for natural images."
)


def score_signature(responses: Responses) -> Iterator[Score]:
    """Use the images of both probes: nothing is fitted, and the network was trained on none."""
    rows = sampling.get_object_rows(responses, Probe.TRAIN, Probe.HELD_OUT)
    rates = sampling.sample_relative_rates(responses, rows)
    peaks = rates.max(axis=1)

    def compute_share(is_included: BoolArray) -> float:
        peak = peaks[is_included].max(axis=0)
        count = int(np.count_nonzero((rates > sampling.HALF_RATE * peak)[is_included]))
        return sampling.compute_ratio(count, rows[is_included].size * int(np.count_nonzero(peak)))

    values = sampling.compute_jackknife(compute_share, len(rows))
    yield Score(SIGNATURE.probe, SIGNATURE.score, values)
