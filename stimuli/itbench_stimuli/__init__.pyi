from .bundled_renders import BUNDLED_KINDS, bundled
from .dataset_spec import DatasetFile, DatasetSpec
from .datasets import DATASETS
from .discovery import find, find_all, open_source
from .download import fetch, lookup_dataset
from .errors import StimulusError
from .images import GREY, MAX_PIXELS, SIZE, read_image
from .neural import NeuralDataset, NeuralRegion
from .recordings import read_experiment
from .source import (
    Picture,
    Pixels,
    Source,
    format_names,
    get_natural_sort_key,
)
from .tables import match_columns, read_table, read_text
from .transforms import place, quadrant, scramble
from .user_images import read_image_directories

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
