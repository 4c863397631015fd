"""Describe the linear and convolutional layers of a module to the locality audit."""

from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from math import prod
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from itbench_torch.layer_names import accepts_hooks


class Projection(NamedTuple):
    """The one linear or convolutional submodule of a recorded layer."""

    layer: str
    submodule: str
    source: str
    """The recorded layer whose output is the submodule's input; empty if there is none."""
    input_shape: tuple[int, ...]
    """For one image."""


class _Call(NamedTuple):
    name: str
    inputs: torch.Tensor
    output: torch.Tensor


def trace_projections(
    module: nn.Module, layers: Sequence[str], inputs: torch.Tensor
) -> list[Projection]:
    """Return a projection for each of `layers` whose units are those of one weighted submodule."""
    calls: list[_Call] = []

    def store_call(name: str, _module: nn.Module, args: Any, output: Any) -> None:
        if args and torch.is_tensor(args[0]) and torch.is_tensor(output):
            calls.append(_Call(name, args[0].clone(), output.clone()))

    submodules = dict(module.named_modules(remove_duplicate=False))
    with ExitStack() as hooks:
        for name, submodule in submodules.items():
            if accepts_hooks(submodule):
                hooks.enter_context(submodule.register_forward_hook(partial(store_call, name)))
        module(inputs)
    outputs = {call.name: call.output for call in calls if call.name in layers}
    projections = []
    for layer, output in outputs.items():
        members = [
            call
            for call in calls
            if f"{call.name}.".startswith(f"{layer}.")
            and isinstance(submodules[call.name], nn.Linear | nn.Conv2d)
        ]
        if len(members) != 1 or output.shape not in (
            members[0].output.shape,
            members[0].output.flatten(1).shape,
        ):
            continue
        (call,), earlier = members, list(outputs)[: list(outputs).index(layer)]
        sources = [n for n in earlier if torch.equal(outputs[n].flatten(), call.inputs.flatten())]
        source, shape = sources[-1] if sources else "", tuple(call.inputs.shape[1:])
        projections.append(Projection(layer, call.name, source, shape))
    return projections


def expand_weights(
    submodule: Any, input_shape: tuple[int, ...]
) -> tuple[NDArray[np.float32], NDArray[np.int32] | None]:
    """Return the (neuron, synapse) weights, and each synapse's index in the flattened input.

    Zero padding has the index -1. None: each neuron has every input, in order.
    """
    weights = submodule.weight.detach().flatten(1).float().cpu().numpy()
    if isinstance(submodule, nn.Conv2d):
        origins = _index_patches(submodule, input_shape)
        position_count = origins.shape[1]
        origins = origins.repeat(len(weights) // submodule.groups, axis=0)
        return weights.repeat(position_count, axis=0), origins.reshape(-1, weights.shape[1])
    if len(input_shape) == 1:
        return weights.copy(), None
    rows = np.arange(prod(input_shape), dtype=np.int32).reshape(-1, weights.shape[1])
    return np.tile(weights, (len(rows), 1)), rows.repeat(len(weights), axis=0)


def _index_patches(convolution: nn.Conv2d, input_shape: tuple[int, ...]) -> NDArray[np.int32]:
    """Return (group, position, synapse) indices, by convolving them with one-hot kernels."""
    names = ("kernel_size", "stride", "padding", "dilation", "padding_mode")
    geometry = {name: getattr(convolution, name) for name in names}
    tap_count, unit_count = prod(convolution.kernel_size), prod(input_shape)
    selector = nn.utils.skip_init(nn.Conv2d, 1, tap_count, bias=False, **geometry)
    selector.weight.data = torch.eye(tap_count).double().view_as(selector.weight)
    numbers = torch.arange(1, unit_count + 1).double().view(-1, 1, *input_shape[1:])
    patches = selector(numbers).detach().flatten(2).round().int()
    indices = (patches - 1).view(convolution.groups, -1, patches.shape[2])
    return np.asarray(indices.transpose(1, 2).numpy())
