"""Time each command in a subprocess; by default with an empty cache and two workers."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
from baselines import measure_matmul_gflops
from PIL import Image
from threadpoolctl import threadpool_limits

from itbench.responses.storage import encode_responses, read_netcdf

WORKERS = 2
SMALL_COMMANDS = (
    *("--help", "models", "suites", "plugins", "cache", "new-plugin example"),
    *("check visnet", "check hmax"),
)
GROUPS = ("small", "default", "one-worker", "full", "replicate")


def measure_command(command: str, directory: Path, *extra_arguments: str, cache: str = "") -> float:
    """Run `command`; print its wall-clock time and the peak memory of any single process."""
    env = os.environ | {
        "ITBENCH_CACHE": str(directory / cache if cache else tempfile.mkdtemp(dir=directory))
    }
    call = [sys.executable, "-m", "itbench", *command.split(), *extra_arguments]
    start, peak = time.perf_counter(), 0
    with (directory / "log.txt").open("w") as log:
        process = psutil.Popen(call, cwd=directory, env=env, stdout=log, stderr=log)
        while True:
            with suppress(psutil.NoSuchProcess):
                process_tree = [process, *process.children(recursive=True)]
                peak = max(peak, *(member.memory_info().rss for member in process_tree))
            with suppress(psutil.TimeoutExpired, subprocess.TimeoutExpired):
                if process.wait(0.1):
                    sys.exit((directory / "log.txt").read_text())
                break
    seconds = time.perf_counter() - start
    print(f"{command:<60}{seconds:8.1f} s{peak / 2**30:7.2f} GiB", flush=True)
    return seconds


def measure_small_commands(directory: Path, data: list[str]) -> None:
    for command in SMALL_COMMANDS:
        measure_command(command, directory)
    measure_command("export-stimuli --out stimuli", directory, *data)
    images = [np.asarray(Image.open(file)) for file in sorted(directory.glob("stimuli/images/*"))]
    np.save(directory / "stimuli/thumbnail.npy", np.array(images)[:, ::4, ::4] / 255)
    measure_command(f"score stimuli/thumbnail.npy --jobs {WORKERS}", directory)
    measure_command(f"run --quick --jobs {WORKERS}", directory, *data)


def measure_default_run(directory: Path, data: list[str]) -> float:
    seconds = measure_command(f"run --jobs {WORKERS} --out default", directory, *data, cache="kept")
    stages = json.loads((directory / "default/manifest.json").read_text())["timings"]["seconds"]
    stages["starting"] = seconds - sum(stages.values())
    # Responses are encoded in the workers, so encoding is timed separately by repeating it.
    stages["storing"] = (
        sum(map(measure_encoding_seconds, directory.glob("default/responses/*"))) / WORKERS
    )
    stages["responding"] -= stages["storing"]
    print("  " + ", ".join(f"{name} {value:.1f} s" for name, value in stages.items()))
    harness = 1 - (stages["checking"] + stages["responding"]) / seconds
    print(f"  outside the models: {harness:.0%} (target at most 20%)")
    measure_command(f"run --jobs {WORKERS} --out repeated", directory, *data, cache="kept")
    measure_command("report default", directory)
    measure_command("report default --format latex", directory)
    return seconds


def measure_encoding_seconds(file: Path) -> float:
    responses, start = read_netcdf(file), time.process_time()
    encode_responses(responses)
    return time.process_time() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", metavar="DIR", type=Path, help="use the data sets in DIR")
    parser.add_argument("--only", choices=GROUPS, nargs="+", default=GROUPS)
    parser.add_argument("--keep", metavar="DIR", type=Path, help="a new directory for the runs")
    options = parser.parse_args()
    data = ["--data", str(options.data.resolve())] if options.data else []
    with threadpool_limits(1):
        print(f"Matrix product: {measure_matmul_gflops():.0f} GFLOP/s.")
    with tempfile.TemporaryDirectory() as temporary_directory:
        directory = options.keep.resolve() if options.keep else Path(temporary_directory) / "runs"
        directory.mkdir(parents=True)
        if "small" in options.only:
            measure_small_commands(directory, data)
        if "default" in options.only or "one-worker" in options.only:
            two_worker_seconds = measure_default_run(directory, data)
        if "one-worker" in options.only:
            one_worker_seconds = measure_command("run --jobs 1", directory, *data)
            speedup = one_worker_seconds / two_worker_seconds
            print(f"  two-worker speedup: {speedup:.2f} (target 1.7)")
        if "full" in options.only:
            measure_command(f"run --full --jobs {WORKERS} --out full", directory, *data)
        if "replicate" in options.only:
            measure_command(f"replicate --jobs {WORKERS} --out replication", directory, *data)


if __name__ == "__main__":
    main()
