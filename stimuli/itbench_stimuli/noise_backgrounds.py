"""Generate backgrounds of 1/f noise or of clutter, and composite objects over them."""

from functools import cache

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFilter

from itbench_stimuli.images import GREY, SIZE
from itbench_stimuli.silhouettes import estimate_opacity
from itbench_stimuli.source import Pixels
from itbench_stimuli.transforms import place

BACKGROUND_SD = 25.0
"""Standard deviation of a background, in grey levels."""

# Less than 127, so that the overshoot of bicubic resampling is not clipped and stays linear.
_OPAQUE_OFFSET = 100
_LEAF_COUNT, _MIN_LEAF_RADIUS, _MAX_LEAF_RADIUS = 250, 6, 70
_MAX_SHADING_GAIN, _SHADING_BLUR = 1.5, 1.5


@cache
def _compute_amplitude_spectrum() -> NDArray[np.float32]:
    frequency = np.hypot(np.fft.fftfreq(SIZE)[:, None], np.fft.rfftfreq(SIZE))
    frequency[0, 0] = np.inf
    # irfft2 discards the non-Hermitian half of the power in the first and last columns.
    frequency[:, [0, -1]] /= np.sqrt(2)
    return np.asarray(1 / frequency, np.float32)


def generate_noise_field(rng: np.random.Generator) -> NDArray[np.float32]:
    """Return periodic 256 x 256 noise with amplitude 1/f, mean 0 and sd `BACKGROUND_SD`."""
    from scipy import fft

    amplitude = _compute_amplitude_spectrum()
    coefficients = rng.standard_normal(2 * amplitude.size, np.float32).view(np.complex64)
    field: NDArray[np.float32] = fft.irfft2(coefficients.reshape(amplitude.shape) * amplitude)
    return field * np.float32(BACKGROUND_SD / np.sqrt(np.square(field).mean()))


def generate_noise_background(rng: np.random.Generator) -> Pixels:
    """Return a 256 x 256 image of 1/f noise with mean 128 and sd `BACKGROUND_SD`."""
    return quantise_levels(generate_noise_field(rng) + GREY)


def generate_clutter_background(rng: np.random.Generator) -> Pixels:
    """Return a "dead leaves" image: overlapping ellipses of all grey levels, sizes and textures.

    Like an object, each is a shaded surface with an outline, which defeats simple segmentation.
    Without the smooth shading, local gradient statistics would locate an object.
    """
    from scipy import ndimage

    labels = Image.new("L", (SIZE, SIZE))
    draw = ImageDraw.Draw(labels)
    # A density of radius ** -2 leaves several leaves of an object's size visible.
    radii = 1 / rng.uniform(1 / _MAX_LEAF_RADIUS, 1 / _MIN_LEAF_RADIUS, (_LEAF_COUNT, 1))
    centres, aspects = (
        rng.uniform(0, SIZE, (_LEAF_COUNT, 2)),
        rng.uniform(0.6, 1.6, (_LEAF_COUNT, 2)),
    )
    boxes = np.hstack([centres - radii * aspects, centres + radii * aspects])
    for label, box in enumerate(boxes.tolist(), 1):
        draw.ellipse(box, fill=label)
    levels = rng.uniform(20, 235, _LEAF_COUNT + 1).astype(np.float32)
    gains = rng.uniform(-1, 1, _LEAF_COUNT + 1).astype(np.float32) ** 3
    shading_gains = rng.uniform(0, _MAX_SHADING_GAIN, _LEAF_COUNT + 1).astype(np.float32)
    indices = np.asarray(labels)
    texture = gains[indices] * generate_noise_field(rng)
    shading = ndimage.gaussian_filter(generate_noise_field(rng), _SHADING_BLUR)
    image = quantise_levels(levels[indices] + texture + shading_gains[indices] * shading)
    return np.array(Image.fromarray(image).filter(ImageFilter.GaussianBlur(0.6)))


def composite_on_background(
    image: Pixels,
    background: Pixels,
    *,
    dx: float = 0,
    dy: float = 0,
    scale: float = 1,
    degrees: float = 0,
    opacity: NDArray[np.float32] | None = None,
) -> Pixels:
    """Transform an object as `place` does, and replace its mid-grey surround by `background`.

    The input is `opacity * object + (1 - opacity) * 128`, so the result is the transformed input
    plus `(1 - opacity) * (background - 128)`.

    Parameters
    ----------
    image
        An untransformed object on exact mid-grey.
    background
        An image of the same shape, such as `generate_noise_background(rng)`.
    dx, dy, scale, degrees
        The arguments of `place`.
    opacity
        `estimate_opacity(image)`, which is computed if omitted. Pass it to reuse it.
    """
    if background.shape != image.shape:
        raise ValueError(f"background has shape {background.shape}; expected {image.shape}.")
    if opacity is None:
        opacity = estimate_opacity(image)
    # `place` pads with GREY, so GREY encodes an opacity of 0.
    mask = quantise_levels(GREY + _OPAQUE_OFFSET * opacity)
    image, mask = (
        place(layer, dx=dx, dy=dy, scale=scale, degrees=degrees) for layer in (image, mask)
    )
    transparency = (np.float32(GREY + _OPAQUE_OFFSET) - mask) / _OPAQUE_OFFSET
    return quantise_levels(image + transparency * (background - np.float32(GREY)))


def quantise_levels(levels: NDArray[np.floating]) -> Pixels:
    """Round `levels` to 8-bit grey levels, clipping at 0 and 255."""
    return np.asarray(np.rint(levels).clip(0, 255), np.uint8)
