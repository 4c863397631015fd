import sys
from textwrap import dedent

import numpy as np
import pytest
from PIL import Image

from itbench import InputError, ModelError
from itbench.conditions.selection import build_plan
from itbench.discovery.registry import load_registry

HEADER = """
from dataclasses import replace

import itbench
from itbench_stimuli import read_image_directories

def load(directory):
    return read_image_directories(directory) if directory.name == "toys" else None

@itbench.hookimpl
def itbench_datasets():
    return [itbench.DatasetSpec("toy-set", KIND, load, "Toys 1.0", bibtex="@misc{toys}")]

KIND = "turntable"
"""
NEW_KIND = """
KIND = "figurines"

def build(selection, seed):
    return itbench.create_condition([
        itbench.create_presentation(picture, selection.load(picture), probe)
        for name in selection.objects
        for picture, probe in zip(selection.get_pictures(name), ["train", "held-out"] * 2)
    ])

@itbench.hookimpl
def itbench_conditions():
    return [itbench.ConditionSpec("poses", "figurines", KIND, build)]
"""
CUSTOM_READER = """
def load(directory):
    if directory.name == "toys":
        source = read_image_directories(directory)
        return replace(source, objects={
            name: [replace(picture, reader=read_pixels) for picture in pictures]
            for name, pictures in source.objects.items()
        })
"""


@pytest.fixture
def data(tmp_path):
    rng = np.random.default_rng(0)
    for name in ("ball", "cube"):
        directory = tmp_path / "data" / "toys" / name
        directory.mkdir(parents=True)
        for angle in (-60, -30, 0, 30):
            Image.fromarray(rng.integers(0, 255, (8, 8), np.uint8)).save(directory / f"{angle}.png")
    return tmp_path / "data"


@pytest.fixture
def create_registry(tmp_path):
    def load_plugin(*sources):
        (tmp_path / "plugin.py").write_text("\n".join(map(dedent, (HEADER, *sources))))
        return load_registry(tmp_path / "plugin.py")

    return load_plugin


@pytest.mark.integration
@pytest.mark.parametrize(
    "options",
    [{"data": ".."}, {"data": "../.."}, {"data": "."}, {"suites": "turntable=../toys"}],
)
def test_source_takes_name_and_credit_from_spec(data, create_registry, monkeypatch, options):
    monkeypatch.chdir(data / "toys")
    plan = build_plan(conditions="size", registry=create_registry(), **options)
    record = plan.sources["toy-set"]
    assert (record.credit, record.bibtex) == ("Toys 1.0", "@misc{toys}")
    assert set(plan.conditions[0][0].table.file) == {"ball/-60.png", "cube/-60.png"}
    assert not plan.plugin_errors


@pytest.mark.integration
def test_plugin_dataset_precedes_builtin_dataset(data, create_registry):
    (data / "coil-20").mkdir()
    for index in range(8 * 72):
        (data / "coil-20" / f"obj{index // 72 + 1}__{index % 72}.png").touch()
    plan = build_plan(conditions="size", data=data, registry=create_registry())
    assert list(plan.sources) == ["toy-set"]


@pytest.mark.integration
def test_dataset_can_have_new_kind(data, create_registry):
    registry = create_registry(NEW_KIND)
    from_data = build_plan("figurines", data=data, registry=registry)
    from_path = build_plan({"figurines": data / "toys"}, registry=registry)
    assert from_data.conditions[0][0].source == "toy-set"
    assert from_data.conditions[0][0].digest == from_path.conditions[0][0].digest
    with pytest.raises(InputError, match="needs a figurines data set in --data"):
        build_plan(conditions="poses", registry=registry)


@pytest.mark.integration
def test_load_and_reader_import_sibling_modules(data, create_registry, tmp_path):
    (tmp_path / "toy_reader.py").write_text("from itbench_stimuli import read_image")
    registry = create_registry(
        CUSTOM_READER,
        """
        load_source = load

        def load(directory):
            import toy_reader
            return load_source(directory)

        def read_pixels(path):
            import toy_reader
            return toy_reader.read_image(path)
        """,
    )
    plan = build_plan(conditions="size", data=data, registry=registry)
    assert (list(plan.sources), plan.plugin_errors) == (["toy-set"], {})
    assert "toy_reader" not in sys.modules


@pytest.mark.integration
@pytest.mark.parametrize(
    ("source", "message", "conditions"),
    [
        ("def load(directory): 1 / 0", "ZeroDivisionError", ["size", "scramble"]),
        ("def load(directory): raise SystemExit(3)", "SystemExit", ["size", "scramble"]),
        ("def load(directory): return {}", "dict, not a Source", ["size", "scramble"]),
        (CUSTOM_READER + "def read_pixels(path): 1 / 0", "ZeroDivisionError", ["scramble"]),
        (
            CUSTOM_READER + "def read_pixels(path): return [[0.5]]",
            "not uint8 (256, 256)",
            ["scramble"],
        ),
    ],
    ids=["raises", "exits", "wrong-type", "reader-raises", "wrong-pixels"],
)
def test_failing_dataset_is_recorded_and_others_run(
    data, create_registry, source, message, conditions
):
    registry = create_registry(source)
    plan = build_plan(conditions=["size", "scramble"], data=data, registry=registry)
    assert list(plan.plugin_errors) == ["dataset toy-set"]
    assert message in plan.plugin_errors["dataset toy-set"]
    assert [condition.name for condition in plan.conditions[0]] == conditions


def test_failing_dataset_without_other_conditions_raises_model_error(data, create_registry):
    registry = create_registry(NEW_KIND, "def load(directory): 1 / 0")
    with pytest.raises(ModelError, match=r"dataset toy-set failed: ZeroDivision.*plugin\.py"):
        build_plan(conditions="poses", data=data, registry=registry)


def test_corrupt_image_of_plugin_dataset_is_input_error(data, create_registry):
    (data / "toys/cube/-60.png").write_bytes(b"corrupt")
    with pytest.raises(InputError, match=r"-60\.png is not a PNG"):
        build_plan(conditions="size", data=data, registry=create_registry())
