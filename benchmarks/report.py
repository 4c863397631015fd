"""Time merging, comparing and reporting two runs, with 2 models in all and with 20."""

import argparse
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from scipy.ndimage import maximum_filter

import itbench
from itbench.discovery.registry import Registry
from itbench.properties.protocol import VerdictProtocol
from itbench.report.card import Card
from itbench.report.differences import compare_rows
from itbench.report.figures.invariance import plot_tolerance
from itbench.report.plotting.style import apply_style, save_figure

TRANSFORMS = ("view", "position", "size", "rotation", "contrast", "lighting")
CONDITIONS = ["combined", "views-9", "occlusion", *(f"novel-{name}" for name in TRANSFORMS)]


class PooledEdges:
    """Edge energy, pooled over a square of `width` samples."""

    def __init__(self, seed: int, width: int) -> None:
        self.width = width

    def respond(self, images: Any) -> Any:
        edges = np.abs(np.gradient(images.values[:, ::8, ::8], axis=(1, 2)))
        pooled = maximum_filter(edges, (1, 1, self.width, self.width))[..., 2::4, 2::4]
        return pooled.swapaxes(0, 1).reshape(len(images), -1)


def create_run(directory: Path, widths: range) -> Path:
    models = {
        f"pooled-edges-{width}": itbench.ModelSpec(
            "edges", PooledEdges, parameters={"width": width}
        )
        for width in widths
    }
    if not directory.exists():
        itbench.run(
            models, conditions=CONDITIONS, quick=True, jobs=1, out=directory, progress=False
        )
    return directory


def measure_step(label: str, function: Callable[[], Any]) -> Any:
    start = time.process_time()
    result = function()
    print(f"  {label:<42}{time.process_time() - start:7.2f} CPU s", flush=True)
    return result


def measure_report(directory: Path, model_count: int) -> None:
    paths = [
        create_run(directory / f"run-{model_count}-{first}", range(first, model_count + 1, 2))
        for first in (1, 2)
    ]
    print(f"{model_count} models")
    options: dict[str, Any] = {"rows": ["pooled*", "*"], "rename": {"pooled-edges-1": "Unpooled"}}
    report = measure_step(
        "load, merge, select, compare", lambda: itbench.merge_runs(paths, **options)
    )
    runs, protocol = report.view.runs, VerdictProtocol.from_registry(Registry())
    card = Card(runs)
    label = f"{len(report.differences)} differences with p-values ({len(card.rows)} rows)"
    measure_step(label, lambda: compare_rows(card))
    measure_step(
        "verdicts and their limits, during the runs",
        lambda: [protocol.evaluate_properties(r.details, r.metadata.models) for r in runs],
    )
    measure_step("sensitivity table", lambda: report.sensitivity)
    with apply_style():
        stem = directory / "tolerance"
        measure_step("one curve figure", lambda: save_figure(plot_tolerance(card), stem, ["svg"]))
    out, formats = directory / f"report-{model_count}", ["html", "markdown", "latex"]
    measure_step("every format and figure", lambda: report.write(out, formats, overwrite=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", metavar="DIR", type=Path, help="store the runs here, for reuse")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary_directory:
        for model_count in (2, 20):
            measure_report(options.keep or Path(temporary_directory), model_count)


if __name__ == "__main__":
    main()
