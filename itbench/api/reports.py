"""`itbench.merge_runs` and `itbench.Report`."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path

import pandas as pd

from itbench.conditions.object_selection import list_strings
from itbench.core.hashing import compute_digest
from itbench.discovery.registry import PluginPaths, load_registry
from itbench.errors import InputError
from itbench.report import differences
from itbench.report.card import Card
from itbench.report.page import render_card_html
from itbench.report.reference_models import match_conditions
from itbench.report.selection import parse_new_names
from itbench.report.sensitivity import tabulate_sensitivity
from itbench.results.reference_models import read_reference_scores
from itbench.results.stored_run import StoredRun, load_stored_run

RunSource = StoredRun | str | PathLike[str]


@dataclass(frozen=True, eq=False)
class Report:
    """The selected rows of one or more runs, with their comparisons. `merge_runs` creates it.

    Attributes
    ----------
    card : pandas.DataFrame
        The verdicts, with a row for each row of the card and a column for each property.
    differences : pandas.DataFrame
        The paired differences, with intervals, p-values and Holm's adjusted p-values.
    sensitivity : pandas.DataFrame
        For each row and threshold, the limit past which the verdict changes.
    refusals : list of str
        What was not compared, and the difference between the runs that prevented it.

    Examples
    --------
    >>> import tempfile, itbench
    >>> directory = tempfile.TemporaryDirectory()
    >>> run = itbench.run("pixels", conditions="size", quick=True, jobs=1, out=directory.name)
    >>> report = itbench.merge_runs(run, rows=["noise", "pixels"])
    >>> report.differences[["row", "baseline", "score"]].iloc[0].tolist()
    ['pixels', 'noise', 'size']
    >>> directory.cleanup()
    """

    view: Card = field(repr=False)
    comparisons: Sequence[differences.Comparison] = field(repr=False)

    @property
    def card(self) -> pd.DataFrame:
        names, rows = list(self.view.properties), self.view.rows
        verdicts = [[str(row.cells[name].verdict) for name in names] for row in rows]
        return pd.DataFrame(verdicts, pd.Index([row.name for row in rows], name="row"), names)

    @property
    def refusals(self) -> list[str]:
        notes = [f"Reference models. {note}"] if (note := self.view.reference_note) else []
        return [*notes, *differences.list_refusals(self.comparisons)]

    @property
    def sensitivity(self) -> pd.DataFrame:
        return tabulate_sensitivity(self.view)

    @property
    def differences(self) -> pd.DataFrame:
        return differences.tabulate_differences(self.comparisons)

    def write(
        self,
        out: str | PathLike[str] | None = None,
        formats: str | Iterable[str] = "html",
        *,
        overwrite: bool = False,
        plugins: PluginPaths = (),
    ) -> Path:
        """Write what `itbench report` does.

        Parameters
        ----------
        out : path-like, optional
            The output directory. Default: a new one in itbench-runs.
        formats : str or iterable of str, optional
            Any of "html", "markdown" and "latex".
        overwrite : bool, optional
            Whether to replace an earlier report in `out`.
        plugins : path-like or sequence of path-like, optional
            Plugin files whose figures to draw.

        Returns
        -------
        pathlib.Path
            The output directory.
        """
        from itbench.report.publishing import publish_report  # matplotlib is slow to import

        arguments = list_strings(formats), out, overwrite, load_registry(plugins)
        return publish_report(self.view, self.comparisons, *arguments)[0].parent

    def _repr_html_(self) -> str:
        return render_card_html(self.view)


def merge_runs(
    runs: RunSource | Iterable[RunSource] = (),
    *,
    rows: str | Iterable[str] = (),
    rename: Mapping[str, str] | str | Iterable[str] = (),
    against: str | None = None,
    strict: bool = False,
    reference_models: bool = False,
) -> Report:
    """Put stored runs on one card, and compare their rows wherever the stimuli match.

    Parameters
    ----------
    runs : Run, path-like, or an iterable of them
        Finished runs. They need no responses, models, plugins or images.
    rows : str or iterable of str, optional
        The rows to show, in order: names of rows or models, with `*` and `?` as wildcards.
        Default: all.
    rename : mapping of str to str, or iterable of str, optional
        New names by the name of a row or model, or "OLD=NEW" strings.
    against : str, optional
        The row that differences are taken from. Default: the first model shown.
    strict : bool, optional
        Whether to raise if any score cannot be compared across runs.
    reference_models : bool, optional
        Whether to add the shipped models' rows, on each condition that a run has with the same
        protocol and images. `runs` may then be empty, which shows all their conditions.

    Returns
    -------
    Report
        Its `write` method saves the page, tables and figures.

    Raises
    ------
    InputError
        If a run is damaged, a name is unknown, or `strict` is set and the runs do not match.

    Examples
    --------
    >>> import tempfile, itbench
    >>> directory = tempfile.TemporaryDirectory()
    >>> run = itbench.run("pixels", conditions="size", quick=True, jobs=1, out=directory.name)
    >>> merge_runs([run], rows=["gabor", "pix*"], rename={"gabor": "V1"}).card.index.tolist()
    ['V1', 'pixels']
    >>> directory.cleanup()
    """
    opened = _load_distinct_runs([runs] if isinstance(runs, StoredRun | str | PathLike) else runs)
    if not (opened or reference_models):
        raise InputError("runs is empty. Name at least one run, or ask for the reference models.")
    note = ""
    if reference_models:
        scores = read_reference_scores()
        conditions, note = match_conditions(scores, opened)
        if note and (strict or (rows and not conditions)):
            raise InputError(f"The reference models do not match. {note}")
        opened += [scores.evaluate(conditions)] if conditions else []
    if not isinstance(rename, Mapping):
        assignments = list_strings(rename)
        rename = parse_new_names(Card(opened).stored_rows, assignments) if assignments else {}
    card = Card(opened, list_strings(rows), dict(rename), note)
    comparisons = differences.compare_rows(card, against)
    if strict:
        differences.require_comparable(comparisons)
    return Report(card, comparisons)


def _load_distinct_runs(sources: Iterable[RunSource]) -> list[StoredRun]:
    runs: dict[tuple[Path, str], StoredRun] = {}
    for source in sources:
        if not isinstance(source, StoredRun | str | PathLike):
            raise InputError(f"runs must hold Run objects or paths, not {type(source).__name__}.")
        run = (
            _drop_stale_files(source) if isinstance(source, StoredRun) else load_stored_run(source)
        )
        runs.setdefault((run.directory.resolve(), _identify_run(run)), run)
    return list(runs.values())


def _identify_run(run: StoredRun) -> str:
    """Distinguish successive runs in one directory, even if they finished within a second."""
    return compute_digest(run.metadata.created, list(run.metadata.models), run.metadata.timings)


def _drop_stale_files(run: StoredRun) -> StoredRun:
    """Return `run` without its response files, if its directory now holds another run's."""
    with suppress(InputError):
        if _identify_run(load_stored_run(run.directory)) == _identify_run(run):
            return run
    return replace(run, metadata=replace(run.metadata, responses=[]))
