"""Brain-Score's public split of Majaj et al. (2015). Tested only on a constructed assembly."""

from dataclasses import replace
from pathlib import Path

from itbench_stimuli.dataset_spec import DatasetFile
from itbench_stimuli.datasets.majaj_hong_640 import BIBTEX, CITATION, OBJECTS
from itbench_stimuli.datasets.recordings import create_neural_spec
from itbench_stimuli.neural import NeuralDataset
from itbench_stimuli.recordings import read_experiment

_URL = "https://brainscore-storage.s3.amazonaws.com/brainio-brainscore/"
_CHECKSUMS = {
    "assy_dicarlo_MajajHong2015_public.nc": "13d28ca0ce88ee550b54db3004374ae19096e9b9",
    "stimulus_hvm-public.zip": "8aa44e038d7b551efa8077467622f9d48d72e473",
    "stimulus_hvm-public.csv": "5ca7a3da00d8e9c694a9cd725df5ba0ad6d735af",
}
_FILES = [
    DatasetFile(_URL + name, f"sha1:{digest}", extract=False) for name, digest in _CHECKSUMS.items()
]
_NOTE = "majaj-hong-public is untried on its real files, and its scores are not Brain-Score's."


def _read_dataset(directory: Path) -> NeuralDataset:
    dataset = read_experiment(directory / _FILES[0].name)
    # These objects' images include the calibration half of majaj-hong-640, at another size.
    names = {picture.name for picture in dataset.pictures if picture.object in OBJECTS}
    return replace(dataset, notes=(_NOTE,), calibration_images=names)


SPEC = create_neural_spec(
    "majaj-hong-public",
    _read_dataset,
    _FILES,
    verify=False,
    citation=f"{CITATION}, as packaged by Brain-Score",
    bibtex=BIBTEX,
)
