"""The paper's claims: for each, the figures that it printed and the orderings that it argues from.

Where the paper gives a range, its middle is used.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from itbench.core.evidence import UNMEASURED
from itbench.measures.intervals import Estimate
from itbench.replication import cells, plans
from itbench.replication.population import Measure, PaperPopulations, Population
from itbench.replication.status import Claim, Measurement

MAX_MODEST_ACCURACY = 0.9
"""The paper calls both models' accuracy on two classes modest: here, under this."""

HMAX_CLAIMS = ("1a", "1c", "1d", "1e", "2d", "2f", "2h", "3b", "4b")
"""The others are about VisNet."""

_HELD_OUT = {"train": "held-out", "scrambled-train": "scrambled"}


@dataclass(frozen=True)
class _Experiment:
    """Takes measurements in one condition: by the paper's procedure, held out, and of noise."""

    condition: str
    noise: Population

    @property
    def object_count(self) -> int:
        return self.noise.run.metadata.conditions[self.condition].object_count

    @property
    def chance(self) -> Measurement:
        return Measurement("chance", Estimate.from_constant(1 / self.object_count))

    def select_score(self, metric: str, probe: str = "held-out", bits: bool = False) -> Measure:
        estimate = Population.estimate_bits if bits else Population.estimate_stored
        return lambda population: estimate(population, self.condition, metric, probe)

    def wrap_measure(self, measure: Callable[..., float], *arguments: object) -> Measure:
        """`measure` takes a layer's responses, and then `arguments`."""
        return lambda p: p.estimate_measure(self.condition, lambda x: measure(x, *arguments))

    def take_measurement(
        self,
        population: Population,
        description: str,
        paper: Measure,
        default: Measure = lambda _: UNMEASURED,
        bits: bool = False,
    ) -> Measurement:
        scale = float(np.log2(self.object_count)) if bits else 1.0
        figures = paper(population), default(population).value, paper(self.noise).value
        return Measurement(f"{population.name}, {description}", *figures, scale)

    def measure_accuracy(
        self,
        population: Population,
        description: str,
        probe: str = "held-out",
        readout: str = "associator",
    ) -> Measurement:
        return self.take_measurement(
            population,
            description,
            lambda p: p.estimate_accuracy(self.condition, f"paper_{readout}", probe),
            lambda p: p.estimate_accuracy(self.condition, readout, _HELD_OUT.get(probe, probe)),
        )

    def measure_cell_bits(self, population: Population, five: bool) -> Measurement:
        """Experiment 1 picks and scores its cells on test images; the others, on training ones."""
        metric = "paper_best_five_bits" if five else "paper_single_cell_bits"
        paper = self.select_score(metric, "train", bits=True)
        if self.condition == plans.CATEGORIES:
            paper = self.wrap_measure(cells.compute_best_cell_bits, 5 if five else 1)
        description = "bits, best five" if five else "bits, best cell"
        default = self.select_score("single_cell_bits", bits=True)
        return self.take_measurement(population, description, paper, default, bits=True)

    def measure_decoded_bits(self, population: Population, probe: str) -> Measurement:
        paper = self.wrap_measure(cells.compute_decoded_bits, probe)
        default = self.wrap_measure(cells.compute_held_out_decoded_bits, _HELD_OUT[probe])
        return self.take_measurement(population, "bits decoded", paper, default, bits=True)

    def measure_cosine(self, population: Population, kind: str) -> Measurement:
        paper = self.select_score(f"paper_{kind}_similarity", "train")
        default = self.select_score(f"{kind}_similarity")
        return self.take_measurement(population, f"cosine {kind} objects", paper, default)


def evaluate_claims(models: PaperPopulations) -> list[Claim]:
    experiments = _evaluate_categories, _evaluate_views, _evaluate_faces, _evaluate_cups
    return [claim for evaluate_experiment in experiments for claim in evaluate_experiment(models)]


def _evaluate_categories(models: PaperPopulations) -> list[Claim]:
    visnet, c2, vtu = models.visnet, models.c2, models.vtu
    experiment = _Experiment(plans.CATEGORIES, models.noise)

    def estimate_svm_accuracy(prefix: str, population: Population) -> Estimate:
        names = plans.EXEMPLAR_CONDITIONS.values()
        curve = [population.estimate_accuracy(name, f"{prefix}svm") for name in names]
        return Estimate.combine(lambda *points: np.mean(points, axis=0), *curve)

    svms = [
        experiment.take_measurement(
            p, "SVM", partial(estimate_svm_accuracy, "paper_"), partial(estimate_svm_accuracy, "")
        )
        for p in (visnet, c2)
    ]
    difference = Measurement(
        "SVM, VisNet less C2",
        Estimate.combine(np.subtract, svms[0].ours, svms[1].ours),
        svms[0].held_out - svms[1].held_out,
        svms[0].noise - svms[1].ours.value,
    )
    modest = Measurement(f"{MAX_MODEST_ACCURACY}", Estimate.from_constant(MAX_MODEST_ACCURACY))
    five = {p: experiment.measure_cell_bits(p, five=True) for p in (visnet, c2, vtu)}
    rates = [
        experiment.take_measurement(
            c2, f"mean rate to class {i + 1}", experiment.wrap_measure(cells.compute_mean_rate, i)
        )
        for i in (0, 1)
    ]
    associators = [experiment.measure_accuracy(p, "associator") for p in (visnet, c2)]
    return [
        Claim(
            "1a",
            "With an SVM, the two models tell two classes apart about equally, and modestly",
            [(0, difference)],
            [*((svm, experiment.chance) for svm in svms), *((modest, svm) for svm in svms)],
        ),
        Claim(
            "1b",
            "Single VisNet cells carry information about the class",
            [(0.38, experiment.measure_cell_bits(visnet, five=False)), (0.28, five[visnet])],
            [(five[visnet], five[c2]), (five[visnet], five[vtu])],
        ),
        Claim(
            "1c",
            "C2 cells carry almost none, and fire fast to both classes",
            [(0.07, five[c2]), (0.905, rates[0]), (0.9, rates[1])],
            [(five[visnet], five[c2])],
        ),
        Claim(
            "1d",
            "View-tuned units carry almost none",
            [(0.1, five[vtu])],
            [(five[visnet], five[vtu])],
        ),
        Claim(
            "1e",
            "A pattern associator gets 61.7 to 63% from either model",
            [(0.6235, measurement) for measurement in associators],
            [(measurement, experiment.chance) for measurement in associators],
        ),
    ]


def _evaluate_views(models: PaperPopulations) -> list[Claim]:
    visnet, c2, vtu = models.visnet, models.c2, models.vtu
    experiment = _Experiment(plans.VIEWS, models.noise)
    most_views = _Experiment(plans.VIEW_CONDITIONS[18], models.noise)
    trained, untrained, of_c2 = (
        experiment.measure_accuracy(p, "associator") for p in (visnet, models.untrained, c2)
    )
    midway, untrained_midway = (
        experiment.measure_accuracy(p, "associator midway", "midway")
        for p in (visnet, models.untrained)
    )
    svm = most_views.measure_accuracy(visnet, "SVM", readout="svm")
    one, five = (
        {p: experiment.measure_cell_bits(p, five) for p in (visnet, c2)} for five in (False, True)
    )
    between = {p: experiment.measure_cosine(p, "between") for p in (visnet, c2, vtu)}
    lowest = experiment.take_measurement(
        c2,
        "lowest cosine",
        experiment.wrap_measure(cells.compute_min_cosine),
        experiment.wrap_measure(cells.compute_min_held_out_cosine),
    )
    return [
        Claim(
            "2a",
            "Training on 9 views lets VisNet recognise objects at new views",
            [(0.73, trained), (0.18, untrained)],
            [(trained, untrained)],
        ),
        Claim(
            "2b",
            "It gets 72 to 77% at 20 degrees from the nearest trained view",
            [(0.745, midway)],
            [(midway, untrained_midway)],
        ),
        Claim(
            "2c", "An SVM reads it well after 18 views", [(0.92, svm)], [(svm, most_views.chance)]
        ),
        Claim(
            "2d",
            "A pattern associator on C2 is near chance",
            [(experiment.chance.ours.value, of_c2)],
            [(trained, of_c2)],
        ),
        Claim(
            "2e",
            "Single VisNet cells know an object across its training views",
            [(3, one[visnet]), (2.2, five[visnet])],
            [(five[visnet], five[c2])],
        ),
        Claim(
            "2f",
            "Single C2 cells do not",
            [(0.68, one[c2]), (0.28, five[c2])],
            [(five[visnet], five[c2])],
        ),
        Claim(
            "2g",
            "VisNet's responses are alike within an object, and unlike between objects",
            [(0, between[visnet])],
            [(experiment.measure_cosine(visnet, "within"), between[visnet])],
        ),
        Claim(
            "2h",
            "C2's responses to all images are alike; the view-tuned units lie in between",
            [(0.975, lowest)],
            [(between[c2], between[vtu]), (between[vtu], between[visnet])],
        ),
    ]


def _evaluate_faces(models: PaperPopulations) -> list[Claim]:
    visnet, experiment = models.visnet, _Experiment(plans.FACES, models.noise)
    intact = experiment.measure_accuracy(visnet, "associator intact", "train")
    scrambled = experiment.measure_accuracy(visnet, "associator scrambled", "scrambled-train")
    measures = (
        experiment.wrap_measure(cells.compute_rate_kept),
        experiment.select_score("preference_kept", "scrambled"),
    )
    kept, vtu_kept = (
        experiment.take_measurement(p, "rate kept when scrambled", *measures)
        for p in (visnet, models.vtu)
    )
    return [
        Claim(
            "3a",
            "VisNet knows faces intact; scrambled, it is at chance and its cells fall silent",
            [
                (experiment.chance.ours.value, scrambled),
                (1, intact),
                (0, experiment.measure_decoded_bits(visnet, "scrambled-train")),
                (0, kept),
            ],
            [(intact, scrambled)],
        ),
        Claim(
            "3b",
            "View-tuned units respond as strongly to scrambled faces as to intact ones",
            [(1, vtu_kept)],
            [(vtu_kept, kept)],
        ),
    ]


def _evaluate_cups(models: PaperPopulations) -> list[Claim]:
    experiment, hmax = _Experiment(plans.CUPS, models.noise), (models.c2, models.vtu)
    visnet = experiment.measure_accuracy(models.visnet, "associator", "train")
    others = [experiment.measure_accuracy(p, "associator", "train") for p in hmax]

    def measure_variance(population: Population, column: str, description: str) -> Measurement:
        measure = experiment.wrap_measure(cells.compute_variance_explained, column)
        return experiment.take_measurement(population, f"variance due to {description}", measure)

    return [
        Claim(
            "4a",
            "VisNet tells two cups apart, with cells for all views of one",
            [(1, visnet), (1, experiment.measure_cell_bits(models.visnet, five=False))],
            [(visnet, experiment.chance)],
        ),
        Claim(
            "4b",
            "C2 and view-tuned units cannot: they follow whether the lettering shows",
            [
                *((0.5, r) for r in others),
                *((0, experiment.measure_decoded_bits(p, "train")) for p in hmax),
            ],
            [
                *((visnet, measurement) for measurement in others),
                *(
                    (
                        measure_variance(p, "lettered", "lettering"),
                        measure_variance(p, "object", "cup"),
                    )
                    for p in hmax
                ),
            ],
        ),
    ]
