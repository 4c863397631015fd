"""The table of IT signatures, read from the stored runs alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import isnan

from itbench.core.signature import Signature
from itbench.measures.intervals import UNBOUNDED, Estimate
from itbench.report.card import Card
from itbench.report.rows import Row
from itbench.report.text import format_number, to_plain_text
from itbench.results.manifest import Manifest

CAPTION = (
    "Published effects in IT, which decide no verdict. The stimuli differ from those of each "
    "source. A score is undefined if the responses lack what it needs, such as non-negative rates."
)
PRIOR_WORK = """\
@article{jacob2021qualitative,
  author = {Jacob, Georgin and Pramod, R. T. and Katti, Harish and Arun, S. P.},
  title = {Qualitative similarities and differences in visual object representations between
    brains and deep networks},
  journal = {Nature Communications},
  year = {2021}, volume = {12}, pages = {1872},
  doi = {10.1038/s41467-021-22078-3}
}"""
_SIGN_TEXTS = {"positive": "> 0", "negative": "< 0"}


@dataclass(frozen=True)
class SignatureTable:
    columns: dict[Signature, dict[Row, Estimate]]
    """The estimate for each row that a signature was measured on. NaN means undefined."""
    rows: Sequence[Row]
    """The rows of the card that have any estimate."""


def build_signature_table(card: Card) -> SignatureTable:
    """Return a column for each signature that a run measured; each row uses its own run's."""
    columns: dict[Signature, dict[Row, Estimate]] = {}
    for row in card.rows:
        for signature in list_signatures(row.run.metadata):
            estimates = columns.setdefault(signature, {})
            if estimate := estimate_signature(row, signature):
                estimates[row] = estimate
    return SignatureTable(
        {signature: estimates for signature, estimates in columns.items() if estimates},
        [row for row in card.rows if any(row in estimates for estimates in columns.values())],
    )


def list_signatures(manifest: Manifest) -> list[Signature]:
    """Return the signatures of the metrics that ran on the conditions that they name."""
    signatures = (metric.signature for metric in manifest.metrics.values())
    return [s for s in signatures if s and s.condition in manifest.conditions]


def estimate_signature(row: Row, signature: Signature) -> Estimate | None:
    """Return the mean over seeds and objects, or None if the row has no such score."""
    key = signature.condition, signature.score, signature.probe
    if row.evidence.get_table(*key) is None:
        return None
    return row.evidence.estimate_mean(*key, signature.bounds or UNBOUNDED)


def get_citation(signature: Signature) -> str:
    return signature.bibtex or signature.source


def format_estimate(estimate: Estimate, undefined_text: str = "undefined") -> str:
    return undefined_text if isnan(estimate.value) else format_number(estimate.value)


def format_it_value(signature: Signature) -> str:
    """Return IT's value with its qualification, if the signature has one."""
    is_sign = isinstance(signature.it_value, str)
    default = str(signature.it_value) if is_sign else format_short_it_value(signature)
    return to_plain_text(signature.it_text or default)


def format_short_it_value(signature: Signature) -> str:
    value = signature.it_value
    if isinstance(value, str):
        return _SIGN_TEXTS[value]
    return " to ".join(map(format_number, value if isinstance(value, tuple) else [value]))
