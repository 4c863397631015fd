"""Choose the image source for each kind of data set, and the objects to take from it."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

import itbench_stimuli
from itbench.conditions.datasets import DatasetSearch
from itbench.conditions.plan import Plan
from itbench.conditions.splits import list_calibration_objects, select_default_objects
from itbench.core.condition import ObjectSelection
from itbench.core.names import Split
from itbench.core.specs import ConditionSpec
from itbench.discovery.registry import Registry
from itbench.errors import InputError, create_unknown_name_error
from itbench_stimuli import BUNDLED_KINDS, Source, StimulusError, format_names

AnyPath = str | PathLike[str]
ObjectsArgument = str | Iterable[str | int]

MAX_OBJECTS = 200
_SUITES_FOR_BARE_IDS = {"turntable", "faces"}


def list_strings(values: str | Iterable[object]) -> list[str]:
    """Return one string, or several values, as a list of strings."""
    return [values] if isinstance(values, str) else list(map(str, values))


def get_suite_kinds(registry: Registry) -> dict[str, str]:
    """Return the kind of data set that `--suite NAME=PATH` and `--objects NAME=IDS` refer to."""
    kinds: dict[str, str] = {}
    for spec in registry.conditions.specs.values():
        kinds.setdefault(spec.suite, spec.dataset_kind)
    return kinds | {"cups": "real-cups"}  # photographs cannot replace the lettered renders


def select_objects(
    registry: Registry,
    specs: Sequence[ConditionSpec],
    paths: Mapping[str, AnyPath | None],
    data: AnyPath | None,
    objects: ObjectsArgument,
    plan: Plan,
) -> dict[str, ObjectSelection | None]:
    """Return the objects of each kind that `specs` need; None where there is no such source."""
    suite_kinds = get_suite_kinds(registry)
    ids = _parse_object_ids(objects, {spec.suite: suite_kinds[spec.suite] for spec in specs})
    search = DatasetSearch(registry, plan.plugin_errors)
    data_directory = None if data is None else Path(data).expanduser()
    if data_directory and not data_directory.is_dir():
        raise InputError(f"There is no data directory {data_directory}.")
    user_paths = {kind: path for suite, kind in suite_kinds.items() if (path := paths.get(suite))}
    selections: dict[str, ObjectSelection | None] = {}
    is_data_used = False
    for kind in dict.fromkeys(spec.dataset_kind for spec in specs):
        source = None
        if kind in user_paths:
            source = search.open_source(kind, user_paths[kind])
        elif data_directory and kind in search.kinds:
            source, skipped = search.find_dataset(kind, data_directory)
            plan.notes.extend(skipped if source else [f"{data} has no known data set for {kind}."])
            is_data_used |= source is not None
        if source and plan.split != Split.NONE:
            source = _apply_split(kind, source, ids.get(kind), kind in user_paths, registry, plan)
        if source is None and kind in BUNDLED_KINDS:
            is_calibration = plan.split == Split.CALIBRATION
            source = itbench_stimuli.bundled(kind, "calibration" if is_calibration else "test")
        selections[kind] = _select_from_source(kind, source, ids, plan.notes) if source else None
    if data_directory and not (
        is_data_used or _has_dataset(search, data_directory) or plan.plugin_errors
    ):
        raise InputError(
            f"{data_directory} contains none of the known data sets "
            f"({', '.join(registry.datasets.specs)}). Download one with 'itbench fetch', or "
            "pass your own images with --suite NAME=PATH."
        )
    return _disambiguate_source_names(selections)


def _parse_object_ids(
    objects: ObjectsArgument, suite_kinds: Mapping[str, str]
) -> dict[str, list[str]]:
    """Return ids by kind. Ids without a suite are for objects and people, or else for all."""
    default_suites = sorted(suite_kinds.keys() & _SUITES_FOR_BARE_IDS or suite_kinds)
    ids: dict[str, list[str]] = {}
    for text in list_strings(objects):
        suite, equals, names = text.rpartition("=")
        if equals and suite not in suite_kinds:
            raise create_unknown_name_error("suite of this run", suite, sorted(suite_kinds))
        for target in [suite] if equals else default_suites:
            ids.setdefault(suite_kinds[target], []).extend(map(str.strip, names.split(",")))
    return ids


def _has_dataset(search: DatasetSearch, directory: Path) -> bool:
    try:
        return any(search.find_dataset(kind, directory)[0] is not None for kind in search.kinds)
    except StimulusError:
        return True  # a damaged copy is an error only for a suite that needs it


def _apply_split(
    kind: str,
    source: Source,
    ids: Sequence[str] | None,
    is_required: bool,
    registry: Registry,
    plan: Plan,
) -> Source | None:
    """Return the part of `source` that `plan.split` may take; None if it is too small."""
    specs = registry.conditions.specs.values()
    object_counts = [spec.object_count or 0 for spec in specs if spec.dataset_kind == kind]
    names = list_calibration_objects(kind, source, object_counts)
    requested = [name for name in _expand_ids(ids or (), source) if name in source.objects]
    if plan.split == Split.TEST:
        if source.published and (overlap := [name for name in requested if name in names]):
            plan.notes.append(
                f"--objects names calibration objects of {source.name}: {format_names(overlap)}."
            )
        return source
    test_count = len(source.objects) - len(names)
    summary = (
        f"{source.name} has {len(names)} calibration object(s), since the test split takes "
        f"{test_count} of its {len(source.objects)}"
    )
    if overlap := [name for name in requested if name not in names]:
        raise InputError(
            f"--objects names test objects of {source.name}: {format_names(overlap)}. Its "
            f"calibration objects are: {format_names(names) or 'none'}."
        )
    if len(names) < 2:
        if is_required:
            raise InputError(f"{summary}; 2 are needed. Add objects, or use --split test.")
        plan.notes.append(f"{summary}: it is not used.")
        return None
    if len(names) < test_count:
        plan.notes.append(f"{summary}.")
    return replace(source, objects={name: source.objects[name] for name in names}, preferred=())


def _select_from_source(
    kind: str, source: Source, ids: Mapping[str, list[str]], notes: list[str]
) -> ObjectSelection:
    default = select_default_objects(kind, source)
    if kind == "lighting":  # always renders, so it follows the turntable's ids where it has them
        shared = [n for n in _expand_ids(ids.get("turntable", []), source) if n in source.objects]
        return ObjectSelection(source, tuple(shared)) if len(shared) >= 2 else default
    names = _expand_ids(ids[kind], source) if kind in ids else default.objects
    for name in names:
        if name in source.incomplete:
            raise InputError(f"Object {name} of {source.name} has {source.incomplete[name]}.")
        if name not in source.objects:
            raise create_unknown_name_error(f"object of {source.name}", name, source.objects)
    if len(names) < 2:
        raise InputError(f"At least two objects of {source.name} are needed, not {len(names)}.")
    notes += source.notes
    return ObjectSelection(source, tuple(names)) if kind in ids else default


def _expand_ids(ids: Sequence[str], source: Source) -> list[str]:
    """Expand ranges such as 9-16, and match names regardless of letter case."""
    by_folded_name = {name.casefold(): name for name in source.objects}
    names: list[str] = []
    for text in filter(None, ids):
        id_range = re.fullmatch(r"(\d{1,9})-(\d{1,9})", text)
        if text in source.objects:
            names.append(text)
        elif id_range:
            names += map(str, range(int(id_range[1]), int(id_range[2]) + 1)[: MAX_OBJECTS + 1])
        else:
            names.append(by_folded_name.get(text.casefold(), text))
    if len(set(names)) > MAX_OBJECTS:
        raise InputError(f"--objects names more than the limit of {MAX_OBJECTS} objects.")
    return list(dict.fromkeys(names))


def _disambiguate_source_names(
    selections: Mapping[str, ObjectSelection | None],
) -> dict[str, ObjectSelection | None]:
    """Append the kind to a source name that other images, or other objects, also have."""
    result = dict(selections)
    for kind, selection in selections.items():
        if selection is None or selection.source.stand_in:
            continue
        source = selection.source
        if any(
            other
            and other.source.name == source.name
            and _list_files(other) != _list_files(selection)
            for other in selections.values()
            if other is not selection
        ):
            renamed = replace(source, name=f"{source.name} ({kind})")
            result[kind] = replace(selection, source=renamed)
    return result


def _list_files(selection: ObjectSelection) -> list[tuple[str, set[Path]]]:
    pictures = selection.source.objects
    return [(name, {picture.path for picture in pictures[name]}) for name in selection.objects]
