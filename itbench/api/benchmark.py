"""`itbench.run`."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any

from itbench.api.runs import Run
from itbench.conditions.object_selection import AnyPath, ObjectsArgument
from itbench.conditions.selection import (
    SuitesArgument,
    build_plan,
    parse_suite_paths,
    resolve_extent,
)
from itbench.core.pretraining import Pretraining
from itbench.discovery.registry import PluginPaths, load_registry
from itbench.models.resolution import ModelsArgument, resolve_models
from itbench.pipeline import PipelineOptions, execute_pipeline
from itbench.responses.model_source import ModelSource
from itbench.responses.recordings.experiments import create_experiment_reader
from itbench.responses.tasks import validate_trial_count
from itbench.responses.time_course import validate_window


class ModelWarning(UserWarning):
    """A model or another plugin failed, and the run continued without it."""


def run(
    models: ModelsArgument = None,
    *,
    suites: SuitesArgument = (),
    conditions: str | Iterable[str] = (),
    data: AnyPath | None = None,
    objects: ObjectsArgument = (),
    split: str = "none",
    seeds: int | None = None,
    quick: bool = False,
    full: bool = False,
    pretraining: Pretraining | None = None,
    window: tuple[float, float] | None = None,
    trials: int | None = None,
    neural_window: tuple[float, float] | None = None,
    neural_columns: Mapping[str, str | Sequence[str]] | None = None,
    neural_select: str | Iterable[str] = (),
    neural_intervals: str | None = None,
    plugins: PluginPaths = (),
    jobs: int | None = None,
    scheduler: Any = None,
    out: AnyPath | None = None,
    overwrite: bool = False,
    progress: bool = True,
) -> Run:
    """Score models, and write the run's directory.

    Parameters
    ----------
    models : str, ModelSpec, Model, or a sequence or mapping of these, optional
        Names with any parameters, specs, or objects with `respond`. A mapping gives their labels on
        the card. Default: ``visnet``, ``visnet-sfa`` and ``hmax``.
    suites : str, sequence of str or mapping, optional
        Only these suites. "NAME=PATH", or a mapping, gives a suite your own images or recordings.
    conditions : str or sequence of str, optional
        Only these conditions or neural data sets.
    data : path-like, optional
        A directory of known data sets, which replace the bundled images.
    objects : str or sequence, optional
        The objects and people to use, such as "9-16"; "SUITE=IDS" for one suite.
    split : {"none", "calibration", "test"}, default "none"
        The calibration split has other objects, people, cups and neural images than the test split.
        The default takes the test objects, and the neural images of both.
    seeds : int, optional
        The number of seeds. Default: 3, or 1 with `quick`.
    quick : bool, default False
        A preliminary run: one seed, 8 objects, an eighth of each learner's pretraining, and no
        `untrained` or `shuffled` control.
    full : bool, default False
        Every condition and control.
    pretraining : Pretraining, optional
        The size, epochs, motion or frames of every learner's pretraining.
    window : (float, float), optional
        For models with a `time_bin` axis: the start and exclusive end of the time that is averaged,
        in their steps or milliseconds. Default: all bins from 0.
    trials : int, optional
        How many times a stochastic model is shown each image. Default: 10.
    neural_window : (float, float), optional
        For your own experiment in the `neural` suite: the `window` of `itbench.score`.
    neural_columns : mapping of str to str or sequence of str, optional
        Likewise, its `columns`, such as ``{"image": "picture", "time": "stim_on"}``.
    neural_select : str or iterable of str, optional
        Likewise, its `select`.
    neural_intervals : str, optional
        Likewise, its `intervals`.
    plugins : path-like or sequence of path-like, optional
        Plugin files to load.
    jobs : int, optional
        The number of worker processes. Default: one for each core, up to 8.
    scheduler : str or distributed.Client, optional
        A Dask cluster to run on.
    out : path-like, optional
        The output directory. Default: the first free itbench-runs/run-NNN.
    overwrite : bool, default False
        Whether to replace an earlier output of the same kind in `out`.
    progress : bool, default True
        Whether to print progress to standard error.

    Returns
    -------
    Run
        A model that fails is omitted, with a warning and an entry in `Run.failures`.

    Raises
    ------
    InputError
        If an option or an input file is invalid, or `out` cannot be written.
    ModelError
        If every model fails.

    Examples
    --------
    >>> import tempfile, itbench
    >>> directory = tempfile.TemporaryDirectory()
    >>> run = itbench.run("pixels", conditions="size", quick=True, jobs=1, out=directory.name)
    >>> run.criteria.query("model == 'noise' and criterion == 'size'").status.item()
    'fails'
    >>> directory.cleanup()
    """
    extent, seeds = resolve_extent(quick, full, seeds)
    registry = load_registry(plugins)
    source = ModelSource(
        resolve_models(models, registry),
        window=validate_window(window),
        trial_count=validate_trial_count(trials),
    )
    suite_paths = parse_suite_paths(suites, registry)
    read_experiment = create_experiment_reader(
        suite_paths, neural_window, neural_columns, neural_select, neural_intervals
    )
    frames = pretraining.frames if pretraining else None
    inputs = [data, frames, *suite_paths.values(), *(file.path for file in registry.files)]
    options = PipelineOptions(
        command="run",
        registry=registry,
        out=out,
        overwrite=overwrite,
        jobs=jobs,
        scheduler=scheduler,
        progress=progress,
        inputs=[path for path in inputs if path is not None],
    )
    create_plan = partial(
        build_plan,
        suite_paths,
        conditions,
        data,
        objects,
        seeds,
        extent,
        registry,
        pretraining,
        read_experiment,
        split,
    )
    result = Run.from_stored(execute_pipeline([source], create_plan, options))
    for label, reason in result.failures.items():
        warnings.warn(f"{label} failed: {reason}", ModelWarning, stacklevel=2)
    return result
