"""`pooled` is the head's input, in every image classifier of the installed transformers."""

import numpy as np
import pytest
from PIL import Image

import itbench

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")
auto = pytest.importorskip("transformers.models.auto.modeling_auto")

pytestmark = pytest.mark.integration

CLASS_NAMES = [
    name
    for names in auto.MODEL_FOR_IMAGE_CLASSIFICATION_MAPPING_NAMES.values()
    for name in ([names] if isinstance(names, str) else names)
    if not name.startswith("TimmWrapper")  # loaded by timm
]
PIXELS = np.random.default_rng(0).integers(0, 256, (2, 64, 64), np.uint8)
PIXELS[1] //= 3
SIZES = {
    **dict.fromkeys(["hidden_size", "hidden_sizes", "embed_dim", "embed_dims", "n_embd"], 16),
    **dict.fromkeys(["intermediate_size", "embedding_size", "d_latents", "d_model"], 16),
    **dict.fromkeys(["num_hidden_layers", "depths", "n_layer", "num_self_attends_per_block"], 1),
    **dict.fromkeys(["num_attention_heads", "num_heads", "num_key_value_heads", "num_groups"], 1),
    **dict.fromkeys(["num_self_attention_heads", "num_cross_attention_heads", "num_latents"], 1),
    **{"image_size": 64, "window_size": 2, "groups_width": 8, "vocab_size": 8},
}
FAMILY_SIZES = {
    "cvt": {"depth": [1, 2, 3]},
    "efficientnet": {"width_coefficient": 0.1, "depth_coefficient": 0.1, "hidden_dim": 128},
    "focalnet": {"hidden_sizes": [32, 64, 128, 128]},
    "hgnet_v2": dict.fromkeys(
        ["stage_in_channels", "stage_mid_channels", "stage_out_channels"], (16,) * 4
    )
    | {"stem_channels": [3, 16, 16]},
    "levit": {"hidden_sizes": [16] * 3, "num_attention_heads": [1] * 3},
    "mobilevit": {"num_attention_heads": 1},
    "textnet": {"stem_out_channels": 16},
}
HEAD_NAMES = ["fc", "head", "cls_classifier", "classifier", "perceiver.decoder.decoder.final_layer"]
UNSUPPORTED_TYPES = ["imagegpt", "shieldgemma2", "siglip2"]
"""Their inputs are tokens or sequences of patches."""


def create_tiny_config(config_class):
    default = config_class()
    settings = {
        name: [SIZES[name]] * len(value) if isinstance(value, list | tuple) else SIZES[name]
        for name, value in default.to_dict().items()
        if name in SIZES and value is not None and name in config_class.__dataclass_fields__
    }
    for name in config_class.sub_configs:
        settings[name] = create_tiny_config(type(getattr(default, name))).to_dict()
    return config_class(**settings | FAMILY_SIZES.get(config_class.model_type, {}))


def save_tiny_model(directory, model_class, **options):
    """Return the saved model, whose normalisation layers have an effect, and its inputs."""
    torch.manual_seed(0)
    config = create_tiny_config(model_class.config_class)
    model = model_class(config, **options).eval()
    processor = transformers.ViTImageProcessorPil(size=64)
    images = [Image.fromarray(image).convert("RGB") for image in PIXELS]
    prepared = processor(images=images, return_tensors="pt").pixel_values
    for submodule in model.modules():
        if isinstance(submodule, torch.nn.LayerNorm):
            submodule.weight.data.normal_()
        elif isinstance(submodule, torch.nn.BatchNorm2d):
            submodule.train().momentum = 1  # takes the statistics of `prepared`
    if config.model_type not in UNSUPPORTED_TYPES:
        with torch.no_grad():
            model(prepared)
    model.eval().save_pretrained(directory)
    processor.save_pretrained(directory)
    return model, prepared


def compute_pooled(directory, **parameters):
    model = itbench.create_model("hf", model=str(directory), **parameters)
    responses = model.respond(itbench.as_images(PIXELS))
    assert responses.layer[-1] == "pooled"
    return responses.values[:, responses.layer.values == "pooled"]


@pytest.mark.parametrize("class_name", CLASS_NAMES)
def test_pooled_is_the_input_of_the_classifier(tmp_path, class_name):
    model_class = getattr(transformers, class_name)
    try:
        model_type = model_class.config_class.model_type
        model, prepared = save_tiny_model(tmp_path, model_class)
    except ImportError as error:
        pytest.skip(" ".join(str(error).split())[:80])
    if model_type in UNSUPPORTED_TYPES:
        with pytest.raises(itbench.InputError, match="has no image encoder"):
            compute_pooled(tmp_path)
        return
    submodules, inputs = dict(model.named_modules()), []
    head = next(submodules[name] for name in HEAD_NAMES if name in submodules)
    head.register_forward_pre_hook(lambda _, args: inputs.append(args[0].flatten(1)))
    with torch.no_grad():
        model(prepared)
    assert not torch.allclose(*inputs[0], atol=1e-3 * inputs[0].abs().max().item())
    np.testing.assert_allclose(
        compute_pooled(tmp_path), inputs[0], atol=1e-4 * inputs[0].abs().max().item()
    )


@pytest.mark.parametrize(
    ("family", "options", "output_name"),
    [
        ("Cvt", {}, "cls_token_value"),
        ("Data2VecVision", {"add_pooling_layer": True}, "pooler_output"),
        ("Hiera", {}, "pooler_output"),
    ],
)
def test_headless_model_gives_its_own_pooled_output(tmp_path, family, options, output_name):
    model_class = getattr(transformers, f"{family}Model")
    model, prepared = save_tiny_model(tmp_path, model_class, **options)
    expected = model(prepared)[output_name].detach().flatten(1)
    np.testing.assert_allclose(compute_pooled(tmp_path), expected, atol=1e-5)


def test_replaced_head_is_not_needed(tmp_path):
    model, prepared = save_tiny_model(tmp_path, transformers.ViTForImageClassification)
    model.classifier = torch.nn.Sequential(torch.nn.Linear(16, 7), torch.nn.Linear(7, 3))
    model.save_pretrained(tmp_path)
    expected = model.vit(prepared).last_hidden_state[:, 0].detach()
    np.testing.assert_allclose(compute_pooled(tmp_path), expected, atol=1e-5)


def test_untrained_classifier_has_the_weights_of_its_headless_model(tmp_path):
    model, prepared = save_tiny_model(tmp_path, transformers.ViTForImageClassification)
    torch.manual_seed(0)
    expected = transformers.ViTModel(model.config).eval()(prepared).last_hidden_state[:, 0]
    np.testing.assert_allclose(
        compute_pooled(tmp_path, untrained=True), expected.detach(), atol=1e-5
    )
