"""`itbench.Evaluator`."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import replace
from importlib import import_module
from itertools import chain
from typing import Any

import pandas as pd
import xarray as xr
from threadpoolctl import ThreadpoolController

from itbench.conditions.object_selection import AnyPath, ObjectsArgument
from itbench.conditions.selection import SuitesArgument, build_plan
from itbench.core.condition import Condition
from itbench.core.evidence import Evidence
from itbench.core.model import ModelSpec
from itbench.core.names import Split, SubjectKind
from itbench.core.responses import CRITERIA_ONLY
from itbench.core.subject import Subject
from itbench.discovery.registry import PluginPaths, load_registry
from itbench.errors import InputError, ModelError, create_unknown_name_error, format_failures
from itbench.metrics.baseline import BASELINE_MODEL, Baseline, fit_baseline, needs_baseline
from itbench.metrics.scoring import (
    DetailRow,
    parse_neural_row,
    resolve_metrics,
    score_neural_responses,
    score_responses,
)
from itbench.metrics.stage import build_details_table
from itbench.models import adapter
from itbench.models.resolution import resolve_one_model, resolve_origin
from itbench.models.traits import resolve_traits
from itbench.properties.roles import add_fallback_roles
from itbench.responses.accumulation import ResponseAccumulator
from itbench.responses.inference import iter_outputs
from itbench.responses.storage import label_responses
from itbench.responses.tasks import ConditionTask, PresentationSettings, validate_trial_count
from itbench.responses.time_course import validate_window


class Evaluator:
    """Scores a live model in this process by the code of a run, with no files, workers or checks.

    The images, and the fit of `gabor` to each neural data set, are built once. The values are those
    of a run with ``seeds=1`` on the same split.

    Parameters
    ----------
    conditions : str or sequence of str, default "combined"
        The conditions and neural data sets to present.
    split : {"calibration", "test"}, default "calibration"
        Tune on the first, and keep the second for the figures that you report.
    suites, data, objects, window, trials, plugins
        As for `run`.

    Raises
    ------
    InputError
        If an option or an input file is invalid.
    ModelError
        If a plugin's condition or data set fails.

    Examples
    --------
    >>> import itbench
    >>> evaluator = Evaluator("novel-size", objects="1-4", split="test")
    >>> list(evaluator.score_model(itbench.create_model("pixels")))
    ['size']
    """

    def __init__(
        self,
        conditions: str | Iterable[str] = "combined",
        split: str = Split.CALIBRATION.value,
        *,
        suites: SuitesArgument = (),
        data: AnyPath | None = None,
        objects: ObjectsArgument = (),
        window: tuple[float, float] | None = None,
        trials: int | None = None,
        plugins: PluginPaths = (),
    ) -> None:
        self._window, self._trial_count = validate_window(window), validate_trial_count(trials)
        self._registry = load_registry(plugins)
        self._plan = build_plan(
            suites, conditions, data, objects, registry=self._registry, split=split
        )
        if self._plan.plugin_errors:
            raise ModelError(format_failures(self._plan.plugin_errors))
        self._is_builtin = all(e.builtin for e in self._registry.properties.entries.values())
        import_module("scipy.linalg")  # its BLAS must be loaded before the libraries are scanned
        self._thread_pools = ThreadpoolController()
        self._baselines = {
            condition: self._fit_baseline(condition)
            for condition in self._plan.conditions[0]
            if needs_baseline(condition.recordings)
        }

    def score_model(self, model: Any, layer: str | None = None) -> dict[str, float]:
        """Return the criteria that the conditions measure, for the model as it is now.

        Parameters
        ----------
        model : Model
            An object with `respond`. It is never trained or copied.
        layer : str, optional
            Default: the first of its layers that stand for IT.

        Returns
        -------
        dict of str to float
            By the names in ``criteria.csv``; NaN where a criterion is undefined for this model.
            A neural score is named ``DATASET/REGION/METRIC``.

        Raises
        ------
        InputError
            If `layer` is unknown, or a learner would have to be trained on a condition.
        ModelError
            If `respond` raises an exception, or returns invalid rates.
        """
        origin, spec = resolve_origin(model)
        subject = Subject(spec.name, SubjectKind.MODEL, {}, [], learns=adapter.is_learner(model))
        conditions = self._plan.conditions[0]
        if trained := [c.name for c in conditions if subject.learns and not c.frozen]:
            raise InputError(
                f"'{trained[0]}' trains a fresh learner on its own images, which an Evaluator does "
                "not do. Use itbench.run, or a condition on novel objects, such as 'combined'."
            )
        rows: list[DetailRow] = []
        values: dict[str, float] = {}
        for condition in (c for c in conditions if len(c.phases) <= 1):
            with origin.isolate_imports():
                responses = self._collect_responses(model, spec, condition, layer)
            subject.roles |= dict.fromkeys(condition.roles, condition.name)
            with self._thread_pools.limit(limits=1):  # a run's rounding
                for row in self._iter_score_rows(responses, condition):
                    if not condition.recordings:
                        rows.append(row)
                    elif (score := parse_neural_row(row).score).layer == responses.layer[0]:
                        name = f"{condition.name}/{score.region}/{score.metric}"
                        values[name] = score.estimate.value
        return self._estimate_criteria(rows, subject, conditions) | values

    def _fit_baseline(self, condition: Condition) -> Baseline | None:
        config, spec = resolve_one_model(BASELINE_MODEL, self._registry)
        responses = self._collect_responses(config.create_model(seed=0), spec, condition, None)
        with self._thread_pools.limit(limits=1):
            return fit_baseline(responses, condition.recordings)

    def _collect_responses(
        self, model: Any, spec: ModelSpec, condition: Condition, layer: str | None
    ) -> xr.DataArray:
        traits, task = resolve_traits(spec, model), ConditionTask(condition, 0)
        if traits.colour and condition in self._plan.colour_builders:
            task = replace(task, colour_condition=self._plan.colour_builders[condition]())
        stimulus_ids = pd.Index(task.stimuli.table.stimulus_id)
        distinct = stimulus_ids.unique().sort_values()
        options = self._window, self._trial_count
        settings = PresentationSettings.from_options(spec.name, traits, None, *options)
        outputs = iter_outputs(model, settings, task, distinct)
        # A run learns the layers and time bins from its checks; here the first batch gives them.
        _, first = first_batch = next(outputs)
        settings = PresentationSettings.from_options(spec.name, traits, first.time_axis, *options)
        layer = layer or adapter.resolve_it_layers(spec, model, first.layers)[0]
        if layer not in first.layers:
            raise create_unknown_name_error("layer", layer, first.layers)
        reduction = settings.time_reduction
        accumulator = ResponseAccumulator(len(distinct), [layer], False, reduction, False)
        for batch in chain([first_batch], outputs):
            accumulator.add_batch(*batch)
        rates = accumulator.get_means(distinct.get_indexer(stimulus_ids)).layers
        description = task.describe_responses(spec.name, [layer]) | {
            CRITERIA_ONLY: self._is_builtin
        }
        return label_responses(rates, condition.table, description)

    def _iter_score_rows(self, responses: xr.DataArray, condition: Condition) -> Iterator[Any]:
        entries = resolve_metrics(self._registry, condition.name, condition.options.metrics)
        entries = [e for e in entries if not (self._is_builtin and e.spec.signature)]
        for file in dict.fromkeys(entry.file for entry in entries):
            specs = [entry.spec for entry in entries if entry.file == file]
            with file.isolate_imports() if file else nullcontext():
                if condition.recordings:
                    baseline = self._baselines.get(condition)
                    yield from score_neural_responses(
                        responses, specs, condition.recordings, baseline
                    )
                else:
                    yield from score_responses(responses, specs)

    def _estimate_criteria(
        self, rows: list[DetailRow], subject: Subject, conditions: Sequence[Condition]
    ) -> dict[str, float]:
        add_fallback_roles(subject)
        evidence = Evidence(build_details_table(rows), subject)
        values: dict[str, float] = {}
        names = {condition.name for condition in conditions}
        for entry in self._registry.properties.entries.values():
            with entry.isolate_imports():
                values |= {
                    criterion.name: criterion.estimate(evidence).value
                    for criterion in entry.spec.criteria
                    if evidence.resolve_condition(criterion.condition) in names
                    and not criterion.familiar
                }
        return values
