"""Time time bins, trials, colour and experiment readers at two input sizes.

Run as `OMP_NUM_THREADS=1 python benchmarks/model_kinds.py`. It needs the nwb extra.
"""

import tempfile
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import matio
import numpy as np
import pandas as pd
import pynwb
import xarray as xr
from baselines import measure_cpu_seconds
from PIL import Image

import itbench
from itbench.conditions.selection import build_plan
from itbench.discovery.registry import Registry
from itbench.metrics.time_course import iter_time_course_rows
from itbench.models.checks import run_checks
from itbench.models.resolution import resolve_model
from itbench.responses.inference import execute_job
from itbench.responses.storage import decode_time_course
from itbench.responses.tasks import ConditionTask, ModelJob, PresentationSettings
from itbench.responses.time_course import plan_time_reduction
from itbench_stimuli import read_experiment

Case = tuple[str, Callable[[], object]]
IMAGE_COUNT, REPETITION_COUNT = 100, 10


class Spiking:
    """1,024 Poisson units, with or without time bins."""

    stochastic = True

    def __init__(self, bin_count: int) -> None:
        self.rng = np.random.default_rng(0)
        self.gain = xr.DataArray(np.linspace(1, 5, bin_count), dims="time_bin") if bin_count else 5

    def respond(self, images: xr.DataArray) -> xr.DataArray:
        rates = itbench.layered({"IT": self.gain * images[:, ::8, ::8]})
        return rates.copy(data=self.rng.poisson(rates))


def iter_presentation_cases() -> Iterator[Case]:
    registry = Registry()
    (condition,) = build_plan(conditions="views-9").conditions[0]
    for bin_count, trial_count in ((10, 1), (100, 1), (0, 10), (0, 100)):
        ((config, _),) = resolve_model(Spiking(bin_count), registry)
        checks = run_checks(config)
        reduction = checks.time_axis and plan_time_reduction("", checks.time_axis, None)
        settings = PresentationSettings(checks.traits, trial_count, reduction)
        job = ModelJob(config, ["IT"], (ConditionTask(condition, 0),), settings=settings)
        (content,) = execute_job(job)
        label = f"{bin_count} bins, {trial_count} trial(s)"
        yield (
            f"respond to views-9: {label} ({len(content) / 1e6:.1f} MB)",
            partial(execute_job, job),
        )
        if bin_count:
            metrics = [registry.metrics.specs[name] for name in condition.options.metrics]
            course = decode_time_course(content)
            yield (
                f"score over time: {label}",
                lambda course=course, metrics=metrics: list(iter_time_course_rows(course, metrics)),
            )


def write_images(directory: Path, count: int) -> list[str]:
    directory.mkdir(parents=True)
    rng = np.random.default_rng(list(directory.name.encode()))
    for index in range(count):
        Image.fromarray(rng.integers(0, 256, (64, 64, 3), np.uint8)).save(
            directory / f"{index}.png"
        )
    return [f"{index}.png" for index in range(count)]


def build_combined(directory: Path, object_count: int, colour: bool) -> None:
    plan = build_plan({"turntable": directory}, "combined", objects=f"1-{object_count}")
    if colour:
        plan.colour_builders[plan.conditions[0][0]]()


def iter_colour_cases(directory: Path) -> Iterator[Case]:
    for number in range(1, 21):
        write_images(directory / str(number), 18)
    for count in (2, 20):
        for colour in (False, True):
            label = f"build combined: {count} objects, {'grey and colour' if colour else 'grey'}"
            yield label, partial(build_combined, directory, count, colour)


def iter_reader_cases(directory: Path) -> Iterator[Case]:
    files = write_images(directory, IMAGE_COUNT) * REPETITION_COUNT
    starts, rng = np.arange(len(files), dtype=float), np.random.default_rng(0)
    for count in (20, 200):
        rates = rng.poisson(5, (len(files), count))
        path = directory / f"{count}.mat"
        matio.save_to_mat(path, {"image": np.array(files), "rate": rates}, version="v7.3")
        file = pynwb.NWBFile("benchmark", "benchmark", datetime.now(UTC))
        trials = pd.DataFrame({"start_time": starts, "stop_time": starts + 1, "image": files})
        file.trials = pynwb.epoch.TimeIntervals.from_dataframe(trials, name="trials")
        for counts in rates.T:
            file.add_unit(spike_times=np.repeat(starts + 0.5, counts))
        with pynwb.NWBHDF5IO(path.with_suffix(".nwb"), "w") as writer:
            writer.write(file)
        for suffix in (".mat", ".nwb"):
            label = f"read {suffix}: {len(files)} trials by {count} neurons"
            yield label, partial(read_experiment, path.with_suffix(suffix))


def main() -> None:
    with tempfile.TemporaryDirectory() as directory:
        for cases in (
            iter_presentation_cases(),
            iter_colour_cases(Path(directory, "objects")),
            iter_reader_cases(Path(directory, "experiment")),
        ):
            for label, function in cases:
                print(f"{measure_cpu_seconds(function, repeats=1):8.3f} s  {label}")


if __name__ == "__main__":
    main()
