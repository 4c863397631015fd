"""A plugin of further shortcuts, each aimed at some criteria of the protocol."""

from functools import cache, partial

import numpy as np
from PIL import Image
from scipy import fft, ndimage

import itbench
from itbench_controls.shortcuts import GREY, crop_thumbnail, normalise_rows
from itbench_stimuli import bundled, place
from itbench_stimuli.noise_backgrounds import generate_clutter_background

HEIGHTS = np.geomspace(72, 172, 8)
"""Of the objects that the matched filters expect, in pixels."""
ASPECT_RATIO = 0.82


class RandomExpansion:
    """Turn a few features into a code with IT's sparseness."""

    def __init__(self, seed, extract):
        self.extract = extract

    def respond(self, images):
        features = normalise_rows(np.array([self.extract(image) for image in images.values]))
        weights = np.random.default_rng(0).standard_normal((features.shape[1], 1024))
        return np.maximum(features @ weights, 0)


def count_grey_levels(image):
    """A histogram ignores position and rotation. The background's range of levels is omitted."""
    counts = np.histogram(image, 32, (0, 1))[0].astype(float)
    counts[10:22] = 0
    return np.sqrt(counts / max(counts.sum(), 1))


def measure_radial_spectrum(image):
    """The power spectrum ignores position, and its radial mean ignores rotation."""
    amplitude = np.abs(np.fft.fftshift(np.fft.fft2(image - image.mean())))
    radius = np.hypot(*np.mgrid[-128:128, -128:128]).clip(1, 127)
    bands = (np.log2(radius) * 4).astype(int)
    sums = np.bincount(bands.ravel(), (amplitude * radius).ravel())
    return sums / np.maximum(np.bincount(bands.ravel()), 1)


def select_largest_region(mask):
    regions, count = ndimage.label(ndimage.maximum_filter(mask, 15))
    return mask & (regions == np.bincount(regions.ravel())[1:].argmax() + 1) if count else mask


def segment_object(image):
    """Return the largest region whose grey levels the background does not reach."""
    contrast = np.abs(ndimage.uniform_filter(image, 3) - GREY)
    is_plain = np.mean(image == GREY) > 0.3
    return select_largest_region(contrast > (0.004 if is_plain else 0.24))


def count_smooth_levels(image):
    """A histogram of the largest central region that is smoother than 1/f noise."""
    roughness = ndimage.median_filter(np.abs(ndimage.laplace(image))[::2, ::2], 5)
    mask = (roughness < 0.05) & (image[::2, ::2] != GREY)
    mask &= np.hypot(*np.mgrid[-64:64, -64:64]) < 45
    levels = image[::2, ::2][select_largest_region(ndimage.minimum_filter(mask, 3))]
    return np.sqrt(np.histogram(levels, 32, (0, 1))[0] / max(len(levels), 1))


def crop_extreme_pixels(image):
    """A bounding box that the background does not defeat."""
    rows, columns = np.nonzero(segment_object(image))
    if not len(rows):
        return np.zeros(1024)
    box = image[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1]
    return crop_thumbnail(box, -1)


def align_moments(image):
    """Undo position and size by the object's moments, and rotation by a polar Fourier transform."""
    rows, columns = np.nonzero(segment_object(image))
    if len(rows) < 2:
        return np.zeros(12 * 8)
    radii = np.linspace(0.1, 1.6, 12)[:, None] * np.sqrt(rows.var() + columns.var())
    angles = np.linspace(0, 2 * np.pi, 48, endpoint=False)
    grid = rows.mean() + radii * np.sin(angles), columns.mean() + radii * np.cos(angles)
    polar = ndimage.map_coordinates(ndimage.uniform_filter(image, 5) - GREY, grid, order=1)
    spectrum = np.fft.rfft(polar)[:, :8]
    return np.hstack([spectrum[:, :1].real, 2 * np.abs(spectrum[:, 1:])]).ravel()


def compute_block_means(image):
    return image.reshape(64, 4, 64, 4).mean(axis=(1, 3))


def compute_roughness(image):
    return np.abs(ndimage.laplace(image))


def crop_normalised(image, row, column, height, side=10):
    """Return a thumbnail of a box about (`row`, `column`), with mean 0 and norm 1."""
    x, y = ASPECT_RATIO * height / 2, height / 2
    box = tuple(np.clip([column - x, row - y, column + x, row + y], 0, 256))
    thumbnail = Image.fromarray(image).resize((side, side), Image.Resampling.BILINEAR, box)
    return normalise_rows(np.reshape(thumbnail, (1, -1)))[0]


def crop_rectangle(image):
    """The box whose four sides have the most axis-aligned gradient: a photograph's frame."""
    vertical, horizontal = np.abs(np.gradient(image))[:, ::2, ::2]
    total = vertical + horizontal + 0.02
    row_sums, column_sums = (
        ((vertical / total) ** 3).cumsum(1),
        ((horizontal / total) ** 3).cumsum(0),
    )
    boxes = []
    for height in range(43, 92):
        width = round(ASPECT_RATIO * height)
        rows = row_sums[:, width:] - row_sums[:, :-width]
        columns = column_sums[height:] - column_sums[:-height]
        sides = rows[:-height] + rows[height:] + columns[:, :-width] + columns[:, width:]
        top, left = divmod(sides.argmax(), sides.shape[1])
        boxes.append((sides.max() / height, 2 * top + height, 2 * left + width, 2 * height))
    return crop_normalised(image, *max(boxes)[1:])


def crop_at_edge_energy(image):
    """A thumbnail at the centroid of the strongest coarse edges."""
    energy = np.hypot(*np.gradient(ndimage.gaussian_filter(compute_block_means(image), 0.7))) ** 2
    weights = np.maximum(energy - np.quantile(energy, 0.9), 0) + 1e-12
    weights *= np.outer(np.hanning(64), np.hanning(64))
    return crop_normalised(image, *(4 * np.array(ndimage.center_of_mass(weights)) + 2), 128)


@cache
def compute_filter_spectra(centres, radius):
    """Return a filter for each of `HEIGHTS`: ovals at `centres`, less their surround."""
    y, x = np.meshgrid(*[np.fft.fftfreq(64, 1 / 256)] * 2, indexing="ij")
    y, x = y / HEIGHTS[:, None, None], x / HEIGHTS[:, None, None] / ASPECT_RATIO
    ovals = sum(np.hypot(y - row, x - column) < radius for row, column in centres)
    surround = np.hypot(y, x) < np.linalg.norm(centres[0]) + radius + 0.2
    filters = np.subtract(*(f / f.sum(axis=(1, 2), keepdims=True) for f in (ovals, surround)))
    return fft.rfft2(filters / np.linalg.norm(filters, axis=(1, 2), keepdims=True))


def locate_ovals(evidence, centres=((0, 0),), radius=0.45):
    """Return the row, column and height of the best match, within 36 px of the image's centre."""
    spectra = fft.rfft2(evidence) * compute_filter_spectra(centres, radius)
    matches = fft.irfft2(spectra)[:, 23:41, 23:41]
    index, row, column = np.unravel_index(matches.argmax(), matches.shape)
    return 4 * row + 94, 4 * column + 94, HEIGHTS[index]


def crop_part_grid(image):
    """A thumbnail at four ovals that are smoother than 1/f noise: the grid of `rearranged`."""
    smoothness = -np.log(compute_block_means(compute_roughness(image)) + 0.02)
    centres = tuple((row, column) for row in (-0.27, 0.27) for column in (-0.27, 0.27))
    return crop_normalised(image, *locate_ovals(smoothness, centres, 0.22))


def measure_smooth_silhouette(image):
    """The row widths of the largest smooth region, with its lettering filled: a cup's outline."""
    is_smooth = ndimage.uniform_filter(np.minimum(compute_roughness(image), 0.12), 5) < 0.04
    regions, count = ndimage.label(ndimage.binary_opening(is_smooth[::2, ::2], iterations=2))
    if not count:
        return np.zeros(32)
    mask = regions == np.bincount(regions.ravel())[1:].argmax() + 1
    mask = mask[mask.any(axis=1)]
    widths = mask.shape[1] - mask.argmax(axis=1) - mask[:, ::-1].argmax(axis=1)
    profile = np.interp(np.linspace(0, 1, 16), np.linspace(0, 1, len(widths)), widths)
    return np.r_[profile / len(widths), np.ones(16)]


def quantise_gradients(image):
    """Return each pixel's bin, of 256, in the joint histogram of gradient and roughness."""
    values = np.hypot(*np.gradient(image)), ndimage.uniform_filter(compute_roughness(image), 3)
    gradient, roughness = ((2 * np.log2(510 * v + 1)).clip(0, 15).astype(int) for v in values)
    return 16 * gradient + roughness


@cache
def estimate_object_probabilities():
    """Return the probability that a pixel of each bin is an object's, and not the clutter's."""
    rng, counts = np.random.default_rng(0), np.ones((2, 256))
    for kind in ("faces", "turntable"):
        for pictures in bundled(kind, "calibration").objects.values():
            pixels = place(pictures[0].load(), scale=0.5, contrast=0.8)
            counts[0] += np.bincount(quantise_gradients(pixels / 255)[pixels != 128], None, 256)
            clutter = generate_clutter_background(rng) / 255
            counts[1] += np.bincount(quantise_gradients(clutter).ravel(), None, 256)
    on_object, on_clutter = counts / counts.sum(axis=1, keepdims=True)
    return on_object / (on_object + 3 * on_clutter)


def align_by_gradient_statistics(image):
    """Locate an oval by local statistics; take a thumbnail, and a polar Fourier transform."""
    evidence = compute_block_means(estimate_object_probabilities()[quantise_gradients(image)])
    row, column, height = locate_ovals(evidence)
    radii, angles = np.linspace(0.05, 0.5, 10)[:, None] * height, np.arange(32) * np.pi / 16
    grid = row + radii * np.sin(angles), column + radii * np.cos(angles)
    polar = ndimage.map_coordinates(ndimage.uniform_filter(image, 3), grid, order=1)
    spectrum = np.fft.rfft(polar - polar.mean())[:, :6]
    amplitudes = np.hstack([spectrum[:, :1].real, np.abs(spectrum[:, 1:])]).reshape(1, -1)
    return np.r_[
        crop_normalised(image, row, column, 0.8 * height, 8), normalise_rows(amplitudes)[0]
    ]


EXTRACTORS = {
    "histogram": count_grey_levels,
    "smooth-histogram": count_smooth_levels,
    "spectrum": measure_radial_spectrum,
    "extreme-box": crop_extreme_pixels,
    "moments": align_moments,
    "box-template": crop_rectangle,
    "edge-thumbnail": crop_at_edge_energy,
    "part-grid": crop_part_grid,
    "silhouette": measure_smooth_silhouette,
    "gradient-statistics": align_by_gradient_statistics,
}


@itbench.hookimpl
def itbench_models():
    return [
        itbench.ModelSpec(name, partial(RandomExpansion, extract=extract), seeded=False)
        for name, extract in EXTRACTORS.items()
    ]
