"""Macaque IT's responses to 640 images of eight objects on natural scenes.

The rows of IT.npy are joined to the image files by an inferred order: see docs/neural-data.md.
"""

from functools import partial
from pathlib import Path

import numpy as np

from itbench_stimuli.dataset_spec import DatasetFile
from itbench_stimuli.datasets.bibtex import format_bibtex
from itbench_stimuli.datasets.recordings import create_neural_spec, format_github_url
from itbench_stimuli.images import create_pictures
from itbench_stimuli.neural import NeuralDataset, NeuralRegion
from itbench_stimuli.recordings.image_files import list_archive_images
from itbench_stimuli.tables import read_table

OBJECTS = {
    "bear": "bear",
    "ELEPHANT_M": "elephant",
    "face0001": "face",
    "alfa155": "car",
    "breed_pug": "dog",
    "Apple_Fruit_obj": "apple",
    "_001": "chair",
    "f16": "plane",
}
"""The metadata's name for each object and its label, in the order of the images."""
_BLOCKS = [(name, variation) for name in OBJECTS for variation in ("V3", "V6")]
_IMAGES_PER_BLOCK = 40

format_cowley_url = partial(
    format_github_url, "cowleygroup/V4_compact_models", "f4552ad9d34a466ebc66658f72a08a8e5038f1cf"
)
_format_url = partial(
    format_github_url, "jiaxx/temporal_learning_paper", "abffd5bfb36aaad7139485a9b8bd29f3858389e8"
)
IMAGE_ARCHIVE = DatasetFile(
    format_cowley_url("data_V4_responses/images/images_210325.zip"),
    "992774eca3508a2ad01accb1a31f5f3e3d90248c49f4eec314f2a915a263e454",
    extract=False,
)
CITATION = "Majaj, Hong, Solomon & DiCarlo (2015)"
BIBTEX = format_bibtex(
    "article",
    "majaj2015simple",
    author="Majaj, Najib J. and Hong, Ha and Solomon, Ethan A. and DiCarlo, James J.",
    title="Simple learned weighted sums of inferior temporal neuronal firing rates accurately "
    "predict human core object recognition performance",
    journal="Journal of Neuroscience",
    volume="35",
    pages="13402--13418",
    doi="10.1523/JNEUROSCI.5181-14.2015",
    year="2015",
)


def create_dataset(directory: Path, region: str, trials: np.ndarray) -> NeuralDataset:
    """Return `trials` (image, neuron, trial) with the 640 labelled images in `directory`."""
    archive = directory / IMAGE_ARCHIVE.name
    blocks = [block for block in _BLOCKS for _ in range(_IMAGES_PER_BLOCK)]
    files = list(zip(list_archive_images(archive), blocks, strict=True))
    neurons = tuple(str(index + 1) for index in range(trials.shape[1]))
    return NeuralDataset(
        "",
        create_pictures(archive, {file: OBJECTS[name] for file, (name, _) in files}),
        {region: NeuralRegion(trials.astype(np.float32), neurons)},
        has_objects=True,
        labels={"variation": [variation for _, variation in blocks]},
        calibration_images={file for file, (_, variation) in files if variation == "V3"},
    )


def _read_dataset(directory: Path) -> NeuralDataset:
    metadata = read_table(directory / "meta_hvm.csv", {"filename": ()}, all_columns=True)
    blocks = metadata.reset_index(drop=True).sort_values("id").groupby(["obj", "var"])
    rows = np.concatenate([blocks.get_group(block).index for block in _BLOCKS])
    rates = np.load(directory / "IT.npy", allow_pickle=False)
    return create_dataset(directory, "IT", rates[rows, :, None])


SPEC = create_neural_spec(
    "majaj-hong-640",
    _read_dataset,
    [
        DatasetFile(
            _format_url("IT_population_data/IT.npy"),
            "d7947379c221485a7384f265f0e5e414ec3e7015526f847a539ff31857c905a8",
        ),
        DatasetFile(
            _format_url("IT_population_data/meta_hvm.csv"),
            "a0caa762f9dd650284766b343b47172fcdaed4289e8a9ab9d10a498f1def8087",
        ),
        IMAGE_ARCHIVE,
    ],
    citation=f"{CITATION}, as released with Jia, Hong & DiCarlo (2021); images as released by "
    "Cowley, Stan, Pillow & Smith (2023)",
    bibtex=BIBTEX,
)
