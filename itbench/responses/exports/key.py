"""An export's key: the labels and the design, so that scoring needs none of the original images."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import msgspec
import numpy as np
import pandas as pd

from itbench.conditions.plan import Plan, SourceRecord
from itbench.core.condition import Condition, ConditionOptions, ImageArray, Phase
from itbench.core.hashing import compute_stimulus_id
from itbench.core.names import Extent, Split
from itbench.core.pretraining import PretrainingRecord
from itbench.core.protocol import PROTOCOL_VERSION
from itbench.discovery.registry import get_worker_registry
from itbench.errors import InputError
from itbench.responses.exports.export import Export, compute_identity, format_image_path
from itbench_stimuli import StimulusError, read_image
from itbench_stimuli.neural import NeuralRegion

KEY_DIRECTORY = "key"
KEY_FILE = Path(KEY_DIRECTORY, "export.json")
FORMAT_VERSION = 2
_REGION_ARRAYS = ("trials", "rdms")
_ADVICE = "Export the stimuli again."


def write_key(export: Export, directory: Path) -> None:
    """Write key/export.json."""
    plan = export.plan
    conditions = [
        condition.description
        | {
            "table": condition.table.to_dict("list"),
            "phases": [asdict(phase) for phase in condition.phases],
            "options": asdict(condition.options),
            "regions": {name: region.neurons for name, region in condition.recordings.items()},
        }
        for condition in export.conditions
    ]
    key = {
        "versions": [FORMAT_VERSION, PROTOCOL_VERSION],
        "identity": export.identity,
        "extent": plan.extent,
        "split": plan.split,
        "sources": msgspec.to_builtins(plan.sources),
        "pretraining": msgspec.to_builtins(export.pretraining),
        "notes": plan.notes,
        "seeds": [[export.conditions.index(c) for c in of_seed] for of_seed in plan.conditions],
        "conditions": conditions,
        "order": export.order,
    }
    (directory / KEY_DIRECTORY).mkdir()
    (directory / KEY_FILE).write_text(json.dumps(key), encoding="utf-8")
    for index, condition in enumerate(export.conditions):
        arrays: dict[str, Any] = {
            f"{field}-{number}": values
            for number, region in enumerate(condition.recordings.values())
            for field in _REGION_ARRAYS
            if (values := getattr(region, field)) is not None
        }
        if arrays:
            np.savez_compressed(_get_recordings_path(directory, index), **arrays)


def _get_recordings_path(directory: Path, condition_index: int) -> Path:
    return directory / KEY_DIRECTORY / f"recordings-{condition_index}.npz"


def is_export(directory: Path) -> bool:
    return (directory / KEY_FILE).is_file()


def read_export(directory: Path) -> Export:
    """Open an export of any format version; raise `InputError` if it is damaged or edited."""
    if not is_export(directory):
        raise InputError(f"{directory} is not a directory that 'itbench export-stimuli' wrote.")
    try:
        key = json.loads((directory / KEY_FILE).read_text(encoding="utf-8"))
        format_version = key["versions"][0]
        if format_version > FORMAT_VERSION:
            raise InputError(f"{directory} is from a later version of itbench. Upgrade to open it.")
        stored = key["conditions"]
        if format_version == 1:
            stored = list(map(_upgrade_format_1_condition, stored))
        images = _read_images(directory, key["order"])
        conditions = [
            _parse_condition(entry, images, _get_recordings_path(directory, index))
            for index, entry in enumerate(stored)
        ]
        plan = Plan(
            [[conditions[index] for index in of_seed] for of_seed in key["seeds"]],
            msgspec.convert(key["sources"], dict[str, SourceRecord]),
            key["notes"],
            Extent(key["extent"]),
            split=Split(key.get("split", Split.NONE)),
        )
        pretraining = msgspec.convert(key.get("pretraining"), PretrainingRecord | None)
        export = Export(plan, key["identity"], pretraining)
        # Format 1 hashed its tables with the line separator of the system that wrote it.
        identities = (compute_identity(plan, pretraining, end) for end in ("\n", "\r\n"))
        if export.identity not in identities or export.order != key["order"]:
            raise ValueError("it does not match its checksum")
    except StimulusError as error:
        raise InputError(f"{error} {_ADVICE}") from error
    except InputError:
        raise
    except (OSError, ValueError, LookupError, TypeError, BadZipFile, msgspec.MsgspecError) as error:
        raise InputError(
            f"{directory / KEY_FILE} is damaged or edited ({error}). {_ADVICE}"
        ) from error
    return export


def _upgrade_format_1_condition(stored: Mapping[str, Any]) -> dict[str, Any]:
    """Add the options of the built-in spec. `views-5` is a reduced `views-9`, and so on."""
    name = stored["condition"]
    if "view" in stored["roles"]:
        name = "views-9"
    elif re.fullmatch(r"exemplars-\d+", name):
        name = "exemplars-15"
    options = ConditionOptions.from_spec(get_worker_registry().conditions.specs[name], builtin=True)
    phases = [phase | {"sequences": phase["looks"]} for phase in stored["phases"]]
    return {**stored, "phases": phases, "options": asdict(replace(options, description=""))}


def _read_images(directory: Path, order: Sequence[str]) -> dict[str, ImageArray]:
    images = {}
    for number, key in enumerate(order, start=1):
        path = directory / format_image_path(number)
        images[key] = np.ascontiguousarray(read_image(path))
        if compute_stimulus_id(images[key]) != key:
            raise StimulusError(f"{path} has changed since its export.")
    return images


def _read_recordings(path: Path, neurons: Mapping[str, list[str]]) -> dict[str, NeuralRegion]:
    if not neurons:
        return {}
    with np.load(path, allow_pickle=False) as arrays:
        return {
            region: NeuralRegion(
                neurons=tuple(names),
                **{field: arrays.get(f"{field}-{number}") for field in _REGION_ARRAYS},
            )
            for number, (region, names) in enumerate(neurons.items())
        }


def _parse_condition(
    stored: Mapping[str, Any], images: Mapping[str, ImageArray], recordings_path: Path
) -> Condition:
    table = pd.DataFrame(stored["table"])
    return Condition(
        suite=stored["suite"],
        name=stored["condition"],
        source=stored["source"],
        table=table,
        images={key: images[key] for key in table.stimulus_id},
        phases=msgspec.convert(stored["phases"], tuple[Phase, ...]),
        roles=tuple(stored["roles"]),
        unit=stored["unit"],
        options=msgspec.convert(stored["options"], ConditionOptions),
        recordings=_read_recordings(recordings_path, stored.get("regions", {})),
    )
