"""Find a classifier's head, whose outputs are logits rather than neurons' rates."""

from contextlib import ExitStack
from typing import Any

import torch
from torch import nn
from torch.utils._pytree import tree_leaves

from itbench_torch.layer_names import CONVOLUTIONS, accepts_hooks


def find_head(module: nn.Module, inputs: torch.Tensor) -> str | None:
    """Return the name of the submodule that computes `module`'s logits for one image, if any.

    It is the last of two or more submodules with parameters. Either it is inside `classifier`, or
    it is linear and `module` returns its output, at most scaled or converted to probabilities.
    """
    names = {
        submodule: name
        for name, submodule in module.named_modules()
        if name and accepts_hooks(submodule) and list(submodule.parameters(recurse=False))
    }
    calls: list[nn.Module] = []
    with ExitStack() as hooks:
        for submodule in names:
            hooks.enter_context(submodule.register_forward_hook(lambda m, *_: calls.append(m)))
        module(inputs.clone())
    if len(set(calls)) < 2:
        return None
    head = calls[-1]
    is_named_classifier = "classifier" in names[head].split(".")
    is_linear = isinstance(head, (nn.Linear, *CONVOLUTIONS))
    is_head = is_named_classifier or (is_linear and _returns_logits(module, head, inputs))
    return names[head] if is_head else None


def _returns_logits(module: nn.Module, head: Any, inputs: torch.Tensor) -> bool:
    """Replace `head`'s output with a ramp, and return whether `module` outputs that ramp."""
    ramp = torch.linspace(-2, 1, len(head.weight)).to(inputs)
    spatial_axes = [1] * (head.weight.ndim - 2)
    with head.register_forward_hook(lambda *call: call[2] * 0 + ramp.view(-1, *spatial_axes)):
        outputs = tree_leaves(module(inputs.clone()))
    return any(
        _is_ramp(invert(output.flatten().double()))
        for output in outputs
        if isinstance(output, torch.Tensor) and output.numel() == len(ramp)
        for invert in (torch.clone, torch.log, torch.logit)
    )


def _is_ramp(values: torch.Tensor) -> bool:
    """Whether `values` increase in equal steps."""
    expected = torch.linspace(0, 1, len(values)).to(values)
    scaled = (values - values[0]) / (values[-1] - values[0]).abs()
    return len(values) == 1 or torch.allclose(scaled, expected, atol=1e-4)
