"""Affine, contrast and quadrant transforms of uint8 greyscale images."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from itbench_stimuli.images import GREY
from itbench_stimuli.source import Pixels

_MARGIN = 4


def place(
    image: Pixels,
    *,
    dx: float = 0,
    dy: float = 0,
    scale: float = 1,
    degrees: float = 0,
    contrast: float = 1,
) -> Pixels:
    """Scale and rotate an image about its centre, translate it, and scale its contrast.

    Parameters
    ----------
    image : numpy.ndarray
        uint8 grey levels, of shape (height, width).
    dx, dy : float, default 0
        The translation in pixels: rightwards and downwards.
    scale : float, default 1
        The magnification.
    degrees : float, default 0
        The anticlockwise rotation.
    contrast : float, default 1
        Multiplies each pixel's difference from mid-grey.

    Returns
    -------
    numpy.ndarray
        An image of the same shape and type. Uncovered pixels are mid-grey.

    Raises
    ------
    ValueError
        If `scale` is not positive.

    Examples
    --------
    >>> place(np.array([[0, 200], [0, 200]], np.uint8), dx=1).tolist()
    [[128, 0], [128, 0]]
    """
    if scale <= 0:
        raise ValueError(f"scale must be above 0, not {scale}")
    height, width = image.shape
    # An affine warp alone would alias, so downsample first with a low-pass filter.
    factor = min(scale, 1)
    columns, rows = (math.ceil(side * factor / 2) * 2 + _MARGIN for side in (width, height))
    pad = math.ceil(_MARGIN / factor)
    downsampled = Image.fromarray(np.pad(image, pad, constant_values=GREY))
    left, top = pad + (width - columns / factor) / 2, pad + (height - rows / factor) / 2
    box = (left, top, left + columns / factor, top + rows / factor)
    downsampled = downsampled.resize((columns, rows), Image.Resampling.BICUBIC, box)

    angle, step = math.radians(degrees), factor / scale
    cos, sin = step * math.cos(angle), step * math.sin(angle)
    x, y = width / 2 + dx, height / 2 + dy
    inverse = (cos, -sin, columns / 2 - cos * x + sin * y, sin, cos, rows / 2 - sin * x - cos * y)
    is_pixel_aligned = all(float(term).is_integer() for term in inverse)
    warped = downsampled.transform(
        (width, height),
        Image.Transform.AFFINE,
        inverse,
        Image.Resampling.NEAREST if is_pixel_aligned else Image.Resampling.BICUBIC,
        fillcolor=GREY,
    )
    lookup_table = np.rint(GREY + contrast * (np.arange(256) - GREY)).clip(0, 255)
    return np.array(warped.point(lookup_table.astype(int).tolist()))


def scramble(image: Pixels, order: Sequence[int], reference: Pixels | None = None) -> Pixels:
    """Permute the quadrants of the bounding box of all pixels that are not mid-grey.

    Parameters
    ----------
    image : numpy.ndarray
        uint8 grey levels, of shape (height, width).
    order : sequence of int
        Quadrant ``order[i]`` moves to index ``i``. Quadrants are indexed in row-major order.
    reference : numpy.ndarray, optional
        The image whose bounding box is used, such as the grey image of a colour channel.

    Returns
    -------
    numpy.ndarray
        An image with the same shape, type and histogram.

    Raises
    ------
    ValueError
        If `order` is not a permutation of 0, 1, 2 and 3.

    Examples
    --------
    >>> scramble(np.array([[0, 1], [2, 3]], np.uint8), [3, 2, 1, 0]).tolist()
    [[3, 2], [1, 0]]
    """
    if sorted(order) != [0, 1, 2, 3]:
        raise ValueError(f"order must contain 0, 1, 2 and 3 once each, not {list(order)}")
    quadrants = compute_quadrant_slices((image if reference is None else reference) != GREY)
    result = image.copy()
    for target, source_index in zip(quadrants, order, strict=True):
        result[target] = image[quadrants[source_index]]
    return result


def quadrant(image: Pixels, index: int, reference: Pixels | None = None) -> Pixels:
    """Keep one quadrant of the bounding box of all pixels that are not mid-grey.

    Parameters
    ----------
    image : numpy.ndarray
        uint8 grey levels, of shape (height, width).
    index : int
        From 0 to 3, in row-major order.
    reference : numpy.ndarray, optional
        As for `scramble`.

    Returns
    -------
    numpy.ndarray
        An image of the same shape and type, which is mid-grey outside the quadrant.

    Raises
    ------
    IndexError
        If `index` exceeds 3.

    Examples
    --------
    >>> quadrant(np.array([[0, 1], [2, 3]], np.uint8), 1).tolist()
    [[128, 1], [128, 128]]
    """
    region = compute_quadrant_slices((image if reference is None else reference) != GREY)[index]
    result = np.full_like(image, GREY)
    result[region] = image[region]
    return result


def find_bounding_box(foreground: NDArray[np.bool_]) -> tuple[slice, slice]:
    """Return the rows and columns that enclose `foreground`; the whole image if it is empty."""
    rows, columns = (
        slice(int(is_covered.argmax()), len(is_covered) - int(is_covered[::-1].argmax()))
        for is_covered in (np.asarray(foreground.any(axis=axis)) for axis in (1, 0))
    )
    return rows, columns


def compute_quadrant_slices(foreground: NDArray[np.bool_]) -> list[tuple[slice, slice]]:
    """Split the foreground's bounding box equally; an odd central row or column is excluded."""
    halves = []
    for span in find_bounding_box(foreground):
        half = (span.stop - span.start) // 2
        halves.append((slice(span.start, span.start + half), slice(span.stop - half, span.stop)))
    return [(rows, columns) for rows in halves[0] for columns in halves[1]]
