"""Build a run's plan from the suites, conditions, data and objects that the user requests."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial

import itbench_stimuli
from itbench.conditions.colour import build_colour_condition
from itbench.conditions.datasets import ExperimentReader
from itbench.conditions.neural import add_neural_conditions, list_neural_datasets
from itbench.conditions.object_selection import (
    AnyPath,
    ObjectsArgument,
    get_suite_kinds,
    list_strings,
    select_objects,
)
from itbench.conditions.plan import Plan, SourceRecord
from itbench.core.condition import (
    Condition,
    ConditionOptions,
    ConditionUnavailableError,
    ObjectSelection,
    validate_condition,
)
from itbench.core.hashing import compute_stimulus_id
from itbench.core.names import Extent, Split
from itbench.core.neural import NEURAL_SUITE
from itbench.core.pretraining import Pretraining
from itbench.core.specs import ConditionSpec
from itbench.defaults import SEEDS
from itbench.discovery.registry import PluginError, Registry, RegistryEntry, call_plugin
from itbench.errors import (
    InputError,
    ModelError,
    create_unknown_name_error,
    format_failures,
)
from itbench.training.schedule import PretrainingPlan
from itbench_stimuli.sequences import FileSequence

SuitesArgument = str | Iterable[str] | Mapping[str, AnyPath | None]
MAX_SEEDS = 100


def resolve_extent(quick: bool, full: bool, seeds: int | None) -> tuple[Extent, int]:
    """Return the extent and the seed count that these options select."""
    if quick and full:
        raise InputError("Choose --quick or --full, not both.")
    extent = Extent.QUICK if quick else Extent.FULL if full else Extent.DEFAULT
    return extent, seeds if seeds is not None else 1 if quick else SEEDS


def build_plan(
    suites: SuitesArgument = (),
    conditions: str | Iterable[str] = (),
    data: AnyPath | None = None,
    objects: ObjectsArgument = (),
    seeds: int = 1,
    extent: Extent = Extent.DEFAULT,
    registry: Registry | None = None,
    pretraining: Pretraining | None = None,
    read_experiment: ExperimentReader = itbench_stimuli.read_experiment,
    split: str = Split.NONE,
) -> Plan:
    """Read the images and build the requested conditions: by default, those of a default run."""
    if not 1 <= seeds <= MAX_SEEDS:
        raise InputError(f"The number of seeds must be from 1 to {MAX_SEEDS}, not {seeds}.")
    if split not in list(Split):
        raise create_unknown_name_error("split", split, list(map(str, Split)))
    registry = registry or Registry()
    paths, requested = parse_suite_paths(suites, registry), list_strings(conditions)
    datasets = [name for name in requested if name in list_neural_datasets(registry)]
    is_neural_required = bool(datasets) or NEURAL_SUITE in paths
    entries = _select_entries(registry, paths, requested, extent)
    pretraining_plan = PretrainingPlan.from_options(pretraining, extent)
    plan = Plan(
        [[] for _ in range(seeds)], extent=extent, pretraining=pretraining_plan, split=Split(split)
    )
    specs = [entry.spec for entry in entries]
    selections = select_objects(registry, specs, paths, data, objects, plan)
    has_dataset_errors = bool(plan.plugin_errors)
    for entry in entries:
        name, selection = entry.spec.name, selections[entry.spec.dataset_kind]
        try:
            with call_plugin(entry, ConditionUnavailableError):
                _add_condition(plan, entry, selection, registry)
        except ConditionUnavailableError as reason:
            if name in requested and not (selection is None and has_dataset_errors):
                raise InputError(f"Cannot run '{name}': {reason}.") from None
            plan.notes.append(f"Skipped {name}: {reason}.")
        except PluginError as error:
            plan.plugin_errors.update(error.failures)
    if is_neural_required or not (paths or requested):
        path = paths.get(NEURAL_SUITE)
        add_neural_conditions(
            plan, registry, path, data, datasets, is_neural_required, read_experiment
        )
    if schedule := pretraining_plan.file_schedule:
        if isinstance(schedule.sequence, FileSequence):
            plan.notes.extend(schedule.sequence.source.notes)
        pretraining_plan.reject_test_images(_index_test_images(plan, selections.values()))
    if plan.plugin_errors and not plan.conditions[0]:
        raise ModelError(format_failures(plan.plugin_errors))
    return plan


def _index_test_images(
    plan: Plan, selections: Collection[ObjectSelection | None]
) -> dict[str, str]:
    """Return the file behind each frozen image, and behind every picture of their objects."""
    files: dict[str, str] = {}
    for condition in (condition for condition in plan.conditions[0] if condition.frozen):
        files |= dict(zip(condition.table.stimulus_id, condition.table.file, strict=True))
        for selection in (s for s in selections if s and s.source.name == condition.source):
            pictures = (
                p
                for name in set(condition.table.object)
                for p in selection.source.objects.get(name, ())
            )
            files |= {compute_stimulus_id(selection.load(p)): str(p.path) for p in pictures}
    return files


def parse_suite_paths(suites: SuitesArgument, registry: Registry) -> dict[str, AnyPath | None]:
    """Return each requested suite with the path of its images, if one was given."""
    pairs: list[tuple[str, AnyPath | None]]
    if isinstance(suites, Mapping):
        pairs = list(suites.items())
    else:
        splits = (text.partition("=") for text in list_strings(suites))
        pairs = [(name, path if equals else None) for name, equals, path in splits]
    known_suites = [*get_suite_kinds(registry), NEURAL_SUITE]
    for name, path in pairs:
        if name not in known_suites and name in registry.conditions.specs:
            raise InputError(f"'{name}' is a condition, not a suite. Use --condition {name}.")
        if name not in known_suites:
            raise create_unknown_name_error("suite", name, known_suites)
        if path == "" or dict(pairs)[name] != path:
            raise InputError(f"Give the suite '{name}' one directory, as --suite {name}=PATH.")
    return dict(pairs)


def _select_entries(
    registry: Registry,
    paths: Mapping[str, AnyPath | None],
    requested: Sequence[str],
    extent: Extent,
) -> list[RegistryEntry[ConditionSpec]]:
    """Return the conditions in `requested` or, if there are none, those of the suites."""
    catalog = registry.conditions
    for name in requested:
        is_neural = name in list_neural_datasets(registry)
        suite = NEURAL_SUITE if is_neural else catalog.get_entry(name).spec.suite
        if paths and suite not in paths:
            raise InputError(f"'{name}' needs --suite {suite} as well.")
    names = set(requested)
    if not requested:
        for suite, kind in get_suite_kinds(registry).items():
            specs = [spec for spec in catalog.specs.values() if spec.suite == suite]
            if paths and suite not in paths:
                continue
            selected = [spec for spec in specs if spec.default or extent == Extent.FULL]
            if paths.get(suite) and kind == "real-cups":
                selected.append(catalog.specs["real-cups"])
            # A named suite must run at least one condition, and must use the images at its path.
            is_empty = suite in paths and not selected
            ignores_path = paths.get(suite) and all(spec.dataset_kind != kind for spec in selected)
            if is_empty or ignores_path:
                selected += [spec for spec in specs if spec.dataset_kind == kind]
            names.update(spec.name for spec in selected)
    return [entry for name, entry in catalog.entries.items() if name in names]


def _add_condition(
    plan: Plan,
    entry: RegistryEntry[ConditionSpec],
    objects: ObjectSelection | None,
    registry: Registry,
) -> None:
    spec = entry.spec
    if objects is None:
        accepts_path = get_suite_kinds(registry)[spec.suite] == spec.dataset_kind
        alternative = f", or --suite {spec.suite}=PATH" if accepts_path else ""
        raise ConditionUnavailableError(
            f"it needs a {spec.dataset_kind} data set in --data{alternative}"
        )
    for metric in spec.metrics:
        registry.metrics.get_entry(metric)
    if plan.extent != Extent.QUICK:
        objects = objects.extend_objects(spec.object_count or 0)
    seed_count = len(plan.conditions)
    built_conditions = [
        build_condition(entry, objects, s) for s in range(seed_count if spec.seeded else 1)
    ]
    for seed, grey in enumerate(built_conditions):
        build = partial(build_condition, entry, seed=seed, validate=False)
        plan.colour_builders[grey] = cache(partial(build_colour_condition, grey, build, objects))
    name, source = built_conditions[0].name, objects.source
    if name != spec.name:
        plan.notes.append(f"{source.name} is too small for {spec.name}: ran {name}.")
    for conditions, condition in zip(plan.conditions, built_conditions * seed_count, strict=False):
        # A reduced condition can take another's name. Keep the later one: properties read it.
        conditions[:] = [*(other for other in conditions if other.name != name), condition]
    plan.image_files.update(p.path for key in objects.objects for p in source.objects[key])
    record = SourceRecord(
        [],
        list(objects.objects),
        len(source.objects),
        source.credit,
        source.bibtex,
        source.stand_in,
    )
    record = plan.sources.setdefault(source.name, record)
    record.objects = list(dict.fromkeys([*record.objects, *objects.objects]))
    record.suites = list(dict.fromkeys([*record.suites, spec.suite]))


def build_condition(
    entry: RegistryEntry[ConditionSpec], objects: ObjectSelection, seed: int, validate: bool = True
) -> Condition:
    """Call a spec's `build`, complete the result from the spec, and validate it."""
    spec = entry.spec
    with entry.isolate_imports():
        condition = spec.build(objects, seed)
    if not isinstance(condition, Condition):
        raise TypeError(
            f"build returned {type(condition).__name__}; return itbench.create_condition(...)"
        )
    condition = replace(
        condition,
        suite=spec.suite,
        name=condition.name or spec.name,
        source=objects.source.name,
        options=ConditionOptions.from_spec(spec, entry.builtin),
    )
    if validate:
        validate_condition(condition)
    return condition
