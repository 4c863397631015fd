import json
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import itbench
from itbench.core.subject import RowKey
from itbench.report.card import Card
from itbench.results.manifest import MetricRecord

MARKUP_NAME = "_<img src=x onerror=alert(1)> $a_b^{ & 5% #1 | *[é](η) \\input{x} \x1b[31m 日本"


class Blocks:
    """Two layers of block means. Training subtracts the mean image, so that it has an effect."""

    def __init__(self, seed, side=8, power=1.0):
        self.side, self.power, self.mean = side, power, 0.5
        self.gains = np.random.default_rng(seed).uniform(0.5, 1.5, side * side)

    def respond(self, images):
        step = 256 // self.side
        small = images.values[:, ::4, ::4].reshape(-1, self.side, step // 4, self.side, step // 4)
        early = small.mean(axis=(2, 4)).reshape(len(images), -1)
        late = np.abs(early - self.mean) ** self.power * self.gains
        layers = np.repeat(["early", "late"], early.shape[1])
        return xr.DataArray(
            np.hstack([early, late]), {"layer": ("neuroid", layers)}, ("presentation", "neuroid")
        )


class Learner(Blocks):
    def train(self, experience):
        if len(experience.episodes):
            self.mean = float(experience.images.values[experience.episodes[-1]].mean())


@itbench.hookimpl
def itbench_models():
    """This file is also the plugin of the sweep."""
    return [itbench.ModelSpec("blocks", Blocks, parameters={"side": 8, "power": 1.0})]


@pytest.fixture(scope="session")
def awkward():
    """A model name with special characters of HTML, Markdown, LaTeX, matplotlib and a terminal."""
    return MARKUP_NAME


def create_run(factory, models, **options):
    out = factory.mktemp("runs") / "run"
    return itbench.run(models, jobs=1, out=out, progress=False, **options)


@pytest.fixture(scope="session")
def run(tmp_path_factory):
    """Two models, one of which learns, with two seeds."""
    learner = itbench.ModelSpec(
        "learner",
        Learner,
        citation="A. Author, Tips & {tricks (2020)",
        learning=itbench.Learning("<b>mean</b>", shared_weights=True),
    )
    models = {
        "learner": learner,
        MARKUP_NAME: itbench.ModelSpec("blocks", Blocks, parameters={"side": 16}),
    }
    conditions = [
        "combined",
        "views-9",
        "size",
        "novel-faces",
        "rearranged",
        "scramble",
        "lettering",
        "swap",
    ]
    objects = ["turntable=1-4", "faces=1-3"]
    options = {"objects": objects, "seeds": 2, "pretraining": itbench.Pretraining(objects=2)}
    return create_run(tmp_path_factory, models, conditions=conditions, **options)


@pytest.fixture(scope="session")
def ten(tmp_path_factory):
    """A quick sweep of ten models, on other objects than `run` has."""
    plugin = tmp_path_factory.mktemp("plugin") / "blocks.py"
    shutil.copy(__file__, plugin)
    sweep = "blocks:side=4,8,power=0.5,1,2,3,4"
    options = {"conditions": "views-9", "objects": "5-7", "quick": True, "plugins": [plugin]}
    return create_run(tmp_path_factory, sweep, **options)


@pytest.fixture
def older(run, tmp_path):
    """`run` as another protocol version might have stored it."""
    directory = shutil.copytree(run.directory, tmp_path / "older")
    manifest = run.manifest | {"protocol_version": "0"}
    (directory / "manifest.json").write_text(json.dumps(manifest), encoding="utf-8")
    card = run.card.copy()
    card.loc[0, ["verdict", "value"]] = "meets", 0.77
    card.to_csv(directory / "card.csv", index=False)
    return itbench.load_run(directory)


@pytest.fixture(scope="session")
def plugin_run(run, tmp_path_factory):
    """`run` with the records and scores of plugins that are not installed.

    `size` is marked as a plugin's condition. One metric scores 10 x the seed + the object's index
    on every condition. Seven properties copy `invariance`; one has markup for a name.
    """
    from itbench.report.page import write_page  # every worker imports this file as a plugin

    manifest = run.metadata
    scores = run.details.query("metric == 'associator_accuracy' and probe == 'held-out'")
    scores = scores[scores.model.isin(["learner", "pixels", MARKUP_NAME])]
    object_index = scores.groupby([*RowKey._fields, "condition", "seed"]).cumcount()
    scores = scores.assign(metric="index", value=10.0 * scores.seed + object_index)
    curve = scores.assign(x=1.0, value=-99.0)
    names = [MARKUP_NAME, "card", "a_property_with_a_very_long_name_and_no_spaces", *"wxyz"]

    def append_copies(table):
        original = table[table["property"] == "invariance"]
        return pd.concat([table, *(original.assign(property=name) for name in names)])

    extended = replace(
        run,
        directory=shutil.copytree(run.directory, tmp_path_factory.mktemp("runs") / "plugins"),
        metadata=replace(
            manifest,
            row_counts={},
            conditions=manifest.conditions
            | {"size": replace(manifest.conditions["size"], builtin=False)},
            metrics=manifest.metrics
            | {MARKUP_NAME: MetricRecord(1, MARKUP_NAME, False, ["index"])},
            properties=manifest.properties
            | dict.fromkeys(names, manifest.properties["invariance"]),
        ),
        card=append_copies(run.card),
        criteria=append_copies(run.criteria),
        details=pd.concat([run.details, scores, curve]),
    )
    extended.write_tables()
    extended.write_manifest()
    reopened = itbench.load_run(extended.folder)
    write_page(Card([reopened]), [], [], {f"figure {MARKUP_NAME}": MARKUP_NAME}, reopened.directory)
    return reopened
