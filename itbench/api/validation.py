"""`itbench.check`."""

import warnings

from itbench.conditions.object_selection import AnyPath
from itbench.discovery.registry import PluginPaths
from itbench.discovery.validation_report import ValidationReport
from itbench.errors import ModelError
from itbench.validation.runner import CheckTarget, iter_validation_reports


def check(
    target: CheckTarget = None, *, plugins: PluginPaths = (), data: AnyPath | None = None
) -> list[ValidationReport]:
    """Validate a model, data set, condition, metric, property or figure in a worker process.

    Parameters
    ----------
    target : str, path-like, ModelSpec or model, optional
        A registered name, which for a model may be ``name:key=value``; a plugin file; a
        `ModelSpec`; or an object with `respond`, which is not modified. If omitted, or a plugin
        file, every spec in the plugin files is validated.
    plugins : path-like or iterable of path-like, optional
        Plugin files to load.
    data : path-like, optional
        The directory to search for data sets. Without it, a data set's files are not checked.

    Returns
    -------
    list of ValidationReport
        One for each spec, or for each model of a sweep. A report has `label`, `faults` (by check
        name) and `passed`, and prints as a table of its checks.

    Raises
    ------
    ModelError
        If any check fails. The message lists every fault with its fix.
    InputError
        If the name is unknown, a file cannot be read, or there is nothing to check.

    Examples
    --------
    >>> (report,) = check("noise:units=8")
    >>> report.faults, report.summary
    ({}, 'Layers (units): random (8). IT: random. It does not learn.')
    """
    reports = list(
        iter_validation_reports(
            target, plugins, data, lambda text: warnings.warn(text, stacklevel=4)
        )
    )
    if failed := [report for report in reports if report.faults]:
        raise ModelError("\n".join(["Validation failed.", *map(repr, failed)]))
    return reports
