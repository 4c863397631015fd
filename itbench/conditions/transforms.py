"""Invariance conditions: train on a few values of a transform, and test between them."""

from collections.abc import Callable
from functools import partial

import numpy as np

from itbench.core.condition import (
    Condition,
    ImageArray,
    ObjectSelection,
    create_condition,
    create_presentation,
)
from itbench.core.names import Probe
from itbench.core.specs import ConditionSpec
from itbench.discovery.hooks import hookimpl
from itbench_stimuli import place

EPOCHS = 20
HALF_SIZE = 0.5  # so that no transform clips an object


def _split_range(minimum: float, maximum: float) -> dict[str, list[float]]:
    values = np.linspace(minimum, maximum, 9).tolist()
    return {Probe.TRAIN: values[::2], Probe.HELD_OUT: values[1::2]}


def _build_transform_condition(
    role: str,
    unit: str,
    values_by_probe: dict[str, list[float]],
    transform: Callable[[ImageArray, float], ImageArray],
    selection: ObjectSelection,
    seed: int,
) -> Condition:
    presentations = [
        create_presentation(picture, transform(selection.load(picture), value), probe, value=value)
        for picture in (selection.get_pictures(name)[0] for name in selection.objects)
        for probe, values in values_by_probe.items()
        for value in values
    ]
    return create_condition(presentations, epochs=EPOCHS, roles=[role], unit=unit)


def build_position(selection: ObjectSelection, seed: int) -> Condition:
    """Train on a 5 x 5 grid over +-32 pixels, and test at its 16 midpoints."""
    presentations = []
    for name in selection.objects:
        picture = selection.get_pictures(name)[0]
        downscaled = place(selection.load(picture), scale=HALF_SIZE)
        presentations += [
            create_presentation(picture, place(downscaled, dx=x, dy=y), probe, value=x, value_y=y)
            for probe, offsets in _split_range(-32, 32).items()
            for y in offsets
            for x in offsets
        ]
    return create_condition(presentations, epochs=EPOCHS, roles=["position"], unit="pixels")


def build_lighting(selection: ObjectSelection, seed: int) -> Condition:
    """Vary the light's azimuth over +-60 degrees, which only renders do in isolation."""
    presentations = [
        create_presentation(
            picture, place(selection.load(picture), scale=HALF_SIZE), probe, value=picture.value
        )
        for name in selection.objects
        for probe, azimuths in _split_range(-60, 60).items()
        for picture in selection.get_pictures(name)
        if picture.value in azimuths
    ]
    return create_condition(presentations, epochs=EPOCHS, roles=["lighting"], unit="degrees")


def _create_transform_spec(
    name: str,
    unit: str,
    minimum: float,
    maximum: float,
    transform: Callable[[ImageArray, float], ImageArray],
) -> ConditionSpec:
    build = partial(
        _build_transform_condition, name, unit, _split_range(minimum, maximum), transform
    )
    return ConditionSpec(
        name,
        "turntable",
        "turntable",
        build,
        default=True,
        description=f"{minimum:g} to {maximum:g} {unit}",
        order=30,
    )


@hookimpl
def itbench_conditions() -> list[ConditionSpec]:
    return [
        ConditionSpec(
            "position",
            "turntable",
            "turntable",
            build_position,
            default=True,
            description="-32 to 32 pixels, both ways",
            order=30,
        ),
        _create_transform_spec(
            "size",
            "octaves",
            -0.5,
            0.5,
            lambda image, value: place(image, scale=HALF_SIZE * 2**value),
        ),
        _create_transform_spec(
            "rotation",
            "degrees",
            -45,
            45,
            lambda image, value: place(image, scale=HALF_SIZE, degrees=value),
        ),
        _create_transform_spec(
            "contrast",
            "percent",
            25,
            100,
            lambda image, value: place(image, scale=HALF_SIZE, contrast=value / 100),
        ),
        ConditionSpec(
            "lighting",
            "turntable",
            "lighting",
            build_lighting,
            default=True,
            description="light at -60 to 60 degrees",
            order=30,
        ),
    ]
