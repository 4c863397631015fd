"""The reader of `--suite neural=PATH`, with the user's options."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial

from itbench.conditions.datasets import ExperimentReader
from itbench.core.neural import NEURAL_SUITE
from itbench.errors import InputError
from itbench.responses.time_course import validate_window
from itbench_stimuli import read_experiment
from itbench_stimuli.recordings.options import ReadOptions


def create_experiment_reader(
    suite_paths: Mapping[str, object],
    window: Sequence[float] | None,
    columns: Mapping[str, str | Sequence[str]] | None,
    select: str | Iterable[str],
    intervals: str | None,
) -> ExperimentReader:
    """Return `read_experiment` with these options; raise `InputError` if they are invalid."""
    options = ReadOptions.from_arguments(columns, validate_window(window), select, intervals)
    if options != ReadOptions() and suite_paths.get(NEURAL_SUITE) is None:
        raise InputError(f"The --neural options need --suite {NEURAL_SUITE}=PATH.")
    return partial(read_experiment, **vars(options))
