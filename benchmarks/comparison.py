"""Print the tables of docs/comparison.md from the shipped scores of the reference models.

python benchmarks/comparison.py
"""

import numpy as np
import pandas as pd
from protocol_validity import format_correlation
from reference_models import NEGATIVE_CONTROLS

import itbench
from itbench.measures.predictivity import BEST_LAYER
from itbench.report import signatures
from itbench.report.neural import NeuralColumn, get_neural_estimate
from itbench.report.rows import RowGroup
from itbench.report.text import format_interval, format_number

TARGETS = {
    "majaj-hong-640": NeuralColumn("majaj-hong-640", "IT", "predictivity"),
    "kalfas-shapes": NeuralColumn("kalfas-shapes", "IT", "predictivity"),
}
TARGET = next(iter(TARGETS))
MIN_ROW_COUNT = 10


def print_table(header, lines):
    for cells in (header, ["---"] * len(header), *lines):
        print(f"| {' | '.join(map(str, cells))} |")
    print()


def format_estimate(estimate):
    return f"{format_number(estimate.value)} ({format_interval(*estimate.interval)})"


def print_card(rows):
    def iter_cells(row):
        yield f"`{row.name}`"
        yield from (cell.format_verdict("n/m", "?") for cell in row.cells.values())
        yield format_number(row.criteria["combined"].value)
        yield format_estimate(get_neural_estimate(row, TARGETS[TARGET]))
        best = get_neural_estimate(row, TARGETS[TARGET], BEST_LAYER)
        yield format_number(best.value) if best else ""

    rows = sorted(
        rows, key=lambda row: -np.nan_to_num(get_neural_estimate(row, TARGETS[TARGET]).value)
    )
    print_table(["Row", *rows[0].cells, "`combined`", "IT r", "best layer"], map(iter_cells, rows))


def tabulate_scores(rows):
    """Return each row's predictivity, criteria, and share of each property's criteria met."""
    records = []
    for row in rows:
        record = {name: get_neural_estimate(row, column).value for name, column in TARGETS.items()}
        for name, cell in row.cells.items():
            met, failed = (len(cell.select_criteria(status)) for status in ("meets", "fails"))
            record[name] = met / (met + failed) if met + failed else np.nan
        record |= {name: c.value for name, c in row.criteria.items() if row.is_comparable(c)}
        records.append(record | {"model": row.key.model})
    return pd.DataFrame(records)


def print_correlations(card, rows):
    table = tabulate_scores(rows)
    print(f"Spearman's rho over {len(table)} rows of {table.model.nunique()} models\n")
    criteria = [name for name in table if name not in (*TARGETS, *card.properties, "model")]
    for title, names in (("Share of criteria met", card.properties), ("Criterion", criteria)):
        print_table(
            [title, "Rows", *TARGETS],
            (
                [name, table[name].count()]
                + [format_correlation(table, [name, target], "model") for target in TARGETS]
                for name in names
                if table[name].nunique() > 1 and table[name].count() >= MIN_ROW_COUNT
            ),
        )


def classify_estimate(estimate, it_value):
    """Return 0, 1 or 2 for an interval below, at or above IT. A sign must exclude zero."""
    low, high = estimate.interval
    if isinstance(it_value, str):
        return {"positive": 1 if low > 0 else 0, "negative": 1 if high < 0 else 2}[it_value]
    return 0 if high < np.min(it_value) else 2 if low > np.max(it_value) else 1


def print_signatures(card, rows):
    def iter_cells(column):
        signature, estimates = column
        it_value = signature.it_value
        defined = {r: e for r, e in estimates.items() if r in rows and np.isfinite(e.value)}
        classes = [classify_estimate(estimate, it_value) for estimate in defined.values()]
        target = {"positive": 100, "negative": -100}.get(it_value) or np.mean(it_value)
        nearest = min(defined, key=lambda row: abs(defined[row].value - target))
        gabor = [e for row, e in estimates.items() if row.name == "gabor"]
        yield from (
            f"`{signature.label}`",
            signatures.format_short_it_value(signature),
        )
        yield from (classes.count(index) for index in range(3))
        yield f"`{nearest.name}` {format_estimate(defined[nearest])}"
        yield format_number(gabor[0].value) if gabor else ""

    header = ["Signature", "IT", "Below", "At IT", "Above", "Nearest, or strongest", "`gabor`"]
    print_table(header, map(iter_cells, signatures.build_signature_table(card).columns.items()))


if __name__ == "__main__":
    card = itbench.merge_runs(reference_models=True).view
    print_card(card.select_rows(RowGroup.REFERENCE_MODELS, RowGroup.IMAGE_CONTROLS))
    models = card.select_rows(RowGroup.REFERENCE_MODELS)
    models = [row for row in models if row.key.model not in NEGATIVE_CONTROLS]
    print_correlations(card, models)
    print_signatures(card, models)
