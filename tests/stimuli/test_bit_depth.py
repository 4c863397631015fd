import struct
import zlib

import numpy as np
import pytest
from PIL import Image

from itbench_stimuli import GREY, StimulusError, open_source, read_image

RAMP = np.tile(np.arange(256, dtype=np.int64), (256, 1))


def write_png(path, samples):
    """Write 16-bit grey-alpha, RGB or RGBA, which Pillow cannot encode."""
    colour_type = {2: 4, 3: 2, 4: 6}[samples.shape[2]]
    rows = b"".join(b"\0" + row.astype(">u2").tobytes() for row in samples)
    header = struct.pack(">IIBBBBB", 256, 256, 16, colour_type, 0, 0, 0)
    data = b"\x89PNG\r\n\x1a\n"
    for chunk in (b"IHDR" + header, b"IDAT" + zlib.compress(rows), b"IEND"):
        data += struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
    path.write_bytes(data)


def load_source(directory, images):
    (directory / "a").mkdir()
    for index, samples in enumerate(images):
        Image.fromarray(samples).save(directory / "a" / f"{index}.tif")
    return [picture.load() for picture in open_source("faces", directory).objects["a"]]


@pytest.mark.integration
@pytest.mark.parametrize("dtype", [np.uint16, np.int32, np.float32])
@pytest.mark.parametrize("bit_count", [8, 10, 12, 14, 16])
def test_source_has_one_scale(tmp_path, dtype, bit_count):
    expected = [RAMP // 8, RAMP]
    images = [np.rint(levels * (2**bit_count - 1) / 255).astype(dtype) for levels in expected]
    assert np.array_equal(load_source(tmp_path, images), expected)


def test_mixed_bit_depths_are_rejected(tmp_path):
    with pytest.raises(StimulusError, match=r"0\.tif has levels up to 1020.*65535"):
        load_source(tmp_path, [(RAMP * factor).astype(np.uint16) for factor in (4, 257)])


@pytest.mark.parametrize("channel_count", [2, 3, 4])
def test_12_bit_multichannel_png_keeps_levels(tmp_path, channel_count):
    samples, expected = np.dstack([RAMP * 16] * channel_count), RAMP.copy()
    if channel_count != 3:
        samples[..., -1] = 65535
        samples[0, :, -1], expected[0] = 0, GREY
    write_png(tmp_path / "a.png", samples)
    assert np.array_equal(read_image(tmp_path / "a.png"), expected)


@pytest.mark.integration
@pytest.mark.parametrize(("magic", "channel_count"), [("P5", 1), ("P6", 3)])
@pytest.mark.parametrize(("maxval", "expected"), [(65535, RAMP), (4080, RAMP / 4)])
def test_maxval_sets_white_unless_65535(tmp_path, magic, channel_count, maxval, expected):
    samples = np.dstack([RAMP * 4] * channel_count).astype(">u2")
    (tmp_path / "a.pnm").write_bytes(f"{magic} 256 256 {maxval}\n".encode() + samples.tobytes())
    assert np.abs(read_image(tmp_path / "a.pnm") - expected).max() <= 0.5
