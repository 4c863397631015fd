"""Score the reference models, and replace the scores that itbench ships.

python benchmarks/reference_models.py --data DATA [NAME...]

DATA holds majaj-hong-640, kalfas-shapes and kriegeskorte-92, and no other data set.
"""

import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import msgspec
import numpy as np
import pandas as pd
import typer

import itbench
from itbench.conditions.selection import build_plan
from itbench.core.names import Control
from itbench.core.neural import NEURONS_LABEL
from itbench.core.tables import write_table
from itbench.defaults import IMAGE_CONTROLS
from itbench.measures.intervals import RESAMPLES
from itbench.measures.predictivity import BEST_LAYER
from itbench.results.manifest import MANIFEST_FILE, REFERENCE_COMMAND, Manifest
from itbench.results.neural import NEURAL_KEYS
from itbench.results.reference_models import (
    DETAILS_FILE,
    DEVIATIONS_FILE,
    NEURAL_FILE,
    REFERENCE_MODEL_DIRECTORY,
    ReferenceScores,
    read_reference_scores,
)
from itbench.results.stored_run import StoredRun

DEVIATION_STEP = 2**-12
"""Neural resamples are rounded to this, which halves their compressed size."""
BUNDLED_MODELS = [
    *("visnet", "visnet-adaptive", "visnet-sfa"),
    *("hmax", "hmax-base", "hmax-three-level", "hmax-classic"),
]
NEGATIVE_CONTROLS = ["cropped-pixels", "lookup"]
NETWORKS = {
    "resnet-18": "hf:model=microsoft/resnet-18",
    "deit-tiny": "hf:model=timm/deit_tiny_patch16_224.fb_in1k",
    "dinov2-small": "hf:model=facebook/dinov2-small",
    "clip-resnet-50": "hf:model=timm/resnet50_clip.openai",
    "random-resnet-18": "hf:model=microsoft/resnet-18,untrained=True",
    "random-deit-tiny": "hf:model=timm/deit_tiny_patch16_224.fb_in1k,untrained=True",
}
MODELS = NETWORKS | {name: name for name in (*BUNDLED_MODELS, *NEGATIVE_CONTROLS)}
"""By the name of its rows. Every run also scores the image controls."""
CONDITIONS = [
    *("combined", "cluttered", "novel-view", "novel-position", "novel-size", "novel-rotation"),
    *("novel-contrast", "novel-lighting", "novel-faces", "cluttered-faces", "rearranged"),
    *("crossed-cups", "swap", "mirror-images", "object-pairs", "occlusion", "scrambled-objects"),
    *("views-9", "position", "size", "rotation", "contrast", "lighting", "scramble", "jittered"),
    *("majaj-hong-640", "kalfas-shapes", "kriegeskorte-92"),
]


def extract_scores(run: StoredRun, new_labels: Mapping[str, str]) -> ReferenceScores:
    """Return the scores of the IT layers of the run's models, without the controls of learning."""
    subjects = {k: subject for k, subject in run.metadata.models.items() if not subject.recorded}
    layers = [(k, layer) for k, s in subjects.items() for layer in (*s.it_layers, BEST_LAYER)]

    def select_rows(table: pd.DataFrame) -> pd.DataFrame:
        is_kept = pd.MultiIndex.from_frame(table[["model", "layer"]]).isin(layers)
        return table[(is_kept | (table.model == NEURONS_LABEL)) & (table.control == Control.NONE)]

    details, neural = select_rows(run.details), select_rows(run.neural)
    keys = map(tuple, neural[NEURAL_KEYS].to_numpy())
    draws = np.reshape(
        [run.neural_results.estimates[key].draws for key in keys], (-1, 1 + RESAMPLES)
    )
    manifest = replace(
        run.metadata,
        settings=replace(run.metadata.settings, command=REFERENCE_COMMAND),
        models={new_labels.get(label, label): subject for label, subject in subjects.items()},
        notes=[],  # they name directories
        responses=[],
        row_counts={},
        timings={},
    )
    details, neural = (table.replace({"model": dict(new_labels)}) for table in (details, neural))
    deviations = (draws[:, 1:] - draws[:, :1]).astype(np.float32)
    return ReferenceScores(manifest, details, neural, deviations)


def merge_scores(parts: Sequence[ReferenceScores], order: Sequence[str]) -> ReferenceScores:
    """Return the models named in `order`, each from the last of `parts` that has it."""
    last = parts[-1].manifest
    if any(_describe_design(part.manifest) != _describe_design(last) for part in parts):
        raise itbench.InputError(
            "The runs differ in their protocol, seeds, conditions or images. Score every reference "
            "model again, on the same ones."
        )
    owners = {label: part for part in parts for label in (*part.manifest.models, NEURONS_LABEL)}
    labels = [label for label in order if label in owners]
    neural_rows = [
        (owners[label], (owners[label].neural.model == label).to_numpy())
        for label in (*labels, NEURONS_LABEL)
    ]
    metrics = {name: record for part in parts for name, record in part.manifest.metrics.items()}
    return ReferenceScores(
        replace(last, metrics=metrics, models={k: owners[k].manifest.models[k] for k in labels}),
        pd.concat([owners[k].details[owners[k].details.model == k] for k in labels]),
        pd.concat([part.neural[mask] for part, mask in neural_rows]),
        np.vstack([part.deviations[mask] for part, mask in neural_rows]),
    )


def _describe_design(manifest: Manifest) -> tuple[object, ...]:
    digests = {k: (c.hashes, c.recordings_digest) for k, c in manifest.conditions.items()}
    neural = manifest.metrics.get("predictivity")
    versions = manifest.measurement_version, neural and neural.version
    return versions, manifest.settings.extent, digests


def write_scores(scores: ReferenceScores, directory: Path) -> None:
    """Replace the files in `directory`."""
    directory.mkdir(parents=True, exist_ok=True)
    write_table(scores.details, directory / DETAILS_FILE)
    write_table(scores.neural, directory / NEURAL_FILE)
    rounded = np.round(scores.deviations / DEVIATION_STEP) * DEVIATION_STEP
    np.savez_compressed(directory / DEVIATIONS_FILE, deviations=rounded.astype(np.float16))
    content = msgspec.json.format(msgspec.json.encode(scores.manifest), indent=1)
    (directory / MANIFEST_FILE).write_bytes(content + b"\n")


def store_run(run, directory, keep_existing):
    """Write the scores of `run` into `directory`, with those already there if `keep_existing`."""
    parts = [read_reference_scores(directory)] if keep_existing else []
    parts.append(extract_scores(run, {model: name for name, model in MODELS.items()}))
    write_scores(merge_scores(parts, [*MODELS, *IMAGE_CONTROLS]), directory)


def require_bundled_images(data):
    """Raise `InputError` if `data` lacks a neural data set, or would replace bundled images."""
    for name, source in build_plan(conditions=CONDITIONS, data=data).sources.items():
        if not (source.stand_in or name in CONDITIONS):
            raise itbench.InputError(f"{data} holds {name}, which would replace bundled images.")


def regenerate_scores(
    names: Annotated[list[str] | None, typer.Argument(help="Default: all.")] = None,
    data: Annotated[Path | None, typer.Option(help="Default: the cache.")] = None,
    jobs: int | None = None,
    out: Path = REFERENCE_MODEL_DIRECTORY,
):
    """Score each model in a run of its own, and store its scores as soon as it finishes."""
    if unknown := [name for name in names or () if name not in MODELS]:
        raise typer.BadParameter(f"{unknown[0]} is not one of {', '.join(MODELS)}.")
    try:
        require_bundled_images(data)
        for index, name in enumerate(names or MODELS):
            with tempfile.TemporaryDirectory() as directory:
                options = {"data": data, "seeds": 1, "jobs": jobs, "out": Path(directory, "run")}
                run = itbench.run(MODELS[name], conditions=CONDITIONS, **options)
                if run.failures:
                    raise itbench.ModelError(f"{name} was not stored: {run.failures}")
                store_run(run, out, keep_existing=index > 0 or bool(names and out.exists()))
            typer.echo(f"Stored {name} in {out}")
    except (itbench.InputError, itbench.ModelError) as error:
        raise SystemExit(str(error)) from error


if __name__ == "__main__":
    typer.run(regenerate_scores)
