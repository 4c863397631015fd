import json
import shutil
from itertools import pairwise, product

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from PIL import Image
from scipy import io, sparse

import itbench
from itbench.conditions.selection import build_plan
from itbench.responses.exports import model_files
from itbench.responses.exports.key import read_export
from itbench_stimuli.formats import limits

SMALL = {"conditions": ["lettering"], "seeds": 1, "progress": False}


class Pyramid:
    def respond(self, images):
        pixels = np.asarray(images)
        return itbench.layered({"fine": pixels[:, ::16, ::16], "coarse": pixels[:, 64::32, 64::32]})


class Trace:
    """Each image is added to the neuron that the one before it excited most."""

    def __init__(self, seed):
        self.weights = np.random.default_rng(seed).random((12, 256))

    def train(self, experience):
        inputs = np.asarray(experience.images)[:, ::16, ::16].reshape(-1, 256) - 0.5
        for episode in experience.episodes:
            for before, now in pairwise(episode):
                self.weights[(self.weights @ inputs[before]).argmax()] += 0.05 * inputs[now]

    def respond(self, images):
        inputs = np.asarray(images)[:, ::16, ::16].reshape(-1, 1, 256) - 0.5
        return np.abs((inputs * self.weights).sum(axis=2))


def load_numbered_images(directory, numbers):
    return itbench.as_images(
        np.array([Image.open(directory / f"images/{n:06}.png") for n in numbers])
    )


def load_images(directory):
    return load_numbered_images(directory, pd.read_csv(directory / "images.csv").image)


def train_from_export(directory, output_directory):
    """Follow the export's instructions, from its public files alone."""
    output_directory.mkdir()
    for row in pd.read_csv(directory / "experiences.csv").itertuples():
        if row.fresh:
            model = Trace(row.seed)
        frames = pd.read_csv(directory / row.episodes)
        if len(frames):
            numbers, frames["index"] = np.unique(frames.image, return_inverse=True)
            episodes = [rows["index"].to_numpy() for _, rows in frames.groupby("episode")]
            model.train(itbench.Experience(load_numbered_images(directory, numbers), episodes))
        probes = load_numbered_images(directory, pd.read_csv(directory / row.probes).image)
        io.savemat(
            output_directory / f"{row.experience:04}.mat", {"responses": model.respond(probes)}
        )


def assert_same(scored, direct):
    for table in ("card", "criteria", "scores", "details"):
        pd.testing.assert_frame_equal(
            getattr(scored, table), getattr(direct, table), check_exact=True
        )
    assert scored.manifest["conditions"] == direct.manifest["conditions"]
    assert {"pixels", "gabor", "noise"} < set(scored.card.model)


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    return itbench.export_stimuli(tmp_path_factory.mktemp("export"), **SMALL)


@pytest.fixture(scope="module")
def export(exported):
    return read_export(exported)


@pytest.fixture(scope="module")
def matrix(exported):
    return load_images(exported).values[:, 100:160:10, 100:160:10].reshape(-1, 36)


@pytest.fixture
def directory(exported, tmp_path):
    return shutil.copytree(exported, tmp_path / "stimuli")


def read_layers(path, export):
    ((_, layers),) = model_files.read_fixed_model(path, export)
    return layers


@pytest.mark.integration
def test_fixed_model_gets_the_card_of_a_direct_run(tmp_path, no_report):
    options = {
        "conditions": ["views-9"],
        "objects": "1-2",
        "seeds": 2,
        "progress": False,
    }
    directory = itbench.export_stimuli(tmp_path / "stimuli", **options)
    Pyramid().respond(load_images(directory)).to_netcdf(directory / "mine.nc")
    scored = itbench.score(directory / "mine.nc", layers="coarse", out=tmp_path / "a", jobs=1)
    spec = itbench.ModelSpec("mine", lambda seed: Pyramid())
    assert_same(scored, itbench.run(spec, **options, out=tmp_path / "b", jobs=1))
    assert set(scored.scores.layer[scored.scores.model == "mine"]) == {"fine", "coarse"}


@pytest.mark.integration
def test_learner_gets_the_card_of_a_direct_run(tmp_path, no_report):
    options = {"conditions": ["scramble", "swap"], "objects": "1-2", "seeds": 2, "progress": False}
    directory = itbench.export_stimuli(tmp_path / "stimuli", **options)
    train_from_export(directory, tmp_path / "mine")
    scored = itbench.score(tmp_path / "mine", learning="labels", out=tmp_path / "a", jobs=1)
    spec = itbench.ModelSpec("mine", Trace, learning=itbench.Learning("labels", labels=True))
    assert_same(scored, itbench.run(spec, **options, out=tmp_path / "b", jobs=1))
    own = scored.scores[scored.scores.model == "mine"]
    assert set(own.control) == {"none", "untrained", "shuffled"}
    assert "preference_change" in set(own.metric)


@pytest.mark.integration
def test_images_of_each_seed_are_restored(tmp_path):
    directory = itbench.export_stimuli(tmp_path, conditions="exemplars-5", seeds=2, progress=False)
    plans = read_export(directory).plan, build_plan(conditions="exemplars-5", seeds=2)
    read_back, built = ([c.digest for (c,) in each.conditions] for each in plans)
    assert read_back == built
    assert built[0] != built[1]


def test_public_files_contain_no_label(exported):
    labels = pd.read_csv(exported / "key/labels.csv").sort_values("image")
    assert (labels.object != labels.object.shift()).sum() > 4
    public = [path for path in exported.rglob("*.csv") if path.parent.name != "key"]
    text = "".join(path.read_text() for path in public)
    assert not any(
        word in text for word in [*labels.object, *labels.probe, "lettering", "shuffled"]
    )
    assert Image.open(exported / "images/000001.png").info == {}


def create_frame(values):
    return pd.DataFrame(values.astype(float))


def create_shuffled_listing(values):
    numbers = np.arange(len(values)) + 1
    names = pd.DataFrame({"image": numbers, "file": [f"images/{n:06}.png" for n in numbers]})
    return names.join(create_frame(values)).sample(frac=1, random_state=0)


WRITERS = {
    "rows.npy": np.save,
    "columns.npy": lambda p, m: np.save(p, m.T),
    "maps.npy": lambda p, m: np.save(p, m.reshape(-1, 6, 6)),
    "workspace.mat": lambda p, m: io.savemat(p, {"i": 3, "other": m * 2, "responses": m}),
    "sparse.mat": lambda p, m: io.savemat(
        p, {"name": "x", "r": sparse.csc_array(m.T.astype(float))}
    ),
    "plain.nc": lambda p, m: xr.DataArray(m.T).to_netcdf(p),
    "plain.csv": lambda p, m: np.savetxt(p, m, delimiter=","),
    "spaces.txt": lambda p, m: np.savetxt(p, m, header="rates"),
    "pandas.csv": lambda p, m: create_frame(m).to_csv(p),
    "header.csv": lambda p, m: create_frame(m).add_prefix("unit").to_csv(p, index=False),
    "numbered.csv": lambda p, m: create_frame(m).to_csv(p, index=False),
    "named.csv": lambda p, m: create_frame(m).rename(index=lambda i: f"{i + 1:06}.png").to_csv(p),
    "shuffled.csv": lambda p, m: create_shuffled_listing(m).to_csv(p, index=False),
    "images.csv": lambda p, m: (
        create_shuffled_listing(m).drop(columns="file").to_csv(p, index=False)
    ),
    "shuffled.nc": lambda p, m: xr.DataArray(
        m, {"image": ("presentation", np.arange(len(m)) + 1)}, ("presentation", "neuroid")
    )[::-1].to_netcdf(p),
    "columns.csv": lambda p, m: create_frame(m.T).to_csv(p),
    "german.CSV": lambda p, m: create_frame(m).to_csv(
        p, sep=";", decimal=",", header=False, index=False
    ),
}


@pytest.mark.integration
@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_labelled_responses(export, matrix, tmp_path, name):
    WRITERS[name](tmp_path / name, matrix)
    (condition,) = export.conditions
    shown = itbench.as_images(np.array([condition.images[k] for k in condition.table.stimulus_id]))
    (rates,) = read_layers(tmp_path / name, export).values()
    np.testing.assert_array_equal(rates, shown.values[:, 100:160:10, 100:160:10].reshape(-1, 36))


def test_square_matrix_is_transposed_if_needed(export, matrix, tmp_path):
    square = matrix[:, : len(matrix)]
    np.save(tmp_path / "a.npy", square)
    np.save(tmp_path / "b.npy", square.T)
    first, second = (read_layers(tmp_path / name, export)["output"] for name in ("a.npy", "b.npy"))
    np.testing.assert_array_equal(first, second)


def test_silent_or_slightly_noisy_model_is_accepted(export, matrix, tmp_path):
    noise = np.random.default_rng(0).normal(0, 1e-3, matrix.shape)
    for values in (0 * matrix, matrix + noise):
        np.save(tmp_path / "a.npy", values)
        assert read_layers(tmp_path / "a.npy", export)["output"].shape == (16, 36)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda m: m[::-1], "does not follow images.csv"),
        (lambda m: np.roll(m, 1, axis=0), "does not follow"),
        (lambda m: m[sorted(range(len(m)), key=lambda i: str(i + 1))], "does not follow"),
        (lambda m: m[1:], r"shape \(27, 36\), but images.csv lists 28"),
        (lambda m: np.where(np.arange(36) == 4, np.nan, m), "row 1, unit 5"),
        (lambda m: m.astype(complex), "not real numbers"),
        (lambda m: m.astype(float) * 1e60, "too large"),
        (lambda m: m[0, 0], "shape"),
        (lambda m: m.astype(object), "Write it with numpy.save"),
    ],
)
def test_wrong_responses_are_refused(export, matrix, tmp_path, change, message):
    np.save(tmp_path / "mine.npy", change(matrix))
    with pytest.raises(itbench.InputError, match=f"mine.npy.*{message}"):
        read_layers(tmp_path / "mine.npy", export)


@pytest.mark.integration
def test_answers_to_another_export_of_the_same_size_are_refused(matrix, tmp_path):
    other = itbench.export_stimuli(tmp_path / "other", **SMALL | {"seeds": 2})
    np.save(tmp_path / "mine.npy", matrix)
    with pytest.raises(itbench.InputError, match="another export"):
        itbench.score(tmp_path / "mine.npy", stimuli=other, out=tmp_path / "run", jobs=1)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("name", ["rows.npy", "workspace.mat", "plain.nc"])
def test_big_and_broken_files_are_refused(export, matrix, tmp_path, monkeypatch, name):
    path = tmp_path / name
    WRITERS[name](path, matrix)
    with monkeypatch.context() as patch:
        patch.setattr(limits, "MAX_VALUES", 1000)
        patch.delattr(io, "loadmat")
        with pytest.raises(itbench.InputError, match="1,008 values, over the limit"):
            read_layers(path, export)
    whole = path.read_bytes()
    for kept in (0, 10, 140, len(whole) - 50):
        path.write_bytes(whole[:kept])
        with pytest.raises(itbench.InputError, match=name):
            read_layers(path, export)


def test_bad_cell_is_named(export, matrix, tmp_path):
    for cell, (row, column) in product(["", "oops"], [(0, 0), (2, 3), (14, 0), (27, 1)]):
        table = create_frame(matrix).astype(object)
        table.iloc[row, column] = cell
        table.to_csv(tmp_path / "a.csv", header=False, index=False)
        with pytest.raises(itbench.InputError, match=f"line {row + 1}, column {column + 1}"):
            read_layers(tmp_path / "a.csv", export)


@pytest.mark.integration
def test_learner_files_must_be_complete_and_correctly_numbered(exported, export, tmp_path):
    mine = tmp_path / "mine"
    train_from_export(exported, mine)

    def list_controls():
        return [task.control for task, _ in model_files.read_learner(mine, export, [])]

    assert list_controls() == ["none", "untrained", "shuffled"]
    (mine / "0002.mat").replace(mine / "0003.mat")
    with pytest.raises(itbench.InputError, match="no file for experience 0002"):
        list_controls()
    shutil.copy(mine / "0003.mat", mine / "2.mat")
    with pytest.raises(itbench.InputError, match="not follow experiences/0003-probes"):
        list_controls()
    (mine / "2.mat").unlink()
    (mine / "0003.mat").unlink()
    assert list_controls() == ["none"]


def test_learner_table_may_list_its_probes_in_any_order(exported, export, tmp_path):
    probes = pd.read_csv(exported / "experiences/0001-probes.csv")
    probes.assign(rate=probes.image / 2).sort_values("image").to_csv(
        tmp_path / "1.csv", index=False
    )
    ((task, layers),) = model_files.read_learner(tmp_path, export, [])
    numbers = task.condition.table.stimulus_id.map(export.numbers)
    assert layers["output"].tolist() == [[number / 2] for number in numbers]


def test_edited_export_is_refused(directory):
    path = directory / "key/export.json"
    key = json.loads(path.read_text())
    key["conditions"][0]["table"]["object"].reverse()
    path.write_text(json.dumps(key))
    with pytest.raises(itbench.InputError, match="damaged or edited"):
        read_export(directory)
    Image.new("L", (256, 256)).save(directory / "images/000003.png")
    with pytest.raises(itbench.InputError, match=r"000003\.png has changed"):
        read_export(directory)


@pytest.mark.integration
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["stimuli/layers.mat"], "Name those that stand for IT with --layer"),
        (["stimuli/layers.mat", "--layer", "v5"], "Did you mean 'v4'"),
        (["stimuli/layers.mat", "--name", "pixels"], "is taken"),
        (["stimuli/layers.mat", "--faces"], "no file is a recording"),
        (["stimuli/layers.mat", "--stimuli", "."], "not a directory that"),
        (["stimuli/images/000001.png"], "Save it as one of"),
    ],
)
def test_invalid_call_names_the_fix(directory, matrix, cli, arguments, message):
    io.savemat(directory / "layers.mat", {"v4": matrix, "it": matrix})
    status, output = cli("score", *arguments, "--jobs", 1)
    assert status == 2
    assert message in output


def test_user_images_are_never_replaced(cli, tmp_path):
    (tmp_path / "images/cat").mkdir(parents=True)
    status, output = cli("export-stimuli", "--out", ".", "--overwrite")
    assert status == 2
    assert "which no earlier output of itbench lists" in output
    assert (tmp_path / "images/cat").exists()


def test_export_is_not_overwritten_by_default(directory, cli):
    status, output = cli("export-stimuli", "--out", directory, "--condition", "lettering")
    assert status == 2
    assert "--overwrite" in output
