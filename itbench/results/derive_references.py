"""Recompute the scores of the recordings that appear on every card.

    python -m itbench.results.derive_references TRIAL_DIRECTORY NEURAL_DIRECTORY

The first holds two tables of trials, and the second `majaj-hong-640` and `cowley-v4`. None of
these files may be redistributed with itbench.
"""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import typer

from itbench.core.names import Role, SubjectKind
from itbench.core.neural import NEURAL_SUITE
from itbench.core.responses import DETAIL_COLUMNS
from itbench.core.subject import Subject
from itbench.core.tables import write_table
from itbench.discovery.registry import Registry
from itbench.errors import InputError
from itbench.metrics.scoring import score_responses
from itbench.responses.recordings.recording import RECORDING_METRICS, Recording, read_recording
from itbench.results.evaluation import REFERENCE_DIRECTORY
from itbench_stimuli import DATASETS, find
from itbench_stimuli.recordings.options import ReadOptions


@dataclass(frozen=True)
class Reference:
    file: str
    transform: str
    faces: bool
    description: str
    citation: str


REFERENCES = {
    "it-zhang-desimone": Reference(
        "zhang_desimone_it.csv",
        "position",
        False,
        "Macaque IT: {neurons} neurons, 7 objects at 3 positions, 100 to 500 ms. Recorded by "
        "Zhang et al. (2011), and shared in E. Meyers's NeuroDecodeR.",
        "@article{zhang2011object,\n"
        "  author = {Zhang, Ying and Meyers, Ethan M. and Bichot, Narcisse P. and Serre, Thomas"
        " and Poggio, Tomaso A. and Desimone, Robert},\n"
        "  title = {Object decoding with attention in inferior temporal cortex},\n"
        "  journal = {Proceedings of the National Academy of Sciences},\n"
        "  year = {2011}, volume = {108}, number = {21}, pages = {8850--8855},\n"
        "  doi = {10.1073/pnas.1100999108}\n}",
    ),
    "it-freiwald-tsao": Reference(
        "freiwald_tsao_am.csv",
        "view",
        True,
        "Macaque face patch AM: the {neurons} sites that saw all of 25 people in 8 views, 100 to "
        "400 ms. Recorded by Freiwald & Tsao (2010).",
        "@article{freiwald2010functional,\n"
        "  author = {Freiwald, Winrich A. and Tsao, Doris Y.},\n"
        "  title = {Functional compartmentalization and viewpoint generalization within the"
        " macaque face-processing system},\n"
        "  journal = {Science},\n"
        "  year = {2010}, volume = {330}, number = {6005}, pages = {845--851},\n"
        "  doi = {10.1126/science.1194908}\n}",
    ),
}


DATASET_REFERENCES = {
    "it-majaj-hong": ("majaj-hong-640", SubjectKind.REFERENCE, "multi-unit sites"),
    "v4-cowley": ("cowley-v4", SubjectKind.REFERENCE_CONTROL, "units"),
}
_VARIATION = "V3"
"""The level whose ranges of position, size and pose are nearest to those of `combined`."""


def derive_references(
    trial_directory: Path, neural_directory: Path
) -> tuple[dict[str, Any], pd.DataFrame]:
    """Return the subjects and details that `load_references` reads back."""
    subjects, rows = {}, []
    metrics = [Registry().metrics.specs[name] for name in RECORDING_METRICS]
    for subject, recording in _iter_references(trial_directory, neural_directory):
        for description, responses in recording.iter_responses(subject.name):
            subject.roles.update(dict.fromkeys(description["roles"], description["condition"]))
            rows += score_responses(responses, metrics)
        subjects[subject.name] = asdict(subject)
    return subjects, pd.DataFrame(rows, columns=DETAIL_COLUMNS).round({"value": 6})


def _iter_references(
    trial_directory: Path, neural_directory: Path
) -> Iterator[tuple[Subject, Recording]]:
    for name, reference in REFERENCES.items():
        recording = read_recording(
            trial_directory / reference.file, ReadOptions(), reference.transform, reference.faces
        )
        (rates,) = recording.layers.values()
        recording = replace(recording, layers={"IT": rates})
        description = reference.description.format(neurons=len(recording.neurons))
        subject = replace(recording.create_subject(name), kind=SubjectKind.REFERENCE)
        yield replace(subject, description=description, citation=reference.citation), recording
    for name, (dataset_name, kind, noun) in DATASET_REFERENCES.items():
        dataset, _ = find(NEURAL_SUITE, neural_directory, [DATASETS[dataset_name]])
        if dataset is None:
            raise InputError(f"{neural_directory} does not hold {dataset_name}.")
        ((region_name, region),) = dataset.regions.items()
        is_selected = np.array(dataset.labels["variation"]) == _VARIATION
        objects = pd.Series([picture.object for picture in dataset.pictures])[is_selected]
        images = pd.DataFrame({"object": objects, "transform": objects.groupby(objects).cumcount()})
        layers = {region_name: region.rates[is_selected].astype(np.float32)}
        neurons, images = list(region.neurons), images.reset_index(drop=True)
        recording = Recording(layers, neurons, images, Role.COMBINED.value, False, [])
        description = (
            f"Macaque {region_name}: {len(neurons)} {noun}, {len(images)} images of 8 objects in "
            f"varied position, size and pose on natural scenes. {dataset.credit}."
        )
        subject = replace(recording.create_subject(name), kind=kind)
        yield replace(subject, description=description, citation=dataset.bibtex), recording


def write_references(trial_directory: Path, neural_directory: Path) -> None:
    """Score the reference recordings, and replace the scores that itbench ships."""
    try:
        subjects, details = derive_references(trial_directory, neural_directory)
    except InputError as error:
        raise typer.BadParameter(str(error)) from error
    (REFERENCE_DIRECTORY / "subjects.json").write_text(
        json.dumps(subjects, indent=1) + "\n", encoding="utf-8"
    )
    write_table(details, REFERENCE_DIRECTORY / "details.csv")
    typer.echo(f"Wrote {len(details):,} scores to {REFERENCE_DIRECTORY}")


if __name__ == "__main__":
    typer.run(write_references)
