"""Print the criteria of the image controls, the shortcuts and deep networks, on the test split.

python benchmarks/protocol_controls.py [--data DATA] [--cache DIRECTORY] [GROUP...]

The groups are `controls`, `shortcuts`, `resnet` and `dinov2`; the last two need downloads.
"""

import argparse
import runpy
import tempfile
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd

import itbench
from itbench.core.hashing import compute_stimulus_id
from itbench.core.protocol import NOVEL_ROLES

SHORTCUT_FILE = Path(__file__).parents[1] / "tests" / "controls" / "shortcut_models.py"
FACES_AND_CUPS = ("rearranged", "novel-faces", "cluttered-faces", "crossed-cups")
ALL_CONDITIONS = ("combined", "cluttered", *NOVEL_ROLES.values(), *FACES_AND_CUPS)
RATE_FUNCTIONS = {
    "": lambda rates: rates,
    " x^0.25": lambda rates: rates**0.25,
    " sqrt(x/mean)": lambda rates: np.sqrt(rates / rates.mean(axis=1, keepdims=True)),
}


class CachedNetwork:
    """A function of a network's IT rates. The rates for each image are stored in `directory`."""

    def __init__(self, network, directory, rate_function=RATE_FUNCTIONS[""]):
        self.network, self.directory, self.rate_function = network, directory, rate_function
        directory.mkdir(parents=True, exist_ok=True)

    def respond(self, images):
        ids = map(compute_stimulus_id, np.rint(images.values * 255).astype(np.uint8))
        paths = [self.directory / f"{stimulus_id}.npy" for stimulus_id in ids]
        if missing := [index for index, path in enumerate(paths) if not path.exists()]:
            rates = self.network.respond(images[missing])
            it_rates = rates.values[:, rates.layer.values == self.network.it_layers[0]]
            for index, row in zip(missing, it_rates, strict=True):
                np.save(paths[index], row)
        return self.rate_function(np.array(list(map(np.load, paths))))


def iter_models(group, cache_directory):
    """Yield the name, the instance and the conditions of each model of `group`."""
    if group == "controls":
        for name in ("pixels", "gabor", "noise", "cropped-pixels"):
            yield name, itbench.create_model(name), ALL_CONDITIONS
    elif group == "shortcuts":
        for spec in runpy.run_path(str(SHORTCUT_FILE))["itbench_models"]():
            yield spec.name, spec.create(0), ALL_CONDITIONS
    elif group == "resnet":
        network = itbench.create_model("hf:model=microsoft/resnet-18")
        for suffix, function in RATE_FUNCTIONS.items():
            model = CachedNetwork(network, cache_directory / group, function)
            yield f"resnet-18{suffix}", model, ALL_CONDITIONS
    else:
        network = itbench.create_model("hf:model=facebook/dinov2-small")
        yield "dinov2-s", CachedNetwork(network, cache_directory / group), ALL_CONDITIONS


def measure_criteria(groups, data, cache_directory):
    """Return a table with a row for each model and a column for each criterion."""
    get_evaluator = cache(partial(itbench.Evaluator, split="test", data=data))
    rows = {}
    for group in groups:
        for name, model, conditions in iter_models(group, cache_directory):
            rows[name] = {}
            for condition in conditions:
                rows[name] |= get_evaluator(condition).score_model(model)
    return pd.DataFrame.from_dict(rows, orient="index")


if __name__ == "__main__":
    all_groups = ["controls", "shortcuts", "resnet", "dinov2"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="GROUP", default=all_groups)
    parser.add_argument("--data", help="default: the bundled images")
    parser.add_argument("--cache", type=Path, help="keeps the networks' rates between calls")
    arguments = parser.parse_args()
    if unknown := set(arguments.groups) - set(all_groups):
        parser.error(f"unknown group: {', '.join(sorted(unknown))}")
    with tempfile.TemporaryDirectory() as directory:
        cache_directory = arguments.cache or Path(directory)
        table = measure_criteria(arguments.groups, arguments.data, cache_directory)
    print(table.to_string(float_format="{:.2f}".format, na_rep="-"))
