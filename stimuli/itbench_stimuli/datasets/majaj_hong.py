"""Macaque IT's and V4's responses to the images of Majaj et al. (2015).

The rows of IT.npy are joined to the image files by an inferred order: see docs/neural-data.md.
"""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from itbench_stimuli.dataset_spec import DatasetFile, format_bibtex
from itbench_stimuli.datasets.recordings import create_neural_spec, format_github_url
from itbench_stimuli.images import create_pictures
from itbench_stimuli.neural import NeuralDataset, NeuralRegion
from itbench_stimuli.recordings import read_experiment
from itbench_stimuli.recordings.image_files import list_archive_images
from itbench_stimuli.tables import read_table

_OBJECTS = {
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
_BLOCKS = [(name, variation) for name in _OBJECTS for variation in ("V3", "V6")]
_IMAGES_PER_BLOCK = 40

_format_cowley_url = partial(
    format_github_url, "cowleygroup/V4_compact_models", "f4552ad9d34a466ebc66658f72a08a8e5038f1cf"
)
_format_url = partial(
    format_github_url, "jiaxx/temporal_learning_paper", "abffd5bfb36aaad7139485a9b8bd29f3858389e8"
)
_IMAGE_ARCHIVE = DatasetFile(
    _format_cowley_url("data_V4_responses/images/images_210325.zip"),
    "992774eca3508a2ad01accb1a31f5f3e3d90248c49f4eec314f2a915a263e454",
    extract=False,
)
_CITATION = "Majaj, Hong, Solomon & DiCarlo (2015)"
_BIBTEX = format_bibtex(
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


def _create_dataset(directory: Path, region: str, trials: np.ndarray) -> NeuralDataset:
    """Return `trials` (image, neuron, trial) with the 640 labelled images in `directory`."""
    archive = directory / _IMAGE_ARCHIVE.name
    blocks = [block for block in _BLOCKS for _ in range(_IMAGES_PER_BLOCK)]
    files = list(zip(list_archive_images(archive), blocks, strict=True))
    neurons = tuple(str(index + 1) for index in range(trials.shape[1]))
    return NeuralDataset(
        "",
        create_pictures(archive, {file: _OBJECTS[name] for file, (name, _) in files}),
        {region: NeuralRegion(trials.astype(np.float32), neurons)},
        has_objects=True,
        labels={"variation": [variation for _, variation in blocks]},
        calibration_images={file for file, (_, variation) in files if variation == "V3"},
    )


def _read_it_dataset(directory: Path) -> NeuralDataset:
    metadata = read_table(directory / "meta_hvm.csv", {"filename": ()}, all_columns=True)
    blocks = metadata.reset_index(drop=True).sort_values("id").groupby(["obj", "var"])
    rows = np.concatenate([blocks.get_group(block).index for block in _BLOCKS])
    rates = np.load(directory / "IT.npy", allow_pickle=False)
    return _create_dataset(directory, "IT", rates[rows, :, None])


MAJAJ_HONG_640 = create_neural_spec(
    "majaj-hong-640",
    _read_it_dataset,
    [
        DatasetFile(
            _format_url("IT_population_data/IT.npy"),
            "d7947379c221485a7384f265f0e5e414ec3e7015526f847a539ff31857c905a8",
        ),
        DatasetFile(
            _format_url("IT_population_data/meta_hvm.csv"),
            "a0caa762f9dd650284766b343b47172fcdaed4289e8a9ab9d10a498f1def8087",
        ),
        _IMAGE_ARCHIVE,
    ],
    citation=f"{_CITATION}, as released with Jia, Hong & DiCarlo (2021); images as released by "
    "Cowley, Stan, Pillow & Smith (2023)",
    bibtex=_BIBTEX,
)

_V4_RESPONSES = DatasetFile(
    _format_cowley_url("data_V4_responses/responses_raw/responses_210325.npy"),
    "4008dbbf31a47d9b1b8d8da609f4a7a3433c7071f0e45c611c220b217dd75b76",
)


def _read_v4_dataset(directory: Path) -> NeuralDataset:
    trials = np.load(directory / _V4_RESPONSES.name, allow_pickle=False)
    return _create_dataset(directory, "V4", trials.swapaxes(0, 1))


COWLEY_V4 = create_neural_spec(
    "cowley-v4",
    _read_v4_dataset,
    [_V4_RESPONSES, _IMAGE_ARCHIVE],
    citation="Cowley, Stan, Pillow & Smith (2023)",
    bibtex=format_bibtex(
        "article",
        "cowley2023compact",
        author="Cowley, Benjamin R. and Stan, Patricia L. and Pillow, Jonathan W. and Smith, "
        "Matthew A.",
        title="Compact deep neural network models of visual cortex",
        journal="bioRxiv",
        doi="10.1101/2023.11.22.568315",
        year="2023",
    ),
)

# Brain-Score's public split. Tested only on a constructed assembly.
_PUBLIC_URL = "https://brainscore-storage.s3.amazonaws.com/brainio-brainscore/"
_PUBLIC_CHECKSUMS = {
    "assy_dicarlo_MajajHong2015_public.nc": "13d28ca0ce88ee550b54db3004374ae19096e9b9",
    "stimulus_hvm-public.zip": "8aa44e038d7b551efa8077467622f9d48d72e473",
    "stimulus_hvm-public.csv": "5ca7a3da00d8e9c694a9cd725df5ba0ad6d735af",
}
_PUBLIC_FILES = [
    DatasetFile(_PUBLIC_URL + name, f"sha1:{digest}", extract=False)
    for name, digest in _PUBLIC_CHECKSUMS.items()
]
_PUBLIC_NOTE = (
    "majaj-hong-public is untried on its real files, and its scores are not Brain-Score's."
)


def _read_public_dataset(directory: Path) -> NeuralDataset:
    dataset = read_experiment(directory / _PUBLIC_FILES[0].name)
    # These objects' images include the calibration half of majaj-hong-640, at another size.
    names = {picture.name for picture in dataset.pictures if picture.object in _OBJECTS}
    return replace(dataset, notes=(_PUBLIC_NOTE,), calibration_images=names)


MAJAJ_HONG_PUBLIC = create_neural_spec(
    "majaj-hong-public",
    _read_public_dataset,
    _PUBLIC_FILES,
    verify=False,
    citation=f"{_CITATION}, as packaged by Brain-Score",
    bibtex=_BIBTEX,
)
