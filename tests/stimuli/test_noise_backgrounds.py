import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy import ndimage

from itbench_stimuli import bundled, place
from itbench_stimuli.images import fit_to_frame
from itbench_stimuli.noise_backgrounds import composite_on_background, generate_noise_background
from itbench_stimuli.procedural.rendering import fill_background
from itbench_stimuli.silhouettes import estimate_opacity

RADIUS = np.hypot(*(np.indices((256, 256)) - 127.5))


def generate_bank_background(rng):
    frame = np.empty((256, 256), np.uint8)
    fill_background(rng, frame)
    return frame


def draw_ring(level):
    return np.where((RADIUS > 40) & (RADIUS < 100), level, 128).astype(np.uint8)


@pytest.mark.integration
@pytest.mark.parametrize("generate", [generate_noise_background, generate_bank_background])
def test_background_mean_sd_and_spectrum_slope(generate):
    rng = np.random.default_rng(0)
    images = np.array([generate(rng) for _ in range(30)], float)
    assert images.mean(axis=(1, 2)) == pytest.approx(128, abs=0.05)
    assert images.std(axis=(1, 2)) == pytest.approx(25, abs=0.05)
    amplitude = np.sqrt((abs(np.fft.fft2(images)) ** 2).mean(axis=0)).ravel()[1:]
    frequency = np.hypot(*np.meshgrid(*[np.fft.fftfreq(256)] * 2)).ravel()[1:]
    slope, _ = np.polyfit(np.log(frequency), np.log(amplitude), 1)
    assert slope == pytest.approx(-1, abs=0.02)
    assert images.mean(axis=0).std() == pytest.approx(25 / np.sqrt(30), rel=0.2)
    assert np.array_equal(generate(np.random.default_rng(0)), images[0])


@pytest.mark.integration
@given(st.floats(-32, 32), st.floats(-32, 32), st.floats(0.35, 1), st.floats(-45, 45))
def test_object_is_opaque_and_its_gap_is_transparent(dx, dy, scale, degrees):
    transform = {"dx": dx, "dy": dy, "scale": scale, "degrees": degrees}
    background = generate_noise_background(np.random.default_rng(1))
    result = composite_on_background(draw_ring(220), background, **transform)
    placed = place(draw_ring(220), **transform)
    inside, outside = (ndimage.minimum_filter(placed == level, 5) for level in (220, 128))
    assert outside[round(128 + dy), round(128 + dx)]
    assert np.array_equal(result[outside], background[outside])
    assert (result[inside] == 220).all()


@pytest.mark.parametrize("level", [30, 230])
@pytest.mark.parametrize("source_size", [128, 256])
def test_blurred_outline_leaves_no_halo(level, source_size):
    """An object is invisible on a background of its own level unless grey remains around it."""
    image = fit_to_frame(Image.fromarray(draw_ring(level)).resize((source_size, source_size)))
    result = composite_on_background(image, np.full_like(image, level), scale=0.5, degrees=20)
    # Bicubic ringing alone spans 20 levels at this edge; an `image != 128` mask leaves over 100.
    assert abs(result.astype(int) - level).max() <= 20


@pytest.mark.parametrize("levels_per_pixel", [0.15, 0.5, 2])
def test_shading_through_mid_grey_is_opaque(levels_per_pixel):
    ramp = np.rint(128 + levels_per_pixel * (np.arange(256) - 128)).clip(0, 255)
    image = np.where(RADIUS < 100, ramp, 128).astype(np.uint8)
    assert (estimate_opacity(image)[RADIUS < 92] == 1).all()


def test_enclosed_mid_grey_plateau_is_opaque():
    image = np.where(RADIUS < 100, 128 + (RADIUS - 20).clip(0), 128).astype(np.uint8)
    assert (estimate_opacity(image)[RADIUS < 95] == 1).all()


def test_rectangular_photograph_has_a_rectangular_mask():
    photograph = np.random.default_rng(0).integers(60, 200, (112, 92), np.uint8)
    photograph[50:56, 40:46] = photograph[:4, 20:30] = 128
    opacity = estimate_opacity(fit_to_frame(Image.fromarray(photograph)))
    assert (opacity[:, 23:233] == 1).all()
    assert not opacity[:, :23].any() and not opacity[:, 233:].any()


def test_bundled_heads_have_no_holes():
    for pictures in bundled("faces").objects.values():
        opacity = estimate_opacity(pictures[0].load())
        assert (opacity[RADIUS < 45] == 1).all()


def test_blank_image_gives_the_background():
    background = generate_noise_background(np.random.default_rng(0))
    result = composite_on_background(np.full_like(background, 128), background, scale=0.5)
    assert np.array_equal(result, background)


def test_outline_that_touches_the_image_border_has_no_halo():
    disk = np.where(RADIUS < 124, 230, 128).astype(np.uint8)
    opacity = estimate_opacity(fit_to_frame(Image.fromarray(disk).resize((128, 128))))
    assert opacity[RADIUS > 126].max() < 0.2
    assert opacity[RADIUS < 121].min() > 0.95
