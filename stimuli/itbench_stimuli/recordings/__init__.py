"""The reader of recordings: tables, assemblies, NWB and MATLAB files, with their images."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from itbench_stimuli.errors import StimulusError
from itbench_stimuli.neural import NeuralDataset
from itbench_stimuli.recordings.options import MODEL_HINT, ReadOptions


def read_experiment(
    path: str | os.PathLike[str],
    *,
    columns: Mapping[str, str | Sequence[str]] | None = None,
    window: tuple[float, float] | None = None,
    select: str | Iterable[str] = (),
    intervals: str | None = None,
) -> NeuralDataset:
    """Read recorded responses with their images.

    Parameters
    ----------
    path : path-like
        A directory with the images and either responses.csv or one .nc, .nwb or .mat file; or that
        file itself. The table has the columns ``neuron``, ``image`` and ``rate``, and optionally
        ``trial``, ``region`` and ``object``.
    columns, window, select, intervals
        As for `itbench.score`. `columns` also takes the role "image".

    Returns
    -------
    NeuralDataset
        Named after the directory, with images and neurons in natural order.

    Raises
    ------
    StimulusError
        If an image is absent, there are too few images, or the recording is ambiguous. The
        message names the item.

    Examples
    --------
    >>> import tempfile
    >>> from PIL import Image
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     for index in range(16):
    ...         Image.new("L", (8, 8), index).save(Path(directory, f"{index}.png"))
    ...     rows = "".join(f"a,{index}.png,{index % 5}\\n" for index in range(16))
    ...     _ = Path(directory, "responses.csv").write_text("neuron,image,rate\\n" + rows)
    ...     read_experiment(directory).regions["IT"].neurons
    ('a',)
    """
    from itbench_stimuli.recordings import experiment, reader  # pandas is slow to import

    path = experiment.find_response_file(Path(path).expanduser())
    options = ReadOptions.from_arguments(columns, window, select, intervals)
    try:
        dataset = experiment.create_experiment(path, reader.read_trials(path, options, "image"))
    except StimulusError as error:
        raise StimulusError(_rename_options(str(error))) from error
    return replace(
        dataset, notes=tuple(f"{path.name}: {_rename_options(n)}" for n in dataset.notes)
    )


def _rename_options(message: str) -> str:
    """Replace the options of `itbench score` by those of `itbench run`."""
    message = re.sub(r"--(\w+)-column\b", r"--neural-column \1=NAME", message)
    message = re.sub(r"--(window|select|intervals)\b", r"--neural-\1", message)
    return re.sub(r"=NAME (?=')", "=", message).replace(f" {MODEL_HINT}", "")
