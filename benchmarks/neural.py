"""Time predictivity and the RSA bootstrap beside their peers, in CPU seconds on one thread.

python benchmarks/neural.py [--large]
"""

import argparse
import resource
import time

import numpy as np
from baselines import measure_cpu_seconds
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.pipeline import Pipeline, make_pipeline
from threadpoolctl import threadpool_limits

import itbench
from itbench.measures.arrays import FloatArray
from itbench.measures.correlation import correlate_columns
from itbench.measures.regression import FOLD_COUNT, assign_folds
from itbench.measures.rsa import bootstrap_rsa, compute_dissimilarities

NEURON_COUNT = 168
RESAMPLE_COUNT = 1000


def generate_data(image_count: int, unit_count: int) -> tuple[FloatArray, FloatArray]:
    """Return features and rates that share 64 latent factors, each with independent noise."""
    rng = np.random.default_rng(0)
    factors = rng.standard_normal((image_count, 64), np.float32) / np.arange(1, 65) ** 0.5
    features = rng.standard_normal((image_count, unit_count), np.float32)
    for start in range(0, unit_count, 4096):
        block = features[:, start : start + 4096]
        block += factors @ rng.standard_normal((64, block.shape[1]))
        np.maximum(block, 0, out=block)
    rates = factors @ rng.standard_normal((64, NEURON_COUNT))
    return features, rates + 3.5 * rng.standard_normal(rates.shape)


def score_peer(regression: Pipeline, features: FloatArray, rates: FloatArray) -> float:
    folds = PredefinedSplit(assign_folds(np.arange(len(rates)), FOLD_COUNT, seed=0))
    predictions = cross_val_predict(regression, features, rates, cv=folds)
    return float(np.median(correlate_columns(predictions, rates)))


def compare_predictivity(image_count: int, unit_count: int) -> None:
    features, rates = generate_data(image_count, unit_count)
    pls = make_pipeline(PLSRegression(25, scale=False))
    functions = {
        "itbench ridge": lambda: itbench.compute_predictivity(features, rates).value,
        "itbench PLS": lambda: itbench.compute_predictivity(features, rates, method="pls").value,
        "PCA in each fold + PLS": lambda: score_peer(make_pipeline(PCA(), pls), features, rates),
        "PCA of all images + PLS": lambda: score_peer(pls, PCA().fit_transform(features), rates),
    }
    print(f"Predictivity: {image_count} images x {unit_count} units x {NEURON_COUNT} neurons")
    seconds = {name: measure_cpu_seconds(function, 2) for name, function in functions.items()}
    for name, function in functions.items():
        ratio = seconds[name] / seconds["itbench ridge"]
        print(f"  {name:<24}{seconds[name]:7.3f} s{ratio:6.1f}x  r = {function():.3f}")


def compare_rsa(image_count: int) -> None:
    import rsatoolbox

    model, neural = (compute_dissimilarities(x)[None] for x in generate_data(image_count, 512))
    seconds = measure_cpu_seconds(
        lambda: bootstrap_rsa(model, neural, np.arange(image_count), RESAMPLE_COUNT)
    )
    peer_seconds = measure_cpu_seconds(
        lambda: rsatoolbox.inference.eval_bootstrap_pattern(
            rsatoolbox.model.ModelFixed("model", model[0]),
            rsatoolbox.rdm.RDMs(neural),
            method="rho-a",
            N=RESAMPLE_COUNT,
            boot_noise_ceil=False,
        ),
        repeats=2,
    )
    print(
        f"RSA bootstrap, {image_count} images: {seconds:.3f} s; rsatoolbox {peer_seconds:.2f} s, "
        f"{peer_seconds / seconds:.0f}x"
    )


def measure_large_inputs() -> None:
    features, rates = generate_data(3200, 200_000)
    functions = {
        "Predictivity, 3200 x 200000": lambda: itbench.compute_predictivity(features, rates),
        "RSA, 3200 x 200000": lambda: itbench.compute_rsa(features, rates),
        "RSA, 640 x 4096": lambda: itbench.compute_rsa(features[:640, :4096], rates[:640]),
    }
    for name, function in functions.items():
        start = time.process_time()
        result = function()
        seconds = time.process_time() - start
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
        print(f"{name}: {seconds:.1f} s, r = {result.value:.3f}; peak so far {peak:.2f} GiB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--large", action="store_true", help="time 3,200 images x 200,000 units")
    if parser.parse_args().large:
        measure_large_inputs()
    else:
        compare_predictivity(640, 4096)
        compare_predictivity(100, 4096)
        compare_rsa(92)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
