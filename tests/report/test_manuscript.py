import hashlib
import re
import shutil
import subprocess
from dataclasses import replace
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from itbench.core.specs import Threshold
from itbench.report import manuscript, methods, text
from itbench.report.card import Card
from itbench.report.differences import compare_rows
from itbench.report.tables import build_tables

MARKDOWN = MarkdownIt().enable(["table", "strikethrough"])


def hash_files(directory):
    files = (path for path in directory.rglob("*") if path.is_file())
    return {path: hashlib.sha256(path.read_bytes()).digest() for path in files}


@pytest.mark.integration
@pytest.mark.parametrize("joined", [False, True])
def test_latex_compiles_within_its_margins(plugin_run, ten, tmp_path, joined):
    if not shutil.which("pdflatex"):
        pytest.skip("pdflatex is not on PATH")
    card = Card([plugin_run, ten] if joined else [ten])
    files = manuscript.render_latex_files(card, build_tables(card, compare_rows(card)))
    for name, content in (files | {"itbench.bib": methods.build_bibliography(card)}).items():
        (tmp_path / name).write_text(content, encoding="utf-8")
    latex = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "-no-shell-escape"]
    for program in (latex, ["bibtex"], latex, latex):
        process = subprocess.run([*program, "report"], cwd=tmp_path, capture_output=True)
        assert process.returncode == 0, process.stdout[-1500:]
    assert not re.search(rb"undefined|multiply|Overfull|too large", process.stdout), process.stdout


@pytest.mark.integration
@given(st.text(st.sampled_from("\\`*_[]()<>|&~$#@!:;/ a\n") | st.characters()))
def test_any_name_is_one_cell_of_plain_text_in_markdown(name):
    tokens = MARKDOWN.parse(f"| a{text.escape_markdown(name)}z |\n| --- |\n")
    (cell,) = (token for token in tokens if token.type == "inline")
    assert tokens[0].type == "table_open"
    assert [(t.type, t.content) for t in cell.children] == [
        ("text", f"a{text.to_plain_text(name)}z")
    ]


@pytest.mark.integration
@given(st.text(), st.integers(3, 40))
def test_truncated_text_is_one_short_line(name, width):
    label = text.truncate_text(name, width)
    assert len(label) <= width and len(label.splitlines()) <= 1


def test_latex_escape_keeps_supported_letters():
    assert text.escape_latex("a_b 5% é η 日 --") == r"a\_b 5\% é $\eta$ (U+65E5) -{}-"


@pytest.mark.integration
def test_methods_come_from_the_manifest_and_all_they_cite_is_in_the_bibtex(run, ten):
    for each, present, absent in ((run, "2 seeds", "quick"), (ten, "quick run", "untrained")):
        card = Card([each])
        paragraph = manuscript.render_markdown_files(card, [])["methods.md"]
        assert present in paragraph and absent not in paragraph and "stand-in" in paragraph
        cited = set(re.findall(r"[\[ ]@([\w:-]+)", paragraph))
        assert len(cited) >= 3
        assert cited == set(methods.parse_citation(methods.build_bibliography(card)))


@pytest.mark.integration
def test_command_writes_every_format_and_leaves_runs_unchanged(cli, ten, tmp_path):
    before = hash_files(ten.directory)
    formats = ["--format", "html", "--format", "markdown", "--format", "LaTeX"]
    status, output = cli("report", ten.directory, ten.directory, *formats, "--out", "paper")
    assert status == 0 and "[A]" not in output
    out = tmp_path / "paper"
    expected = {"figures", "report.html", "itbench.bib", *manuscript.FILES}
    expected |= {"differences.csv", "sensitivity.csv"}
    absent = ("plugin-scores", "neural", "signatures")  # this run has no such scores
    assert {p.name for p in out.glob("[!.]*")} == {n for n in expected if not n.startswith(absent)}
    assert {p.suffix for p in out.glob("figures/tolerance.*")} == {".svg", ".pdf", ".png"}
    for name in ("card.md", "criteria.md", "differences.md", "card.tex"):
        assert "Quick run" in " ".join((out / name).read_text(encoding="utf-8").split())
    assert hash_files(ten.directory) == before

    written = hash_files(out)
    status, output = cli("report", ten.directory, "--out", "paper")
    assert status == 2 and "--overwrite" in output and hash_files(out) == written


@pytest.mark.integration
def test_overwrite_preserves_runs_and_unrelated_figures(cli, ten, tmp_path):
    (tmp_path / "thesis/figures").mkdir(parents=True)
    (tmp_path / "thesis/figures/mine.png").write_text("mine")
    for out, message in (
        (ten.directory, "holds an itbench run"),
        (tmp_path / "thesis", "no earlier output of itbench lists"),
    ):
        before = hash_files(out)
        status, output = cli("report", ten.directory, "--out", out, "--overwrite")
        assert status == 2 and message in output and hash_files(out) == before


@pytest.mark.integration
def test_runs_are_compared_after_their_responses_are_deleted(cli, run, ten, tmp_path):
    for name, original in (("a", run), ("b", ten)):
        shutil.copytree(original.directory, name, ignore=shutil.ignore_patterns("responses"))
    rows = ["--row", "Mine", "--row", "*side=4,power=1*", "--rename", "learner=Mine"]
    status, output = cli("report", "a", "b", *rows, "--out", "paper")
    assert status == 0 and "[B]" in output and "pixels" not in output
    assert "the numbers of objects differ (3 against 4)" in " ".join(output.split())
    assert "Mine" in (tmp_path / "paper/figures/sparseness.svg").read_text(encoding="utf-8")
    figures = {path.stem for path in (tmp_path / "paper/figures").iterdir()}
    assert "tolerance" in figures and "cells" not in figures


@pytest.mark.integration
def test_damaged_run_is_reported_and_writes_no_output(cli, ten, tmp_path):
    directory = shutil.copytree(ten.directory, tmp_path / "damaged")
    for file in directory.glob("responses/gabor*"):
        file.write_bytes(b"")
    status, output = cli("report", directory, "--out", "paper")
    assert status == 2 and "Cannot read" in output and not (tmp_path / "paper").exists()
    status, output = cli("report", tmp_path)
    assert status == 2 and "not a finished run" in output


@pytest.mark.integration
def test_methods_state_the_stored_thresholds(run):
    record = run.metadata.properties["identity"]
    faces = replace(record.criteria["faces"], threshold=Threshold(minimum=0.25, maximum=0.75))
    criteria = record.criteria | {"faces": faces}
    properties = run.metadata.properties | {"identity": replace(record, criteria=criteria)}
    edited = replace(run, metadata=replace(run.metadata, properties=properties))
    paragraph = methods.build_paragraph(edited, str, str)
    assert "for identity, accuracy on novel faces (0.25 to 0.75), " in paragraph


@pytest.mark.integration
def test_markdown_has_every_property_and_the_plugin_scores(plugin_run):
    card = Card([plugin_run])
    files = manuscript.render_markdown_files(card, build_tables(card, []))
    pixel_lines = "".join(re.findall(r"^\| pixels \|.*", files["card.md"], re.M))
    assert len(re.findall("meets|partly|fails|n/m", pixel_lines)) == len(card.properties) == 12
    assert re.search(r"^\| learner \| 6\.50 \| \S+ to \S+ \|$", files["plugin-scores.md"], re.M)
    assert "condition size (version 1)" in files["methods.md"]


@given(st.lists(st.integers(1, 30)), st.integers(30, 90))
def test_column_partition_keeps_every_column_within_the_width(widths, total_width):
    parts = [widths[part] for part in text.partition_columns(widths, total_width)]
    assert [width for part in parts for width in part] == widths
    assert all(sum(part) <= total_width for part in parts)
    assert all(sum(part) + following[0] > total_width for part, following in pairwise(parts))
