"""A torch module as an itbench model."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from copy import deepcopy
from functools import cached_property
from hashlib import file_digest
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
import xarray as xr
from numpy.typing import NDArray
from torch import nn

import itbench
from itbench_torch import defaults, runtime, state
from itbench_torch.digest import compute_data_digest
from itbench_torch.heads import find_head
from itbench_torch.layer_names import (
    CONVOLUTIONS,
    INPUT_SUFFIX,
    format_outermost_layers,
    get_nesting_depth,
    match_layers,
)
from itbench_torch.recording import LayerRecord, record_forward_pass
from itbench_torch.weights import load_weights

LayerSteps = dict[str, list[NDArray[np.float32]]]
"""By layer: (image, unit) activations for each call."""

IMAGE_SHAPE = (256, 256)


class _LayerSelection(NamedTuple):
    unit_limits: dict[str, int]
    """For each layer to record."""
    it_layers: list[str]


def preprocess_imagenet(images: torch.Tensor) -> torch.Tensor:
    """Resize `images` to 224 x 224 and standardise with ImageNet's channel statistics."""
    resized = nn.functional.interpolate(images, (224, 224), mode="bilinear", antialias=True)
    mean, deviation = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]
    standardised: torch.Tensor = (resized - mean) / deviation
    return standardised


class Network:
    """Wrap a torch module as an itbench model.

    The module runs in evaluation mode. Its weights, mode, device and hooks are left unchanged.

    Parameters
    ----------
    module : torch.nn.Module
        The network to record from.
    layers : str or sequence of str
        The layers to record: names from ``module.named_modules()``, glob patterns, or ``"all"``.
        A pattern omits the layers that cannot be recorded, and duplicates of another's output.
        ``"fc.input"`` names the input of the submodule ``fc``.
    it_layers : str or sequence of str, optional
        The layers to score as IT, in the same syntax. Default: the recorded layer that is
        computed last; if that is a classifier's logits, the input of its head.
    checkpoint : path-like, optional
        A state dict, from ``torch.save`` or as .safetensors, to load into a copy of `module`.
    preprocess : callable, optional
        Maps an (image, 3, y, x) float tensor in 0..1 to the module's input. Default: resize to
        224 x 224 and standardise with ImageNet's channel statistics.
    units : int, default 4096
        The maximum unit count per layer. A larger layer is reduced to a fixed random sample.
        Layers that a pattern selects, other than IT, have at most 25 times as many in total.
    batch : int, default 8
        The number of images per forward pass.
    device : str, optional
        A torch device, such as ``"cuda"``. Default: the module's device. For any other device,
        a copy of the module is used.
    steps : int, optional
        The number of time steps in a forward pass. Default: a layer is recorded by step if some
        submodule with weights is called as many times.
    colour : bool, default False
        Whether to request RGB images. Otherwise the three channels are equal.
    stochastic : bool, default False
        Whether the module draws random numbers, and so needs repeated trials.
    seed : int, default 0
        Seeds torch's generators for a stochastic module.
    name : str, optional
        The model name in the results. Default: the module's class name, and `checkpoint`.
    learning : itbench.Learning, optional
        How the module was trained. Default: back-propagation, with shared weights if the module
        contains a convolution.

    Raises
    ------
    itbench.InputError
        If `module` is not a torch module, a layer name is unknown, no layer is named, `units`,
        `batch` or `steps` is below 1, or `checkpoint` cannot be loaded.

    Examples
    --------
    >>> import numpy as np
    >>> from torch import nn
    >>> import itbench, itbench_torch
    >>> module = nn.Sequential(nn.Conv2d(3, 4, 32, stride=32), nn.ReLU())
    >>> network = itbench_torch.Network(module, layers="1", units=100)
    >>> network.respond(itbench.as_images(np.zeros((2, 256, 256)))).shape
    (2, 100)
    """

    _layer_root = ""
    """The submodule to which layer names are relative."""
    _state_attributes = ("module", "_seed", "_pass_count")

    def __init__(
        self,
        module: nn.Module,
        layers: str | Sequence[str],
        *,
        it_layers: str | Sequence[str] = (),
        checkpoint: str | PathLike[str] | None = None,
        preprocess: Callable[[torch.Tensor], torch.Tensor] = preprocess_imagenet,
        units: int = defaults.MAX_UNIT_COUNT,
        batch: int = defaults.BATCH_SIZE,
        device: str | None = None,
        steps: int | None = None,
        colour: bool = False,
        stochastic: bool = False,
        seed: int = 0,
        name: str | None = None,
        learning: itbench.Learning | None = None,
    ) -> None:
        if not isinstance(module, nn.Module):
            raise itbench.InputError(f"Network takes a torch.nn.Module, not {module!r:.60}.")
        for key, value in {"units": units, "batch": batch, "steps": steps}.items():
            if value is not None and value < 1:
                raise itbench.InputError(f"{key} must be 1 or more, not {value}.")
        root = module.get_submodule(self._layer_root)
        self._request, self._it_request = match_layers(root, layers), match_layers(root, it_layers)
        if not any([*self._request, *self._it_request]):
            examples = format_outermost_layers(root)
            raise itbench.InputError(f"Name at least one layer, such as: {examples}.")
        self.name = name or f"{type(module).__name__} {checkpoint or ''}".rstrip()
        self._provenance: dict[str, str] = {}
        if checkpoint is not None:
            module, path = deepcopy(module), Path(checkpoint).expanduser()
            load_weights(module, path)
            self._provenance = {"checkpoint": str(path), "revision": _hash_file(path)}
        self.module, self.preprocess, self.units, self.batch = module, preprocess, units, batch
        self.device, self.steps, self.colour, self.stochastic = device, steps, colour, stochastic
        self._seed, self._pass_count = seed, 0
        self._selection: _LayerSelection | None = None
        self.learning = learning or itbench.Learning(
            "back-propagation (assumed)",
            shared_weights=any(
                isinstance(submodule, CONVOLUTIONS) for submodule in module.modules()
            ),
            error_signal=True,
            order_matters=False,
        )

    @property
    def it_layers(self) -> list[str]:
        """The names of the layers to score as IT. Empty: the last layer."""
        if self._it_request.matches or not self._it_request.names:
            with suppress(itbench.ModelError):  # `respond` raises it
                return self._select_layers(IMAGE_SHAPE).it_layers
        return self._it_request.names

    def respond(self, images: xr.DataArray) -> xr.DataArray:
        """Return the activations of the recorded layers.

        Parameters
        ----------
        images : xarray.DataArray
            In 0..1, as (presentation, y, x), or as (presentation, y, x, channel) in RGB.

        Returns
        -------
        xarray.DataArray
            Activations as (presentation, neuroid), with a ``layer`` coordinate. If a layer is
            called once for each time step, there is a third dimension, ``time_bin``, in which
            a layer with fewer calls keeps its last output.

        Raises
        ------
        itbench.InputError
            If `device` is unavailable.
        itbench.ModelError
            If a named layer runs neither once nor once for each time step, or its output is not
            a tensor with the images on the first axis.

        Examples
        --------
        >>> cell = nn.Conv2d(3, 3, 1)
        >>> network = Network(nn.Sequential(cell, cell), layers="0", units=5)
        >>> dict(network.respond(itbench.as_images(np.zeros((1, 256, 256)))).sizes)
        {'presentation': 1, 'neuroid': 5, 'time_bin': 2}
        """
        pixels = np.asarray(images, np.float32)
        batches = [
            self._record_activations(pixels[i : i + self.batch])
            for i in range(0, len(pixels), self.batch)
        ]
        return _stack_batches(batches)

    def describe_environment(self) -> dict[str, str]:
        """Return what the module runs on, for the manifest.

        Returns
        -------
        dict of str to str
            The version of torch, the device and the dtype; any checkpoint, and its revision.

        Examples
        --------
        >>> Network(nn.Sequential(nn.ReLU()), "0").describe_environment()["device"]
        'cpu'
        """
        return runtime.describe_runtime(self._device_module) | self._provenance

    def get_state(self) -> state.State:
        """Return copies of the module's state, as `itbench_torch.get_state` does."""
        return state.get_state(self)

    def set_state(self, arrays: Mapping[str, NDArray[Any]], /) -> None:
        """Load a result of `get_state` into the module; raise ValueError if it does not fit."""
        state.set_state(self, arrays)
        vars(self).pop("_device_module", None)

    @cached_property
    def _device_module(self) -> nn.Module:
        """The module on `device`. Copied lazily, so that only workers need the device."""
        return runtime.prepare_module(self.module, self.device)

    def _record_activations(self, pixels: NDArray[np.float32]) -> LayerSteps:
        """Run one forward pass, and return the layers' activations in execution order."""
        unit_limits = self._select_layers(pixels.shape[1:]).unit_limits
        records = self._run_forward_pass(self._device_module, pixels, unit_limits)
        self._pass_count += 1
        for name, record in records.items():
            if record.fault:
                raise itbench.ModelError(f"The layer '{name}' {record.fault}")
        return {name: record.steps for name, record in records.items()}

    def _run_forward_pass(
        self, module: nn.Module, pixels: NDArray[np.float32], unit_limits: Mapping[str, int]
    ) -> dict[str, LayerRecord]:
        with self._set_inference_context(module):
            inputs = self._prepare_inputs(module, pixels)
            return record_forward_pass(
                module, self._layer_root, inputs, len(pixels), unit_limits, self.steps
            )

    @contextmanager
    def _set_inference_context(self, module: nn.Module) -> Iterator[None]:
        seed = int(np.random.SeedSequence([self._seed, self._pass_count]).generate_state(1)[0])
        device = runtime.get_device(module)
        random_state = runtime.seed_generators(seed, device) if self.stochastic else nullcontext()
        with runtime.set_mode(module, training=False), random_state:
            yield

    def _prepare_inputs(self, module: nn.Module, pixels: NDArray[np.float32]) -> torch.Tensor:
        prepared = self.preprocess(convert_to_tensor(pixels).expand(-1, 3, -1, -1).contiguous())
        return prepared.to(runtime.get_device(module), runtime.get_dtype(module))

    def _select_layers(self, image_shape: tuple[int, ...]) -> _LayerSelection:
        """Return the layers to record, which are resolved once."""
        if self._selection is None:
            named = [*self._it_request.names, *self._request.names]
            layers, it_layers = named, list[str]()
            if self._request.matches or any(self._it_request) or len(named) > 1:
                layers, it_layers = self._resolve_layers(named, image_shape)
            profile = set(layers).difference(named, it_layers or layers[-1:])
            share = self.units * defaults.FULL_LAYER_COUNT // max(1, len(profile))
            limit = max(1, min(self.units, share))
            unit_limits = {n: limit if n in profile else self.units for n in layers}
            self._selection = _LayerSelection(unit_limits, it_layers)
        return self._selection

    def _resolve_layers(
        self, named: list[str], image_shape: tuple[int, ...]
    ) -> tuple[list[str], list[str]]:
        """Return `named` and the recordable, distinct matches in execution order, and IT's."""
        it_candidates = [*self._it_request.names, *self._it_request.candidates]
        if it_candidates and not (self._request.matches or self._it_request.matches):
            return named, it_candidates
        module = runtime.prepare_module(self.module, None)
        try:
            head_input = [] if it_candidates else self._find_head_input(module, image_shape)
            candidates = [*named, *it_candidates, *self._request.candidates, *head_input]
            first, second = (  # another axis can have the length of one of the batch sizes
                self._run_forward_pass(
                    module, create_probe_images(count, image_shape), dict.fromkeys(candidates, 1)
                )
                for count in (1, 2)
            )
        except Exception as error:
            raise itbench.ModelError(
                f"The forward pass of {self.name} raised {type(error).__name__}: {error}"
            ) from error
        faults = {name: first[name].fault or record.fault for name, record in second.items()}
        for pattern, matches in (self._request.matches | self._it_request.matches).items():
            if all(faults[name] for name in matches):
                raise itbench.ModelError(
                    f"No layer that matches '{pattern}' can be recorded: '{matches[0]}' "
                    f"{faults[matches[0]]}"
                )
        recordable = [name for name in second if not faults[name]]
        by_priority = sorted(
            recordable,
            key=lambda n: (
                n not in named,
                n not in it_candidates,
                n in head_input,
                get_nesting_depth(n),
            ),
        )
        distinct = {tuple(second[name].output_ids): name for name in reversed(by_priority)}
        for name in head_input:
            if faults[name]:
                raise itbench.ModelError(
                    f"Name the IT layer with it_layers or layer: the default, '{name}', "
                    f"{faults[name]}"
                )
            if name == recordable[-1] and name not in named:  # no logits are recorded
                distinct = {ids: kept for ids, kept in distinct.items() if kept != name}
            else:
                it_candidates = [distinct[tuple(second[name].output_ids)]]
        layers = [name for name in second if name in named or name in distinct.values()]
        return layers, [name for name in layers if name in it_candidates]

    def _find_head_input(self, module: nn.Module, image_shape: tuple[int, ...]) -> list[str]:
        """Return the name of the classifier head's input; nothing if `module` has no head."""
        with self._set_inference_context(module):
            inputs = self._prepare_inputs(module, create_probe_images(1, image_shape))
            head = find_head(module, inputs)
        return [f"{head}{INPUT_SUFFIX}"] if head else []


class NamedNetwork(Network):
    """A network whose last recorded layer is `layer`, which a spec scores as IT by default.

    `layers` and `layer` are names or patterns, separated by slashes. `steps` is 0 if not given.
    """

    def __init__(
        self, module: nn.Module, layers: str, layer: str, steps: int, **settings: Any
    ) -> None:
        patterns, it_patterns = (list(filter(None, text.split("/"))) for text in (layers, layer))
        super().__init__(module, patterns, it_layers=it_patterns, steps=steps or None, **settings)

    def _record_activations(self, pixels: NDArray[np.float32]) -> LayerSteps:
        recorded = super()._record_activations(pixels)
        while self.it_layers and next(reversed(recorded)) not in self.it_layers:
            recorded.popitem()
        return recorded

    def describe_environment(self) -> dict[str, str]:
        """Add `digest`, of the module's data and of its responses to a probe image.

        The environment is part of each cache key, so this covers whatever the module has read.
        """
        unit_limits = self._select_layers(IMAGE_SHAPE).unit_limits
        pixels = create_probe_images(1, (*IMAGE_SHAPE, 3) if self.colour else IMAGE_SHAPE)
        records = self._run_forward_pass(self._device_module, pixels, unit_limits)
        responses = [record.steps for record in records.values()]
        digest = compute_data_digest(self.module, self.preprocess, responses)
        return super().describe_environment() | {"digest": digest}


def convert_to_tensor(pixels: NDArray[np.float32]) -> torch.Tensor:
    """Return an (image, channel, y, x) copy of grey or RGB `pixels`."""
    images = torch.tensor(pixels)
    return images.permute(0, 3, 1, 2) if images.ndim == 4 else images[:, None]


def create_probe_images(count: int, shape: tuple[int, ...]) -> NDArray[np.float32]:
    return np.random.default_rng(0).random((count, *shape), np.float32)


def _stack_batches(batches: Sequence[LayerSteps]) -> xr.DataArray:
    step_counts = {max(map(len, batch.values())) for batch in batches}
    if len(step_counts) > 1:
        raise itbench.ModelError(
            f"The module ran {min(step_counts)} time steps for one batch and {max(step_counts)} "
            "for another. Use a fixed number of steps."
        )
    by_step = [
        itbench.layered(
            {
                name: np.vstack([batch[name][min(step, len(batch[name]) - 1)] for batch in batches])
                for name in batches[0]
            }
        )
        for step in range(step_counts.pop())
    ]
    if len(by_step) == 1:
        return by_step[0]
    return xr.DataArray(
        np.stack(by_step, axis=-1),
        {"layer": by_step[0].layer, "time_bin": np.arange(len(by_step))},
        (*by_step[0].dims, "time_bin"),
    )


def _hash_file(path: Path) -> str:
    with path.open("rb") as stream:
        return f"sha256:{file_digest(stream, 'sha256').hexdigest()}"
