import re
import subprocess
import sys

import pytest
from rich.cells import cell_len

from itbench.report.terminal import print_card
from itbench.report.text import format_number

pytestmark = pytest.mark.integration


def capture_card(capsys, *runs):
    print_card(runs)
    return capsys.readouterr().out


def test_ten_models_fit_80_columns_through_a_pipe(ten, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    text = capture_card(capsys, ten)
    assert text.isascii() and "\x1b" not in text
    assert max(map(len, text.splitlines())) <= 80
    assert len(ten.manifest["models"]) == 17
    assert all(label.removeprefix("it-") in text for label in ten.manifest["models"])
    assert "QUICK RUN" in text and "STAND-IN IMAGES" in text


def test_row_has_each_stored_verdict_and_value_in_order(run, capsys):
    line = next(x for x in capture_card(capsys, run).splitlines() if x.startswith("pixels"))
    stored = run.card[run.card.model == "pixels"]
    words = stored.verdict.replace("unmeasured", "--")
    expected = [
        x for pair in zip(words, map(format_number, stored.value), strict=True) for x in pair if x
    ]
    assert line.replace("?", "").split()[1:] == expected


def test_headline_is_below_each_verdict(run, capsys):
    lines = capture_card(capsys, run).splitlines()
    below = lines[next(n for n, line in enumerate(lines) if line.startswith("pixels")) + 1]
    stored = run.card.query("model == 'pixels' and property == 'sparseness'")
    assert stored.criterion.item() == "single_cell_bits"
    assert "one cell>=.4" in below


def test_groups_are_ordered_and_real_it_has_no_failure(run, capsys):
    text = capture_card(capsys, run)
    order = ["Models", "learner", "Real IT", "zhang", "images alone", "noise", "learner untrained"]
    assert sorted(order, key=text.index) == order
    real_it = text[text.index("Real IT") : text.index("outside IT")]
    assert "(met)" in real_it and "fails" not in real_it
    assert "(met)" not in text[: text.index("Real IT")], "a model could have been measured"
    assert "QUICK" not in text and "Plugin scores" not in text


def test_names_emit_no_escape_sequence(run, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    text = capture_card(capsys, run)
    assert "\x1b" not in text and "[31m" in text
    assert max(map(cell_len, text.splitlines())) <= 80


def test_card_of_other_protocol_is_shown_as_stored(older, run, capsys):
    assert run.card.verdict[0] != "meets"
    text = capture_card(capsys, older)
    line = next(x for x in text.splitlines() if x.startswith("learner"))
    assert line.replace("?", "").split()[1:3] == ["meets", "0.77"]
    assert "PROTOCOL 0" in text


def test_card_does_not_import_matplotlib():
    code = "import sys, itbench.report.terminal; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_twelve_properties_and_plugin_scores_fit_80_columns(plugin_run, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    text = capture_card(capsys, plugin_run)
    assert "\x1b" not in text and max(map(cell_len, text.splitlines())) <= 80
    verdicts, scores = text.partition("IT signatures")[0], text.split("Plugin scores")[1]
    pixel_lines = " ".join(line for line in verdicts.splitlines() if line.startswith("pixels"))
    stored = plugin_run.card[plugin_run.card.model == "pixels"].verdict.replace("unmeasured", "--")
    assert re.findall("meets|partly|fails|--", pixel_lines) == list(stored) and len(stored) == 12
    assert "Condition size" in scores and re.search(r"^learner +6\.50 \(\S+ to ", scores, re.M)
