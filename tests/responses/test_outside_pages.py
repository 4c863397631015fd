import shutil
import subprocess

import pytest

import itbench

pytestmark = pytest.mark.integration


def test_recordings_page(run_page, tmp_path):
    run_page("docs/recordings.md", tmp_path)
    criteria = itbench.load_run(tmp_path / "simulated").criteria.query("model == 'simulated'")
    assert criteria.set_index("criterion").status["size"] == "meets"


@pytest.fixture(scope="module")
def followed(run_page, tmp_path_factory):
    output_directory = tmp_path_factory.mktemp("outside")
    run_page("docs/outside-python.md", output_directory)
    return output_directory


def test_page_on_models_outside_python(followed):
    assert {"thumbnail", "pixels"} < set(itbench.load_run(followed / "scored").card.model)


@pytest.mark.skipif(not shutil.which("octave"), reason="GNU Octave is not installed")
def test_matlab_examples(followed, no_report):
    subprocess.run(["octave", "--no-gui", "--eval", "fixed; learner"], cwd=followed, check=True)
    files = [followed / "stimuli/thumbnail.mat", followed / "stimuli/trace"]
    scores = itbench.score(files, out=followed / "matlab", jobs=1).scores
    from_python = itbench.load_run(followed / "scored").scores
    sparseness = "model == 'thumbnail' and metric == 'population_sparseness'"
    assert scores.query(sparseness).value.item() == pytest.approx(
        from_python.query(sparseness).value.item()
    )
    assert "trace" in set(scores.model)


def test_own_images_page(run_page, tmp_path):
    printed = run_page("docs/own-images.md", tmp_path)
    assert (tmp_path / "sheets/views-6.png").exists()
    assert (
        itbench.load_run(tmp_path / "run").manifest["sources"]["shapes"]["objects_available"] == 3
    )
    assert "exemplars-2" in printed[-1]


def test_page_on_other_tools(run_page, tmp_path):
    pytest.importorskip("rsatoolbox")
    _, sizes, shape, accuracies = run_page("docs/other-tools.md", tmp_path)
    assert "'object': 3" in sizes
    assert shape.strip() == "(1, 3, 3)"
    assert "gabor" in accuracies
