"""Caltech-101 and Caltech-256: photographs of object categories."""

from pathlib import Path

from itbench_stimuli.dataset_spec import DatasetFile, format_bibtex
from itbench_stimuli.datasets.layout import Layout, Listing
from itbench_stimuli.directories import list_subdirectories

_DISTINCTIVE_CLASSES = {"accordion", "airplanes", "Faces_easy", "Leopards", "Motorbikes"}


class _Caltech101Layout(Layout):
    """Other images can be named `image_0001.jpg`, so directory names must match too."""

    def list_images(self, root: Path, has_known_name: bool) -> Listing:
        classes = _DISTINCTIVE_CLASSES & {path.name for path in list_subdirectories(root)}
        is_match = has_known_name or root.name.lower() in self.directory_names or len(classes) > 1
        return super().list_images(root, has_known_name) if is_match else {}


CALTECH_101 = _Caltech101Layout(
    name="caltech-101",
    directory_names=("101_objectcategories", "caltech-101", "caltech101", "caltech_101"),
    file_pattern=r"image_(?P<number>\d{4})\.jpg",
    object_directory_pattern=r"(?!background_google$)(?P<object>.+)",
    min_object_count=2,
).create_spec(
    kind="categories",
    citation="Caltech-101 (Fei-Fei, Fergus & Perona 2004)",
    bibtex=format_bibtex(
        "inproceedings",
        "feifei2004caltech101",
        author="Fei-Fei, Li and Fergus, Rob and Perona, Pietro",
        title="Learning generative visual models from few training examples: an incremental "
        "{Bayesian} approach tested on 101 object categories",
        booktitle="CVPR Workshop on Generative-Model Based Vision",
        year="2004",
    ),
    file=DatasetFile(
        "https://data.caltech.edu/records/mzrjq-6wc02/files/caltech-101.zip",
        "md5:3138e1922a9193bfa496528edbbc45d0",
    ),
)

CALTECH_256 = Layout(
    name="caltech-256",
    directory_names=("256_objectcategories", "caltech-256", "caltech256", "caltech_256"),
    file_pattern=r"\d{3}_(?P<number>\d{4})\.jpg",
    object_directory_pattern=r"\d{3}\.(?!clutter$)(?P<object>.+)",
    min_object_count=2,
    preferred=("cowboy-hat", "beer-mug"),
).create_spec(
    kind="categories",
    citation="Caltech-256 (Griffin, Holub & Perona 2007)",
    bibtex=format_bibtex(
        "techreport",
        "griffin2007caltech256",
        author="Griffin, Gregory and Holub, Alex and Perona, Pietro",
        title="{Caltech-256} object category dataset",
        institution="California Institute of Technology",
        year="2007",
    ),
    file=DatasetFile(
        "https://data.caltech.edu/records/nyy15-4j048/files/256_ObjectCategories.tar",
        "md5:67b4f42ca05d46448c6bb8ecd2220f6d",
    ),
)
