"""`itbench.export_stimuli`: a run's images and episodes, as files that any program can read."""

import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from itbench.core.condition import ImageArray
from itbench.core.tables import write_table
from itbench.execution.cache import Cache
from itbench.measures.arrays import IntArray
from itbench.responses.exports.export import Export, TrainingStep, format_image_path
from itbench.responses.exports.key import KEY_DIRECTORY, write_key

CONTENTS = (
    *("images", "images.csv", "experiences", "experiences.csv"),
    *("pretraining", "pretraining.csv", "README.txt", KEY_DIRECTORY),
)
_README = """\
Stimuli from itbench: {images} grey images of 256 x 256. Divide by 255 for values in 0..1.

A model that does not learn
  Respond to every image in images.csv, in that order. Save a matrix with a row for each image and
  a column for each unit, in this directory, as .mat, .npy, .nc or .csv. Then:
      itbench score FILE

A model that learns
  Iterate over experiences.csv. Where `fresh` is 1, make a new model from `seed`; otherwise
  continue with the last. Train it on the file under `episodes`, which lists images in order: each
  episode is a sequence of frames of one object. Then, without learning, respond to the images in
  the file under `probes`, in that order. Save each matrix under its experience's number
  (0001.mat ... {experiences:04}.mat), all in one new directory inside this one. Then:
      itbench score DIRECTORY
  The verdicts need the experiences in pretraining.csv too, if there is one. For each, make
  a new model from `seed`, and train it on `episodes`, which lists frames
  (pretraining/000001.png ...) in order; `call` groups them as itbench does for a plugin. Then
  respond to `probes`, and save the matrix under its number as above.

Some images come twice, so that rows out of order are noticed. Treat them like any other.
key/ holds the labels, for scoring and for your own analyses. The model must not read it.
"""


def write_export(export: Export, directory: Path) -> None:
    """Write the images, the experiences, the key and README.txt into `directory`."""
    _write_images(export, directory)
    _write_experiences(export, directory)
    if export.pretraining:
        _write_pretraining(export, directory)
    write_key(export, directory)
    _write_labels(export, directory)
    readme = _README.format(images=len(export.order), experiences=len(export.steps))
    (directory / "README.txt").write_text(readme, encoding="utf-8")


def _write_images(export: Export, directory: Path) -> None:
    pixels = {key: image for c in export.conditions for key, image in c.images.items()}
    (directory / "images").mkdir()
    rows = [(number, format_image_path(number)) for number in range(1, len(export.order) + 1)]
    for key, (_, file) in zip(export.order, rows, strict=True):
        _write_image(pixels[key], directory / file)
    write_table(pd.DataFrame(rows, columns=["image", "file"]), directory / "images.csv")


def _write_experiences(export: Export, directory: Path) -> None:
    (directory / "experiences").mkdir()
    rows = []
    for step in (step for step in export.steps if not step.pretrained):
        condition = step.tasks[0].condition
        if step.phase == 0:
            phases = condition.generate_episodes(step.seed, step.control)
            numbers = condition.table.stimulus_id.map(export.numbers).to_numpy()
        episodes = _build_episode_table([numbers[rows] for rows in phases[step.phase]], "image")
        files = _write_step(export, step, episodes, directory)
        rows.append((int(step.name), int(step.phase == 0), step.seed, *files))
    columns = ["experience", "fresh", "seed", "episodes", "probes"]
    write_table(pd.DataFrame(rows, columns=columns), directory / "experiences.csv")


def _write_pretraining(export: Export, directory: Path) -> None:
    (directory / "pretraining").mkdir()
    schedule = export.plan.pretraining.create_schedule()
    for chunk in schedule.chunks:
        for number, frame in enumerate(schedule.load_frames(chunk), chunk.frame_indices[0] + 1):
            _write_image(frame, directory / "pretraining" / f"{number:06}.png")
    rows = []
    for step in (step for step in export.steps if step.pretrained):
        calls = list(schedule.iter_calls(step.seed, step.control))
        frames = [np.take(c.frame_indices, episode) + 1 for c in calls for episode in c.episodes]
        episodes = _build_episode_table(frames, "frame")
        frame_counts = [len(call.frame_indices) for call in calls]
        episodes["call"] = np.repeat(np.arange(len(calls)) + 1, np.array(frame_counts, int))
        rows.append((int(step.name), step.seed, *_write_step(export, step, episodes, directory)))
    columns = ["experience", "seed", "episodes", "probes"]
    write_table(pd.DataFrame(rows, columns=columns), directory / "pretraining.csv")


def _build_episode_table(episodes: Sequence[IntArray], column: str) -> pd.DataFrame:
    numbers = np.repeat(np.arange(len(episodes)) + 1, [len(episode) for episode in episodes])
    return pd.DataFrame({"episode": numbers, column: np.concatenate([np.empty(0, int), *episodes])})


def _write_step(
    export: Export, step: TrainingStep, episodes: pd.DataFrame, directory: Path
) -> list[str]:
    """Write the step's episodes and probes, and return their relative paths."""
    probes = pd.DataFrame({"image": [export.numbers[key] for key in step.probes]})
    paths = [f"experiences/{step.name}-{kind}.csv" for kind in ("episodes", "probes")]
    for table, path in zip((episodes, probes), paths, strict=True):
        write_table(table, directory / path)
    return paths


def _write_image(pixels: ImageArray, path: Path) -> None:
    Cache().reserve_space(pixels.nbytes)
    # Run-length coding is several times faster than the default strategy on noise.
    Image.fromarray(pixels).save(path, compress_level=1, compress_type=zlib.Z_RLE)


def _write_labels(export: Export, directory: Path) -> None:
    tables = [
        c.table.assign(condition=c.name, seed=seed, image=c.table.stimulus_id.map(export.numbers))
        for seed, of_seed in enumerate(export.plan.conditions)
        for c in of_seed
    ]
    labels = pd.concat(tables).rename(columns={"file": "original"})
    columns = ["image", "condition", "seed", "object", "probe", "value", "value_y", "original"]
    write_table(labels.filter(columns), directory / KEY_DIRECTORY / "labels.csv")
    steps = [
        (int(step.name), task.condition.name, step.control.value)
        for step in export.steps
        for task in step.tasks
    ]
    columns = ["experience", "condition", "control"]
    write_table(pd.DataFrame(steps, columns=columns), directory / KEY_DIRECTORY / "experiences.csv")
