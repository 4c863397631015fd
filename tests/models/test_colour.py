from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import itbench
from itbench.conditions.colour import build_colour_condition
from itbench.conditions.selection import build_plan
from itbench.core.condition import ConditionOptions, ConditionUnavailableError, ObjectSelection
from itbench_stimuli import Picture, bundled, open_source, read_image
from itbench_stimuli.backgrounds import DarkBackgroundReader
from itbench_stimuli.colour import load_colour

LUMA = np.array([0.299, 0.587, 0.114])
RED, GREEN = (200, 0, 0), (0, 102, 0)
"""Both have the grey level 60."""


class Centre:
    """Returns the channels of the central pixel, and those of the first training image."""

    colour, seen = True, (0, 0, 0)

    def __init__(self, seed):
        pass

    def respond(self, images):
        pixels = images.isel(y=128, x=128).transpose("presentation", "channel").values
        return 255 * np.hstack([pixels, np.broadcast_to(self.seen, pixels.shape)])


class CentreLearner(Centre):
    def train(self, experience):
        self.seen = experience.images.sel(y=128, x=128).values[0]


def write_squares(directory, colours, count=4):
    for name, colour in zip("ab", colours, strict=True):
        (directory / name).mkdir(parents=True, exist_ok=True)
        for index in range(count):
            image = Image.new("RGB", (64, 64), (128, 128, 128))
            image.paste(colour, (8 + index, 8, 50, 50 + (name == "b")))
            image.save(directory / name / f"{index}.png")
    return directory


@pytest.mark.integration
def test_colour_reaches_respond_and_train_and_the_cache_key(present, tmp_path):
    digests = set()
    for colour in (RED, GREEN):
        directory = write_squares(tmp_path / "toys", [colour] * 2)
        plan = build_plan({"turntable": directory}, "views-9")
        digests.add(plan.conditions[0][0].digest)
        (rates,) = present(CentreLearner, plan).rates.values()
        np.testing.assert_allclose(rates, np.tile(colour * 2, (8, 1)), atol=1e-3)
    assert len(digests) == 1


@pytest.mark.integration
def test_pretraining_frames_are_in_colour_and_grey_sources_are_repeated(present, tmp_path):
    pretraining = itbench.Pretraining(frames=write_squares(tmp_path / "frames", [RED] * 2))
    plan = build_plan(conditions="novel-size", objects="1-2", pretraining=pretraining)
    result, condition = present(CentreLearner, plan), plan.conditions[0][0]
    expected = [
        [condition.images[key][128, 128]] * 3 + [*RED] for key in condition.table.stimulus_id
    ]
    np.testing.assert_allclose(result.rates["novel-size", 0], expected, atol=1e-3)
    assert "see grey images of bundled-objects" in result.notes


def test_neural_images_of_equal_grey_keep_their_colours(present, tmp_path):
    for index in range(16):
        Image.new("RGB", (8, 8), (RED, GREEN)[index % 2]).save(tmp_path / f"{index}.png")
    rows = "".join(f"a,{index},{index}\n" for index in range(16))
    (tmp_path / "responses.csv").write_text("neuron,image,rate\n" + rows)
    (rates,) = present(Centre, build_plan({"neural": tmp_path})).rates.values()
    np.testing.assert_allclose(rates[:, :3], [RED, GREEN] * 8, atol=1e-3)


@pytest.mark.integration
def test_colour_model_is_compared_with_colour_controls(tmp_path, no_report):
    for name, colour in (("a", RED), ("b", GREEN)):  # the objects differ only in hue
        (tmp_path / "toys" / name).mkdir(parents=True)
        for index in range(4):
            image = Image.new("RGB", (64, 64), colour)
            image.putpixel((index, name == "b"), (0, 0, 0))
            image.save(tmp_path / "toys" / name / f"{index}.png")
    options = {"suites": {"turntable": tmp_path / "toys"}, "conditions": "novel-size", "jobs": 1}
    run = itbench.run(Centre(0), quick=True, out=tmp_path / "run", progress=False, **options)
    size = run.criteria.query("criterion == 'size'").set_index("model").value
    assert size["Centre"] == size["histogram-colour"] == 1
    assert size["pixels"] < 0.7 < size["pixels-colour"]
    assert run.metadata.models["gabor-colour"].kind == "control"
    verdicts = run.card.query("property == 'invariance'").set_index("model").verdict
    assert verdicts["Centre"] not in ("meets", "partly")


def test_grey_model_reads_no_colour(present, tmp_path, monkeypatch):
    class Grey:
        colour = "red"

        def respond(self, images):
            return 255 * images.values[:, 128, 128:129]

    monkeypatch.delattr(ObjectSelection, "load_colour")
    plan = build_plan({"turntable": write_squares(tmp_path / "toys", [RED] * 2)}, "views-9")
    (rates,) = present(lambda seed: Grey(), plan).rates.values()
    np.testing.assert_allclose(rates, np.full((8, 1), 60), atol=1e-3)


@pytest.fixture(scope="module")
def tinted(tmp_path_factory):
    """Bundled objects in two tints. Red is 128 in the top half, which moves its bounding box."""
    directory = tmp_path_factory.mktemp("tinted")
    for name, sign in (("1", 1), ("2", -1)):
        (directory / name).mkdir()
        for index, picture in enumerate(bundled("turntable").objects[name][:4]):
            contrast = picture.load()[..., None] - 128.0
            rgb = 128 + contrast * [0.5, 0.5 + 0.2 * sign, 0.3]
            rgb[:128, :, 0] = 128
            Image.fromarray(rgb.round().astype(np.uint8)).save(directory / name / f"{index}.png")
    return directory


@pytest.mark.integration
@pytest.mark.parametrize(
    ("suite", "name"),
    [
        *(("turntable", name) for name in ("cluttered", "scrambled-objects")),
        *(("faces", name) for name in ("novel-faces", "rearranged", "scramble")),
        ("cups", "crossed-cups"),
    ],
)
def test_luma_of_colour_images_is_the_grey_image(tinted, suite, name):
    plan = build_plan({suite: tinted}, name)
    (grey,) = plan.conditions[0]
    colour = plan.colour_builders[grey]()
    images, expected = (
        np.array([c.images[key] for key in c.table.stimulus_id]) for c in (colour, grey)
    )
    assert np.abs(images @ LUMA - expected).max() < 3
    assert np.ptp(images, axis=-1).max() > 20


def test_plugin_condition_that_depends_on_the_channel_has_no_colour(tinted):
    def build_rolled(objects):
        picture = objects.get_pictures("1")[0]
        image = np.roll(objects.load(picture), 50 * (objects.channel or 0), 0)
        condition = itbench.create_condition([itbench.create_presentation(picture, image, "train")])
        return replace(condition, options=ConditionOptions(builtin=False))

    objects = ObjectSelection(open_source("turntable", tinted), ("1", "2"))
    with pytest.raises(ConditionUnavailableError, match="same image for each channel"):
        build_colour_condition(build_rolled(objects), build_rolled, objects)


def test_readers_put_a_colour_object_on_mid_grey(tmp_path):
    image = Image.new("RGBA", (256, 256))
    image.paste((*RED, 255), (64, 64, 192, 192))
    image.save(tmp_path / "transparent.png")
    image.convert("RGB").save(tmp_path / "dark.png")
    for actual in (
        load_colour(Picture("", "transparent.png", tmp_path, read_image)),
        DarkBackgroundReader(1)(tmp_path / "dark.png", colour=True),
    ):
        assert actual[[0, 128], [0, 128]].tolist() == [[128] * 3, [*RED]]
    assert load_colour(Picture("", "dark.png", tmp_path, lambda path: read_image(path))) is None
