"""What the loaders of transformers and timm checkpoints return."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import torch
from PIL import Image
from torch import nn

from itbench_torch.defaults import POOLED_LAYER


class Encoder(NamedTuple):
    """A pretrained network, whose image encoder has the submodule `POOLED_LAYER`."""

    module: nn.Module
    path: str
    """The name of the image encoder in `module`."""
    transform: Callable[[list[Image.Image]], torch.Tensor]
    """Its own preprocessing of RGB images."""
    blocks: list[str]
    """The layers from which the default profile is taken, earliest first."""


def add_pooled_layer(
    encoder: nn.Module, source: nn.Module, pool: Callable[[nn.Module, Any, Any], torch.Tensor]
) -> None:
    """Give `encoder` the layer `POOLED_LAYER`: `pool(source, args, output)` of each call."""
    layer = nn.Identity()
    encoder.add_module(POOLED_LAYER, layer)
    source.register_forward_hook(partial(_call_layer, layer, pool))


def _call_layer(layer: nn.Module, pool: Callable[..., torch.Tensor], *call: Any) -> None:
    layer(pool(*call))
