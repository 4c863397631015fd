"""The inputs on which specs are validated: objects, responses and a run of one image control."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import xarray as xr

from itbench.conditions.object_selection import AnyPath, select_objects
from itbench.conditions.plan import Plan
from itbench.conditions.selection import build_plan
from itbench.core.condition import (
    Condition,
    ConditionOptions,
    ObjectSelection,
    create_condition,
    create_presentation,
)
from itbench.core.names import Extent, Probe
from itbench.core.neural import IT_REGION
from itbench.core.specs import ConditionSpec
from itbench.discovery.registry import Registry
from itbench.models.checks import run_checks
from itbench.models.config import ModelConfig
from itbench.models.resolution import resolve_model
from itbench.pipeline import PipelineOptions, execute_pipeline
from itbench.responses.inference import execute_job
from itbench.responses.model_source import ModelSource
from itbench.responses.storage import decode_responses
from itbench.responses.tasks import ConditionTask, ModelJob
from itbench.results.stored_run import StoredRun
from itbench_stimuli import bundled
from itbench_stimuli.neural import NeuralRegion

SAMPLE_MODEL = "pixels"


@dataclass(frozen=True)
class SampleFactory:
    """Creates samples from the bundled images, or from the data sets in `data`."""

    registry: Registry
    data: AnyPath | None = None

    @cached_property
    def _it_layers(self) -> list[str]:
        return run_checks(ModelConfig(SAMPLE_MODEL, SAMPLE_MODEL)).it_layers

    def select_objects(self, spec: ConditionSpec) -> ObjectSelection | None:
        """Return the objects that a run passes to `spec.build`; None without a data set."""
        selections = select_objects(self.registry, [spec], {}, self.data, (), Plan([]))
        objects = selections[spec.dataset_kind]
        return objects and objects.extend_objects(spec.object_count or 0)

    def create_neural_condition(self) -> Condition:
        """Return bundled images with the recordings of simulated neurons, which prefer objects."""
        objects = list(bundled("turntable").objects.values())[:4]
        pictures = [picture for views in objects for picture in views[:16]]
        rng = np.random.default_rng(0)
        mean_rates = np.repeat(rng.uniform(5, 30, (4, 8, 1)), 16, axis=0)
        trials = rng.poisson(mean_rates, (len(pictures), 8, 6)).astype(float)
        presentations = [create_presentation(p, p.load(), Probe.HELD_OUT) for p in pictures]
        specs = self.registry.metrics.specs
        return replace(
            create_condition(presentations, name="simulated neurons"),
            options=ConditionOptions(tuple(name for name in specs if specs[name].neural)),
            recordings={IT_REGION: NeuralRegion(trials, tuple("abcdefgh"))},
        )

    def compute_responses(self, condition: Condition) -> xr.DataArray:
        """Return the sample model's responses, as a run stores them."""
        config = ModelConfig(SAMPLE_MODEL, SAMPLE_MODEL)
        (content,) = execute_job(ModelJob(config, self._it_layers, (ConditionTask(condition, 0),)))
        return decode_responses(content)

    @contextmanager
    def open_run(self, references: Collection[str]) -> Iterator[StoredRun]:
        """Run the sample model on the conditions in `references`, in a temporary directory.

        A role is known only once its condition is built. So any reference other than a condition's
        name, or none at all, adds the default conditions and those of plugins.
        """
        entries = self.registry.conditions.entries
        needs_defaults = not references or not entries.keys() >= set(references)
        names = [
            name
            for name, entry in entries.items()
            if name in references or (needs_defaults and (entry.spec.default or not entry.builtin))
            if self.select_objects(entry.spec)
        ]
        create_plan = partial(
            build_plan,
            conditions=names,
            data=self.data,
            extent=Extent.QUICK,
            registry=self.registry,
        )
        source = ModelSource(resolve_model(SAMPLE_MODEL, self.registry))
        with TemporaryDirectory() as directory:
            options = PipelineOptions(
                command="run",
                registry=self.registry,
                out=Path(directory, "run"),
                jobs=1,
                progress=False,
            )
            yield execute_pipeline([source], create_plan, options)


def rename_conditions(run: StoredRun) -> StoredRun:
    """Return `run` with the scores of a run that omitted every condition that a spec reads."""
    details, scores = (
        table.assign(condition="other " + table.condition) for table in (run.details, run.scores)
    )
    return replace(run, details=details, scores=scores)
