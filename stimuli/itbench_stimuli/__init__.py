"""Images for itbench: data set readers, transforms and the bundled renders."""

from itbench_stimuli.bundled_renders import BUNDLED_KINDS, bundled
from itbench_stimuli.dataset_spec import DatasetFile, DatasetSpec
from itbench_stimuli.datasets import DATASETS
from itbench_stimuli.discovery import find, find_all, open_source
from itbench_stimuli.download import fetch, lookup_dataset
from itbench_stimuli.images import GREY, MAX_PIXELS, SIZE, read_image
from itbench_stimuli.neural import NeuralDataset, NeuralRegion
from itbench_stimuli.recordings import read_experiment
from itbench_stimuli.source import (
    Picture,
    Pixels,
    Source,
    StimulusError,
    format_names,
    get_natural_sort_key,
)
from itbench_stimuli.tables import match_columns, read_table, read_text
from itbench_stimuli.transforms import place, quadrant, scramble
from itbench_stimuli.user_images import read_image_directories

__all__ = [
    "BUNDLED_KINDS",
    "DATASETS",
    "GREY",
    "MAX_PIXELS",
    "SIZE",
    "DatasetFile",
    "DatasetSpec",
    "NeuralDataset",
    "NeuralRegion",
    "Picture",
    "Pixels",
    "Source",
    "StimulusError",
    "bundled",
    "fetch",
    "find",
    "find_all",
    "format_names",
    "get_natural_sort_key",
    "lookup_dataset",
    "match_columns",
    "open_source",
    "place",
    "quadrant",
    "read_experiment",
    "read_image",
    "read_image_directories",
    "read_table",
    "read_text",
    "scramble",
]
