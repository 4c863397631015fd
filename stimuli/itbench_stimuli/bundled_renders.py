"""The renders that ship with itbench, so that every suite runs offline."""

import csv
from collections import defaultdict
from pathlib import Path

from itbench_stimuli.errors import StimulusError
from itbench_stimuli.images import read_image
from itbench_stimuli.source import Picture, Source

RENDER_DIRECTORY = Path(__file__).parent / "renders"
INDEX = "index.csv"
SETS = {
    "turntable": "objects",
    "lighting": "lighting",
    "faces": "heads",
    "categories": "categories",
    "cups": "cups",
    "real-cups": "blank-cups",
}
CALIBRATION_PREFIX = "calibration-"
SET_NAMES = [prefix + name for prefix in ("", CALIBRATION_PREFIX) for name in SETS.values()]
BUNDLED_KINDS = tuple(SETS)
_BOOLEANS = {"True": True, "False": False, "": None}


def bundled(kind: str, split: str = "test") -> Source:
    """Return the bundled renders of one kind.

    Parameters
    ----------
    kind : {"turntable", "lighting", "faces", "categories", "cups", "real-cups"}
        The kind of data set that the renders stand in for.
    split : {"test", "calibration"}, default "test"
        The splits share no object.

    Returns
    -------
    Source
        The renders, with `stand_in` set.

    Raises
    ------
    KeyError
        If no renders have this `kind` or `split`.
    StimulusError
        If the installation lacks the files.

    Examples
    --------
    >>> len(bundled("turntable").objects)
    16
    """
    prefix = {"test": "", "calibration": CALIBRATION_PREFIX}[split]
    directory = RENDER_DIRECTORY / f"{prefix}{SETS[kind]}"
    if not (directory / INDEX).is_file():
        raise StimulusError(f"The bundled images in {directory} are missing. Reinstall itbench.")
    objects = defaultdict(list)
    with (directory / INDEX).open(encoding="utf-8", newline="") as index:
        for row in csv.DictReader(index):
            objects[row["object"]].append(
                Picture(
                    row["object"],
                    row["file"],
                    directory,
                    read_image,
                    value=float(row["value"]) if row["value"] else None,
                    lettered=_BOOLEANS[row["lettered"]],
                    held_out=_BOOLEANS[row["held_out"]],
                )
            )
    return Source(
        f"bundled-{directory.name}",
        {name: tuple(pictures) for name, pictures in objects.items()},
        credit="Stand-ins rendered for itbench with Mitsuba 3",
        stand_in=True,
    )
