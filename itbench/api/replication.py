"""`itbench.replicate`: the paper's experiments as a run, with its claims and figures added."""

from dataclasses import replace
from functools import partial
from typing import Any

from itbench.api.runs import Run
from itbench.conditions.object_selection import AnyPath, ObjectsArgument
from itbench.conditions.plan import Plan
from itbench.conditions.selection import build_plan, resolve_extent
from itbench.core.names import Control, Extent
from itbench.discovery.registry import Registry
from itbench.errors import ModelError
from itbench.models.resolution import resolve_model
from itbench.pipeline import PipelineOptions, execute_pipeline
from itbench.replication import plans
from itbench.replication.writing import write_replication
from itbench.responses.model_source import ModelSource
from itbench.results.stored_run import StoredRun


def replicate(
    *,
    data: AnyPath | None = None,
    objects: ObjectsArgument = (),
    seeds: int | None = None,
    quick: bool = False,
    jobs: int | None = None,
    scheduler: Any = None,
    out: AnyPath | None = None,
    overwrite: bool = False,
    progress: bool = True,
) -> Run:
    """Repeat the experiments of Robinson & Rolls (2015), and judge each of its claims.

    Parameters
    ----------
    data, objects, seeds, jobs, scheduler, out, overwrite, progress
        As for `itbench.run`.
    quick : bool, default False
        Use one seed, and omit the other versions of the two models.

    Returns
    -------
    Run
        Its directory also has claims.csv, replication.md and the paper's figures 3 to 14.

    Raises
    ------
    InputError
        If an option or an image is invalid.
    ModelError
        If any model fails. Nothing is written.

    Examples
    --------
    >>> import itbench
    >>> run = itbench.replicate(quick=True)  # doctest: +SKIP
    >>> try:
    ...     itbench.replicate(seeds=0, progress=False)
    ... except itbench.InputError as error:
    ...     print(error)
    The number of seeds must be from 1 to 100, not 0.
    """
    extent, seeds = resolve_extent(quick, False, seeds)
    registry = Registry()
    sources = [
        ModelSource(
            [model for name in group.models for model in resolve_model(name, registry)],
            partial(_restrict_plan, group),
        )
        for group in plans.CLAIM_GROUPS + (() if quick else plans.SENSITIVITY_GROUPS)
    ]
    options = PipelineOptions(
        command="replicate",
        registry=registry,
        out=out,
        overwrite=overwrite,
        jobs=jobs,
        scheduler=scheduler,
        progress=progress,
        inputs=[] if data is None else [data],
        require_all=True,
        write_extras=_write_claims,
    )
    create_plan = partial(build_plan, (), plans.CONDITIONS, data, objects, seeds, extent, registry)
    return Run.from_stored(execute_pipeline(sources, create_plan, options))


def _restrict_plan(group: plans.ModelGroup, plan: Plan) -> Plan:
    conditions = [
        [condition for condition in of_seed if condition.name in group.conditions]
        for of_seed in plan.conditions[: group.seeds]
    ]
    extent = Extent.FULL if group.controls else Extent.QUICK
    return replace(plan, conditions=conditions, extent=extent)


def _write_claims(run: StoredRun) -> None:
    """Other runs continue without an untrained control. Here it would pass for a failed claim."""
    expected = plans.VISNET, plans.VIEWS, Control.UNTRAINED
    count = sum((r.model, r.condition, r.control) == expected for r in run.metadata.responses)
    if count < len(run.metadata.seeds):
        raise ModelError(f"{plans.VISNET} failed before training, and claims 2a and 2b need that.")
    write_replication(run)
