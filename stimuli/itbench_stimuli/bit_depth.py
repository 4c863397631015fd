"""Convert images with more than 8 bits per sample to 8 bits."""

import re
import sys
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps
from PIL.ExifTags import Base as Tag

from itbench_stimuli.errors import StimulusError

_MIN_PEAK_FRACTION = 1 / 16
_MIN_DISTINCT_LEVELS = 32


@dataclass(frozen=True)
class RawImage:
    """The samples of an image whose file does not declare the level of white."""

    path: Path
    samples: NDArray[Any]
    """Shape (height, width) or (height, width, 3)."""
    alpha: NDArray[Any] | None = None
    inverted: bool = False

    @property
    def is_float(self) -> bool:
        return self.samples.dtype.kind == "f"


def read_raw_image(path: Path, image: Image.Image, content: BytesIO | None) -> RawImage | None:
    """Decode the newly opened `image` at full depth, or return None if 8 bits represent it.

    `content` has the file's bytes, if they are not at `path`.
    """

    def read_bytes() -> bytes:
        return content.getvalue() if content else path.read_bytes()

    decoder, _, offset, arguments = next(iter(getattr(image, "tile", ())), ("", None, 0, ""))
    raw_mode = arguments if isinstance(arguments, str) else str(arguments and arguments[0])
    tags = getattr(image, "tag_v2", {})
    if decoder.startswith("ppm") and image.mode != "1":
        # Pillow scales by maxval. Only 65535 can be the container's range and not the data's.
        if arguments[-1] != 65535:
            return None
        if image.mode == "RGB":
            raster = read_bytes()[offset:]
            return RawImage(path, _parse_ppm_samples(raster, image, decoder == "ppm_plain"))
    if image.mode[0] in "IF":
        samples = _load_array(image)
        if image.mode == "I" and tags.get(Tag.SampleFormat, (1,))[0] == 1:
            samples = samples.view(np.uint32)
        inverted = tags.get(Tag.PhotometricInterpretation) == 0
        return RawImage(path, samples, _get_key_alpha(image, samples), inverted)
    if tags.get(Tag.PlanarConfiguration) == 2 and 16 in tags.get(Tag.BitsPerSample, ()):
        raise ValueError("16-bit colour planes are not supported, only interleaved channels")
    if raw_mode == "LA;16B":
        pairs = _load_with_raw_mode(read_bytes(), "RGBA").view(">u2")
        return RawImage(path, pairs[..., 0], pairs[..., 1])
    if match := re.fullmatch(r"(RGB[AX]?;16)([BLN])", raw_mode):
        # Pillow keeps each sample's high byte. The opposite byte order yields the low byte.
        is_big_endian = match[2] == "B" or (match[2] == "N" and sys.byteorder == "big")
        low_bytes = _load_with_raw_mode(read_bytes(), match[1] + ("L" if is_big_endian else "B"))
        samples = _load_array(image).astype(np.uint16) << 8 | low_bytes
        alpha = samples[..., 3] if image.mode == "RGBA" else _get_key_alpha(image, samples)
        return RawImage(path, samples[..., :3], alpha)
    return None


def _load_array(image: Image.Image) -> NDArray[Any]:
    image.load()
    ImageOps.exif_transpose(image, in_place=True)
    return np.asarray(image)


def _load_with_raw_mode(content: bytes, raw_mode: str) -> NDArray[Any]:
    with Image.open(BytesIO(content)) as image:
        image.tile = [
            tile._replace(
                args=(raw_mode, *tile.args[1:]) if isinstance(tile.args, tuple) else raw_mode
            )
            for tile in image.tile
        ]
        return _load_array(image)


def _parse_ppm_samples(raster: bytes, image: Image.Image, is_plain: bool) -> NDArray[Any]:
    count = image.width * image.height * 3
    if is_plain:
        tokens = re.sub(rb"#.*", b"", raster).split()
        samples = np.array([int(token) for token in tokens[:count]])
    else:
        samples = np.frombuffer(raster, ">u2", count)
    return samples.reshape(image.height, image.width, 3)


def _get_key_alpha(image: Image.Image, samples: NDArray[Any]) -> NDArray[Any] | None:
    """Return the alpha channel that a PNG's transparent colour key defines."""
    if "transparency" not in image.info:
        return None
    is_opaque = np.atleast_3d(samples != image.info["transparency"]).any(axis=2)
    return np.where(is_opaque, 65535, 0)


def measure_peak(image: RawImage) -> float:
    """Return the largest sample; raise StimulusError for a negative or non-finite one."""
    minimum, peak = float(image.samples.min()), float(image.samples.max())
    if not (minimum >= 0 and np.isfinite(peak)):
        raise StimulusError(
            f"{image.path} has levels from {minimum:g} to {peak:g}. "
            "Save it with finite levels, and 0 for black."
        )
    return peak


def infer_white_level(peak: float, is_float: bool) -> int:
    """Return the maximum of the smallest even bit depth (8, 10, 12, ...) that holds `peak`.

    For floating-point samples up to 1, return 1.
    """
    if is_float and peak <= 1:
        return 1
    bit_count = max(8, round(peak).bit_length())
    return (1 << (bit_count + bit_count % 2)) - 1


def convert_to_8_bit(image: RawImage, white_level: int) -> Image.Image:
    """Map 0..`white_level` to 0..255; raise StimulusError if that leaves a near-black image."""
    peak = measure_peak(image)
    if (
        peak < white_level * _MIN_PEAK_FRACTION
        and len(np.unique(image.samples)) >= _MIN_DISTINCT_LEVELS
    ):
        raise StimulusError(
            f"{image.path} has levels up to {peak:g}, but the brightest image of its source sets "
            f"white to {white_level}, so it would lose its grey levels. Save all images with "
            "the same range, or with 8 bits."
        )
    levels = _quantise_samples(image.samples, white_level)
    result = Image.fromarray(255 - levels if image.inverted else levels)
    if image.alpha is not None:
        opaque_level = white_level if int(image.alpha.max()) <= white_level else 65535
        result.putalpha(Image.fromarray(_quantise_samples(image.alpha, opaque_level)))
    return result


def _quantise_samples(samples: NDArray[Any], white_level: int) -> NDArray[np.uint8]:
    if samples.dtype.kind == "f":
        return np.asarray(np.rint(samples * (255 / white_level)), np.uint8)
    return np.asarray(samples >> (white_level.bit_length() - 8), np.uint8)
