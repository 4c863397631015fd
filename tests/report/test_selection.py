from dataclasses import replace

import pytest

import itbench
from itbench.report import manuscript, text
from itbench.report.figures.invariance import itbench_figures
from itbench.report.plotting.style import apply_style
from itbench.report.tables import build_tables
from itbench.report.terminal import print_report

pytestmark = pytest.mark.integration


def list_names(runs, **options):
    return list(itbench.merge_runs(runs, **options).card.index)


def test_rows_follow_the_given_order_within_and_between_groups(run):
    rows = ["noise", "learner u*", "pixels", "learner", "noise"]
    assert list_names(run, rows=rows) == ["noise", "pixels", "learner untrained", "learner"]


def test_model_name_selects_every_run_and_a_letter_selects_one(run, tmp_path):
    runs = [run, replace(run, directory=tmp_path)]
    assert list_names(runs, rows="learner") == ["learner [A]", "learner [B]"]
    assert list_names(runs, rows="lea?ner [B]") == ["learner [B]"]
    assert list_names(runs, rows="learner", rename={"learner": "x"}) == ["x [A]", "x [B]"]
    assert list_names(runs, rows="learner", rename={"learner [B]": "x"}) == ["learner [A]", "x"]


def test_new_name_reaches_controls_and_layers_and_keeps_the_verdicts(run):
    report = itbench.merge_runs(run, rename={"learner": "Mine", "learner shuffled": "Null"})
    names = list(report.card.index)
    assert (names[0], *names[-2:]) == ("Mine", "Mine untrained", "Null")
    assert report.view.rows[0].get_layer_name("early") == "Mine early"
    assert (report.card.values == itbench.merge_runs(run).card.values).all()


def test_assignment_is_split_after_the_longest_row_name(ten):
    old_name = list_names(ten)[0]
    assert old_name.count("=") == 2
    assert list_names(ten, rename=f"{old_name}=k=4")[0] == "k=4"


def test_new_name_is_text_in_every_format(run, awkward, capsys):
    name = f"{awkward[:29]}\x1b\n*"
    options = {"rows": ["pixels", "learner untrained"], "rename": {"pixels": name}}
    report = itbench.merge_runs(run, **options)
    card, tables = report.view, build_tables(report.view, report.comparisons)
    for render, escape in (
        (manuscript.render_markdown_files, text.escape_markdown),
        (manuscript.render_latex_files, text.escape_latex),
    ):
        files = {file.split(".")[0]: content for file, content in render(card, tables).items()}
        for stem in ("card", "criteria", "methods"):
            assert escape("alert(1)>") in files[stem] and "_<img" not in files[stem]
        assert "pixels" not in files["card"] and "pixels (shown as" in files["methods"]
    assert "&lt;img" in report._repr_html_() and "<img" not in report._repr_html_()
    with apply_style():
        axes = itbench_figures()[0].plot(card).axes[0]
        labels = [label.get_text() for label in axes.get_yticklabels()]
    assert labels == [text.truncate_text(name, 40), "learner untrained"]
    print_report(card)
    assert "\x1b" not in capsys.readouterr().out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rows": "pixel"}, "Unknown row 'pixel'. Did you mean 'pixels'"),
        ({"rename": "pixel=x"}, "Unknown row 'pixel'"),
        ({"rename": "pixels"}, "takes OLD=NEW"),
        ({"rename": "pixels= "}, "is empty"),
        ({"rename": {"pixels": "noise"}}, "2 rows would be named 'noise'"),
        ({"rows": "noise", "against": "pixels"}, "Unknown row 'pixels'"),
        ({"runs": []}, "runs is empty"),
        ({"runs": [3]}, "not int"),
    ],
)
def test_bad_options_are_refused(run, options, message):
    with pytest.raises(itbench.InputError, match=message):
        itbench.merge_runs(**{"runs": run} | options)


def test_unknown_format_writes_nothing(run, tmp_path):
    with pytest.raises(itbench.InputError, match="Did you mean 'latex'"):
        itbench.merge_runs(run, rows="it-*").write(tmp_path / "paper", "tex")
    assert not (tmp_path / "paper").exists()
