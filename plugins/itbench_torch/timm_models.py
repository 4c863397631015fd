"""Load a timm checkpoint."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from PIL import Image
from torch import nn

import itbench
from itbench_torch.checkpoints import Checkpoint, create_load_error
from itbench_torch.encoder import Encoder, add_pooled_layer
from itbench_torch.weights import load_weights


def load_encoder(checkpoint: Checkpoint, untrained: bool) -> Encoder:
    """Return the model without its classifier, and its evaluation transform."""
    timm = _import_timm()
    try:
        module = timm.create_model(f"local-dir:{checkpoint.directory}", pretrained=False)
        settings = timm.data.resolve_model_data_config(module)
        transform = timm.data.create_transform(**settings)
    except Exception as error:
        raise create_load_error(checkpoint, error) from error
    if not untrained:
        load_weights(module, *checkpoint.weights)
    module.reset_classifier(0)
    mode = "L" if settings["input_size"][0] == 1 else "RGB"
    apply_transform = partial(_apply_transform, transform, mode)
    add_pooled_layer(module, module, lambda _module, _args, output: output)
    return Encoder(module, "", apply_transform, _list_blocks(module))


def _import_timm() -> Any:
    try:
        import timm
    except (ImportError, RuntimeError, OSError) as error:
        raise itbench.InputError(
            f"Cannot import timm ({error}). It needs the torchvision release that was built for "
            f"torch {torch.__version__}: reinstall torch and torchvision together."
        ) from error
    return timm


def _apply_transform(
    transform: Callable[[Image.Image], torch.Tensor], mode: str, images: list[Image.Image]
) -> torch.Tensor:
    return torch.stack([transform(image.convert(mode)) for image in images])


def _list_blocks(module: nn.Module) -> list[str]:
    """Return the layers that timm itself extracts features from."""
    features = getattr(module, "feature_info", [])
    submodules = dict(module.named_modules())
    names = [feature["module"] for feature in getattr(features, "info", features)]
    return [name for name in names if isinstance(submodules.get(name), nn.Module)]
