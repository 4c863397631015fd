"""The base class of torch models that learn from itbench's experience."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from math import ceil
from pathlib import Path
from typing import Any

import numpy as np
import torch
import xarray as xr
from numpy.typing import NDArray
from torch import nn

import itbench
from itbench_torch import runtime, state
from itbench_torch.layer_names import INPUT_SUFFIX
from itbench_torch.network import IMAGE_SHAPE, Network, convert_to_tensor, create_probe_images
from itbench_torch.synapses import expand_weights, trace_projections

_IMAGES_PER_PASS = 32
_ALL_UNITS = 2**31


class Learner:
    """A torch model that learns. A subclass defines `create_module` and `update_weights`.

    Both run with torch's generators seeded from `seed`. The attributes below may be set on the
    subclass, or in `create_module`.

    Parameters
    ----------
    seed : int, default 0
        Seeds the initial weights, the order of clips, and any random number drawn in training.
    device : str, default "cpu"
        The torch device on which it trains and responds.
    **parameters
        Passed to `create_module`.

    Attributes
    ----------
    layers : str or sequence of str, default "*"
        The layers to record, as for `Network`: by default, the module's children.
    it_layers : sequence of str
        The names of the layers to score as IT. Default: the last.
    image_size : int, default 64
        The side in pixels to which the default `preprocess` reduces an image.
    colour : bool, default False
        Whether images have three channels instead of one.
    clip_length : int, default 2
        The number of consecutive frames in a clip. A shorter episode repeats its last frame.
    batch_size : int, default 64
        The maximum number of clips in a call of `update_weights`.
    pass_count : int, default 1
        How many times each clip of an experience is used.
    module : torch.nn.Module
        The result of `create_module`, on `device`.
    progress : float
        In `update_weights`: the share of the training schedule already done, from 0 to below 1.

    Raises
    ------
    itbench.InputError
        If `device` is unavailable, a count is below 1, or `layers` does not fit the module.

    Examples
    --------
    >>> class Hebbian(Learner):
    ...     def create_module(self):
    ...         return nn.Sequential(nn.Conv2d(1, 4, 32, stride=32, bias=False))
    ...     def update_weights(self, clips):
    ...         (-self.module(clips.flatten(0, 1)).square().mean()).backward()
    ...         weight = self.module[0].weight
    ...         weight.data -= 0.01 * weight.grad
    ...         weight.grad = None
    >>> model, images = Hebbian(seed=0), itbench.as_images(np.zeros((4, 256, 256)))
    >>> model.train(itbench.Experience(images, [np.arange(4)]))
    >>> model.respond(images).shape, model.synapses()[0].weights.shape
    ((4, 16), (16, 1024))
    """

    layers: str | Sequence[str] = "*"
    it_layers: Sequence[str] = ()
    image_size = 64
    colour = False
    clip_length = 2
    batch_size = 64
    pass_count = 1

    def __init__(self, seed: int = 0, device: str = "cpu", **parameters: Any) -> None:
        self.device, self.progress = runtime.resolve_device(device), 0.0
        self._seed, self._experience_count = seed, 0
        with runtime.seed_generators(seed, self.device):
            self.module = self.create_module(**parameters)
            if not isinstance(self.module, nn.Module):
                raise itbench.InputError(
                    f"create_module returned {self.module!r:.60}, not a torch.nn.Module."
                )
            for name in ("image_size", "clip_length", "batch_size", "pass_count"):
                if getattr(self, name) < 1:
                    raise itbench.InputError(
                        f"{name} must be 1 or more, not {getattr(self, name)}."
                    )
            for value in vars(self).values():
                if isinstance(value, nn.Module):
                    value.to(self.device)
                elif isinstance(value, torch.Tensor):
                    value.data = value.data.to(self.device)
            self._network = _LearnerNetwork(self)  # its first pass initialises lazy modules

    def create_module(self, *args: Any, **parameters: Any) -> nn.Module:
        """Return the module, which maps a batch from `preprocess` to its layers' rates.

        Keep any optimiser, scheduler or further module in an attribute. Modules and tensors are
        then moved to `device`.
        """
        raise NotImplementedError(f"{type(self).__name__} must define create_module().")

    def update_weights(self, clips: torch.Tensor) -> None:
        """Learn from (clip, time, ...) preprocessed frames on `device`, in training mode."""
        raise NotImplementedError(f"{type(self).__name__} must define update_weights(clips).")

    def preprocess(self, images: torch.Tensor) -> torch.Tensor:
        """Map (image, channel, 256, 256) pixels in 0..1 on `device` to the module's input.

        It runs once for each frame of an experience, so it suits a fixed V1. By default it
        averages to `image_size` and scales to -1..1.
        """
        return 2 * nn.functional.adaptive_avg_pool2d(images, self.image_size) - 1

    def train(self, experience: itbench.Experience) -> None:
        """Call `update_weights` on the clips of `experience`, in shuffled batches."""
        rng = np.random.default_rng([self._seed, self._experience_count])
        self._experience_count += 1
        clips = [clip for episode in experience.episodes for clip in self._iter_clips(episode)]
        if not clips:
            return
        batch_count = ceil(len(clips) / self.batch_size)
        batches = [
            torch.from_numpy(batch)
            for _ in range(self.pass_count)
            for batch in np.array_split(rng.permutation(np.array(clips, np.int64)), batch_count)
        ]
        with runtime.seed_generators(int(rng.integers(2**63)), self.device):
            frames = self._preprocess_frames(np.asarray(experience.images, np.float32))
            with runtime.set_mode(self.module, training=True):
                for step, batch in enumerate(batches):
                    completed = experience.index + step / len(batches)
                    self.progress = completed / experience.schedule_length
                    self.update_weights(frames[batch])

    def respond(self, images: xr.DataArray) -> xr.DataArray:
        """Return every unit of `layers`, in evaluation mode."""
        return self._network.respond(images)

    def synapses(self) -> list[itbench.Synapses]:
        """Return the synapses of each layer whose units are those of one `Linear` or `Conv2d`."""
        return self._network.list_synapses()

    def get_state(self) -> state.State:
        """Return all that training changes, as `itbench_torch.get_state` does."""
        return state.get_state(self)

    def set_state(self, arrays: Mapping[str, NDArray[Any]], /) -> None:
        """Restore a result of `get_state`; raise ValueError if it does not fit."""
        state.set_state(self, arrays)

    def describe_environment(self) -> dict[str, str]:
        """Return the runtime and a hash of this package, for the manifest and the cache keys."""
        source_digest = itbench.fingerprint_files(Path(__file__).parent)
        return runtime.describe_runtime(self.module) | {"itbench_torch": source_digest[:16]}

    def _iter_clips(self, episode: NDArray[np.intp]) -> Iterator[NDArray[np.intp]]:
        if len(episode):
            padded = np.pad(episode, (0, max(0, self.clip_length - len(episode))), "edge")
            yield from np.lib.stride_tricks.sliding_window_view(padded, self.clip_length)

    def _preprocess_frames(self, pixels: NDArray[np.float32]) -> torch.Tensor:
        with runtime.set_mode(self.module, training=False):
            batches = [
                self.preprocess(convert_to_tensor(pixels[i : i + _IMAGES_PER_PASS]).to(self.device))
                for i in range(0, len(pixels), _IMAGES_PER_PASS)
            ]
        return torch.cat(batches).to(runtime.get_dtype(self.module))


class _LearnerNetwork(Network):
    """Records all units of a learner's current weights, since the audit sums over them."""

    def __init__(self, learner: Learner) -> None:
        super().__init__(
            learner.module,
            learner.layers,
            units=_ALL_UNITS,
            batch=_IMAGES_PER_PASS,
            stochastic=getattr(learner, "stochastic", False),
            seed=learner._seed,
            name=type(learner).__name__,
        )
        self._learner = learner
        pixels = create_probe_images(1, (*IMAGE_SHAPE, 3) if learner.colour else IMAGE_SHAPE)
        recorded = self._record_activations(pixels)
        self._unit_counts = {name: steps[0].shape[1] for name, steps in recorded.items()}
        with runtime.set_mode(self.module, training=False):
            inputs = learner._preprocess_frames(pixels)
            self._projections = trace_projections(self.module, list(recorded), inputs)

    def list_synapses(self) -> list[itbench.Synapses]:
        """Return those of each projection, and zero weights for each layer without parameters."""
        weighted_names = [name for name, _ in self.module.named_parameters(remove_duplicate=False)]
        synapses = {
            layer: itbench.Synapses(layer, "", np.zeros((unit_count, 1), np.float32))
            for layer, unit_count in self._unit_counts.items()
            if not any(name.startswith(f"{layer}.") for name in weighted_names)
        }
        for projection in self._projections:
            submodule = self.module.get_submodule(projection.submodule)
            name = projection.submodule + INPUT_SUFFIX
            # The audit requires `source_rates` to be fixed, as only the first projection's can be.
            is_external = not projection.source and projection is self._projections[0]
            synapses[projection.layer] = itbench.Synapses(
                projection.layer,
                projection.source or name,
                *expand_weights(submodule, projection.input_shape),
                partial(self._record_input, name) if is_external else None,
            )
        return [synapses[layer] for layer in self._unit_counts if layer in synapses]

    @property
    def _device_module(self) -> nn.Module:
        return runtime.prepare_module(self.module, None)

    def _prepare_inputs(self, module: nn.Module, pixels: NDArray[np.float32]) -> torch.Tensor:
        return self._learner._preprocess_frames(pixels).to(runtime.get_dtype(module))

    def _find_head_input(self, module: nn.Module, image_shape: tuple[int, ...]) -> list[str]:
        return []  # a learner has no labels, so it has no classifier

    def _record_input(self, name: str, images: xr.DataArray) -> NDArray[np.float32]:
        pixels = np.asarray(images, np.float32)
        records = self._run_forward_pass(self._device_module, pixels, {name: _ALL_UNITS})
        return records[name].steps[0]
