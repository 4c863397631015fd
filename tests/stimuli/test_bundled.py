import csv
import hashlib
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy.spatial.distance import pdist

from itbench_stimuli import GREY, bundled
from itbench_stimuli.bundled_renders import INDEX, RENDER_DIRECTORY, SET_NAMES


@pytest.fixture(params=["test", "calibration"])
def split(request):
    return request.param


@cache
def load_images(kind, split):
    """Return the bundled set `kind` as (object, image, y, x)."""
    return np.array(
        [[p.load() for p in pictures] for pictures in bundled(kind, split).objects.values()]
    )


def test_files_match_index_and_fit_in_25_mb():
    expected_digests = {}
    for name in SET_NAMES:
        with (RENDER_DIRECTORY / name / INDEX).open() as index:
            expected_digests |= {
                RENDER_DIRECTORY / name / row["file"]: row["sha256"]
                for row in csv.DictReader(index)
            }
    assert expected_digests == {
        p: hashlib.sha256(p.read_bytes()).hexdigest() for p in RENDER_DIRECTORY.rglob("*.png")
    }
    assert (
        len(set(expected_digests.values())) == len(expected_digests) - 32
    )  # the default illumination occurs in two sets of each split
    assert sum(path.stat().st_size for path in expected_digests) < 25e6


@pytest.mark.integration
@pytest.mark.parametrize(
    ("kind", "objects", "values"),
    [
        ("turntable", [str(n) for n in range(1, 17)], list(range(0, 360, 10))),
        ("lighting", [str(n) for n in range(1, 17)], list(range(-60, 61, 15))),
        ("faces", [str(n) for n in range(1, 17)], [None] * 10),
        ("categories", ["beer-mug", "hat"], [None] * 80),
        (
            "cups",
            [f"{n}{c}" for n in range(1, 9) for c in "ab"],
            [20, 30, 145, 155, 205, 215, 330, 340],
        ),
        ("real-cups", [str(n) for n in range(1, 17)], [22.5 * step for step in range(16)]),
    ],
)
def test_each_set_is_complete_and_unclipped(kind, objects, values, split):
    source = bundled(kind, split)
    assert source.stand_in
    assert list(bundled(kind).objects) == objects
    assert all([p.value for p in pictures] == values for pictures in source.objects.values())
    if kind != "faces":  # a portrait spans the frame's height
        assert (load_images(kind, split)[..., [0, -1], :] == GREY).all()
    assert (load_images(kind, split)[..., [0, -1]] == GREY).all()


@pytest.mark.integration
@pytest.mark.parametrize("kind", ["turntable", "real-cups"])
def test_objects_match_in_area_and_mean_level(kind, split):
    foreground = load_images(kind, split) != GREY
    areas = foreground.mean(axis=(1, 2, 3))
    means = load_images(kind, split).mean(axis=(2, 3), where=foreground)
    assert areas.min() > (0.3 if (kind, split) == ("turntable", "test") else 0.29)
    assert np.ptp(areas) / areas.mean() < 0.08
    # `foreground` omits surfaces of exactly GREY, which biases single views.
    assert np.ptp(means.mean(axis=1)) < 1
    assert np.quantile(np.abs(means - means.mean()), 0.98) < 1


def test_every_object_changes_with_view(split):
    views = load_images("turntable", split)[..., ::4, ::4].astype(float)
    for step in (9, 18):
        change = np.abs(views - np.roll(views, step, axis=1)).mean(axis=(2, 3))
        assert change.min() > 3


def test_light_moves_from_left_to_right(split):
    images = load_images("lighting", split).astype(float)
    right_minus_left = images[..., 128:].mean(axis=(2, 3)) - images[..., :128].mean(axis=(2, 3))
    assert (right_minus_left[:, -1] > right_minus_left[:, 0]).all()


def test_lettering_is_visible_only_in_lettered_views(split):
    for pictures, views in zip(
        bundled("cups", split).objects.values(), load_images("cups", split), strict=True
    ):
        assert [picture.held_out for picture in pictures] == [False, True] * 4
        lettered = [picture.lettered for picture in pictures]
        assert lettered == [True] * 2 + [False] * 4 + [True] * 2
        assert ((views[:, 110:190] < 45).sum(axis=(1, 2)) > 200).tolist() == lettered


def test_paired_cups_differ_slightly_in_outline(split):
    silhouettes = load_images("cups", split)[:, 2:6] != GREY
    difference = (silhouettes[::2] ^ silhouettes[1::2]).sum(axis=(2, 3)) / silhouettes[::2].sum(
        axis=(2, 3)
    )
    assert difference.min() > 0.02
    assert difference.max() < 0.25


def test_blank_cups_differ_in_outline_within_and_between_splits():
    silhouettes = np.concatenate(
        [load_images("real-cups", split)[:, 0] != GREY for split in ("test", "calibration")]
    )
    assert pdist(silhouettes.reshape(32, -1), "jaccard").min() > 0.1


def test_portraits_have_the_frame_of_orl_photographs(split):
    images = load_images("faces", split)
    assert ((images != GREY).any(axis=2).sum(axis=2) == 210).all()


def test_portraits_differ_more_between_than_within_people(split):
    images = load_images("faces", split)[..., ::8, 24:232:8].astype(float)
    within, between = images.std(axis=1).mean(), images.std(axis=0).mean()
    assert 10 < within < 0.8 * between


@pytest.mark.integration
@pytest.mark.parametrize(("kind", "name"), [("cups", "cups"), ("faces", "heads")])
def test_renderer_reproduces_bundled_image(kind, name, split):
    pytest.importorskip("itbench_stimuli.render.renderer", exc_type=ImportError)
    from itbench_stimuli.render.sets import SETS

    first = next(SETS[name if split == "test" else f"calibration-{name}"]())
    expected = np.asarray(Image.open(bundled(kind, split).objects[first.object][0].path))
    assert np.abs(first.pixels.astype(int) - expected).mean() < 0.05


def test_documentation_example_runs():
    page = (Path(__file__).parents[2] / "docs" / "stimuli.md").read_text(encoding="utf-8")
    names = {}
    exec(page.split("```python\n")[1].split("```")[0], names)
    assert names["picture"].value == 30
    assert names["moved"].shape == names["scrambled"].shape == (256, 256)
