"""What the paper's conclusion rests on: raw rates, bins, the trace, and sizes and widths."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from itbench.defaults import BASELINES
from itbench.measures.intervals import Estimate
from itbench.replication import cells, plans
from itbench.replication.plans import CATEGORIES, CUPS, FACES, HMAX, VIEWS, VISNET
from itbench.replication.population import Measure, PaperPopulations, Population
from itbench.results.stored_run import StoredRun


@dataclass(frozen=True)
class Comparison:
    """A table with a row for each population and a column for each score."""

    title: str
    explanation: str
    conditions: Sequence[str]
    rows: Sequence[Population]
    columns: Mapping[str, Measure]


ACCURACIES: dict[str, Measure] = {
    "Associator, raw": lambda p: p.estimate_accuracy(VIEWS, "paper_associator"),
    "Associator, standardised": lambda p: p.estimate_accuracy(VIEWS, "associator"),
    "One view": lambda p: p.estimate_accuracy(VIEWS, "one_view"),
}


def _estimate_raw_cosine(population: Population) -> Estimate:
    return population.estimate_stored(VIEWS, "paper_between_similarity", "train")


def build_comparisons(run: StoredRun) -> list[Comparison]:
    return [
        compare_standardisation(run),
        _compare_binning(run),
        _compare_readouts(run),
        compare_learning_rules(run),
        compare_widths(run),
    ]


def _list_populations(run: StoredRun) -> list[Population]:
    models = PaperPopulations.from_run(run)
    family = [
        Population(run, f"{model} {layer}", model, layer)
        for model in _filter_present(run, HMAX, *plans.CROSS_CHECKS)
        for layer in run.metadata.models[model].it_layers
    ]
    baselines = [Population.from_top_layer(run, name, name) for name in BASELINES]
    return [Population.from_top_layer(run, VISNET, VISNET), *family, *baselines, models.noise]


def _filter_present(run: StoredRun, *models: str) -> Iterator[str]:
    return (model for model in models if model in run.metadata.models)


def compare_standardisation(run: StoredRun) -> Comparison:
    return Comparison(
        "Does HMAX still fail once its units are standardised?",
        "Held-out views, after training on 9. Raw is the paper's procedure; the rest are the "
        "default one, which standardises each cell. One view trains the associator on a single "
        "image of each object.",
        [VIEWS],
        _list_populations(run),
        {
            **ACCURACIES,
            "Single-cell bits": lambda p: p.estimate_bits(VIEWS, "single_cell_bits"),
            "Cosine between objects, raw": _estimate_raw_cosine,
            "The same, standardised": lambda p: p.estimate_stored(VIEWS, "between_similarity"),
        },
    )


def _compare_binning(run: StoredRun) -> Comparison:
    models, common = PaperPopulations.from_run(run), cells.compute_common_bin_bits
    own = partial(cells.compute_best_cell_bits, count=5)
    return Comparison(
        "How much do the single-cell figures owe to the bins?",
        "Bits of the best five cells, by the paper's procedure. We do not know how it binned "
        "rates. The claims use bins over each cell's own range; common bins span the layer's.",
        [CATEGORIES, VIEWS],
        [models.visnet, models.c2, models.vtu, models.noise],
        {
            "Categories, own bins": lambda p: p.estimate_measure(CATEGORIES, own),
            "Categories, common bins": lambda p: p.estimate_measure(CATEGORIES, common),
            "Views, own bins": lambda p: p.estimate_bits(VIEWS, "paper_best_five_bits", "train"),
            "Views, common bins": lambda p: p.estimate_measure(VIEWS, common),
        },
    )


def _compare_readouts(run: StoredRun) -> Comparison:
    def estimate_readout(condition: str, population: Population) -> Estimate:
        name = "least_squares" if population.layer == "VTU" else "svm"
        return population.estimate_accuracy(condition, f"paper_{name}")

    experiments = {"Categories": CATEGORIES, "Views": VIEWS, "Faces": FACES, "Cups": CUPS}
    return Comparison(
        "The paper's classifiers",
        "Held-out accuracy from all of a layer's raw rates: least squares on view-tuned units, "
        "and a linear SVM on any other layer.",
        list(experiments.values()),
        _list_populations(run),
        {name: partial(estimate_readout, condition) for name, condition in experiments.items()},
    )


def compare_learning_rules(run: StoredRun) -> Comparison:
    controls = [
        Population.from_top_layer(run, name, VISNET, name) for name in ("untrained", "shuffled")
    ]
    trained, *variants = (
        Population.from_top_layer(run, name, name)
        for name in _filter_present(run, VISNET, *plans.VISNET_VARIANTS)
    )
    return Comparison(
        "How much of VisNet's result is the trace, and how much its size?",
        "Held-out views, after training on 9. Shuffled is VisNet trained on the same images, in "
        "episodes that mix the objects. Bits and cosine are the paper's, on the training views.",
        [VIEWS],
        [trained, *controls, *variants],
        {
            **ACCURACIES,
            "Bits of the best five cells": lambda p: p.estimate_bits(
                VIEWS, "paper_best_five_bits", "train"
            ),
            "Cosine between objects, raw": _estimate_raw_cosine,
        },
    )


def compare_widths(run: StoredRun) -> Comparison:
    width = {
        model: run.metadata.models[model].parameters["vtu_width"]
        for model in _filter_present(run, HMAX, *plans.VTU_VARIANTS)
    }
    return Comparison(
        "How much do the view-tuned units owe to their width?",
        "We have no width from the paper. Every figure is by its procedure, and the claims use "
        f"{width[HMAX]:g}.",
        [VIEWS, FACES, CUPS],
        [
            Population(run, f"vtu_width={width[model]:g}", model, "VTU")
            for model in sorted(width, key=width.__getitem__)
        ],
        {
            "Associator on held-out views": ACCURACIES["Associator, raw"],
            "Cosine between objects (2h)": _estimate_raw_cosine,
            "Rate kept when scrambled (3b)": lambda p: p.estimate_measure(
                FACES, cells.compute_rate_kept
            ),
            "Associator on cups (4b)": lambda p: p.estimate_accuracy(
                CUPS, "paper_associator", "train"
            ),
        },
    )
