"""ALOI: objects on a turntable, at 5-degree steps."""

from itbench_stimuli.backgrounds import DarkBackgroundReader
from itbench_stimuli.dataset_spec import DatasetFile, format_bibtex
from itbench_stimuli.datasets.layout import FIVE_DEGREE_STEPS, Layout

_LAYOUT = Layout(
    name="aloi",
    directory_names=("aloi", "aloi_red2_view", "aloi_red4_view", "aloi_view"),
    generic_directory_names=("png", "png2", "png4", "grey", "grey2", "grey4"),
    file_pattern=r"\d+_r(?P<number>\d+)\.png",
    object_directory_pattern=r"(?P<object>\d+)",
    image_numbers=FIVE_DEGREE_STEPS,
    degrees_per_number=1,
    preferred=("90", "103", "153", "156", "203", "234", "293", "364"),  # the paper's
    reader=DarkBackgroundReader(noise_tolerance=8, brightness_margin=19, max_chroma=10),
)

SPEC = _LAYOUT.create_spec(
    kind="turntable",
    citation="Amsterdam Library of Object Images (Geusebroek, Burghouts & Smeulders 2005)",
    bibtex=format_bibtex(
        "article",
        "geusebroek2005aloi",
        author="Geusebroek, Jan-Mark and Burghouts, Gertjan J. and Smeulders, Arnold W. M.",
        title="The {Amsterdam Library of Object Images}",
        journal="International Journal of Computer Vision",
        volume="61",
        pages="103--112",
        year="2005",
    ),
    file=DatasetFile("http://aloi.science.uva.nl/tars/aloi_red2_view.tar"),
)
