"""claims.csv: a row for each claim. Its further figures have columns that end in _2, _3 and _4."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import pandas as pd

from itbench.replication.claims import HMAX_CLAIMS, evaluate_claims
from itbench.replication.plans import EXPERIMENTS
from itbench.replication.population import PaperPopulations
from itbench.replication.status import NOT_REPLICATED, Claim
from itbench.report.text import format_interval, format_number
from itbench.results.stored_run import StoredRun
from itbench_stimuli import DATASETS

NOISE_MARK = "*"
_SUFFIXES = ("", "_2", "_3", "_4")
_VALUE_COLUMNS = ("ours", "low", "high", "held_out", "noise")


def build_claims_table(run: StoredRun, hmax: str) -> pd.DataFrame:
    models = PaperPopulations.from_run(run, hmax)
    table = pd.DataFrame([_build_row(run, claim) for claim in evaluate_claims(models)])
    table = table.fillna({f"measure{suffix}": "" for suffix in _SUFFIXES})
    leading = ["claim", "paper", "ours", "low", "high", "status", "measure", "images", "held_out"]
    leading += ["noise", "statement", "orderings", "shortfall"]
    return table[[*leading, *table.columns.drop(leading)]]


def list_noise_statuses(run: StoredRun) -> list[str]:
    """Return each claim's status with random rates in the place of the model that it is about."""
    models = PaperPopulations.from_run(run)
    as_visnet = evaluate_claims(replace(models, visnet=models.noise))
    as_hmax = evaluate_claims(replace(models, c2=models.noise, vtu=models.noise))
    return [
        (hmax if hmax.id in HMAX_CLAIMS else visnet).status
        for visnet, hmax in zip(as_visnet, as_hmax, strict=True)
    ]


def format_status(claim: "pd.Series[Any]") -> str:
    """Return the status, with `NOISE_MARK` if noise meets the claim's orderings too."""
    return str(claim.status) + ("" if claim.noise_status == NOT_REPLICATED else NOISE_MARK)


def _build_row(run: StoredRun, claim: Claim) -> dict[str, Any]:
    orderings = {f"{a.name} > {b.name}": a.exceeds(b) for a, b in claim.orderings}
    shortfall = [f"not shown: {name}" for name, holds in orderings.items() if not holds]
    shortfall += [f"differs: {r.name}" for paper, r in claim.figures if not r.is_near(paper)]
    row: dict[str, Any] = {
        "claim": claim.id,
        "experiment": int(claim.id[0]),
        "status": claim.status,
        "images": describe_images(run, EXPERIMENTS[int(claim.id[0]) - 1]),
        "statement": claim.statement,
        "orderings": "; ".join(orderings),
        "shortfall": "; ".join(shortfall),
    }
    for suffix, (paper, measurement) in zip(_SUFFIXES, claim.figures, strict=False):
        ours = measurement.ours
        values = ours.value, *ours.interval, measurement.held_out, measurement.noise
        figure = {"measure": measurement.name, "paper": float(paper)}
        figure |= zip(_VALUE_COLUMNS, values, strict=True)
        row |= {f"{column}{suffix}": value for column, value in figure.items()}
    return row


def describe_images(run: StoredRun, condition: str) -> str:
    """The source's name, and whether the paper drew on it too."""
    name = run.metadata.conditions[condition].source
    source = run.metadata.sources[name]
    if source.stand_in:
        return f"{name} (stand-ins, not the paper's)"
    if name == "orl":  # which people it took is not known
        return f"{name} (the paper's data set)"
    if noun := {"aloi": "objects", "caltech-256": "classes"}.get(name):
        same = set(source.objects) == set(DATASETS[name].preferred)
        return f"{name} ({'the' if same else 'not the'} paper's {noun})"
    return f"{name} (not the paper's)"


def iter_experiments(table: pd.DataFrame) -> Iterator[tuple[int, str, pd.DataFrame]]:
    """Yield each experiment's number, the description of its images, and its claims."""
    for number, rows in table.groupby("experiment"):
        yield int(str(number)), rows.images.iloc[0], rows


def iter_value_cells(row: "pd.Series[Any]") -> Iterator[list[str]]:
    """Each figure of a claim as text: measure, paper, ours, interval, held out and noise."""
    for suffix in _SUFFIXES:
        if pd.notna(paper := row[f"paper{suffix}"]):
            values = [row[f"{name}{suffix}"] for name in _VALUE_COLUMNS]
            ours, low, high, held_out, noise = map(format_number, values)
            interval = format_interval(*values[1:3]) if low != high else ""
            yield [
                row[f"measure{suffix}"],
                f"{paper:.3g}",
                ours or "none",
                interval,
                held_out,
                noise,
            ]
