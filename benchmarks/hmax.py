"""Time each HMAX model on one thread, from 256 x 256 pixels through `respond`."""

import numpy as np
from baselines import REFERENCE_GFLOPS, measure_cpu_seconds, measure_matmul_gflops
from threadpoolctl import threadpool_limits

import itbench
import itbench_hmax
from itbench_hmax.front_end import get_cached_c1
from itbench_hmax.model import generate_textures

# Measured on the reference machine: seconds per image for Jim Mutch's C++ kernels (CNS hmax
# package, revision 10) with the same settings, and multiply-adds per image in S1, S2 and S3.
MUTCH = {
    "hmax": (0.241, 76e6),
    "hmax-base": (0.326, 463e6),
    "hmax-three-level": (4.46, 2.9e9),
}
TARGET_SPEEDUP, BASE_TARGET_SPEEDUP = 20, 30


def measure_seconds_per_image(spec: itbench.ModelSpec) -> tuple[float, float, float]:
    """Return the seconds per image for training, a batched response and a single response.

    The textures fill the frame and differ from the training images, and C1's cache is cleared.
    """
    pixels = generate_textures(32)
    training_images, test_images = itbench.as_images(pixels[::2]), itbench.as_images(pixels[1::2])
    experience = itbench.Experience(training_images, [np.arange(len(training_images))])
    models = []

    def respond(images) -> None:
        get_cached_c1.cache_clear()
        models[-1].respond(images)

    def train() -> None:
        get_cached_c1.cache_clear()
        models.append(spec.create(seed=0, **spec.parameters))
        models[-1].train(experience)
        models[-1].respond(training_images[:1])  # completes the deferred view-tuned units

    return (
        measure_cpu_seconds(train, repeats=1) / len(training_images),
        measure_cpu_seconds(lambda: respond(test_images), repeats=3) / len(test_images),
        measure_cpu_seconds(lambda: respond(test_images[:1])),
    )


def main() -> None:
    gflops = measure_matmul_gflops()
    print(f"float32 matrix product: {gflops:.0f} GFLOP/s. Times are ms per image.")
    print(f"Mutch's times are scaled from {REFERENCE_GFLOPS:.0f} GFLOP/s.")
    print(f"Target: a ratio of {TARGET_SPEEDUP}, and of {BASE_TARGET_SPEEDUP} for hmax-base.")
    titles = "train", "respond", "alone", "Mutch", "ratio", "of peak"
    print(f"{'model':<17}" + "".join(f"{title:>9}" for title in titles))
    for spec in itbench_hmax.itbench_models():
        train, respond, single_image = measure_seconds_per_image(spec)
        row = f"{spec.name:<17}{train * 1e3:9.1f}{respond * 1e3:9.1f}{single_image * 1e3:9.1f}"
        if spec.name in MUTCH:
            recorded, multiply_adds = MUTCH[spec.name]
            mutch = recorded * REFERENCE_GFLOPS / gflops
            peak_fraction = 2 * multiply_adds / respond / (gflops * 1e9)
            row += f"{mutch * 1e3:9.0f}{mutch / respond:9.0f}{peak_fraction:9.0%}"
        print(row)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
