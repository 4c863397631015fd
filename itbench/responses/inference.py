"""Execute a job in a worker. The model sees pixels and their order in time, and nothing else."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from itbench.core.arrays import TIME_DIMENSION
from itbench.core.condition import Episode, ImageArray
from itbench.core.hashing import create_rng
from itbench.core.names import Control
from itbench.models import adapter
from itbench.responses.accumulation import ResponseAccumulator, StoredRates
from itbench.responses.storage import encode_responses, label_responses, stack_phases
from itbench.responses.tasks import ConditionTask, ModelJob
from itbench.training.schedule import PretrainingSchedule

BATCH_SIZE = 32


def execute_job(job: ModelJob) -> list[bytes]:
    """Return the encoded responses for each of the job's tasks."""
    first = job.tasks[0]
    model = job.config.create_model(first.seed)
    if job.pretraining:
        _pretrain_model(model, job.pretraining, job)
    elif adapter.is_learner(model):
        return [_encode_rates(job, first, _train_and_respond(model, job))]
    contents: dict[ConditionTask, bytes] = {}
    # One condition at a time bounds the memory. Only unseeded tasks share a condition.
    for condition in dict.fromkeys(task.condition for task in job.tasks):
        tasks = [task for task in job.tasks if task.condition is condition]
        rates = _present_images(model, job, tasks[0], tasks[0].stimuli.table.stimulus_id)
        contents |= dict.fromkeys(tasks, _encode_rates(job, tasks[0], rates))
    return [contents[task] for task in job.tasks]


def _pretrain_model(model: Any, schedule: PretrainingSchedule, job: ModelJob) -> None:
    first, traits = job.tasks[0], job.settings.traits
    rng = create_rng("pretraining order", first.seed)
    for chunk, episodes in schedule.iter_calls(first.seed, first.control):
        frames = schedule.load_frames(chunk, traits.colour)
        order = rng.permutation(len(frames))
        inverse = np.argsort(order)
        pixels = traits.convert_pixels(frames[order])
        adapter.train_model(model, pixels, [inverse[episode] for episode in episodes])


def _index_experience(
    task: ConditionTask, episodes: list[Episode]
) -> tuple[list[str], list[Episode]]:
    """Return the episodes' distinct stimulus ids, shuffled, and the episodes as their indices."""
    ids = task.stimuli.table.stimulus_id.to_numpy(str)
    distinct = np.unique(ids[np.concatenate(episodes)])
    order = create_rng("experience", task.condition.name, task.seed).permutation(len(distinct))
    inverse = np.argsort(order)
    indexed = [inverse[np.searchsorted(distinct, ids[rows])] for rows in episodes]
    return distinct[order].tolist(), indexed


def _stack_images(job: ModelJob, task: ConditionTask, ids: Iterable[str]) -> ImageArray:
    return job.settings.traits.convert_pixels(np.array([task.stimuli.images[key] for key in ids]))


def _train_and_respond(model: Any, job: ModelJob) -> StoredRates:
    (task,) = job.tasks
    table, phases = task.stimuli.table, []
    for phase, episodes in enumerate(task.condition.generate_episodes(task.seed, task.control)):
        if episodes:
            ids, indexed = _index_experience(task, episodes)
            adapter.train_model(model, _stack_images(job, task, ids), indexed)
        phases.append(_present_images(model, job, task, table.stimulus_id[table.phase == phase]))
    return StoredRates(*map(stack_phases, zip(*phases, strict=True)))


def _present_images(
    model: Any, job: ModelJob, task: ConditionTask, ids: "pd.Series[str]"
) -> StoredRates:
    """Present each distinct image once a trial, in random order. Return a row for each of `ids`."""
    distinct, rng = pd.Index(sorted(set(ids))), create_rng("order", job.tasks[0].seed)
    condition, settings = task.condition, job.settings
    all_layers = condition.options.all_layers
    keeps_time_course = all_layers and not condition.recordings and task.control == Control.NONE
    accumulator = ResponseAccumulator(
        len(distinct), job.it_layers, all_layers, settings.time_reduction, keeps_time_course
    )
    for _ in range(settings.trial_count):
        order = rng.permutation(len(distinct))
        for start in range(0, len(order), BATCH_SIZE):
            rows = order[start : start + BATCH_SIZE]
            output = adapter.compute_output(model, _stack_images(job, task, distinct[rows]))
            accumulator.add_batch(rows, output)
    return accumulator.get_means(distinct.get_indexer(pd.Index(ids)))


def _encode_rates(job: ModelJob, task: ConditionTask, rates: StoredRates) -> bytes:
    """Return the task's file, and empty `rates.layers`."""
    description = task.describe_responses(job.config.label, job.it_layers)
    if not job.is_seeded:
        description["seed"] = None
    table, reduction = task.condition.table, job.settings.time_reduction
    time_course = None
    if reduction and rates.time_course:
        dims, coords = (
            ("presentation", "neuroid", TIME_DIMENSION),
            {TIME_DIMENSION: reduction.times},
        )
        layers = {name: xr.DataArray(v, coords, dims) for name, v in rates.time_course.items()}
        time_course = label_responses(layers, table, description)
    responses = label_responses(rates.layers, table, description)
    rates.layers.clear()  # frees one copy of the rates before the file is built
    return encode_responses(responses, time_course)
