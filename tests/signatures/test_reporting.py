"""The table of signatures, from a spec to each output format."""

import json
from dataclasses import replace

import msgspec
import numpy as np
import pytest

import itbench
from itbench.report import methods, signatures
from itbench.report.card import Card
from itbench.report.tables import TableKind, build_tables
from itbench.report.terminal import print_card
from itbench.results.manifest import MetricRecord

SIGNATURE = itbench.Signature(
    title="Title", label="label", score="s", condition="c", it_value=1, source="Author 2020"
)


class SignedLearner:
    """Block means less mid-grey. Training has no effect."""

    def __init__(self, seed):
        pass

    def train(self, experience):
        pass

    def respond(self, images):
        return images.values.reshape(-1, 8, 32, 8, 32).mean(axis=(2, 4)).reshape(-1, 64) - 0.5


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    conditions = ["novel-position", "combined", "swap", "object-pairs", "scrambled-objects"]
    directory = tmp_path_factory.mktemp("signatures") / "run"
    itbench.run(
        itbench.ModelSpec("signed", SignedLearner),
        conditions=[*conditions, "mirror-images", "occlusion"],
        objects="1-4",
        pretraining=itbench.Pretraining(objects=2),
        quick=True,
        jobs=1,
        progress=False,
        out=directory,
    )
    return itbench.load_run(directory)


@pytest.mark.integration
def test_table_distinguishes_undefined_from_unmeasured(run):
    table = signatures.build_signature_table(Card([run]))
    estimates = {
        signature.label: {row.name: e for row, e in by_row.items()}
        for signature, by_row in table.columns.items()
    }
    assert len(estimates) == 9 and not any(row.is_reference for row in table.rows)
    assert np.isnan(estimates["halved"]["signed"].value)
    assert list(estimates["swap"]) == ["signed"]
    assert estimates["pairs"]["signed"].value == pytest.approx(1, abs=0.01)
    for by_row in estimates.values():
        for estimate in (e for e in by_row.values() if not np.isnan(e.value)):
            assert estimate.interval[0] < estimate.interval[1]


@pytest.mark.integration
def test_terminal_table_fits_80_columns(run, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    print_card([run])
    lines = capsys.readouterr().out.partition("IT signatures")[2].partition("\n\n")[0].splitlines()
    assert max(map(len, lines)) <= 80 and len(lines[1].split()) == 9
    assert lines[2].split()[:2] == ["IT", "0.35"]
    assert lines[3].startswith("signed") and lines[3].split().count("undef") == 3


@pytest.mark.integration
def test_page_tables_and_bibliography_have_every_signature(run):
    card, page = Card([run]), (run.directory / "report.html").read_text(encoding="utf-8")
    (table,) = (table for table in build_tables(card, []) if table.kind == TableKind.SIGNATURES)
    keys = methods.parse_citation(methods.build_bibliography(card)).keys()
    assert "jacob2021qualitative" in keys and "undefined" in page
    for signature, (heading, _) in zip(
        signatures.list_signatures(run.metadata), table.groups, strict=True
    ):
        assert signature.source in heading and signature.source.replace("&", "&amp;") in page
        assert methods.parse_citation(signature.bibtex).keys() <= keys
    figures = [path.stem for path in (run.directory / "figures").iterdir()]
    assert "swap" in figures and sum(name.startswith("signature-") for name in figures) == 8


@pytest.mark.integration
def test_documented_plugin_is_reported_without_the_plugin(run_page, tmp_path):
    (output,) = run_page("docs/signatures.md", tmp_path)
    assert "gain" in output.partition("IT signatures")[2]
    text = (tmp_path / "tables/signatures.md").read_text(encoding="utf-8")
    assert "Rise in rate from 25% to full contrast (Your source 2026). IT: positive" in text
    assert "Your source 2026" in (tmp_path / "tables/itbench.bib").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("it_value", "expected"),
    [(np.float32(0.5), "0.50"), ([0, np.int64(1)], "0.00 to 1.00"), ("negative", "< 0")],
)
def test_it_value_survives_the_manifest(it_value, expected):
    record = MetricRecord(1, "", False, [], replace(SIGNATURE, it_value=it_value))
    decoded = msgspec.convert(json.loads(msgspec.json.encode(record)), MetricRecord)
    assert decoded == record and signatures.format_short_it_value(decoded.signature) == expected


@pytest.mark.parametrize(
    "fields",
    [
        *({"it_value": value} for value in ("high", np.nan, (1, 0), (0, np.inf), (1,), None)),
        {"bounds": 1},
        {"title": None},
    ],
)
def test_invalid_field_is_named_in_the_error(fields):
    with pytest.raises((TypeError, ValueError), match=f"Signature.{next(iter(fields))} is"):
        replace(SIGNATURE, **fields)
