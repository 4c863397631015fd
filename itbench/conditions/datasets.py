"""Register the built-in data sets, and search for them and for those of plugins."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

import itbench_stimuli
from itbench.core.neural import NEURAL_SUITE
from itbench.discovery.hooks import hookimpl
from itbench.discovery.registry import PluginError, Registry, RegistryEntry, call_plugin
from itbench_stimuli import DATASETS, SIZE, DatasetSpec, Picture, Pixels, Source, StimulusError
from itbench_stimuli.colour import ColourReader, Reader, get_colour_reader
from itbench_stimuli.neural import NeuralDataset

Result = TypeVar("Result")
ExperimentReader = Callable[[Path], NeuralDataset]


@hookimpl
def itbench_datasets() -> list[DatasetSpec]:
    return list(DATASETS.values())


class DatasetSearch:
    """Search the registry's data sets, with those of plugins first.

    A data set that raises `PluginError` is recorded in `plugin_errors`, and excluded.
    """

    def __init__(self, registry: Registry, plugin_errors: dict[str, str]) -> None:
        image_kinds = {spec.dataset_kind for spec in registry.conditions.specs.values()}
        entries = sorted(registry.datasets.entries.values(), key=lambda entry: entry.builtin)
        self._specs = {
            entry.spec.name: wrap_dataset(entry, requires_source=entry.spec.kind in image_kinds)
            for entry in entries
        }
        self._plugin_errors = plugin_errors

    @property
    def kinds(self) -> list[str]:
        return list(dict.fromkeys(spec.kind for spec in self._specs.values()))

    def find_dataset(self, kind: str, directory: Path, name: str = "") -> tuple[Any, list[str]]:
        """Return the result of `itbench_stimuli.find`, for one `name` or for any of `kind`."""

        def find_in_directory() -> tuple[Any, list[str]]:
            specs = [s for s in self._specs.values() if s.kind == kind and name in ("", s.name)]
            return itbench_stimuli.find(kind, directory, specs) if specs else (None, [])

        return self._run_search(find_in_directory)

    def open_source(self, kind: str, path: str | PathLike[str]) -> Source:
        """Return the result of `itbench_stimuli.open_source`."""
        return self._run_search(
            lambda: itbench_stimuli.open_source(kind, path, self._specs.values())
        )

    def open_experiment(self, path: Path, read_experiment: ExperimentReader) -> NeuralDataset:
        """Return the known neural data set in `path`, or else the user's own experiment."""

        def read_path() -> NeuralDataset:
            specs = [spec for spec in self._specs.values() if spec.kind == NEURAL_SUITE]
            known = (spec.read_directory(path) for spec in specs if path.is_dir())
            return next(filter(None, known), None) or read_experiment(path)

        return self._run_search(read_path)

    def _run_search(self, search: Callable[[], Result]) -> Result:
        while True:
            try:
                return search()
            except PluginError as error:
                self._plugin_errors.update(error.failures)
                del self._specs[error.name]


def wrap_dataset(entry: RegistryEntry[DatasetSpec], requires_source: bool = False) -> DatasetSpec:
    """Return a spec whose plugin code runs with isolated imports and raises `PluginError`.

    With `requires_source`, it is an error for `load` to return another type than `Source`.
    """
    spec = entry.spec
    if entry.builtin:
        return spec

    def read_pixels(reader: Callable[[Path], Pixels], shape: tuple[int, ...], path: Path) -> Pixels:
        with call_plugin(entry, StimulusError):  # an invalid file is an input error
            image = np.asarray(reader(path))
        if image.shape != shape or image.dtype != np.uint8:
            actual = f"{image.dtype} {image.shape}"
            raise PluginError(entry, f"{path} is {actual}, not uint8 {shape}")
        return image

    def wrap_picture(picture: Picture) -> Picture:
        reader: Reader = partial(read_pixels, picture.reader, (SIZE, SIZE))
        if read_colour := get_colour_reader(picture.reader):
            reader = ColourReader(reader, partial(read_pixels, read_colour, (SIZE, SIZE, 3)))
        return replace(picture, reader=reader)

    def load_dataset(directory: Path) -> Any:
        data = spec.load(directory)
        if isinstance(data, Source):
            objects = {name: tuple(map(wrap_picture, p)) for name, p in data.objects.items()}
            return replace(data, objects=objects)
        if isinstance(data, NeuralDataset):
            return replace(data, pictures=tuple(map(wrap_picture, data.pictures)))
        if spec.kind == NEURAL_SUITE and data is not None:
            raise TypeError(f"load returned {type(data).__name__}, not a NeuralDataset or None")
        if requires_source and data is not None:
            raise TypeError(f"load returned {type(data).__name__}, not a Source or None")
        return data

    describe_defect = spec.describe_defect and call_plugin(entry)(spec.describe_defect)
    return replace(spec, load=call_plugin(entry)(load_dataset), describe_defect=describe_defect)
