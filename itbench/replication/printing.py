"""The claims in a terminal, and the sentences that go with them wherever they are shown."""

from collections.abc import Iterator

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table

from itbench.replication.claims_table import (
    NOISE_MARK,
    format_status,
    iter_experiments,
    iter_value_cells,
)
from itbench.replication.plans import FACES, VIEWS
from itbench.replication.population import list_objects
from itbench.replication.status import DIRECTION_ONLY, NOT_REPLICATED, REPLICATED
from itbench.report.text import format_count, join_names, to_plain_text
from itbench.results.stored_run import StoredRun

PAPER_OBJECT_COUNT = 8
NOISE_NOTE = (
    f"Noise is what random rates get by the paper's procedure. A status with {NOISE_MARK} marks a "
    "claim that noise passes too, in direction at least, in the place of its model."
)


def summarise_statuses(claims: pd.DataFrame) -> str:
    statuses = (REPLICATED, DIRECTION_ONLY, NOT_REPLICATED)
    counts = (f"{(claims.status == status).sum()} {status}" for status in statuses)
    return f"Of {len(claims)} claims: {join_names(counts)}."


def iter_warnings(run: StoredRun) -> Iterator[str]:
    yield "The paper's figures come from a summary of it, not from its Methods or code."
    if len(run.metadata.seeds) == 1:
        yield "With one seed, many values have no interval, and any difference is an ordering."
    for condition in (VIEWS, FACES):
        if (count := len(list_objects(run, condition))) != PAPER_OBJECT_COUNT:
            yield (
                f"{condition} has {format_count(count, 'object')} where the paper had "
                f"{PAPER_OBJECT_COUNT}, so chance and the ceiling in bits are not the paper's."
            )


def print_claims(run: StoredRun) -> None:
    claims = pd.read_csv(run.directory / "claims.csv", encoding="utf-8")
    console = Console(markup=False, highlight=False, emoji=False)
    for number, images, rows in iter_experiments(claims):
        table = Table("", "Status", "Figure", box=box.SIMPLE_HEAD, padding=0, show_edge=False)
        table.columns[1].min_width = len(NOT_REPLICATED + NOISE_MARK)
        for heading in ("Paper", "Ours", "95%", "Held out", "Noise"):
            table.add_column(heading, justify="right", no_wrap=True)
        for _, claim in rows.iterrows():
            prefix = [claim.claim, format_status(claim)]
            for figure in iter_value_cells(claim):
                table.add_row(*prefix, *figure)
                prefix = ["", ""]
        console.print(f"\nExperiment {number}: {to_plain_text(images)}", style="bold")
        console.print(table)
    console.print(f"\n{summarise_statuses(claims)}", style="bold")
    console.print(NOISE_NOTE, *iter_warnings(run))
