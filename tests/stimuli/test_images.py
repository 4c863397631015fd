import struct
import subprocess
import sys
import zlib

import numpy as np
import pytest
from PIL import Image

from itbench_stimuli import GREY, SIZE, StimulusError, open_source, read_image
from itbench_stimuli.backgrounds import DarkBackgroundReader

LEVELS = np.kron(np.array([[0, 60], [200, 255]], np.uint8), np.ones((128, 128), np.uint8))


@pytest.mark.parametrize(
    ("mode", "suffix"),
    [
        *[(mode, "png") for mode in ("L", "LA", "P", "RGB", "RGBA")],
        *[("L", suffix) for suffix in ("pgm", "bmp", "gif", "TIF")],
        ("CMYK", "tiff"),
    ],
)
def test_all_modes_decode_to_same_levels(tmp_path, mode, suffix):
    Image.fromarray(LEVELS).convert(mode).save(tmp_path / f"a.{suffix}")
    assert np.array_equal(read_image(tmp_path / f"a.{suffix}"), LEVELS)


@pytest.mark.parametrize("suffix", ["png", "tif", "pgm"])
def test_16_bit_images_are_not_contrast_stretched(tmp_path, suffix):
    Image.fromarray((LEVELS // 2).astype(np.uint16) * 257).save(tmp_path / f"a.{suffix}")
    assert np.array_equal(read_image(tmp_path / f"a.{suffix}"), LEVELS // 2)


def test_float_range_is_inferred_and_negative_levels_are_rejected(tmp_path):
    Image.fromarray(LEVELS.astype(np.float32) / 255).save(tmp_path / "a.tif")
    assert np.array_equal(read_image(tmp_path / "a.tif"), LEVELS)
    Image.fromarray(LEVELS.astype(np.float32)).save(tmp_path / "a.tif")
    assert np.array_equal(read_image(tmp_path / "a.tif"), LEVELS)
    Image.fromarray(LEVELS.astype(np.float32) - 1).save(tmp_path / "a.tif")
    with pytest.raises(StimulusError, match="levels from -1 to 254"):
        read_image(tmp_path / "a.tif")


def test_transparency_becomes_grey(tmp_path):
    alpha = np.where(LEVELS == 0, 0, 255).astype(np.uint8)
    Image.fromarray(np.dstack([LEVELS, alpha])).save(tmp_path / "alpha.png")
    Image.fromarray(LEVELS).convert("P").save(tmp_path / "palette.png", transparency=0)
    for name in ("alpha.png", "palette.png"):
        assert np.array_equal(read_image(tmp_path / name), np.where(alpha, LEVELS, GREY))


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif"])
def test_exif_rotation_is_applied_once(tmp_path, suffix):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(LEVELS)).save(tmp_path / f"a.{suffix}", exif=exif)
    assert np.abs(read_image(tmp_path / f"a.{suffix}").astype(int) - LEVELS).max() <= 1


@pytest.mark.parametrize(
    ("size", "rows", "columns"), [((40, 10), 64, 256), ((300, 1200), 256, 64), ((2000, 1), 1, 256)]
)
def test_aspect_ratio_is_preserved(tmp_path, size, rows, columns):
    Image.new("L", size, 255).save(tmp_path / "a.png")
    image = read_image(tmp_path / "a.png")
    assert (image.shape, image.dtype) == ((SIZE, SIZE), np.uint8)
    assert set(np.unique(image)) == {GREY, 255}
    assert ((image == 255).any(axis=1).sum(), (image == 255).any(axis=0).sum()) == (rows, columns)


@pytest.mark.parametrize("side", [8_001, 10_000, 100_000])
def test_oversized_image_is_rejected_from_header(tmp_path, side):
    Image.new("L", (1, 1)).save(tmp_path / "a.png")
    data = (tmp_path / "a.png").read_bytes()
    header = b"IHDR" + struct.pack(">II", side, side) + data[24:29]
    (tmp_path / "a.png").write_bytes(
        data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:]
    )
    with pytest.raises(StimulusError, match=r"a\.png has more than 64,000,000 pixels"):
        read_image(tmp_path / "a.png")


@pytest.mark.parametrize("suffix", ["png", "jpg", "pgm", "gif", "bmp", "webp"])
@pytest.mark.parametrize("kept_fraction", [0, 0.5])
def test_truncated_file_error_names_file(tmp_path, suffix, kept_fraction):
    path = tmp_path / f"damaged.{suffix}"
    Image.fromarray(LEVELS).save(path)
    path.write_bytes(path.read_bytes()[: int(kept_fraction * path.stat().st_size)])
    with pytest.raises(StimulusError, match="damaged"):
        read_image(path)


def test_segmentation_removes_background_and_keeps_dark_markings(tmp_path):
    photograph = np.full((256, 256), 7, np.uint8)
    photograph[40:220, 40:220] = 200
    photograph[60:100, 60:100] = 7  # a hole that shows the background
    photograph[140:200, 60:200] = 12  # a large dark label
    photograph[70:78, 150:158] = 7  # a small spot as dark as the background
    photograph[10, 10] = 255  # dust
    Image.fromarray(photograph).save(tmp_path / "a.png")
    expected = np.full_like(photograph, GREY)
    expected[40:220, 40:220] = photograph[40:220, 40:220]
    expected[60:100, 60:100] = GREY
    assert np.array_equal(DarkBackgroundReader(noise_tolerance=1)(tmp_path / "a.png"), expected)


@pytest.mark.integration
@pytest.mark.parametrize("directory_name", ["coil-20", "coil-100", "aloi", "eth80"])
def test_real_objects_have_grey_background(shared, directory_name):
    for pictures in open_source("turntable", shared / "data" / directory_name).objects.values():
        image = pictures[3].load()
        assert np.median(image[[0, -1]]) == GREY
        assert 0.1 < (image != GREY).mean() < 0.9


@pytest.mark.integration
def test_coil_segmentation_keeps_black_label_and_clears_handle_hole(shared):
    objects = open_source("turntable", shared / "data" / "coil-20").objects
    assert (objects["10"][5].load()[180:200, 70:130] < 30).mean() > 0.8
    assert (objects["18"][5].load()[135:150, 205:220] == GREY).all()


@pytest.mark.integration
def test_importing_loads_no_heavy_library():
    code = "import sys, itbench_stimuli; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert {"itbench_stimuli"} == set(loaded.split()) & {
        *("itbench_stimuli", "itbench", "scipy", "pandas", "pooch", "mitsuba", "rich")
    }
