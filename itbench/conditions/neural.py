"""The neural suite: one frozen condition for each set of recordings that is available."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from itbench.conditions.colour import load_colour_condition
from itbench.conditions.datasets import DatasetSearch, ExperimentReader
from itbench.conditions.object_selection import AnyPath
from itbench.conditions.plan import Plan, SourceRecord
from itbench.conditions.splits import select_neural_split
from itbench.core.condition import (
    ConditionOptions,
    ConditionUnavailableError,
    create_condition,
    create_presentation,
)
from itbench.core.names import Extent, Probe
from itbench.core.neural import NEURAL_SUITE
from itbench.discovery.registry import PluginError, Registry
from itbench.errors import InputError
from itbench.execution.cache import get_data_directory
from itbench_stimuli import StimulusError
from itbench_stimuli.neural import NeuralDataset

_DEFAULT_METRICS = ("predictivity", "rsa", "decoding")
_FULL_METRICS = (*_DEFAULT_METRICS, "predictivity_by_object", "predictivity_pls")


def list_neural_datasets(registry: Registry) -> list[str]:
    return [name for name, spec in registry.datasets.specs.items() if spec.kind == NEURAL_SUITE]


def add_neural_conditions(
    plan: Plan,
    registry: Registry,
    path: AnyPath | None,
    data: AnyPath | None,
    requested: Collection[str],
    is_required: bool,
    read_experiment: ExperimentReader,
) -> None:
    """Add the experiment at `path`, or else the data sets that `data` or the cache holds.

    If `is_required`, it is an `InputError` to find none, or to miss one that is `requested`.
    """
    names = list(requested or list_neural_datasets(registry))
    search = DatasetSearch(registry, plan.plugin_errors)
    if path is not None:
        datasets = [search.open_experiment(Path(path).expanduser(), read_experiment)]
    else:
        datasets = list(_iter_available_datasets(search, names, data, is_required, plan.notes))
        if missing := [name for name in names if all(d.name != name for d in datasets)]:
            advice = f"Download one with 'itbench fetch {missing[0]}'."
            if is_required and (requested or not datasets) and not plan.plugin_errors:
                raise InputError(
                    f"Neither --data nor the cache holds {', '.join(missing)}. {advice} For your "
                    f"own recordings, use --suite {NEURAL_SUITE}=PATH."
                )
            plan.notes.append(f"Neural data sets not found: {', '.join(missing)}. {advice}")
    for dataset in datasets:
        try:
            _add_dataset(plan, select_neural_split(dataset, plan.split))
        except ConditionUnavailableError as reason:
            if requested or (is_required and not any(d.calibration_images for d in datasets)):
                raise InputError(f"Cannot run '{dataset.name}': {reason}.") from None
            plan.notes.append(f"Skipped {dataset.name}: {reason}.")
        except PluginError as error:
            plan.plugin_errors.update(error.failures)


def _iter_available_datasets(
    search: DatasetSearch,
    names: Collection[str],
    data: AnyPath | None,
    is_required: bool,
    notes: list[str],
) -> Iterator[NeuralDataset]:
    directories = [Path(path).expanduser() for path in (data, get_data_directory()) if path]
    for name in names:
        for directory in filter(Path.is_dir, directories):
            try:
                dataset, _ = search.find_dataset(NEURAL_SUITE, directory, name)
            except StimulusError as error:
                if is_required:
                    raise
                notes.append(str(error))
                continue
            if dataset:
                yield dataset
                break


def _add_dataset(plan: Plan, dataset: NeuralDataset) -> None:
    presentations = [
        create_presentation(
            picture if dataset.has_objects else replace(picture, object=""),
            picture.load(),
            Probe.HELD_OUT,
            **{name: values[index] for name, values in dataset.labels.items()},
        )
        for index, picture in enumerate(dataset.pictures)
    ]
    used_names = {*plan.sources, *(condition.name for condition in plan.conditions[0])}
    name = f"{dataset.name} ({NEURAL_SUITE})" if dataset.name in used_names else dataset.name
    options = ConditionOptions(
        _FULL_METRICS if plan.extent == Extent.FULL else _DEFAULT_METRICS,
        learning_controls=True,
        all_layers=True,
        description=f"recorded in {', '.join(dataset.regions)}",
    )
    condition = replace(
        create_condition(presentations, name=name),
        suite=NEURAL_SUITE,
        source=name,
        options=options,
        recordings=dataset.regions,
    )
    plan.colour_builders[condition] = cache(
        partial(load_colour_condition, condition, dataset.pictures)
    )
    for conditions in plan.conditions:
        conditions.append(condition)
    objects = list(condition.table.object.unique()) if dataset.has_objects else []
    plan.sources[name] = SourceRecord(
        [NEURAL_SUITE], objects, len(objects), dataset.credit, dataset.bibtex, stand_in=False
    )
    plan.notes.extend(dataset.notes)
