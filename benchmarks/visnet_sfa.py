"""Time `visnet-sfa`'s kernels, disable each of its mechanisms, and plot its learning curve.

python benchmarks/visnet_sfa.py --data DATA [--figure FILE.png]

DATA must hold `majaj-hong-640`. The pretraining frames pass through V1 once, for all variants.
"""

import argparse

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from baselines import measure_cpu_seconds
from threadpoolctl import threadpool_limits

import itbench
from itbench.conditions.selection import build_plan
from itbench.core.names import Control
from itbench.metrics.decoding import score_associator, score_one_view
from itbench_visnet.parameters import SFA_PRETRAINING_OBJECTS, SfaParameters
from itbench_visnet.sfa import kernels, v1

SEEDS = range(3)
NEURAL_DATASET = "majaj-hong-640"
READOUTS = {
    "combined": (score_one_view, "one_view_accuracy"),
    "cluttered": (score_associator, "associator_accuracy"),
    "novel-faces": (score_associator, "associator_accuracy"),
}
ABLATIONS = [
    *({name: 0} for name in ("v2_rate", "v2_trace", "v4_rate", "slow_rate")),
    {"fovea": 10_000},
    {"bypass": 0},
    {"v1_inhibition": 0},
]
OBJECT_COUNTS = [0, 192, 384, 768, 1536, SFA_PRETRAINING_OBJECTS, 2 * SFA_PRETRAINING_OBJECTS]


def compute_maps(pixels):
    return np.array([v1.compute_pooled_maps(image) for image in itbench.as_images(pixels).values])


def compute_te_rates(model, maps):
    inputs = v1.apply_channel_inhibition(maps, model.parameters.v1_inhibition)
    batches = np.array_split(inputs, len(inputs) // 16)
    return np.concatenate([model.compute_layers(batch)["TE"] for batch in batches])


def compute_accuracy(model, seed, condition, maps):
    """Return the protocol's normalised accuracy."""
    description = {**condition.description, "seed": seed}
    responses = itbench.Responses(compute_te_rates(model, maps), condition.table, description)
    compute, metric = READOUTS[condition.name]
    (value,) = (s.value for s in compute(responses) if s[:2] == ("held-out", metric))
    chance = 1 / len(value)
    return (value.mean() - chance) / (1 - chance)


def compute_scores(model, seed, tests):
    scores = {n: compute_accuracy(model, seed, *tests[n]) for n in READOUTS}
    condition, maps = tests[NEURAL_DATASET]
    rates, neurons = compute_te_rates(model, maps), condition.recordings["IT"].rates
    is_v6 = (condition.table.variation == "V6").to_numpy()
    for name, rows in {"IT": slice(None), "IT, V6": is_v6}.items():
        scores[name] = itbench.compute_predictivity(rates[rows], neurons[rows]).value
    return scores


def iter_trained_models(frames, schedule, seed, control, counts, **parameters):
    """Yield one model each time that it has seen one of `counts` objects."""
    model = itbench.create_model("visnet-sfa", seed=seed, **parameters)
    if 0 in counts:
        yield 0, model
    for call in schedule.iter_calls(seed, control):
        chunk = call.episode_range
        inputs = v1.apply_channel_inhibition(frames[chunk], model.parameters.v1_inhibition)
        model.train_on_v1(inputs, call.episodes)
        if chunk.stop in counts:
            yield chunk.stop, model
        if chunk.stop == max(counts):
            return


def plot_learning_curve(curve, path):
    figure, panel = plt.subplots(figsize=(5, 3.2), layout="constrained")
    for control, label in ((Control.NONE, "episodes in order"), (Control.SHUFFLED, "shuffled")):
        values = curve[curve.control == control].groupby("objects").combined
        panel.plot(values.mean(), "o-", label=label)
        panel.fill_between(values.mean().index, values.min(), values.max(), alpha=0.2)
    panel.set_xscale("symlog", linthresh=OBJECT_COUNTS[1], linscale=0.3)
    panel.set_xticks(OBJECT_COUNTS, [f"{count:,}" for count in OBJECT_COUNTS])
    panel.set(xlabel="Pretraining objects", ylabel="One-view accuracy on combined", ylim=0)
    panel.spines[["top", "right"]].set_visible(False)
    panel.legend(frameon=False)
    figure.savefig(path, dpi=130)


def print_kernel_times(maps):
    """Time one episode of V2 by the kernels, and by the same equations in NumPy."""
    inputs = v1.apply_channel_inhibition(maps[:6], SfaParameters.v1_inhibition)
    layer = itbench.create_model("visnet-sfa").v2
    origins, weights = layer.channels, layer.weights
    traces, one = np.ones((6, len(weights)), np.float32), np.float32(1)

    def run_kernels():
        rates = kernels.compute_column_rates(inputs, origins, weights, one, one)
        kernels.update_column_weights(inputs, origins, weights, rates, traces, one)

    def run_numpy():
        gathered = inputs[:, origins]
        drives = np.einsum("ksp,fksp->fkp", weights, gathered)
        mean, sd = drives.mean(axis=1, keepdims=True), drives.std(axis=1, keepdims=True)
        rates = (drives - mean - sd).clip(0) * (sd / (sd**2 + 1))
        updated = weights + np.einsum("fkp,fksp->ksp", rates + traces[..., None], gathered)
        return updated / np.linalg.norm(updated, axis=1, keepdims=True)

    fast, plain = (measure_cpu_seconds(function, 20) for function in (run_kernels, run_numpy))
    print(f"V2 episode: {fast * 1e3:.2f} ms, NumPy {plain * 1e3:.2f} ms: {plain / fast:.1f} times")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", required=True)
    parser.add_argument("--figure", default="learning-curve.png")
    arguments = parser.parse_args()
    plan = build_plan(conditions=[*READOUTS, NEURAL_DATASET], data=arguments.data)
    tests = {
        c.name: (c, compute_maps(np.array([c.images[key] for key in c.table.stimulus_id])))
        for c in plan.conditions[0]
    }
    print_kernel_times(tests["combined"][1])
    schedule = plan.pretraining.create_schedule(max(OBJECT_COUNTS))
    frames = {c.episode_range: compute_maps(schedule.load_frames(c)) for c in schedule.chunks}

    def collect_scores(control, counts, **parameters):
        return pd.DataFrame(
            {"control": control, "objects": count, **compute_scores(model, seed, tests)}
            for seed in SEEDS
            for count, model in iter_trained_models(
                frames, schedule, seed, control, counts, **parameters
            )
        )

    curve = pd.concat(collect_scores(c, OBJECT_COUNTS) for c in (Control.NONE, Control.SHUFFLED))
    print(curve.groupby(["control", "objects"]).mean().round(3).to_string())
    plot_learning_curve(curve, arguments.figure)
    for parameters in ABLATIONS:
        scores = collect_scores(Control.NONE, [SFA_PRETRAINING_OBJECTS], **parameters)
        print(parameters, scores.iloc[:, 2:].mean().round(3).to_dict())


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
