"""The cups of ETH-80: 16 horizontal views of each, segmented with the supplied masks."""

from pathlib import Path

import numpy as np
from PIL import Image

from itbench_stimuli.dataset_spec import DatasetFile, format_bibtex
from itbench_stimuli.datasets.layout import Layout
from itbench_stimuli.errors import StimulusError
from itbench_stimuli.images import GREY, SourceScale, decode_image, fit_to_frame
from itbench_stimuli.source import Pixels, format_names


def _get_mask_path(image_path: Path) -> Path:
    return image_path.parent / "maps" / f"{image_path.stem}-map.png"


def _read_masked_image(
    path: Path, scale: SourceScale | None = None, *, colour: bool = False
) -> Pixels:
    image = decode_image(path, scale).convert("RGB" if colour else "L")
    mask = decode_image(_get_mask_path(path)).convert("L")
    if mask.size != image.size:
        raise StimulusError(f"{path} and its mask differ in size. Extract the data set again.")
    foreground = (np.asarray(mask)[..., None] if colour else np.asarray(mask)) > 127
    return fit_to_frame(Image.fromarray(np.where(foreground, np.asarray(image), np.uint8(GREY))))


class _Eth80Layout(Layout):
    """An object is complete only if each image has its mask."""

    def describe_missing_files(self, root: Path, names: dict[int, str]) -> str | None:
        if missing_images := super().describe_missing_files(root, names):
            return missing_images
        masks = [_get_mask_path(Path(name)) for name in sorted(names.values())]
        missing = [mask.as_posix() for mask in masks if not (root / mask).exists()]
        return f"masks missing: {format_names(missing, 1)}" if missing else None


_LAYOUT = _Eth80Layout(
    name="eth-80",
    directory_names=("eth80", "eth-80", "eth80-cropped256", "eth80-cropped-close128"),
    file_pattern=r"cup\d+-090-(?P<number>\d{3})\.png",
    object_directory_pattern=r"cup(?P<object>\d+)",
    image_numbers=tuple(round(22.5 * step) for step in range(16)),
    degrees_per_number=1,
    min_object_count=2,
    reader=_read_masked_image,
)

SPEC = _LAYOUT.create_spec(
    kind="real-cups",
    citation="ETH-80 (Leibe & Schiele 2003)",
    bibtex=format_bibtex(
        "inproceedings",
        "leibe2003eth80",
        author="Leibe, Bastian and Schiele, Bernt",
        title="Analyzing appearance and contour based methods for object categorization",
        booktitle="IEEE Conference on Computer Vision and Pattern Recognition",
        year="2003",
    ),
    file=DatasetFile(
        "https://datasets.d2.mpi-inf.mpg.de/eth80/eth80-cropped256.tgz",
        "sha256:3552a8199bbf011bcc795364496430dbf936816f89b96ddb7a28af67cc6e6c95",
    ),
)
