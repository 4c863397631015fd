"""The replication, with fake models in place of VisNet and HMAX.

They look up each image's labels. "VisNet" is a perfect code that scrambling silences. "HMAX" has
high rates for every image, which depend only on whether a cup's lettering is visible.
"""

import hashlib
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import itbench
from itbench.api import replication
from itbench.conditions.plan import SourceRecord
from itbench.conditions.selection import build_plan
from itbench.discovery.registry import Registry
from itbench.models.resolution import resolve_model
from itbench.replication import plans
from itbench.replication.claims import evaluate_claims
from itbench.replication.claims_table import describe_images
from itbench.replication.population import PaperPopulations
from itbench.replication.printing import iter_warnings, print_claims

IDS = [
    "1a",
    "1b",
    "1c",
    "1d",
    "1e",
    "2a",
    "2b",
    "2c",
    "2d",
    "2e",
    "2f",
    "2g",
    "2h",
    "3a",
    "3b",
    "4a",
    "4b",
]
MODEL_NAMES = [
    name for each in plans.CLAIM_GROUPS + plans.SENSITIVITY_GROUPS for name in each.models
]


def create_fake_models():
    labels = {}
    for condition in build_plan(conditions=plans.CONDITIONS).conditions[0]:
        objects = list(condition.table.object.unique())
        for row in condition.table.to_dict("records"):
            is_intact = not row["probe"].startswith(("scrambled", "parts"))
            labels[row["stimulus_id"]] = (
                objects.index(row["object"]),
                is_intact,
                row.get("lettered", 0),
            )

    def iter_labels(images):
        for image in np.rint(images.values * 255).astype(np.uint8):
            key = hashlib.sha256(image.tobytes()).hexdigest()[:16]
            yield *labels.get(key, (0, True, 0)), np.random.default_rng(int(key, 16)).random(16)

    class PerfectCode:
        trained = False

        def train(self, experience):
            self.trained = True

        def respond(self, images):
            rates = [
                np.repeat(np.eye(8)[label], 5) * is_intact * self.trained
                for label, is_intact, _, _ in iter_labels(images)
            ]
            return np.array(rates)

    class LetteringCode:
        def respond(self, images):
            labels = [(lettered, noise) for _, _, lettered, noise in iter_labels(images)]
            c2 = np.array([np.full(16, 0.9 + 0.05 * lettered) for lettered, _ in labels])
            vtu = np.array([0.5 + lettered + 0.4 * noise for lettered, noise in labels])
            return itbench.layered({"C2": c2, "VTU": vtu})

    return {
        "visnet": itbench.ModelSpec("visnet", lambda seed: PerfectCode()),
        "hmax": itbench.ModelSpec(
            "hmax", lambda seed, **_: LetteringCode(), it_layers=("C2", "VTU")
        ),
    }


def patch_models(patch, specs):
    def resolve_fake_model(name, registry):
        if (spec := specs.get(re.split("[:-]", name)[0])) is None:
            return resolve_model(
                "noise:units=1024" if name == plans.NOISE else "noise:units=8", registry, name
            )
        ((config, real),) = resolve_model(name, registry)
        if "vtu_width" in real.parameters:
            width = config.parameters.get("vtu_width", real.parameters["vtu_width"])
            spec = replace(spec, parameters={"vtu_width": width})
        return resolve_model(spec, registry, name)

    patch.setattr(replication, "resolve_model", resolve_fake_model)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch_models(patch, create_fake_models())
        out = tmp_path_factory.mktemp("replication")
        return itbench.replicate(seeds=1, jobs=1, out=out, progress=False)


@pytest.fixture(scope="module")
def table(run):
    return pd.read_csv(run.directory / "claims.csv", index_col="claim")


def test_real_models_take_every_planned_name():
    registry = Registry()
    for name in MODEL_NAMES:
        ((config, spec),) = resolve_model(name, registry)
        assert config.label == name
        assert any(spec.parameters[k] != v for k, v in config.parameters.items()) == (":" in name)


@pytest.mark.integration
def test_interval_of_an_accuracy_stays_within_0_and_1(run):
    details = run.details.assign(value=np.where(run.details.object == "1", 0.0, 1.0))
    population = PaperPopulations.from_run(replace(run, details=details)).visnet
    estimate = population.estimate_accuracy("views-9", "paper_associator")
    assert estimate.value == 7 / 8 and estimate.interval[1] == 1


@pytest.mark.integration
def test_every_claim_has_one_filled_row(table):
    assert list(table.index) == IDS
    assert list(table.columns[:5]) == ["paper", "ours", "low", "high", "status"]
    figures = table[["paper", "ours", "low", "high", "noise"]]
    assert (figures.dtypes == "float64").all() and figures.notna().all(axis=None)
    assert (table.low <= table.ours).all() and (table.ours <= table.high).all()
    assert table.images.str.contains("stand-ins, not the paper's").all()
    assert ((table.status == "replicated") == table.shortfall.isna()).all()


@pytest.mark.integration
def test_figures_are_those_of_the_responses(table):
    expected = {"1a": 0.5, "1b": 1, "1c": 0, "1e": 1, "2a": 1, "2b": 1, "2c": 1, "2d": 0.125}
    expected |= {"2e": 3, "2f": 0, "2g": 0, "2h": 1, "3a": 0.125, "4a": 1, "4b": 0.5}
    assert table.ours[list(expected)].to_dict() == pytest.approx(expected, abs=1e-6)
    assert table.ours["3b"] == pytest.approx(1, abs=0.15)
    assert table.loc["2a", ["paper_2", "ours_2", "held_out"]].tolist() == [0.18, 0.125, 1]
    assert table.loc["3a", ["ours_2", "ours_3", "ours_4"]].tolist() == pytest.approx([1, 0, 0])


@pytest.mark.integration
def test_each_status_follows_from_the_figures(table):
    assert set(table.status[["1c", "2d", "2g", "3a", "4a"]]) == {"replicated"}
    assert set(table.status[["1b", "2a", "2b", "2e", "2f"]]) == {"direction-only"}  # too good
    assert set(table.status[["1a", "1e"]]) == {"not-replicated"}  # C2 is not above chance
    assert table.shortfall["1e"].startswith("not shown: C2, associator > chance")


@pytest.mark.integration
def test_claims_fail_when_the_models_are_swapped(run):
    models = PaperPopulations.from_run(run)
    swapped = replace(models, visnet=models.c2, c2=models.visnet, vtu=models.visnet)
    assert {claim.status for claim in evaluate_claims(swapped)} == {"not-replicated"}


@pytest.mark.integration
def test_noise_passes_where_the_paper_scores_its_training_images(table):
    assert table.loc["4a", ["noise", "noise_2"]].tolist() == pytest.approx([1, 1])
    assert table.noise_status[["4a", "2c"]].tolist() == ["replicated", "not-replicated"]
    assert table.noise["1b"] > table.paper["1b"]
    assert table.noise["2a"] < 0.25


@pytest.mark.integration
def test_page_has_every_table_and_figure(run):
    page = (run.directory / "replication.md").read_text(encoding="utf-8")
    assert all(f"**{claim}**" in page for claim in IDS)
    for name in ("hmax-classic VTU", "untrained", "shuffled", "eta=0", "side=32", "width=0.125"):
        assert re.search(rf"^\| [^|]*{name} \| \d", page, re.M), name
    assert re.findall(r"^\| (\d\w) \|", page, re.M) == [
        "1a",
        "1c",
        "1d",
        "1e",
        "2d",
        "2f",
        "2h",
        "3b",
        "4b",
    ]
    files = re.findall(r"\]\((figures/.+)\)", page)
    assert {f"figures/paper-{number:02}.png" for number in range(3, 15)} <= set(files)
    for file in files:
        with Image.open(run.directory / file) as picture:
            assert np.std(picture.convert("L")) > 10
        assert "stand-ins" in (run.directory / file).with_suffix(".svg").read_text(encoding="utf-8")


@pytest.mark.integration
def test_output_is_a_run_whose_card_has_both_models(run):
    reopened = itbench.load_run(run.directory)
    assert set(MODEL_NAMES) <= set(reopened.card.model)
    assert {"visnet", "hmax"} <= set(reopened.scores.dropna(subset="value").model)


@pytest.mark.integration
def test_printed_table_fits_a_terminal(run, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    print_claims(run)
    printed = capsys.readouterr().out
    assert re.findall(r"^(\d\w) +[a-z*-]+ ", printed, re.M) == IDS
    assert "…" not in printed
    assert "Of 17 claims" in printed and "With one seed" in printed


@pytest.mark.integration
def test_number_of_objects_other_than_the_papers_is_reported(run):
    assert not any("where the paper had" in warning for warning in iter_warnings(run))
    last = run.details.object[run.details.condition == plans.VIEWS].max()
    fewer = replace(run, details=run.details[run.details.object != last])
    assert any("views-9 has 7 objects" in warning for warning in iter_warnings(fewer))


@pytest.mark.integration
@pytest.mark.parametrize(
    ("name", "objects", "expected"),
    [
        ("caltech-256", ["beer-mug", "cowboy-hat"], "(the paper's classes)"),
        ("caltech-256", ["backpack", "beer-mug"], "(not the paper's classes)"),
        ("aloi", ["90", "103", "153", "156", "203", "234", "293", "364"], "(the paper's objects)"),
        ("aloi", ["1", "2", "3", "4", "5", "6", "156", "293"], "(not the paper's objects)"),
        ("orl", ["1", "2"], "(the paper's data set)"),
        ("coil-20", ["1", "2"], "(not the paper's)"),
    ],
)
def test_images_are_called_the_papers_only_if_they_are(run, name, objects, expected):
    manifest = replace(
        run.metadata,
        conditions={"c": replace(run.metadata.conditions[plans.VIEWS], source=name)},
        sources={name: SourceRecord([], objects, 2, "", "", stand_in=False)},
    )
    assert describe_images(replace(run, metadata=manifest), "c") == f"{name} {expected}"


@pytest.mark.integration
def test_failed_model_stops_the_command_and_leaves_nothing(cli, monkeypatch, tmp_path):
    def create_model(seed):
        raise RuntimeError("out of neurons")

    patch_models(monkeypatch, {"visnet": itbench.ModelSpec("visnet", create_model)})
    status, output = cli("replicate", "--quick", "--jobs", 1, "--out", "here")
    assert status == 1 and "visnet failed" in output and "out of neurons" in output
    assert not (tmp_path / "here").exists()


@pytest.mark.integration
def test_lost_untrained_control_is_a_failure_and_not_a_finding(run):
    kept = [record for record in run.metadata.responses if record.control != "untrained"]
    with pytest.raises(itbench.ModelError, match="2a and 2b"):
        replication._write_claims(replace(run, metadata=replace(run.metadata, responses=kept)))


def test_missing_data_directory_is_bad_input(cli):
    status, output = cli("replicate", "--data", "nowhere", "--jobs", 1)
    assert status == 2 and "no data directory nowhere" in output
