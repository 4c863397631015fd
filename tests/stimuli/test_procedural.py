import pickle
import subprocess
import sys
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from itbench import InputError, Pretraining
from itbench_stimuli import place
from itbench_stimuli.procedural import Motion, ProceduralSequence
from itbench_stimuli.procedural.objects import ELLIPSOID_PROFILE, PART_DTYPE, sample_object
from itbench_stimuli.procedural.poses import Pose, sample_poses
from itbench_stimuli.procedural.rendering import render_object


def render_frame(parts, pose, elevation=0, background=128):
    frames = np.full((1, 256, 256), background, np.uint8)
    render_object(parts, [pose], elevation, frames)
    return frames[0]


def render_coverage(parts, pose, elevation=0):
    white, black = (render_frame(parts, pose, elevation, level) for level in (255, 0))
    return 1 - (white - black) / 255


def trace_reference(parts, pose, elevation, rows, columns):
    """Return the level along each ray (NaN if it misses), by ray marching and bisection."""
    from scipy.spatial.transform import Rotation

    view = Rotation.from_euler("yxz", [pose.yaw, elevation, pose.roll], degrees=True).as_matrix()
    pixel_size = 1 / (128 * pose.scale)
    right, up = (columns - 127.5 - pose.dx) * pixel_size, (127.5 + pose.dy - rows) * pixel_size

    def compute_local_points(part, height):
        points = np.stack(np.broadcast_arrays(right, up, height), axis=-1) @ view
        return (points - part["center"]) @ part["rotation"] / part["half_size"]

    def evaluate_implicit(part, local):
        x, y, z = np.moveaxis(local, -1, 0)
        if part["is_box"]:
            return np.maximum(np.maximum(abs(x), abs(y)), abs(z)) - 1
        return np.maximum(abs(y) - 1, x**2 + z**2 - np.polyval(part["profile"][::-1], y))

    def evaluate_parts(height):
        return np.array([evaluate_implicit(p, compute_local_points(p, height)) for p in parts])

    heights = np.linspace(3, -3, 601)
    inside = evaluate_parts(heights[:, None]).min(axis=0) < 0
    height, step = heights[inside.argmax(axis=0)], 0.01
    for _ in range(25):
        step /= 2
        height = np.where(evaluate_parts(height + step).min(axis=0) < 0, height + step, height)

    azimuth, light_elevation = np.radians([pose.light_azimuth, 30])
    light = np.array([np.sin(azimuth), np.tan(light_elevation), np.cos(azimuth)])
    light /= np.linalg.norm(light)
    halfway = light + np.array([0, 0, 1])
    halfway /= np.linalg.norm(halfway)
    levels = []
    for part in parts:
        local = compute_local_points(part, height)
        gradient = [
            evaluate_implicit(part, local + delta) - evaluate_implicit(part, local - delta)
            for delta in 1e-6 * np.eye(3)
        ]
        normal = np.transpose(gradient) / part["half_size"] @ part["rotation"].T @ view.T
        normal /= np.linalg.norm(normal, axis=1, keepdims=True)
        phase = (local @ part["waves"][:, :3].T + part["waves"][:, 3]) % 1 - 0.5
        total = 16 * phase * (0.5 - abs(phase)) @ part["waves"][:, 4] - part["threshold"]
        pattern = np.clip(0.5 + total / (1.5 * part["pattern_gradient"] * pixel_size), 0, 1)
        distance = np.minimum(local[:, 1] - part["band"][0], part["band"][1] - local[:, 1])
        in_band = np.clip(0.5 + distance * part["half_size"][1] / pixel_size, 0, 1)
        base, first, second = part["albedos"]
        albedo = (1 - in_band) * base + in_band * ((1 - pattern) * first + pattern * second)
        radiance = albedo * (0.42 + 0.68 * (normal @ light).clip(0))
        radiance += part["gloss"] * (normal @ halfway).clip(0) ** 32
        levels.append(128 + pose.contrast * (255 * radiance.clip(0, 1) - 128))
    nearest = np.choose(evaluate_parts(height).argmin(axis=0), levels)
    return np.where(inside.any(axis=0), nearest, np.nan)


@pytest.mark.integration
@given(st.integers(0, 10**6))
def test_ray_caster_matches_reference_equations(seed):
    rng = np.random.default_rng(seed)
    parts, pose = sample_object(rng), sample_poses(rng, Motion.JUMPS)[0]
    offsets = rng.uniform(-110, 110, (2, 200)) * pose.scale + [[pose.dy], [pose.dx]]
    rows, columns = (128 + offsets).astype(int).clip(0, 255)
    expected = trace_reference(parts, pose, 15, rows, columns)
    actual = render_frame(parts, pose, 15, background=0)[rows, columns]
    # Pixels on an edge are supersampled, so they differ from a single ray.
    matches = abs(actual - np.nan_to_num(expected)) <= 0.51
    assert matches.mean() > 0.85
    assert matches[np.isfinite(expected)].mean() > 0.5


def test_sphere_outline_matches_analytic_coverage():
    sphere = np.zeros(1, PART_DTYPE)
    sphere["rotation"], sphere["profile"] = np.eye(3), ELLIPSOID_PROFILE
    sphere["half_size"] = sphere["pattern_gradient"] = 1
    coverage = render_coverage(sphere, Pose(dx=10.3, dy=-20.6, scale=0.5))
    rows, columns = np.indices(coverage.shape) - 127.5
    expected = np.clip(64.5 - np.hypot(rows + 20.6, columns - 10.3), 0, 1)
    assert abs(coverage - expected).max() < 0.2
    assert coverage.sum() == pytest.approx(np.pi * 64**2, rel=0.001)


def test_pose_conventions_match_place():
    parts = sample_object(np.random.default_rng(3))
    mask = np.rint(128 + 127 * render_coverage(parts, Pose(scale=0.8))).astype(np.uint8)
    expected = (place(mask, dx=20, dy=-30, scale=0.5, degrees=40) - 128.0) / 127
    actual = render_coverage(parts, Pose(dx=20, dy=-30, scale=0.4, roll=40))
    assert abs(actual - expected).sum() < 0.02 * expected.sum()


@pytest.mark.integration
def test_objects_are_connected_and_fill_the_frame_at_scale_one():
    for seed in range(60):
        parts = sample_object(np.random.default_rng(seed))
        labels, region_count = ndimage.label(render_coverage(parts, Pose()) > 0, np.ones((3, 3)))
        assert 1 <= len(parts) <= 5
        assert region_count == 1
        assert max(side.stop - side.start for side in ndimage.find_objects(labels)[0]) > 190


@pytest.mark.parametrize("motion", Motion)
def test_poses_cover_every_condition(motion):
    rng = np.random.default_rng(0)
    poses = np.array([sample_poses(rng, motion) for _ in range(1024)])
    values = dict(zip(Pose._fields, poses.T, strict=True))
    required_ranges = {
        "yaw": (-40, 40),
        "roll": (-45, 45),
        "dx": (-32, 32),
        "dy": (-32, 32),
        "scale": (0.5 * 2**-0.5, 1),
        "contrast": (0.25, 1),
        "light_azimuth": (-60, 60),
    }
    for name, (low, high) in required_ranges.items():
        assert (values[name] <= low).mean() > 0.005 < (values[name] >= high).mean()
    assert (abs(np.log2(values["scale"] / 0.5)) <= 0.5).mean() > 0.75
    correlation = np.corrcoef(values["dx"][:-1].ravel(), values["dx"][1:].ravel())[0, 1]
    assert correlation == pytest.approx(0.96 if motion == Motion.SMOOTH else 0, abs=0.04)


@pytest.mark.integration
@given(st.integers(0, 3), st.integers(0, 2), st.integers(0, 2**40), st.sampled_from(Motion))
def test_episode_is_independent_of_prefix_and_chunk(start, count, seed, motion):
    expected = ProceduralSequence(5, motion, seed).read_episodes(0, 5)
    frames = ProceduralSequence(10**9, motion, seed).read_episodes(start, start + count)
    assert np.array_equal(frames, expected[6 * start : 6 * (start + count)])


@pytest.mark.integration
def test_unpickled_sequence_gives_identical_frames_in_another_process():
    sequence = ProceduralSequence(6144, "smooth", 5)
    expected = zlib.crc32(sequence.read_episodes(6000, 6004))
    program = (
        "import pickle, sys, zlib;"
        "print(zlib.crc32(pickle.load(sys.stdin.buffer).read_episodes(6000, 6004)))"
    )
    pickled = pickle.dumps(sequence)
    assert len(pickled) < 300
    assert int(subprocess.check_output([sys.executable, "-c", program], input=pickled)) == expected


def test_frames_match_generator_version():
    """If this fails, increment GENERATOR_VERSION and update the values, or caches become stale."""
    frames = ProceduralSequence(1024).read_episodes(0, 6)
    assert frames.dtype == np.uint8
    means = frames[:, 96:160, 96:160].reshape(6, -1).mean(axis=1)
    assert means == pytest.approx([143.135, 90.81, 130.191, 88.371, 119.855, 105.818], abs=0.005)


@pytest.mark.integration
def test_three_frames_in_four_have_a_noise_background():
    frames = ProceduralSequence(1024).read_episodes(0, 40)
    assert (frames[:, :4, :4] != 128).any(axis=(1, 2)).mean() == pytest.approx(0.75, abs=0.08)


def test_digest_depends_on_every_parameter():
    arguments = [(8, "jumps", 0), (9, "jumps", 0), (8, "smooth", 0), (8, "jumps", 1)]
    digests = [ProceduralSequence(*values).compute_digest() for values in arguments]
    assert len(set(digests)) == 4
    assert ProceduralSequence(8, Motion.JUMPS).compute_digest() == digests[0]


@pytest.mark.parametrize(("name", "value"), [("objects", 0), ("objects", 2.5), ("motion", "x")])
def test_invalid_parameter_is_rejected(name, value):
    with pytest.raises(InputError, match=name):
        Pretraining(**{name: value})


def test_range_outside_the_prefix_is_rejected():
    with pytest.raises(IndexError, match=r"3\.\.5 is outside 0\.\.4"):
        ProceduralSequence(4).read_episodes(3, 5)
