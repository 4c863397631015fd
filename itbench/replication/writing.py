"""Add claims.csv, replication.md and the figures to a run's directory."""

from collections.abc import Iterable, Iterator, Sequence

import pandas as pd

from itbench.core.tables import write_table
from itbench.measures.intervals import Estimate
from itbench.replication.claims import HMAX_CLAIMS
from itbench.replication.claims_table import (
    build_claims_table,
    describe_images,
    format_status,
    iter_experiments,
    iter_value_cells,
    list_noise_statuses,
)
from itbench.replication.figures import write_paper_figures
from itbench.replication.plans import CROSS_CHECKS, EXPERIMENTS, HMAX
from itbench.replication.population import list_objects
from itbench.replication.printing import NOISE_NOTE, iter_warnings, summarise_statuses
from itbench.replication.sensitivity_analysis import Comparison, build_comparisons
from itbench.report.text import escape_markdown, format_number, join_names
from itbench.results.stored_run import StoredRun


def write_replication(run: StoredRun) -> None:
    table = build_claims_table(run, HMAX).assign(noise_status=list_noise_statuses(run))
    write_table(table, run.directory / "claims.csv")
    captions = write_paper_figures(run)
    blocks = [
        "# Replication of Robinson & Rolls (2015)",
        " ".join(map(escape_markdown, [summarise_statuses(table), *iter_warnings(run)])),
        *_iter_claim_blocks(table),
        *_iter_cross_check_blocks(run, table),
        *(_format_comparison(run, comparison) for comparison in build_comparisons(run)),
        "## Figures",
        "Cells and cosines are the first seed's. A cell's bits are about the coloured object.",
        *(f"![{name}](figures/{name}.png)\n\n{caption}" for name, caption in captions.items()),
        "## Images",
        "\n".join(_format_credit(run, name) for name in EXPERIMENTS),
    ]
    (run.directory / "replication.md").write_text("\n\n".join(blocks) + "\n", encoding="utf-8")


def _iter_claim_blocks(table: pd.DataFrame) -> Iterator[str]:
    yield "## The claims"
    yield (
        "Ours is by the paper's procedure, with its 95% interval. Held out is the default "
        f"procedure's counterpart. {NOISE_NOTE}"
    )
    for number, images, claims in iter_experiments(table):
        yield f"### Experiment {number}: {escape_markdown(images)}"
        rows = []
        for _, claim in claims.iterrows():
            prefix = [f"**{claim.claim}** {claim.statement}", f"`{format_status(claim)}`"]
            for measure, paper, ours, interval, *others in iter_value_cells(claim):
                rows.append([*prefix, measure, paper, _append_interval(ours, interval), *others])
                prefix = ["", ""]
        yield _format_table(
            ["Claim", "Status", "Figure", "Paper", "Ours", "Held out", "Noise"], rows
        )
        missed = claims[claims.shortfall != ""]
        if len(missed):
            yield "\n".join("- **" + missed.claim + "** " + missed.shortfall)


def _iter_cross_check_blocks(run: StoredRun, table: pd.DataFrame) -> Iterator[str]:
    others = {m: build_claims_table(run, m) for m in CROSS_CHECKS if m in run.metadata.models}
    if others:
        tables = {HMAX: table, **others}
        rows = [
            [claim.claim, claim.measure, next(iter_value_cells(claim))[1]]
            + [f"{format_number(t.ours.iloc[i])} `{t.status.iloc[i]}`" for t in tables.values()]
            for i, (_, claim) in enumerate(table.iterrows())
            if claim.claim in HMAX_CLAIMS
        ]
        yield "## With other versions of HMAX"
        yield "Each claim about HMAX, with its first figure. The other versions run on one seed."
        yield _format_table(["Claim", "Figure", "Paper", *tables], rows)


def _format_comparison(run: StoredRun, comparison: Comparison) -> str:
    columns = comparison.columns
    rows = [
        [escape_markdown(row.name), *(_format_estimate(score(row)) for score in columns.values())]
        for row in comparison.rows
    ]
    images = join_names(escape_markdown(describe_images(run, c)) for c in comparison.conditions)
    table = _format_table(["", *columns], rows)
    return f"## {comparison.title}\n\n{comparison.explanation} Images: {images}.\n\n{table}"


def _format_credit(run: StoredRun, condition: str) -> str:
    source = run.metadata.sources[run.metadata.conditions[condition].source]
    objects = ", ".join(list_objects(run, condition))
    return f"- {escape_markdown(source.credit)}: {escape_markdown(objects)}"


def _format_estimate(estimate: Estimate) -> str:
    low, high = map(format_number, estimate.interval)
    return _append_interval(
        format_number(estimate.value), f"{low} to {high}" if low != high else ""
    )


def _append_interval(value: str, interval: str) -> str:
    return f"{value} ({interval})" if interval else value


def _format_table(heading: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [heading, ["---"] * len(heading), *rows])
