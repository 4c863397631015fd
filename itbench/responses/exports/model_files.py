"""A model's responses to an export: checked against its lists, and aligned with their labels."""

from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from itbench.core.names import Control
from itbench.errors import InputError, create_unknown_name_error
from itbench.models.adapter import MAX_UNITS, LayerRates
from itbench.responses.exports.export import Export, TrainingStep
from itbench.responses.readers.matrices import READERS, Arrays, read_arrays
from itbench.responses.storage import convert_to_float32, stack_phases
from itbench.responses.tasks import ConditionTask, iter_condition_tasks
from itbench_stimuli import format_names
from itbench_stimuli.tables import get_format_suffix, get_stem

TaskResponses = tuple[ConditionTask, LayerRates]
"""Every layer's responses, with a row for each row of the condition's table."""

_MAX_REPEAT_DISTANCE = 0.5
"""The largest distance between two responses to one image, over the mean for two different ones."""


def read_fixed_model(path: Path, export: Export) -> Iterator[TaskResponses]:
    layers = _read_layers(path, export.order, range(1, len(export.order) + 1), "images.csv")
    layers = convert_to_float32(path, layers)
    for task in iter_condition_tasks(export.plan, learns=False, seeded=False):
        yield task, _select_rows(layers, export.order, task.condition.table.stimulus_id)


def read_learner(directory: Path, export: Export, notes: list[str]) -> Iterator[TaskResponses]:
    """Read a file for each of the export's steps; see `_select_steps` for those not required."""
    files = _find_numbered_files(directory)
    if extra := sorted(set(files) - {int(step.name) for step in export.steps}):
        raise InputError(
            f"{files[extra[0]]}: experience number {extra[0]} is outside 1..{len(export.steps)}."
        )
    steps = _select_steps(export.steps, files, notes)
    if missing := [step.name for step in steps if int(step.name) not in files]:
        raise InputError(
            f"{directory} has no file for experience {format_names(missing)}. Save each as "
            "NUMBER.mat, .npy, .nc or .csv. For a model that does not learn, name its one file."
        )
    for tasks, group in groupby(steps, key=lambda step: step.tasks):
        phases: dict[int, tuple[TrainingStep, Arrays]] = {}
        for step in group:
            path, listing = files[int(step.name)], f"experiences/{step.name}-probes.csv"
            images = [export.numbers[key] for key in step.probes]
            phases[step.phase] = step, _read_layers(path, step.probes, images, listing)
            if list(phases[step.phase][1]) != list(phases[0][1]):
                raise InputError(f"{path} has different layers from the preceding file.")
        for task in tasks:
            table = task.condition.table
            selected = [
                _select_rows(layers, step.probes, table.stimulus_id[table.phase == phase])
                for phase, (step, layers) in phases.items()
            ]
            yield task, convert_to_float32(directory, stack_phases(selected))


def _select_steps(
    steps: Sequence[TrainingStep], files: Collection[int], notes: list[str]
) -> Sequence[TrainingStep]:
    """Omit each of these groups of steps if it has no file at all, and others remain."""
    groups: dict[str, Callable[[TrainingStep], bool]] = {
        "the experiences in pretraining.csv, which the verdicts require": lambda s: s.pretrained,
        "the untrained and shuffled controls": lambda s: s.control != Control.NONE,
    }
    for description, is_member in groups.items():
        numbers = {int(step.name) for step in steps if is_member(step)}
        if numbers.isdisjoint(files) and 0 < len(numbers) < len(steps):
            steps = [step for step in steps if not is_member(step)]
            notes.append(f"has no responses for {description}.")
    return steps


def resolve_it_layers(path: Path, layers: LayerRates, requested: Sequence[str]) -> list[str]:
    """Validate `requested`, which is required for several layers: files do not keep their order."""
    if len(layers) == 1 and not requested:
        return list(layers)
    if not requested:
        raise InputError(
            f"{path} has the layers {format_names(list(layers), 12)}. "
            "Name those that stand for IT with --layer."
        )
    for name in requested:
        if name not in layers:
            raise create_unknown_name_error(f"layer of {path}", name, layers)
    return list(dict.fromkeys(requested))


def _find_numbered_files(directory: Path) -> dict[int, Path]:
    files: dict[int, Path] = {}
    for path in sorted(directory.iterdir()):
        stem = get_stem(path)
        is_numbered = stem.isdecimal() and get_format_suffix(path) in READERS
        if is_numbered and (other := files.setdefault(int(stem), path)) != path:
            raise InputError(
                f"{other} and {path.name} have the same experience number. Remove one."
            )
    return files


def _select_rows(layers: Arrays, order: Sequence[str], ids: pd.Series) -> Arrays:
    rows = ids.map({key: row for row, key in enumerate(order)}).to_numpy()
    return {name: rates[rows] for name, rates in layers.items()}


def _read_layers(path: Path, order: Sequence[str], images: Sequence[int], listing: str) -> Arrays:
    """Return each array as (image, unit), in whichever orientation it was saved."""
    arrays = read_arrays(path, images)
    layers = {}
    for name, array in arrays.items():
        description = str(path) if len(arrays) == 1 else f"{path} ({name})"
        axes = [
            a for a in dict.fromkeys([0, array.ndim - 1]) if array.shape[a:][:1] == (len(order),)
        ]
        if not axes or not array.size:
            raise InputError(
                f"{description} has the shape {array.shape}, but {listing} lists {len(order)} "
                "images. Give a row for each, repeats included, and check that this is the right "
                "export."
            )
        candidates = (
            _validate_matrix(description, np.moveaxis(array, a, 0).reshape(len(order), -1))
            for a in axes
        )
        rates = next((rates for rates in candidates if _has_consistent_repeats(rates, order)), None)
        if rates is None:
            raise InputError(
                f"{description} does not follow {listing}: images that are listed twice got "
                "different responses. The rows are out of order, or belong to another export or "
                "experience, or the model learns or is noisy while it responds (average more "
                "trials)."
            )
        layers[name] = rates
    return layers


def _validate_matrix(description: str, matrix: NDArray[Any]) -> NDArray[Any]:
    """Return `matrix` as floats, at its own precision if that is above float32."""
    if matrix.dtype.kind not in "biuf":
        raise InputError(f"{description} holds {matrix.dtype}, not real numbers.")
    if not (finite := np.isfinite(matrix)).all():
        row, unit = np.unravel_index(finite.argmin(), matrix.shape)
        raise InputError(
            f"{description}: row {row + 1}, unit {unit + 1} (counting from 1) is "
            f"{matrix[row, unit]}. Look for a division by zero, as on a blank part of an image."
        )
    if matrix.shape[1] > MAX_UNITS:
        raise InputError(
            f"{description} has {matrix.shape[1]:,} units, over the limit of {MAX_UNITS:,}. "
            "Keep a fixed sample of them."
        )
    return np.asarray(matrix, np.result_type(matrix.dtype, np.float32))


def _has_consistent_repeats(rates: NDArray[Any], order: Sequence[str]) -> bool:
    index_groups = pd.Series(order).groupby(list(order)).indices.values()
    first, second = (
        rates[list(rows)] for rows in zip(*(p for p in index_groups if len(p) == 2), strict=True)
    )
    distances = np.array([np.abs(second - row).sum(axis=1, dtype=np.float64) for row in first])
    rounding = 1e-5 * np.abs(first).sum(axis=1, dtype=np.float64).mean()
    return bool(np.diag(distances).max() <= _MAX_REPEAT_DISTANCE * distances.mean() + rounding)
