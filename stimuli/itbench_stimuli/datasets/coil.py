"""Objects on a turntable: COIL-20 (grey, views 0 to 71) and COIL-100 (colour, in degrees)."""

from pathlib import Path

from itbench_stimuli.backgrounds import DarkBackgroundReader
from itbench_stimuli.dataset_spec import DatasetFile, format_bibtex
from itbench_stimuli.datasets.layout import FIVE_DEGREE_STEPS, Layout, Listing

_FILE_PATTERN = r"obj(?P<object>\d+)__(?P<number>\d+)\.(png|pgm|ppm)"
_BASE_URL = "http://www.cs.columbia.edu/CAVE/databases/SLAM_coil-20_coil-100"


class _CoilLayout(Layout):
    """Both libraries have one file pattern. They differ in whether its numbers are degrees."""

    def list_images(self, root: Path, has_known_name: bool) -> Listing:
        listing = super().list_images(root, has_known_name)
        is_in_degrees = all(number % 5 == 0 for names in listing.values() for number in names)
        return listing if is_in_degrees == (self.degrees_per_number == 1) else {}


def _format_coil_bibtex(object_count: int, report_number: str) -> str:
    """Return the entry of the technical report that describes one library."""
    return format_bibtex(
        "techreport",
        f"nene1996coil{object_count}",
        author="Nene, Sameer A. and Nayar, Shree K. and Murase, Hiroshi",
        title=f"{{Columbia Object Image Library (COIL-{object_count})}}",
        institution="Columbia University",
        number=report_number,
        year="1996",
    )


COIL_20 = _CoilLayout(
    name="coil-20",
    directory_names=("coil-20", "coil-20-proc", "coil20", "coil_20"),
    file_pattern=_FILE_PATTERN,
    image_numbers=tuple(range(72)),
    degrees_per_number=5,
    reader=DarkBackgroundReader(noise_tolerance=1),
).create_spec(
    kind="turntable",
    citation="Columbia Object Image Library, COIL-20 (Nene, Nayar & Murase 1996)",
    bibtex=_format_coil_bibtex(20, "CUCS-005-96"),
    file=DatasetFile(
        f"{_BASE_URL}/coil-20/coil-20-proc.tar.gz", "sha1:e5d518fa9ef1d81aef7dfa24b398e4a509b2ffd5"
    ),
)

COIL_100 = _CoilLayout(
    name="coil-100",
    directory_names=("coil-100", "coil100", "coil_100"),
    file_pattern=_FILE_PATTERN,
    image_numbers=FIVE_DEGREE_STEPS,
    degrees_per_number=1,
    reader=DarkBackgroundReader(noise_tolerance=12),
).create_spec(
    kind="turntable",
    citation="Columbia Object Image Library, COIL-100 (Nene, Nayar & Murase 1996), for research",
    bibtex=_format_coil_bibtex(100, "CUCS-006-96"),
    file=DatasetFile(
        f"{_BASE_URL}/coil-100/coil-100.zip",
        "sha256:fcb4b8b01c0778f416d8d7a09f45082c4f7075cc74743dcddd5c44307bd4afe7",
    ),
)
