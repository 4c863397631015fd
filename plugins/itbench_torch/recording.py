"""Record every call of some layers during one forward pass."""

from collections import Counter
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import chain, count
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn
from torch.utils.weak import WeakTensorKeyDictionary

from itbench_torch.layer_names import INPUT_SUFFIX, accepts_hooks


@dataclass
class LayerRecord:
    """One layer's outputs in one forward pass."""

    steps: list[NDArray[np.float32]] = field(default_factory=list)
    """(image, sampled unit) for each call."""
    output_ids: list[tuple[int, int]] = field(default_factory=list)
    """Equal for two layers that return the same tensor, with no in-place change between them."""
    unit_count: int = 0
    """Before sampling."""
    fault: str = ""
    """Why it cannot be recorded, as the predicate of a sentence."""


def record_forward_pass(
    module: nn.Module,
    layer_root: str,
    inputs: torch.Tensor,
    image_count: int,
    unit_limits: Mapping[str, int],
    step_count: int | None,
) -> dict[str, LayerRecord]:
    """Return a record for each key of `unit_limits`, in the order of their first outputs.

    The keys are relative to the submodule `layer_root`.
    A layer may be called once, or `step_count` times. If that is None, it may be called as many
    times as any submodule that has weights.
    """
    records: dict[str, LayerRecord] = {}
    call_counts = Counter[int]()
    tensor_ids, id_counter = WeakTensorKeyDictionary(), count()

    def store_output(name: str, _module: nn.Module, _inputs: Any, output: Any) -> None:
        record, output = records.setdefault(name, LayerRecord()), _get_first_output(output)
        is_tensor = isinstance(output, torch.Tensor)
        if not is_tensor or output.shape[:1] != (image_count,) or not output.numel():
            record.fault = (
                f"returned {tuple(output.shape) if is_tensor else type(output).__name__} for "
                f"{image_count} image(s). Use a layer whose output is a tensor with the images "
                "along its first axis."
            )
        elif record.steps and output[0].numel() != record.unit_count:
            record.fault = (
                f"runs more than once in a forward pass, with {record.unit_count} and "
                f"{output[0].numel()} units. Use a layer whose size is constant."
            )
        else:
            record.unit_count = output[0].numel()
            indices = sample_unit_indices(record.unit_count, unit_limits[name])
            # Indexing copies the rates before a later in-place operation can modify them.
            record.steps.append(output.reshape(image_count, -1)[:, indices].float().cpu().numpy())
            output_id = tensor_ids.setdefault(_get_base_tensor(output), next(id_counter))
            record.output_ids.append((output_id, 0 if output.is_inference() else output._version))

    def store_input(name: str, layer: nn.Module, args: Any, kwargs: Any) -> None:
        store_output(name, layer, None, args or kwargs)

    def count_call(submodule: nn.Module, _inputs: Any) -> None:
        call_counts[id(submodule)] += 1

    layers = dict(module.get_submodule(layer_root).named_modules(remove_duplicate=False))
    with ExitStack() as hooks:
        for name in unit_limits:
            if name in layers:
                hooks.enter_context(layers[name].register_forward_hook(partial(store_output, name)))
            else:
                layer, hook = layers[name.removesuffix(INPUT_SUFFIX)], partial(store_input, name)
                hooks.enter_context(layer.register_forward_pre_hook(hook, with_kwargs=True))
        for submodule in filter(_has_weights, filter(accepts_hooks, module.modules())):
            hooks.enter_context(submodule.register_forward_pre_hook(count_call))
        module(inputs)
    valid_counts = {1, step_count} if step_count else {1, *call_counts.values()}
    for name in unit_limits:
        record = records.setdefault(name, LayerRecord())
        if not record.fault and len(record.steps) not in valid_counts:
            record.fault = _describe_call_count(len(record.steps))
    return records


@cache
def sample_unit_indices(unit_count: int, limit: int) -> torch.Tensor:
    """Return the first `limit` indices of the permutation with seed 0, sorted."""
    return torch.from_numpy(np.sort(np.random.default_rng(0).permutation(unit_count)[:limit]))


def _get_first_output(output: Any) -> Any:
    """Return the first of multiple outputs, as of attention or of an LSTM cell."""
    while isinstance(output, Mapping | tuple | list):
        output = next(iter(output.values() if isinstance(output, Mapping) else output), None)
    return output


def _get_base_tensor(tensor: torch.Tensor) -> torch.Tensor:
    """Return the tensor that `tensor` only reshapes or transposes, or else `tensor`."""
    base = tensor._base
    return base if base is not None and base.numel() == tensor.numel() else tensor


def _has_weights(module: nn.Module) -> bool:
    return any(True for _ in chain(module.parameters(), module.buffers()))


def _describe_call_count(call_count: int) -> str:
    if not call_count:
        return "is never called in a forward pass. If it is a container, name one of its members."
    return (
        f"runs more than once in a forward pass ({call_count} times). If these calls are time "
        f"steps, set steps={call_count}. If it is a shared activation function, use another layer."
    )
