"""Load the image encoder of a transformers checkpoint."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from inspect import signature
from typing import Any

import torch
import transformers
from PIL import Image
from safetensors.torch import load_file
from torch import nn

import itbench
from itbench_torch.checkpoints import Checkpoint, create_load_error
from itbench_torch.encoder import Encoder, add_pooled_layer

_IMAGE_ENCODER_NAMES = ("vision_model", "vision_tower", "vision_encoder")
_LABEL_COUNT = 101
"""A width that identifies a classifier's head, whose saved weights are never needed."""


def load_encoder(checkpoint: Checkpoint, untrained: bool) -> Encoder:
    """Return an image classifier whole, and of any other model its image encoder."""
    with _suppress_transformers_logging():
        model, missing_weights, processor = _load_model(checkpoint)
        heads = _list_heads(model)
        if untrained:  # the checkpoint still decides whether there is a pooler
            model = _create_untrained_model(model, has_head=bool(heads))
    encoder = _find_image_encoder(model.base_model if heads else model)
    module = model if heads else encoder
    _require_pixel_input(checkpoint, module)
    prefix = f"{_get_path(model, module)}.".lstrip(".")
    missing = {key.removeprefix(prefix) for key in missing_weights if key.startswith(prefix)}
    if heads:
        unused = tuple(f"{name}." for name in heads)
        add_pooled_layer(encoder, model.get_submodule(heads[0]), _get_first_argument)
    else:
        unused = ("pooler.",)
        if any(key.startswith(unused) for key in missing):
            module.pooler = None  # absent from the checkpoint, so its weights would be random
        add_pooled_layer(encoder, encoder, _pool_output)
    if required := sorted(key for key in missing if not key.startswith(unused)):
        raise itbench.InputError(
            f"{checkpoint.name} lacks {len(required)} of its weights, such as "
            f"{prefix}{required[0]}, or they do not have the shapes in config.json. Save or copy "
            "the complete model again."
        )
    if model.config.model_type == "vit_mae":
        module.register_forward_pre_hook(_keep_patch_order, with_kwargs=True)
    transform = partial(_apply_processor, processor)
    return Encoder(module, _get_path(module, encoder), transform, _list_blocks(encoder))


def _load_model(checkpoint: Checkpoint) -> tuple[Any, set[str], Any]:
    """Return the model, the names of the weights that were not loaded, and the image processor."""
    directory = checkpoint.directory
    try:
        config = transformers.AutoConfig.from_pretrained(directory, trust_remote_code=False)
        model_class = _select_model_class(config)
        if config.model_type == "vit_mae":
            config.mask_ratio = 0.0
        if _is_classifier(model_class.__name__):
            config.num_labels = _LABEL_COUNT
        # Pillow's resizing, so that scores do not depend on whether torchvision is installed.
        processor = transformers.AutoImageProcessor.from_pretrained(
            directory, trust_remote_code=False, backend="pil"
        )
        # Given a directory, transformers would open any file that the configuration references.
        weights = {k: v for file in checkpoint.weights for k, v in load_file(file).items()}
        model, loading_info = model_class.from_pretrained(
            None,
            config=config,
            state_dict=weights,
            dtype=torch.float32,
            output_loading_info=True,
            ignore_mismatched_sizes=True,
            **_get_pooler_option(model_class),
        )
    except Exception as error:
        raise create_load_error(checkpoint, error) from error
    mismatched = {name for name, *_ in loading_info["mismatched_keys"]}
    return model, {*loading_info["missing_keys"], *mismatched}, processor


def _select_model_class(config: Any) -> Any:
    """Return the saved class if it is a classifier or has no headless class, else the latter."""
    saved_name = (config.architectures or [""])[0]
    is_classifier = _is_classifier(saved_name) and hasattr(transformers, saved_name)
    if is_classifier or type(config) not in transformers.MODEL_MAPPING:
        return getattr(transformers, saved_name)
    return transformers.MODEL_MAPPING[type(config)]


def _is_classifier(class_name: str) -> bool:
    return "ForImageClassification" in class_name


def _get_pooler_option(model_class: Any) -> dict[str, bool]:
    """Return the argument that creates the pooler, which some headless classes omit by default."""
    return dict.fromkeys({"add_pooling_layer"} & signature(model_class).parameters.keys(), True)


def _list_heads(model: Any) -> list[str]:
    """Return the names of a classifier's heads: a distilled one has two. Empty for other models.

    A head is the child that contains a linear layer of `_LABEL_COUNT` outputs, or else that layer.
    """
    if not _is_classifier(type(model).__name__):
        return []
    return [
        name if name.startswith(f"{model.base_model_prefix}.") else name.partition(".")[0]
        for name, submodule in model.named_modules()
        if isinstance(submodule, nn.Linear) and submodule.out_features == _LABEL_COUNT
    ]


def _create_untrained_model(model: Any, has_head: bool) -> Any:
    """Return `model` with random weights, which for its encoder do not depend on `has_head`."""
    untrained = type(model)(model.config, **_get_pooler_option(type(model)))
    if has_head and type(model.config) in transformers.MODEL_MAPPING:
        torch.default_generator.manual_seed(0)
        headless = _find_image_encoder(transformers.AutoModel.from_config(model.config))
        encoder = _find_image_encoder(untrained.base_model)
        encoder.load_state_dict(headless.state_dict(), strict=False)
    return untrained


def _find_image_encoder(model: Any) -> Any:
    """Return the image branch of a multimodal model, or else `model`."""
    if model.config.model_type == "vision-encoder-decoder":
        return model.encoder
    return next((getattr(model, n) for n in _IMAGE_ENCODER_NAMES if hasattr(model, n)), model)


def _get_path(model: nn.Module, submodule: nn.Module) -> str:
    return next(str(name) for name, each in model.named_modules() if each is submodule)


def _require_pixel_input(checkpoint: Checkpoint, module: nn.Module) -> None:
    parameters = signature(module.forward).parameters
    first_name = next(iter(parameters), None)
    # Perceiver's first parameter is `inputs`, and SigLIP 2's images are sequences of patches.
    takes_pixels = first_name in ("pixel_values", "inputs") and "pixel_values" in parameters
    if not takes_pixels or "spatial_shapes" in parameters:
        raise itbench.InputError(
            f"{checkpoint.name} has no image encoder that hf can find: the input of "
            f"{type(module).__name__} is not pixel_values alone. Wrap the encoder in a module, "
            "and pass that to itbench_torch.Network."
        )


@contextmanager
def _suppress_transformers_logging() -> Iterator[None]:
    """Suppress the progress bar and unused-weight report that each model load would print."""
    logging = transformers.logging
    verbosity, progress_bars_enabled = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if progress_bars_enabled:
            logging.enable_progress_bar()


def _apply_processor(processor: Any, images: list[Image.Image]) -> torch.Tensor:
    pixels: torch.Tensor = processor(images=images, return_tensors="pt")["pixel_values"]
    return pixels


def _keep_patch_order(module: Any, args: Any, kwargs: Any) -> tuple[Any, dict[str, Any]]:
    """A masked autoencoder sorts its patches by `noise`, which is random unless it is given."""
    patch_count = (args[0].shape[-1] // module.config.patch_size) ** 2
    order = torch.arange(patch_count, device=args[0].device).expand(len(args[0]), -1)
    return args, kwargs | {"noise": order}


def _get_first_argument(_module: nn.Module, args: Any, _output: Any) -> torch.Tensor:
    return args[0]


def _pool_output(module: nn.Module, _args: Any, output: Any) -> torch.Tensor:
    """Return the pooler output, else the class token, else the spatial mean."""
    for name in ("pooler_output", "cls_token_value"):
        if (pooled := getattr(output, name, None)) is not None:
            return pooled
    hidden_state = output.last_hidden_state
    if hidden_state.ndim == 4:
        return hidden_state.mean((2, 3))
    if any(name.endswith("cls_token") for name, _ in module.named_parameters()):
        return hidden_state[:, 0]
    return hidden_state.mean(1)


def _list_blocks(module: nn.Module) -> list[str]:
    """Return the names of the members of the largest ModuleList."""
    module_lists = {
        name: submodule
        for name, submodule in module.named_modules()
        if isinstance(submodule, nn.ModuleList)
    }
    if not module_lists:
        return []
    backbone_name = max(
        module_lists, key=lambda name: sum(p.numel() for p in module_lists[name].parameters())
    )
    return [
        f"{backbone_name}.{name}"
        for name, block in module_lists[backbone_name].named_children()
        if not isinstance(block, nn.ModuleList)
    ]
