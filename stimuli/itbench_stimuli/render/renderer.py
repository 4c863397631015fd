"""Render a scene on a uniform background.

Mitsuba traces rays on fixed grids. There is no random sampling, so images have no noise.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import mitsuba as mi
import numpy as np
from scipy.optimize import brentq

from itbench_stimuli.images import GREY, SIZE
from itbench_stimuli.render.shapes import Array, Part, Point, make_rotation_matrix
from itbench_stimuli.source import Pixels

mi.set_variant("llvm_ad_mono")

_CAMERA_DISTANCE = 7.0  # in radii of the scene
_MAX_FRAME_FRACTION = 0.97
_SHADOW_RAY_OFFSET = 0.004  # along the normal, to prevent self-shadowing
_AMBIENT_RAY_COUNT = 96
_METERING_RADIUS = 0.55  # in half-heights of a portrait
_PORTRAIT_SHAPE = (112, 92)  # that of ORL's photographs


@dataclass(frozen=True)
class CameraSetup:
    """Camera and light angles, in degrees. The light's angles are relative to the camera."""

    view: float = 0
    elevation: float = 18
    roll: float = 0
    light: float = -30
    """The light's azimuth; positive is to the camera's right."""
    light_elevation: float = 30

    @property
    def axes(self) -> Array:
        """Columns: the camera's right, up and back."""
        return make_rotation_matrix(-self.elevation, -self.view) @ make_rotation_matrix(z=self.roll)


class SceneRenderer:
    """A renderer for one scene, which is centred and scaled to unit radius."""

    def __init__(self, parts: Sequence[Part]) -> None:
        self.parts = list(parts)
        """A part may be replaced by one that differs only in its paint."""
        points = np.concatenate([part.points.reshape(-1, 3) for part in parts])
        self._centre = (points.min(axis=0) + points.max(axis=0)) / 2
        self._radius = np.linalg.norm(points - self._centre, axis=1).max()
        self._points = (points - self._centre) / self._radius
        sizes = [part.points[..., 0].size for part in parts]
        self._part_indices = np.repeat(np.arange(len(parts)), sizes)
        starts = np.cumsum([0, *sizes[:-1]])
        self._faces = np.concatenate(
            [_triangulate_part(p) + s for p, s in zip(parts, starts, strict=True)]
        )

        mesh = mi.Mesh("scene", len(points), len(self._faces))
        buffers = mi.traverse(mesh)
        buffers["vertex_positions"] = self._points.astype(np.float32).ravel()
        buffers["faces"] = self._faces.astype(np.uint32).ravel()
        buffers.update()
        self._scene = mi.load_dict({"type": "scene", "mesh": mesh})

        normals = np.concatenate([_compute_normals(part) for part in parts])
        rest_points = np.concatenate([part.rest_points.reshape(-1, 3) for part in parts])
        columns = [
            self._points,
            normals,
            rest_points,
            self._compute_ambient_light(normals)[:, None],
        ]
        self._vertices = np.hstack(columns).astype(np.float32)

    def compute_max_zoom(self, setups: Sequence[CameraSetup]) -> float:
        """Return the largest zoom at which the scene fits the frame in all `setups`."""
        extent = 0.0
        for setup in setups:
            camera_points = self._points @ setup.axes
            extent = max(
                extent,
                np.abs(camera_points[:, :2] / (_CAMERA_DISTANCE - camera_points[:, 2:])).max(),
            )
        return _MAX_FRAME_FRACTION / extent

    def measure_area(self, setups: Sequence[CameraSetup], zoom: float) -> float:
        """Return the mean fraction of the frame that the scene covers."""
        grid = _make_image_grid(SIZE // 2, SIZE // 2) / zoom
        return float(np.mean([self._trace_camera_rays(setup, grid)[0].mean() for setup in setups]))

    def render_image(self, setup: CameraSetup, zoom: float, mean: float = 150) -> Pixels:
        """Render with four rays per pixel, exposed to a mean foreground level of `mean`."""
        grid = _make_image_grid(2 * SIZE, 2 * SIZE) / zoom
        hit, radiance = self._compute_radiance(setup, grid)
        return _compose_image(hit, _apply_exposure(radiance, radiance[::7], mean), GREY, len(grid))

    def render_portrait(
        self, setup: CameraSetup, target: Point, half_height: float, mean: float, backdrop: float
    ) -> Pixels:
        """Render a `_PORTRAIT_SHAPE` image centred on `target`, on the grey level `backdrop`.

        `target` and the frame's `half_height` are in the coordinates of the parts. The centre of
        the frame is exposed to the level `mean`.
        """
        position = (np.asarray(target) - self._centre) / self._radius @ setup.axes
        frame = _make_image_grid(*(2 * side for side in _PORTRAIT_SHAPE))
        grid = (frame * half_height / self._radius + position[:2]) / (
            _CAMERA_DISTANCE - position[2]
        )
        hit, radiance = self._compute_radiance(setup, grid)
        is_metered = np.linalg.norm(frame, axis=-1).ravel()[hit] < _METERING_RADIUS
        levels = _apply_exposure(radiance, radiance[is_metered], mean)
        return _compose_image(hit, levels, backdrop, len(grid))

    def _compute_radiance(self, setup: CameraSetup, grid: Array) -> tuple[Array, Array]:
        """Return which rays of `grid` hit the scene, and the radiance along those that do."""
        hit, faces, weights, view_directions = self._trace_camera_rays(setup, grid)
        surface = np.einsum("nc,ncv->nv", weights, self._vertices[faces])
        points, normals, rest_points, ambient_light = np.split(surface, [3, 6, 9], axis=1)
        normals = _normalise_vectors(normals)
        albedo = np.empty(len(points))
        part_indices = self._part_indices[faces[:, 0]]
        for index, part in enumerate(self.parts):
            albedo[part_indices == index] = part.compute_albedo(rest_points[part_indices == index])

        direct_light = np.zeros(len(points))
        # Four light directions approximate an area light, for soft shadows.
        for right, up in ((-4, -2), (-2, 4), (2, -4), (4, 2)):
            light_direction = (
                setup.axes
                @ make_rotation_matrix(-setup.light_elevation - up, setup.light + right)[:, 2]
            )
            direct_light += self._compute_irradiance(points, normals, light_direction) / 4
        light_direction = (
            setup.axes @ make_rotation_matrix(-setup.light_elevation, setup.light)[:, 2]
        )
        specular = (normals * _normalise_vectors(light_direction + view_directions)).sum(
            axis=1
        ).clip(0) ** 40
        radiance = (
            albedo * (direct_light + 0.45 * ambient_light[:, 0] + 0.02)
            + 0.12 * specular * direct_light
        )
        return hit, radiance

    def _trace_camera_rays(
        self, setup: CameraSetup, grid: Array
    ) -> tuple[Array, Array, Array, Array]:
        """Return the hit mask, and each hit's triangle, barycentric weights and view direction."""
        right, up = np.moveaxis(grid, -1, 0)
        rays = _normalise_vectors(
            np.stack([right, up, -np.ones_like(up)], axis=-1).reshape(-1, 3) @ setup.axes.T
        )
        intersections = self._scene.ray_intersect_preliminary(
            _make_rays(setup.axes[:, 2] * _CAMERA_DISTANCE, rays)
        )
        hit = np.isfinite(intersections.t.numpy())
        u, v = intersections.prim_uv.numpy()[:, hit]
        faces = self._faces[intersections.prim_index.numpy()[hit]]
        return hit, faces, np.stack([1 - u - v, u, v], axis=1), -rays[hit]

    def _compute_irradiance(self, points: Array, normals: Array, light_direction: Array) -> Array:
        """Return Lambertian irradiance from one direction, or 0 in shadow."""
        cosine = np.asarray((normals @ light_direction).clip(0))
        if (facing := cosine > 0).any():
            origins = points[facing] + _SHADOW_RAY_OFFSET * normals[facing]
            cosine[facing] *= ~self._scene.ray_test(_make_rays(origins, light_direction)).numpy()
        return cosine

    def _compute_ambient_light(self, normals: Array) -> Array:
        """Return each vertex's irradiance from an environment that is brightest overhead."""
        steps = np.arange(_AMBIENT_RAY_COUNT) + 0.5
        height, azimuths = 1 - 2 * steps / _AMBIENT_RAY_COUNT, np.pi * (1 + 5**0.5) * steps
        radius = np.sqrt(1 - height**2)
        spiral = np.stack([radius * np.cos(azimuths), height, radius * np.sin(azimuths)], axis=1)
        light = [
            self._compute_irradiance(self._points, normals, d) * (1 + 0.5 * d[1]) for d in spiral
        ]
        return np.asarray(4 * np.mean(light, axis=0))


def _make_image_grid(row_count: int, column_count: int) -> Array:
    """Return the (right, up) coordinates of pixel centres, in an image of half-height 1."""
    right, down = ((2 * np.arange(n) + 1 - n) / row_count for n in (column_count, row_count))
    return np.stack(np.meshgrid(right, -down), axis=-1)


def _compose_image(hit: Array, levels: Array, background: float, ray_row_count: int) -> Pixels:
    """Return the mean of each 2 x 2 rays: `levels` where they `hit`, and else `background`."""
    image = np.full(hit.shape, float(background))
    image[hit] = levels
    blocks = image.reshape(ray_row_count // 2, 2, -1, 2)
    return np.asarray(np.rint(blocks.mean(axis=(1, 3))), np.uint8)


def _apply_exposure(radiance: Array, metered: Array, mean: float) -> Array:
    """Map `radiance` to grey levels by a saturating tone curve that gives `metered` this `mean`."""

    def apply_tone_curve(gain: float, light: Array) -> Array:
        return np.asarray(255 * np.tanh(gain * light) ** 0.7)

    gain = brentq(lambda gain: apply_tone_curve(gain, metered).mean() - mean, 1e-2, 1e3)
    return apply_tone_curve(gain, radiance)


def _make_rays(origins: Array, directions: Array) -> object:
    # Converting a 2-D array embeds its length in the kernel, which is then compiled for each call.
    starts, ray_directions = (
        map(mi.Float, np.ascontiguousarray(values.T, np.float32))
        for values in np.broadcast_arrays(origins, directions)
    )
    return mi.Ray3f(mi.Point3f(*starts), mi.Vector3f(*ray_directions))


def _normalise_vectors(vectors: Array) -> Array:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-20))


def _triangulate_part(part: Part) -> Array:
    grid = np.arange(part.points[..., 0].size).reshape(part.points.shape[:2])
    a, b, c, d = grid[:-1, :-1], grid[:-1, 1:], grid[1:, 1:], grid[1:, :-1]
    return np.stack([a, b, c, a, c, d], axis=-1).reshape(-1, 3)


def _compute_normals(part: Part) -> Array:
    """Return unit normals, oriented so that the part's signed volume is positive."""
    wrapped = np.concatenate([part.points[:, -2:-1], part.points, part.points[:, 1:2]], axis=1)
    normals = np.cross(np.gradient(part.points, axis=0), wrapped[:, 2:] - wrapped[:, :-2])
    volume = (normals * (part.points - part.points.mean(axis=(0, 1)))).sum()
    return _normalise_vectors(np.sign(volume) * normals).reshape(-1, 3)
