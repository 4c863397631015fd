"""Decode an image file into the benchmark's square frame, in grey or in colour."""

import warnings
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from io import BytesIO
from lzma import LZMAError
from pathlib import Path
from typing import Protocol

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from itbench_stimuli.bit_depth import (
    convert_to_8_bit,
    infer_white_level,
    measure_peak,
    read_raw_image,
)
from itbench_stimuli.errors import StimulusError
from itbench_stimuli.source import Picture, Pixels

SIZE = 256
GREY = 128
MAX_PIXELS = 64_000_000

_FORMATS = ("PNG", "JPEG", "PPM", "TIFF", "BMP", "GIF", "WEBP")
_MAX_MEMBER_BYTES = 200_000_000
ARCHIVE_ERRORS = (zipfile.BadZipFile, OSError, RuntimeError, EOFError, zlib.error, LZMAError)


@dataclass(frozen=True)
class SourceScale:
    """One white level for all images of a source, which preserves contrasts between them."""

    directory: Path
    """A directory, or a zip archive."""
    names: tuple[str, ...] = field(hash=False, repr=False)

    @cached_property
    def peaks(self) -> dict[bool, float]:
        """The largest sample above 8 bits, keyed by whether samples are floating point."""
        peaks = {False: 0.0, True: 0.0}
        for name in self.names:
            path = self.directory / name
            # An invalid file is reported when a condition loads it.
            with suppress(StimulusError):
                content = self.read_member(path)
                with _open_image(path, content) as image:
                    if raw := read_raw_image(path, image, content):
                        peaks[raw.is_float] = max(peaks[raw.is_float], measure_peak(raw))
        return peaks

    @cached_property
    def _archive(self) -> zipfile.ZipFile | None:
        return zipfile.ZipFile(self.directory) if self.directory.is_file() else None

    def read_member(self, path: Path) -> BytesIO | None:
        """Return the bytes of `path` if `directory` is an archive, and otherwise None."""
        try:
            if self._archive is None:
                return None
            with self._archive.open(path.relative_to(self.directory).as_posix()) as member:
                return BytesIO(member.read(_MAX_MEMBER_BYTES))
        except (*ARCHIVE_ERRORS, KeyError) as error:
            raise StimulusError(f"Cannot read {path}: {error}. Replace the archive.") from error


class ImageReader(Protocol):
    """Decodes a file as `read_image` does."""

    def __call__(
        self, path: Path, scale: SourceScale | None, *, colour: bool = False
    ) -> Pixels: ...


@dataclass(frozen=True)
class ScaledReader:
    """Call `reader` with the `scale` of a source."""

    reader: ImageReader
    scale: SourceScale

    def __call__(self, path: Path) -> Pixels:
        return self.reader(path, self.scale)

    def read_colour(self, path: Path) -> Pixels:
        return self.reader(path, self.scale, colour=True)


def create_pictures(root: Path, objects_by_file: Mapping[str, str]) -> tuple[Picture, ...]:
    """Return a picture for each file below `root`, a directory or zip archive, on one scale."""
    reader = ScaledReader(read_image, SourceScale(root, tuple(objects_by_file)))
    return tuple(Picture(label, name, root, reader) for name, label in objects_by_file.items())


def decode_image(
    path: Path, scale: SourceScale | None = None, content: BytesIO | None = None
) -> Image.Image:
    """Return the first frame, upright and in 8 bits. `scale` defaults to that of this file."""
    content = content or (scale.read_member(path) if scale else None)
    with _open_image(path, content) as image:
        if raw := read_raw_image(path, image, content):
            peak = max(measure_peak(raw), scale.peaks[raw.is_float] if scale else 0)
            return convert_to_8_bit(raw, infer_white_level(peak, raw.is_float))
        if image.mode == "I":  # a PGM that Pillow has scaled from its maxval to 65535
            return Image.fromarray(np.rint(np.asarray(image) / 257).astype(np.uint8))
        image.load()
        ImageOps.exif_transpose(image, in_place=True)
        return image


@contextmanager
def _open_image(path: Path, content: BytesIO | None = None) -> Iterator[Image.Image]:
    """Convert decoding errors to StimulusError; check `MAX_PIXELS` from the header."""
    too_large = f"{path} has more than {MAX_PIXELS:,} pixels. Save a smaller copy."
    try:
        with (
            warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning),
            Image.open(content or path, formats=_FORMATS) as image,
        ):
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            yield image
    except StimulusError:
        raise
    except Image.DecompressionBombError as error:
        raise StimulusError(too_large) from error
    except UnidentifiedImageError as error:
        raise StimulusError(
            f"{path} is not a PNG, JPEG, TIFF, BMP, GIF, WebP or PGM image with a supported "
            "sample type (up to 32 bits grey, or 16 bits colour). Convert or remove it."
        ) from error
    except (OSError, SyntaxError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise StimulusError(f"Cannot read the image {path}: {reason}. Replace it.") from error


def fit_to_frame(image: Image.Image) -> Pixels:
    """Scale an image until its longer side fills the frame, and centre it on mid-grey."""
    width, height = (max(1, round(side * SIZE / max(image.size))) for side in image.size)
    top, left = (SIZE - height) // 2, (SIZE - width) // 2
    scaled = np.asarray(image.resize((width, height), Image.Resampling.BICUBIC))
    frame = np.full((SIZE, SIZE, *scaled.shape[2:]), GREY, np.uint8)
    frame[top : top + height, left : left + width] = scaled
    return frame


def read_image(
    path: Path,
    scale: SourceScale | None = None,
    content: BytesIO | None = None,
    *,
    colour: bool = False,
) -> Pixels:
    """Decode an image into the benchmark's frame. Transparent pixels become mid-grey.

    Parameters
    ----------
    path : pathlib.Path
        A PNG, JPEG, TIFF, BMP, GIF, WebP or PGM file.
    scale : SourceScale, optional
        The white level that the images of one source share, for more than 8 bits.
    content : io.BytesIO, optional
        The file's bytes, if they are not at `path`.
    colour : bool, default False
        Whether to return RGB levels.

    Returns
    -------
    numpy.ndarray
        256 x 256 uint8 grey levels, or 256 x 256 x 3 with `colour`, padded with mid-grey.

    Raises
    ------
    StimulusError
        If the file is missing, corrupt, too large or in an unsupported format.

    Examples
    --------
    >>> from itbench_stimuli import bundled
    >>> read_image(bundled("faces").objects["1"][0].path).shape
    (256, 256)
    """
    image = decode_image(path, scale, content)
    mode = "RGB" if colour else "L"
    if image.mode == "LAB" and not colour:
        image = image.getchannel("L")
    if not image.has_transparency_data:
        return fit_to_frame(image.convert(mode))
    image = image.convert("RGBA")
    background = Image.new("L", image.size, GREY).convert(mode)
    return fit_to_frame(Image.composite(image.convert(mode), background, image.getchannel("A")))
