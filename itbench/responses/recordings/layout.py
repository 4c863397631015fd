"""Infer which columns of a recording distinguish an object's images, and by which transform."""

import re
from dataclasses import dataclass

import pandas as pd

from itbench.errors import InputError
from itbench_stimuli import match_columns
from itbench_stimuli.recordings.labels import count_groups
from itbench_stimuli.recordings.options import TRANSFORMS
from itbench_stimuli.recordings.trials import Trials

_FACE_COLUMNS = {"face": ("face_id", "person")}
# Values that imply a transform. "left" and "up" do not: they may be views or light directions.
_TRANSFORM_VALUE_PATTERNS = {
    "view": re.compile(r".*\bprofile\b.*", re.IGNORECASE),
    "position": re.compile(
        r"(lower\|)(middle\||cent(re|er)\|)upper|cent(re|er)\|lower\|upper", re.I
    ),
}


@dataclass(frozen=True)
class Layout:
    """The grouping of a recording's trials into images."""

    values: pd.Series | None
    """Each trial's transform value; None if each object has one image."""
    columns: list[str]
    """The columns that hold `values`."""
    transform: str | None
    faces: bool
    notes: list[str]


def infer_layout(trials: Trials, objects: pd.Series, transform: str | None, faces: bool) -> Layout:
    """Return the layout of the images of `objects`. `transform` and `faces` are the user's."""
    faces = faces or bool(match_columns(trials.roles["object"], _FACE_COLUMNS))
    role, columns = _find_transform_columns(trials, objects, transform)
    if not columns:
        if transform in TRANSFORMS:
            raise InputError(
                f"{trials.origin}: no column distinguishes an object's "
                f"images, so {transform} cannot be scored. "
                "Name one with --transform-column."
            )
        note = (
            "each object has one image, so invariance and identity are unmeasured, and the "
            "readouts are tested on held-out trials, which is easier than on held-out images. "
            "If a column distinguishes images, name it with --transform-column."
        )
        return Layout(None, [], None, False, [note])

    values = trials.join_labels(columns)
    implied = (
        list(match_columns(columns, dict.fromkeys(TRANSFORMS, ()))) if len(columns) == 1 else []
    )
    if role == "transform" and not implied:
        value_list = "|".join(sorted(value.casefold() for value in values.unique()))
        implied = [
            name
            for name, pattern in _TRANSFORM_VALUE_PATTERNS.items()
            if pattern.fullmatch(value_list)
        ]
    selected = transform or next(iter(implied), "none")
    notes, source = [], " and ".join(map(repr, columns))
    if selected == "none":
        notes.append(
            f"invariance is unmeasured, since {source} is not known to be one transform. "
            f"If it is, pass --transform with one of {', '.join(TRANSFORMS)}."
        )
    elif not transform:
        notes.append(f"{source} is scored as {selected}, from its labels. See --transform.")
    if not faces:
        notes.append("face identity is unmeasured. If the objects are faces, pass --faces.")
    return Layout(values, columns, None if selected == "none" else selected, faces, notes)


def _find_transform_columns(
    trials: Trials, objects: pd.Series, transform: str | None
) -> tuple[str, list[str]]:
    """Return the role and names of the columns that distinguish an object's images."""
    table, roles, options = trials.labels, trials.roles, trials.options

    def count_images(names: list[str]) -> int:
        return count_groups(objects, *(table[name] for name in names))

    object_count = objects.nunique()
    varying = {
        role: roles[role]
        for role in ("transform", "image", "file", *TRANSFORMS)
        if role in roles and count_images(roles[role]) > object_count
    }
    files = varying.pop("file", [])
    if "transform" in varying or "transform" in options.columns:
        return "transform", varying.get("transform", [])
    if transform in varying:
        return transform, varying[transform]
    ids = varying.pop("image", [])
    names = [name for columns in varying.values() for name in columns]
    # Beside image ids, a column is the transform only if it accounts for them, at shared values.
    if ids and (
        len(names) != 1
        or count_images(names) != count_images(ids)
        or 2 * table[names[0]].nunique() > count_images(ids)
    ):
        return "image", ids
    return "", names or files
