"""Execute a job in a worker. The model sees pixels and their order in time, and nothing else."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import repeat
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from itbench.core.arrays import TIME_DIMENSION, as_images
from itbench.core.condition import Episode, ImageArray
from itbench.core.hashing import create_rng
from itbench.core.model import Experience
from itbench.core.names import Control
from itbench.measures.arrays import IntArray
from itbench.models import adapter
from itbench.models.adapter import ModelOutput
from itbench.models.networks import TrainedNetwork
from itbench.responses.accumulation import ResponseAccumulator, StoredRates
from itbench.responses.storage import encode_responses, label_responses, stack_phases
from itbench.responses.tasks import ConditionTask, ModelJob, PresentationSettings

BATCH_SIZE = 32


def execute_job(job: ModelJob) -> list[bytes]:
    """Return the encoded responses for each of the job's tasks, and then its audit's result."""
    contents: dict[ConditionTask, bytes] = {}
    # One condition at a time bounds the memory. Only unseeded tasks share a condition.
    conditions = dict.fromkeys(task.condition for task in job.tasks)
    for condition, model in zip(conditions, _iter_models(job), strict=False):
        tasks = [task for task in job.tasks if task.condition is condition]
        if condition.frozen or job.pretraining or not adapter.is_learner(model):
            rates = _present_images(model, job, tasks[0], tasks[0].stimuli.table.stimulus_id)
        else:
            rates = _train_and_respond(model, job)
        contents |= dict.fromkeys(tasks, _encode_rates(job, tasks[0], rates))
    results = [contents[task] for task in job.tasks]
    return results + job.audit.execute_audit(model) if job.audit else results


def _iter_models(job: ModelJob) -> Iterator[Any]:
    """Yield the instance for each condition in turn: one for all, unless it has seeded noise."""
    seed = job.tasks[0].seed if job.model_seed is None else job.model_seed
    create_model = partial(job.config.create_model, seed)
    if isinstance(job.pretraining, TrainedNetwork):
        create_model = partial(job.pretraining.restore_model, job.config)
    elif job.pretraining and job.has_seeded_noise:
        return job.pretraining.iter_replicas(job.config)
    elif job.pretraining:
        create_model = partial(job.pretraining.create_model, job.config)
    return (create_model() for _ in job.tasks) if job.has_seeded_noise else repeat(create_model())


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


def _stack_images(
    settings: PresentationSettings, task: ConditionTask, ids: Iterable[str]
) -> ImageArray:
    return settings.traits.convert_pixels(np.array([task.stimuli.images[key] for key in ids]))


def _train_and_respond(model: Any, job: ModelJob) -> StoredRates:
    (task,) = job.tasks
    table, phases = task.stimuli.table, []
    for phase, episodes in enumerate(task.condition.generate_episodes(task.seed, task.control)):
        if episodes:
            ids, indexed = _index_experience(task, episodes)
            images = as_images(_stack_images(job.settings, task, ids))
            phase_count = len(task.condition.phases)
            adapter.present_experience(model, Experience(images, indexed, phase, phase_count))
            del images
        phases.append(_present_images(model, job, task, table.stimulus_id[table.phase == phase]))
    return StoredRates(*map(stack_phases, zip(*phases, strict=True)))


def _present_images(
    model: Any, job: ModelJob, task: ConditionTask, ids: "pd.Series[str]"
) -> StoredRates:
    condition, distinct = task.condition, pd.Index(sorted(set(ids)))
    all_layers = condition.options.all_layers
    keeps_time_course = all_layers and not condition.recordings and task.control == Control.NONE
    accumulator = ResponseAccumulator(
        len(distinct), job.it_layers, all_layers, job.settings.time_reduction, keeps_time_course
    )
    for rows, output in iter_outputs(model, job.settings, task, distinct):
        accumulator.add_batch(rows, output)
    return accumulator.get_means(distinct.get_indexer(pd.Index(ids)))


def iter_outputs(
    model: Any, settings: PresentationSettings, task: ConditionTask, ids: "pd.Index[str]"
) -> Iterator[tuple[IntArray, ModelOutput]]:
    """Present each of `ids` once a trial, in random order. Yield each batch with its indices."""
    rng = create_rng("order", task.seed)
    for _ in range(settings.trial_count):
        order = rng.permutation(len(ids))
        for start in range(0, len(order), BATCH_SIZE):
            rows = order[start : start + BATCH_SIZE]
            yield rows, adapter.compute_output(model, _stack_images(settings, task, ids[rows]))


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
