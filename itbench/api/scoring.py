"""`itbench.score`: a card for responses that were recorded, or computed elsewhere."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from os import PathLike
from pathlib import Path

import pandas as pd
import xarray as xr

from itbench.api.runs import Run
from itbench.conditions.object_selection import AnyPath, list_strings
from itbench.conditions.plan import Plan
from itbench.core.model import Learning
from itbench.core.protocol import TRANSFORMS
from itbench.defaults import IMAGE_CONTROLS
from itbench.discovery.registry import PluginPaths, load_registry
from itbench.errors import InputError, create_unknown_name_error
from itbench.models.resolution import resolve_models
from itbench.pipeline import PipelineOptions, execute_pipeline
from itbench.responses.exports.export import Export
from itbench.responses.exports.key import is_export, read_export
from itbench.responses.exports.source import FileSource
from itbench.responses.model_source import ModelSource
from itbench.responses.readers.matrices import READERS
from itbench.responses.recordings.source import RecordingSource, is_recording
from itbench.responses.source import ResponseSource
from itbench.responses.time_course import validate_window
from itbench.results.evaluation import load_references
from itbench_stimuli.recordings.options import ReadOptions
from itbench_stimuli.recordings.reader import RECORDING_SUFFIXES, RecordingInput
from itbench_stimuli.tables import get_format_suffix, get_stem

DECLARATIONS = ("local", "shared-weights", "error-signal", "labels")

_SUFFIXES = tuple(dict.fromkeys([*READERS, *RECORDING_SUFFIXES]))
_DEFAULT_NAME = "recording"

SourcesArgument = RecordingInput | Iterable[RecordingInput] | Mapping[str, RecordingInput]
_Source = Path | pd.DataFrame | xr.DataArray


def score(
    source: SourcesArgument,
    *,
    name: str | None = None,
    stimuli: AnyPath | None = None,
    layers: str | Iterable[str] = (),
    learning: str | Iterable[str] = (),
    columns: Mapping[str, str | Sequence[str]] | None = None,
    transform: str | None = None,
    faces: bool = False,
    window: tuple[float, float] | None = None,
    select: str | Iterable[str] = (),
    intervals: str | None = None,
    plugins: PluginPaths = (),
    jobs: int | None = None,
    out: AnyPath | None = None,
    overwrite: bool = False,
    progress: bool = True,
) -> Run:
    """Score recorded neurons, or a model's saved responses to exported stimuli.

    Parameters
    ----------
    source : path, pandas.DataFrame or xarray.DataArray; or an iterable or mapping of them
        A recording is a table of trials (a DataFrame, .csv, .tsv, .txt, any of those as .gz, or
        .mat), an array over ``presentation`` and ``neuroid`` (a DataArray or .nc), or an .nwb
        file. A model's responses are a .mat, .npy, .nc or text file; a learner's are a directory
        of them. A mapping's keys are the names on the card.
    name : str, optional
        The name of a single source on the card. The default is the file's name without its
        suffix, or "recording".
    stimuli : path, optional
        Models: the directory that `export_stimuli` wrote. The default is the export that
        contains the file, or else the one beside it.
    layers : str or iterable of str
        Models: the layers that stand for IT. Required if there are several.
    learning : str or iterable of str
        Models: any of "local", "shared-weights", "error-signal" and "labels".
    columns : mapping of str to str or sequence of str, optional
        Recordings: the column names for any of the roles "neuron", "object", "transform",
        "trial", "region", "rate", "time" and "average".
    transform : str, optional
        Recordings: what an object's images differ by: "view", "position", "size", "rotation",
        "contrast", "lighting" or "none". By default it is inferred from the labels.
    faces : bool, default False
        Recordings: whether the objects are faces.
    window : (float, float), optional
        Recordings: the interval of the mean rate, in the unit of the time bins; for NWB, in
        seconds from the trial's start. The default is all bins from time 0, or the trial from its
        stimulus onset.
    select : str or iterable of str
        Recordings: conditions that the units and trials must all meet, such as
        "quality=good,mua", "neuron!=7" or "start_time<900".
    intervals : str, optional
        NWB: the table of image presentations. The default is the one that labels images.
    plugins : path or iterable of path
        Plugin files, whose metrics, properties and figures are included.
    jobs : int, optional
        The number of worker processes. The default is one for each core, at most 8.
    out : path, optional
        The output directory. The default is a new directory in ``itbench-runs``.
    overwrite : bool, default False
        Replace an earlier run in `out`.
    progress : bool, default True
        Print progress and notes.

    Returns
    -------
    Run
        The finished run.

    Raises
    ------
    InputError
        If a source is unreadable, ambiguous or over a size limit, an option does not apply, or
        an NWB file is given without the ``nwb`` extra.

    Examples
    --------
    Each of four neurons responds to one of four objects, at either size:

    >>> import itertools, tempfile
    >>> import pandas as pd
    >>> import itbench
    >>> rows = itertools.product("abcd", "abcd", [1, 2])
    >>> trials = pd.DataFrame(rows, columns=["neuron", "object", "size"])
    >>> trials["rate"] = 20.0 * (trials.neuron == trials.object)
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     run = itbench.score(trials, name="lab", out=directory, jobs=1, progress=False)
    >>> scores = run.scores.query("model == 'lab' and metric == 'population_sparseness'")
    >>> scores.value.round(2).unique().tolist()
    [0.25]
    """
    inputs, declaration = _label_sources(source, name), _parse_learning(list_strings(learning))
    paths = {label: path for label, path in inputs.items() if isinstance(path, Path)}
    if transform not in (None, "none", *TRANSFORMS):
        raise create_unknown_name_error("transform", str(transform), [*TRANSFORMS, "none"])
    read_options = ReadOptions.from_arguments(columns, validate_window(window), select, intervals)
    expects_models = bool(stimuli or layers or declaration)
    models = {
        label: path
        for label, path in paths.items()
        if not is_recording(path, read_options, expects_models or any(_iter_exports(path)))
    }
    if len(models) == len(inputs) and (read_options != ReadOptions() or transform or faces):
        raise InputError("The options for recordings were given, but no file is a recording.")
    if expects_models and not models:
        raise InputError(
            "--stimuli, --layer and --learning apply to files of models' responses, but every "
            "source is a recording."
        )

    @cache
    def get_export() -> Export:
        return read_export(_find_export_directory(models.values(), stimuli))

    sources: list[ResponseSource] = [
        FileSource(label, models[label], get_export, list_strings(layers), declaration)
        if label in models
        else RecordingSource(label, data, read_options, transform, faces)
        for label, data in inputs.items()
    ]
    registry = load_registry(plugins)
    if models:
        sources.append(ModelSource(resolve_models([], registry)))
    options = PipelineOptions(
        command="score",
        registry=registry,
        out=out,
        overwrite=overwrite,
        jobs=jobs,
        progress=progress,
        inputs=[*paths.values(), *([stimuli] if stimuli else [])],
        file_names={label: path.name for label, path in paths.items()},
    )
    run = execute_pipeline(sources, lambda: get_export().plan if models else Plan([[]]), options)
    return Run.from_stored(run)


def _label_sources(sources: SourcesArgument, name: str | None) -> dict[str, _Source]:
    """Return the validated sources by their names on the card."""
    if isinstance(sources, Mapping) and not isinstance(sources, xr.Dataset):
        pairs = [(label, _resolve_source(source)) for label, source in sources.items()]
    else:
        is_single = isinstance(sources, str | PathLike | pd.DataFrame | xr.DataArray | xr.Dataset)
        items = sources if isinstance(sources, Iterable) and not is_single else [sources]
        pairs = [(_get_default_name(source), source) for source in map(_resolve_source, items)]
    if not pairs:
        raise InputError("Name a file to score.")
    if name is not None:
        if len(pairs) > 1:
            raise InputError("name= is for one source. For several, pass {name: source, ...}.")
        pairs = [(name, pairs[0][1])]
    used_names = {*IMAGE_CONTROLS, *load_references()[0], ""}
    for label, _ in pairs:
        if label in used_names:
            raise InputError(
                f"The name {label!r} is taken on the card. Give another with --name, or in "
                "Python pass {name: source, ...}."
            )
        used_names.add(label)
    return dict(pairs)


def _resolve_source(source: object) -> _Source:
    if isinstance(source, pd.DataFrame | xr.DataArray):
        return source
    if not isinstance(source, str | PathLike):
        raise InputError(
            f"Cannot score a {type(source).__name__}. Pass a path, a DataFrame or a DataArray."
        )
    path = Path(source).expanduser()
    if not path.exists():
        raise InputError(f"There is no file {path}.")
    if not path.is_dir() and get_format_suffix(path) not in _SUFFIXES:
        raise InputError(f"Cannot score {path}. Save it as one of {', '.join(_SUFFIXES)}.")
    return path


def _get_default_name(source: _Source) -> str:
    if not isinstance(source, Path):
        return _DEFAULT_NAME
    return source.resolve().name if source.is_dir() else get_stem(source)


def _parse_learning(kinds: Sequence[str]) -> Learning | None:
    for kind in kinds:
        if kind not in DECLARATIONS:
            raise create_unknown_name_error("kind of learning", kind, DECLARATIONS)
    flags = {kind.replace("-", "_"): True for kind in kinds}
    return Learning(", ".join(kinds), **flags) if kinds else None


def _iter_exports(path: Path) -> Iterator[Path]:
    """Yield the export that contains `path`, or else those in its directory."""
    parents = path.absolute().parents
    if enclosing := next(filter(is_export, parents), None):
        yield enclosing
    else:
        yield from (key.parents[1] for key in sorted(parents[0].glob("*/key/export.json")))


def _find_export_directory(paths: Iterable[Path], stimuli: AnyPath | None) -> Path:
    if stimuli is not None:
        return Path(stimuli).expanduser()
    directories = {directory.resolve() for path in paths for directory in _iter_exports(path)}
    if len(directories) != 1:
        raise InputError(
            f"Found {len(directories) or 'no'} exports containing or beside these responses. "
            "With --stimuli DIR, name the directory that 'itbench export-stimuli' wrote."
        )
    return directories.pop()
