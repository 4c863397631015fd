"""The scenes, camera setups and lighting of the bundled image sets."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from itbench_stimuli.bundled_renders import CALIBRATION_PREFIX
from itbench_stimuli.render import (
    blank_cups,
    calibration_objects,
    categories,
    cups,
    face_paint,
    heads,
    household,
    people,
    toys,
)
from itbench_stimuli.render.renderer import CameraSetup, SceneRenderer
from itbench_stimuli.render.shapes import Part
from itbench_stimuli.source import Pixels


@dataclass(frozen=True)
class SplitScenes:
    """The scenes of one split. Both splits have the same camera setups and lighting."""

    objects: tuple[Callable[[], list[Part]], ...]
    categories: tuple[tuple[str, Callable[[np.random.Generator], list[Part]]], ...]
    cup_names: tuple[tuple[str, str], ...]
    cup_designs: tuple[blank_cups.CupDesign, ...]
    first_number: int
    """The number of the first object, head and blank cup."""
    seed: int
    """The heads' seed. The categories and the cups take the next two."""


TEST_SCENES = SplitScenes(
    (
        household.build_teapot,
        toys.build_duck,
        toys.build_lorry,
        household.build_armchair,
        household.build_boot,
        toys.build_elephant,
        household.build_camera,
        household.build_watering_can,
        toys.build_locomotive,
        household.build_telephone,
        toys.build_rabbit,
        toys.build_cottage,
        household.build_sewing_machine,
        toys.build_snail,
        household.build_coffee_grinder,
        toys.build_tugboat,
    ),
    (("beer-mug", categories.build_beer_mug), ("hat", categories.build_hat)),
    cups.NAMES,
    tuple(blank_cups.list_cup_designs(0)),
    first_number=1,
    seed=1,
)
CALIBRATION_SCENES = SplitScenes(
    (
        calibration_objects.build_alarm_clock,
        calibration_objects.build_pig,
        calibration_objects.build_tractor,
        calibration_objects.build_piano,
        calibration_objects.build_steam_iron,
        calibration_objects.build_owl,
        calibration_objects.build_toaster,
        calibration_objects.build_gramophone,
        calibration_objects.build_car,
        calibration_objects.build_kitchen_scales,
        calibration_objects.build_tortoise,
        calibration_objects.build_castle,
        calibration_objects.build_pram,
        calibration_objects.build_fish,
        calibration_objects.build_table_lamp,
        calibration_objects.build_robot,
    ),
    (("bottle", categories.build_bottle), ("saucepan", categories.build_saucepan)),
    cups.CALIBRATION_NAMES,
    tuple(blank_cups.list_cup_designs(1)),
    first_number=17,
    seed=4,
)
_TURNTABLE_SETUPS = [CameraSetup(view) for view in range(0, 360, 10)]
_LIGHTING_VIEW = 330
# The name faces view 0 and is hidden from 140 to 220 degrees.
_CUP_VIEWS = {20: True, 145: False, 205: False, 330: True}
_HELD_OUT_STEP = 10
# A darker cup has too little contrast with the background.
_CUP_GREY = 185


@dataclass(frozen=True)
class RenderedImage:
    """An image and its row of the set's index."""

    pixels: Pixels
    object: str
    label: str
    value: float | None = None
    lettered: bool | None = None
    held_out: bool | None = None


def _equalise_areas(
    renderers: Sequence[SceneRenderer], setups: Sequence[CameraSetup]
) -> list[tuple[SceneRenderer, float]]:
    """Pair each renderer with the largest zoom that gives equal mean areas without clipping."""
    zooms = [renderer.compute_max_zoom(setups) for renderer in renderers]
    areas = [
        renderer.measure_area(setups, zoom) for renderer, zoom in zip(renderers, zooms, strict=True)
    ]
    return [
        (renderer, zoom * (min(areas) / area) ** 0.5)
        for renderer, zoom, area in zip(renderers, zooms, areas, strict=True)
    ]


@cache
def _build_turntable_renderers(scenes: SplitScenes) -> list[tuple[SceneRenderer, float]]:
    return _equalise_areas([SceneRenderer(build()) for build in scenes.objects], _TURNTABLE_SETUPS)


def _render_objects(scenes: SplitScenes) -> Iterator[RenderedImage]:
    for number, (renderer, zoom) in enumerate(
        _build_turntable_renderers(scenes), scenes.first_number
    ):
        for setup in _TURNTABLE_SETUPS:
            yield RenderedImage(
                renderer.render_image(setup, zoom), str(number), f"{setup.view:03}", setup.view
            )


def _render_lighting(scenes: SplitScenes) -> Iterator[RenderedImage]:
    for number, (renderer, zoom) in enumerate(
        _build_turntable_renderers(scenes), scenes.first_number
    ):
        for light in range(-60, 61, 15):
            pixels = renderer.render_image(CameraSetup(_LIGHTING_VIEW, light=light), zoom)
            yield RenderedImage(pixels, str(number), f"light{light}", light)


def _render_heads(scenes: SplitScenes) -> Iterator[RenderedImage]:
    rng = np.random.default_rng(scenes.seed)
    for number, face in enumerate(people.sample_faces(16, rng), scenes.first_number):
        parts, glasses = heads.build_head(face), heads.build_glasses(face)
        without_glasses = SceneRenderer(parts)
        with_glasses = SceneRenderer(parts + glasses) if glasses else without_glasses
        for index in range(1, 11):
            renderer = with_glasses if index % 3 else without_glasses
            expression = people.sample_expression(face, rng)
            renderer.parts[0] = face_paint.paint_expression(face, expression, parts[0])
            setup = CameraSetup(*rng.uniform([-22, -9, -6, -30, 8], [22, 9, 6, 30, 35]))
            x, y, half_height, mean, backdrop = rng.uniform(
                [-0.04, -0.05, 1.02, 135, 40], [0.04, 0.05, 1.16, 160, 95]
            )
            pixels = renderer.render_portrait(setup, (x, y, 0.3), half_height, mean, backdrop)
            yield RenderedImage(pixels, str(number), f"{index:02}")


def _render_categories(scenes: SplitScenes) -> Iterator[RenderedImage]:
    rng = np.random.default_rng(scenes.seed + 1)
    for name, build in scenes.categories:
        for index in range(1, 81):
            renderer = SceneRenderer(categories.add_clutter(build(rng), rng))
            setup = CameraSetup(*rng.uniform([-10, 3, -15, -60, 15], [10, 40, 15, 60, 50]))
            zoom = renderer.compute_max_zoom([setup]) * rng.uniform(0.85, 1)
            yield RenderedImage(renderer.render_image(setup, zoom), name, f"{index:02}")


def _render_cups(scenes: SplitScenes) -> Iterator[RenderedImage]:
    rng = np.random.default_rng(scenes.seed + 2)
    views = [(view + step, view) for view in _CUP_VIEWS for step in (0, _HELD_OUT_STEP)]
    for number, names in enumerate(scenes.cup_names, scenes.first_number // 2 + 1):
        pair = [
            SceneRenderer(cups.build_cup(*cup))
            for cup in zip(cups.sample_vessel_pair(rng), names, strict=True)
        ]
        matched = _equalise_areas(pair, [CameraSetup(view) for view, _ in views])
        for letter, (renderer, zoom) in zip("ab", matched, strict=True):
            for view, trained in views:
                pixels = renderer.render_image(CameraSetup(view), zoom, _CUP_GREY)
                yield RenderedImage(
                    pixels,
                    f"{number}{letter}",
                    f"{view:03}",
                    view,
                    _CUP_VIEWS[trained],
                    view != trained,
                )


def _render_blank_cups(scenes: SplitScenes) -> Iterator[RenderedImage]:
    setups = [CameraSetup(22.5 * step, elevation=8) for step in range(16)]
    renderers = [SceneRenderer(blank_cups.build_blank_cup(d)) for d in scenes.cup_designs]
    for number, (renderer, zoom) in enumerate(
        _equalise_areas(renderers, setups), scenes.first_number
    ):
        for setup in setups:
            pixels = renderer.render_image(setup, zoom, _CUP_GREY)
            yield RenderedImage(pixels, str(number), f"{setup.view:03.0f}", setup.view)


_RENDER_FUNCTIONS = {
    "objects": _render_objects,
    "lighting": _render_lighting,
    "heads": _render_heads,
    "categories": _render_categories,
    "cups": _render_cups,
    "blank-cups": _render_blank_cups,
}
SETS: dict[str, Callable[[], Iterator[RenderedImage]]] = {
    prefix + name: partial(render_set, scenes)
    for prefix, scenes in (("", TEST_SCENES), (CALIBRATION_PREFIX, CALIBRATION_SCENES))
    for name, render_set in _RENDER_FUNCTIONS.items()
}
