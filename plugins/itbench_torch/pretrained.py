"""A Hugging Face vision model, with its own preprocessing."""

from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from typing import Any

import torch
from PIL import Image

from itbench_torch.checkpoints import Checkpoint
from itbench_torch.defaults import POOLED_LAYER, PROFILE_LAYER_COUNT
from itbench_torch.network import NamedNetwork
from itbench_torch.runtime import seed_generators


class PretrainedNetwork(NamedNetwork):
    """A checkpoint's image encoder, with its head's input vector as the layer `POOLED_LAYER`."""

    def __init__(
        self, checkpoint: Checkpoint, layers: str, layer: str, untrained: bool, **settings: Any
    ) -> None:
        if checkpoint.is_timm:
            from itbench_torch.timm_models import load_encoder
        else:
            from itbench_torch.transformers_models import load_encoder
        with seed_generators(0, torch.device("cpu")):  # the initial weights, if `untrained`
            encoder = load_encoder(checkpoint, untrained)
        self._layer_root = encoder.path
        super().__init__(
            encoder.module,
            layers or "/".join(_select_profile_layers(encoder.blocks)),
            preprocess=partial(_preprocess_images, encoder.transform),
            layer=layer or POOLED_LAYER,
            **settings,
        )
        self._checkpoint = checkpoint

    def describe_environment(self) -> dict[str, str]:
        checkpoint = self._checkpoint
        return {
            **super().describe_environment(),
            **{name: version(name) for name in checkpoint.packages},
            "checkpoint": checkpoint.name,
            "revision": checkpoint.compute_fingerprint(),
        }


def _preprocess_images(
    transform: Callable[[list[Image.Image]], torch.Tensor], images: torch.Tensor
) -> torch.Tensor:
    """Convert `images` to 8 bits, as transforms expect, and apply `transform`."""
    uint8_images = (images * 255).round().clamp(0, 255).byte().permute(0, 2, 3, 1).numpy()
    return transform([Image.fromarray(pixels) for pixels in uint8_images])


def _select_profile_layers(blocks: list[str]) -> list[str]:
    """Return evenly spaced `blocks`, including the last."""
    count = min(PROFILE_LAYER_COUNT, len(blocks))
    return [blocks[(step + 1) * len(blocks) // count - 1] for step in range(count)]
