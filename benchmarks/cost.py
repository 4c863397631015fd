"""Compare the CPU time and disk use of a run with those of commit 31b3c18, side by side.

Both run `visnet` and `hmax` with two seeds, one worker and an empty cache, on the conditions that
were that commit's default. Disk use includes the cache. The old checkout runs in this
environment, through PYTHONPATH.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

CONDITIONS = (
    *("exemplars-15", "views-9", "position", "size", "rotation", "contrast", "lighting"),
    *("swap", "scramble", "lettering", "jittered"),
)
MODELS = ("visnet", "hmax")
TARGETS = {"CPU seconds": 0.5, "MB on disk": 0.25}


def measure_megabytes(*directories: Path) -> float:
    files = (path for directory in directories for path in directory.rglob("*") if path.is_file())
    return sum(file.stat().st_size for file in files) / 1e6


def measure_run(checkout: Path, directory: Path, data: list[str]) -> dict[str, float]:
    """Return the costs of one run. The process must have no other running children."""
    directory.mkdir(parents=True)
    paths = os.pathsep.join(str(checkout / name) for name in ("", "plugins", "stimuli"))

    def run_models(name: str, *arguments: str) -> float:
        env = os.environ | {"PYTHONPATH": paths, "ITBENCH_CACHE": str(directory / f"{name}-cache")}
        command = [sys.executable, "-m", "itbench", "run", *MODELS, "--jobs", "1", "--out", name]
        subprocess.run(
            [*command, *arguments], cwd=directory, env=env, check=True, stdout=subprocess.DEVNULL
        )
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    start = run_models("warm-up", "--quick", "--condition", "size")  # compiles the kernels
    conditions = [f"--condition={name}" for name in CONDITIONS]
    seconds = run_models("run", "--seeds", "2", *conditions, *data) - start
    timings = json.loads((directory / "run/manifest.json").read_text())["timings"]["cpu_seconds"]
    return {
        "CPU seconds": seconds,
        **{f"  of which {name}": timings[name] for name in MODELS},
        "  of which the rest": seconds - sum(timings[name] for name in MODELS),
        "MB on disk": measure_megabytes(directory / "run", directory / "run-cache"),
        "  the run alone": measure_megabytes(directory / "run"),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path, help="a directory with the files of 31b3c18")
    parser.add_argument("--data", metavar="DIR", type=Path, help="use the data sets in DIR")
    parser.add_argument("--keep", metavar="DIR", type=Path, help="a new directory for the runs")
    options = parser.parse_args()
    data = ["--data", str(options.data.resolve())] if options.data else []
    old_checkout, new_checkout = options.checkout.resolve(), Path(__file__).resolve().parents[1]
    with tempfile.TemporaryDirectory() as temporary_directory:
        directory = (options.keep or Path(temporary_directory)).resolve()
        # Concurrently, since a shared machine's speed drifts. Two new runs span the old one.
        checkouts = {"31b3c18": old_checkout, "now": new_checkout, "again": new_checkout}
        with ProcessPoolExecutor(2) as pool:
            futures = [
                pool.submit(measure_run, checkout, directory / name, data)
                for name, checkout in checkouts.items()
            ]
    old, first, second = (future.result() for future in futures)
    new = {name: (first[name] + second[name]) / 2 for name in old}
    print(f"{'':<20}{'31b3c18':>10}{'now':>10}{'ratio':>8}{'target':>8}")
    for name, before in old.items():
        ratio = new[name] / before
        print(f"{name:<20}{before:10.1f}{new[name]:10.1f}{ratio:8.2f}{TARGETS.get(name, ''):>8}")


if __name__ == "__main__":
    main()
