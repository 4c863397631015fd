"""Dissimilarity matrices of macaque and human IT for 92 objects."""

from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from itbench_stimuli.colour import ColourReader
from itbench_stimuli.dataset_spec import DatasetFile, format_bibtex
from itbench_stimuli.datasets.recordings import create_neural_spec, format_github_url
from itbench_stimuli.images import fit_to_frame
from itbench_stimuli.neural import NeuralDataset, NeuralRegion
from itbench_stimuli.source import Picture

_format_url = partial(
    format_github_url, "rsagroup/rsatoolbox", "f1f83cadb7243492a1aae7460466e0f0140b20ac"
)
_SUPPLEMENT = DatasetFile(
    _format_url("demos/92imageData/Kriegeskorte_Neuron2008_supplementalData.mat"),
    "06f21214399a5d43dc264eed19a7f4b8daf11c8622a59eec3e106064ce5e3504",
)
_HUMAN_RDMS = DatasetFile(
    _format_url("demos/92imageData/92_brainRDMs.mat"),
    "1743f90a15e895798a94318649e80e1123a7e5943a1703fa1dd7c31ea5780b7c",
)


def _read_dataset(directory: Path) -> NeuralDataset:
    from scipy.io import loadmat

    supplement = loadmat(directory / _SUPPLEMENT.name, simplify_cells=True)
    images = {
        f"image{number:02}": Image.fromarray(stimulus["image"])
        for number, stimulus in enumerate(supplement["stimuli_92objs"], 1)
    }
    reader = ColourReader(
        lambda path: fit_to_frame(images[path.name].convert("L")),
        lambda path: fit_to_frame(images[path.name].convert("RGB")),
    )
    sessions = loadmat(directory / _HUMAN_RDMS.name, squeeze_me=True)["RDMs"]["RDM"]
    human = np.mean(sessions.tolist(), axis=1)[:, *np.triu_indices(len(images), 1)]
    return NeuralDataset(
        "",
        tuple(Picture("", name, directory, reader) for name in images),
        {
            "IT": NeuralRegion(rdms=supplement["RDMs_mIT_hIT_fig1"][0]["RDM"][None]),
            "human IT": NeuralRegion(rdms=human),
        },
        calibration_images=list(images)[::2],  # they are sorted by category
    )


SPEC = create_neural_spec(
    "kriegeskorte-92",
    _read_dataset,
    [_SUPPLEMENT, _HUMAN_RDMS],
    citation="Kriegeskorte et al. (2008); neurons recorded by Kiani et al. (2007)",
    bibtex=format_bibtex(
        "article",
        "kriegeskorte2008matching",
        author="Kriegeskorte, Nikolaus and Mur, Marieke and Ruff, Douglas A. and Kiani, Roozbeh "
        "and Bodurka, Jerzy and Esteky, Hossein and Tanaka, Keiji and Bandettini, Peter A.",
        title="Matching categorical object representations in inferior temporal cortex of man "
        "and monkey",
        journal="Neuron",
        volume="60",
        pages="1126--1141",
        doi="10.1016/j.neuron.2008.10.043",
        year="2008",
    ),
)
