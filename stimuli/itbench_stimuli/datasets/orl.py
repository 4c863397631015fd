"""The ORL Database of Faces: 10 photographs of each person."""

from pathlib import Path

from itbench_stimuli.dataset_spec import DatasetFile, format_bibtex
from itbench_stimuli.datasets.layout import Layout, Listing
from itbench_stimuli.images import decode_image

_IMAGE_SIZE = (92, 112)


class _OrlLayout(Layout):
    """Other images can be named `s1/1.pgm`, so an unknown directory must match in image size."""

    def list_images(self, root: Path, has_known_name: bool) -> Listing:
        listing = super().list_images(root, has_known_name)
        first_name = next((name for names in listing.values() for name in names.values()), None)
        if has_known_name or first_name is None:
            return listing
        return listing if decode_image(root / first_name).size == _IMAGE_SIZE else {}


_LAYOUT = _OrlLayout(
    name="orl",
    directory_names=("orl_faces", "att_faces", "orl", "orl-faces", "att-faces"),
    file_pattern=r"(?P<number>\d+)\.pgm",
    object_directory_pattern=r"s(?P<object>\d+)",
    image_numbers=tuple(range(1, 11)),
)

SPEC = _LAYOUT.create_spec(
    kind="faces",
    citation="ORL Database of Faces, AT&T Laboratories Cambridge (Samaria & Harter 1994)",
    bibtex=format_bibtex(
        "inproceedings",
        "samaria1994orl",
        author="Samaria, Ferdinando S. and Harter, Andy C.",
        title="Parameterisation of a stochastic model for human face identification",
        booktitle="Proceedings of the 2nd IEEE Workshop on Applications of Computer Vision",
        pages="138--142",
        year="1994",
    ),
    file=DatasetFile(
        "https://www.cl.cam.ac.uk/research/dtg/attarchive/pub/data/att_faces.zip",
        "sha256:509d763bd2276aa054d260d7f1000e8be212738134f2f83d8ff13bc2adf1c8ec",
    ),
)
