"""`itbench.Run` and `itbench.load_run`."""

from collections.abc import Iterable
from dataclasses import fields
from os import PathLike
from pathlib import Path

from itbench.errors import create_unknown_name_error
from itbench.results.reference_models import read_reference_scores
from itbench.results.stored_run import StoredRun, load_stored_run


class Run(StoredRun):
    """A finished run: its tables, its manifest and its stored responses.

    Attributes
    ----------
    folder : pathlib.Path
        The run's directory.
    card, criteria, scores, details : pandas.DataFrame
        The verdicts, their criteria, the scores for each seed, and those for each object.
    neural, neurons : pandas.DataFrame
        The scores against recorded neurons, and each neuron's predictivity. Empty without neural
        data.
    manifest : dict
        The content of manifest.json.
    failures : dict
        The error of each model or plugin that is missing from the results.

    Examples
    --------
    >>> import tempfile, itbench
    >>> directory = tempfile.TemporaryDirectory()
    >>> run = itbench.run("pixels", conditions="size", quick=True, jobs=1, out=directory.name)
    >>> run.responses("pixels", "size").dims
    ('presentation', 'neuroid')
    >>> directory.cleanup()
    """

    @classmethod
    def from_stored(cls, stored: StoredRun) -> "Run":
        return cls(**{field.name: getattr(stored, field.name) for field in fields(stored)})

    @property
    def folder(self) -> Path:
        """The run's directory."""
        return self.directory

    def _repr_html_(self) -> str:
        from itbench.report.page import render_card_html

        return render_card_html(self)


def load_run(folder: str | PathLike[str]) -> Run:
    """Open a stored run.

    Parameters
    ----------
    folder : path-like
        A directory that `run`, `score` or `replicate` wrote, in any released version.

    Returns
    -------
    Run
        With its stored verdicts. No model, plugin or image is needed.

    Raises
    ------
    InputError
        If the run is incomplete, damaged, or from a later version.

    Examples
    --------
    >>> import tempfile, itbench
    >>> directory = tempfile.TemporaryDirectory()
    >>> run = itbench.run("pixels", conditions="size", quick=True, jobs=1, out=directory.name)
    >>> load_run(run.folder).manifest["protocol_version"]
    '3'
    >>> directory.cleanup()
    """
    return Run.from_stored(load_stored_run(folder))


def load_reference_models(conditions: str | Iterable[str] = ()) -> Run:
    """Open the scores of the reference models, which are shipped with itbench.

    Parameters
    ----------
    conditions : str or iterable of str, optional
        Only these conditions or neural data sets, which then decide the verdicts. Default: all.

    Returns
    -------
    Run
        With the tables of every model's IT layers, and no responses.

    Raises
    ------
    InputError
        If the models were not scored on one of `conditions`.

    Examples
    --------
    >>> neural = load_reference_models("majaj-hong-640").neural
    >>> sorted(neural.query("model == 'gabor' and layer == 'V1'").metric)
    ['decoding', 'predictivity', 'rsa']
    """
    scores = read_reference_scores()
    known = scores.manifest.conditions
    names = [conditions] if isinstance(conditions, str) else list(conditions)
    if unknown := [name for name in names if name not in known]:
        raise create_unknown_name_error("condition", unknown[0], known)
    return Run.from_stored(scores.evaluate(names or known))
