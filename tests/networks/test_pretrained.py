import copy
import json
import shutil
import sys
from importlib.metadata import version

import numpy as np
import pytest
from PIL import Image

import itbench
from itbench.discovery.registry import Registry
from itbench.models.config import compute_fingerprint

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")
safetensors = pytest.importorskip("safetensors.torch")
hub = pytest.importorskip("huggingface_hub")

pytestmark = pytest.mark.integration

PIXELS = np.random.default_rng(0).integers(0, 256, (3, 256, 256), np.uint8)
SMALL = {"hidden_size": 8, "num_attention_heads": 2, "intermediate_size": 8}
VISION = {**SMALL, "num_hidden_layers": 8, "image_size": 32, "patch_size": 16}


def save_checkpoint(directory, model, **save_options):
    model.save_pretrained(directory, **save_options)
    processor = transformers.ViTImageProcessorPil(size=32, image_mean=[0.2, 0.4, 0.6])
    processor.save_pretrained(directory)
    uint8_images = [Image.fromarray(image).convert("RGB") for image in PIXELS]
    return processor(images=uint8_images, return_tensors="pt").pixel_values


def compute_responses(directory, **parameters):
    actual = itbench.create_model("hf", model=str(directory), **parameters).respond(
        itbench.as_images(PIXELS)
    )
    names = actual.layer.values
    return {name: actual.values[:, names == name] for name in dict.fromkeys(names)}


def assert_same(actual, tensor):
    np.testing.assert_allclose(actual, tensor.detach().flatten(1), atol=1e-5)


def compute_model_fingerprint(model, **parameters):
    return compute_fingerprint(Registry().models.specs["hf"], {"model": str(model), **parameters})


def update_json(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.fixture
def resnet(tmp_path):
    torch.manual_seed(0)
    config = transformers.ResNetConfig(embedding_size=8, hidden_sizes=[8, 16, 16], depths=[1] * 3)
    model = transformers.ResNetForImageClassification(config).eval()
    return tmp_path / "net", model, save_checkpoint(tmp_path / "net", model)


def test_resnet_records_stages_and_pooled_output(resnet):
    directory, model, prepared = resnet
    actual, direct = (
        compute_responses(directory, batch=2),
        model.resnet(prepared, output_hidden_states=True),
    )
    assert list(actual) == [*(f"encoder.stages.{n}" for n in range(3)), "pooled"]
    for rates, tensor in zip(
        actual.values(), [*direct.hidden_states[1:], direct.pooler_output], strict=True
    ):
        assert_same(rates, tensor)


def test_digest_is_equal_for_two_instances(resnet):
    models = [
        itbench.create_model("hf", model=str(resnet[0]), untrained=u) for u in (False, False, True)
    ]
    first, second, untrained = (model.describe_environment()["digest"] for model in models)
    assert first == second != untrained


def test_untrained_network_has_the_initial_weights_of_seed_0(resnet):
    directory, initial, prepared = resnet
    save_checkpoint(directory, type(initial)(initial.config))
    actual = compute_responses(directory, untrained=True)["pooled"]
    assert not np.allclose(actual, compute_responses(directory)["pooled"])
    assert_same(actual, initial.resnet(prepared).pooler_output)


def test_selected_layer_is_last(resnet):
    actual = compute_responses(resnet[0], layer="encoder.stages.1.layers.0")
    assert list(actual) == ["encoder.stages.0", "encoder.stages.1.layers.0"]


def test_sharded_transformer_uses_class_token_instead_of_untrained_pooler(tmp_path):
    model = transformers.ViTForImageClassification(transformers.ViTConfig(**VISION)).eval()
    prepared = save_checkpoint(tmp_path, model, max_shard_size="20KB")
    assert len(list(tmp_path.glob("*.safetensors"))) > 1
    *blocks, pooled = compute_responses(tmp_path).values()
    direct = model(prepared, output_hidden_states=True)
    assert_same(model.classifier(torch.tensor(pooled)).detach(), direct.logits)
    for rates, tensor in zip(blocks, direct.hidden_states[2::2], strict=True):
        assert_same(rates, tensor)


def test_layer_patterns_replace_the_default_profile(resnet):
    actual = compute_responses(resnet[0], layers="embedder/encoder.stages.[02]")
    assert list(actual) == ["embedder", "encoder.stages.0", "encoder.stages.2", "pooled"]


TEXT = {**SMALL, "num_hidden_layers": 1, "vocab_size": 8}
DUAL = {"text_config": TEXT, "vision_config": VISION}
LLAVA = {"text_config": TEXT | {"model_type": "llama"}, "vision_config": VISION}
CAPTIONER = {"encoder": VISION | {"model_type": "vit"}, "decoder": TEXT | {"model_type": "bert"}}


@pytest.mark.parametrize(
    ("class_name", "settings", "encoder"),
    [
        ("CLIPModel", DUAL, "vision_model"),
        ("CLIPVisionModel", VISION, ""),
        ("CLIPVisionModelWithProjection", VISION, "vision_model"),
        ("SiglipModel", DUAL, "vision_model"),
        ("SiglipVisionModel", VISION, ""),
        ("BlipForConditionalGeneration", DUAL, "vision_model"),
        ("BlipVisionModel", VISION, ""),
        ("LlavaForConditionalGeneration", LLAVA, "model.vision_tower"),
        ("VisionEncoderDecoderModel", CAPTIONER, "encoder"),
    ],
)
def test_multimodal_model_gives_its_image_encoder(tmp_path, class_name, settings, encoder):
    model_class = getattr(transformers, class_name)
    model = model_class(model_class.config_class(**copy.deepcopy(settings))).eval()
    prepared = save_checkpoint(tmp_path, model)
    expected = model.get_submodule(encoder)(prepared).pooler_output
    assert_same(compute_responses(tmp_path)["pooled"], expected)


def test_model_without_an_image_encoder_is_rejected(tmp_path):
    save_checkpoint(tmp_path, transformers.BertModel(transformers.BertConfig(**TEXT)))
    with pytest.raises(itbench.InputError, match="has no image encoder"):
        compute_responses(tmp_path)


@pytest.mark.parametrize("architecture", ["test_resnet", "test_vit", "test_efficientnet"])
def test_timm_checkpoint_uses_its_own_transform_and_pre_logits(tmp_path, architecture):
    timm = pytest.importorskip("timm", reason="the timm extra is not installed")
    model = timm.create_model(architecture, num_classes=5).eval()
    model.pretrained_cfg |= {"mean": (0.2, 0.4, 0.6), "crop_pct": 0.5}
    timm.models.save_for_hf(model, tmp_path, safe_serialization=True)
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    prepared = torch.stack([transform(Image.fromarray(image).convert("RGB")) for image in PIXELS])
    *blocks, pooled = compute_responses(tmp_path).values()
    assert len(blocks) == 4
    assert_same(pooled, model.forward_head(model.forward_features(prepared), pre_logits=True))


def test_timm_classifier_saved_by_transformers_gives_the_input_of_its_head(tmp_path):
    timm = pytest.importorskip("timm", reason="the timm extra is not installed")
    timm.models.save_for_hf(
        timm.create_model("test_resnet"), tmp_path / "timm", safe_serialization=True
    )
    wrapper = transformers.TimmWrapperForImageClassification.from_pretrained(
        tmp_path / "timm", num_labels=3, ignore_mismatched_sizes=True
    )
    wrapper.save_pretrained(tmp_path / "wrapper")
    expected = compute_responses(tmp_path / "timm")["pooled"]
    np.testing.assert_array_equal(compute_responses(tmp_path / "wrapper")["pooled"], expected)


def test_timm_checkpoint_without_timm_names_the_extra(resnet, monkeypatch):
    update_json(resnet[0] / "config.json", pretrained_cfg={})
    monkeypatch.setitem(sys.modules, "timm", None)
    with pytest.raises(itbench.InputError, match="--extra timm"):
        compute_responses(resnet[0])


@pytest.mark.parametrize(
    ("kind", "settings", "space"),
    [("IJepa", VISION, 1), ("PoolFormer", {"depths": [1] * 4}, (2, 3))],
)
def test_network_without_pooler_uses_spatial_mean(tmp_path, kind, settings, space):
    model = transformers.AutoModel.from_config(getattr(transformers, f"{kind}Config")(**settings))
    prepared = save_checkpoint(tmp_path, model.eval())
    assert_same(
        compute_responses(tmp_path)["pooled"], model(prepared).last_hidden_state.mean(space)
    )


def test_fingerprint_covers_weights_configuration_and_preprocessing(resnet, tmp_path):
    directory, model, _ = resnet
    fingerprints = [compute_model_fingerprint(directory)]
    (directory / "notes.txt").write_text("stray")
    assert (
        compute_model_fingerprint(shutil.copytree(directory, tmp_path / "copy")) == fingerprints[0]
    )
    next(model.parameters()).data[0] += 1
    model.save_pretrained(directory)
    fingerprints.append(compute_model_fingerprint(directory))
    update_json(directory / "config.json", hidden_act="gelu")
    fingerprints.append(compute_model_fingerprint(directory))
    update_json(directory / "preprocessor_config.json", do_normalize=False)
    assert len({*fingerprints, compute_model_fingerprint(directory)}) == 4


def test_hub_model_is_identified_by_commit_and_loads_offline(resnet, tmp_path, monkeypatch):
    repository = tmp_path / "hub/models--lab--net"
    (repository / "refs").mkdir(parents=True)
    monkeypatch.setattr(hub.constants, "HF_HUB_CACHE", str(repository.parent))
    monkeypatch.setattr(hub.constants, "HF_HUB_OFFLINE", True)
    for commit in ("a" * 40, "b" * 40):
        shutil.copytree(resnet[0], repository / "snapshots" / commit)
        (repository / "refs/main").write_text(commit)
        assert commit in compute_model_fingerprint("lab/net")
    assert itbench.create_model("hf", model="lab/net").describe_environment()["revision"] == commit
    assert "a" * 40 in compute_model_fingerprint("lab/net", revision="a" * 40)
    np.testing.assert_array_equal(
        compute_responses("lab/net")["pooled"], compute_responses(resnet[0])["pooled"]
    )
    with pytest.raises(itbench.InputError, match="lab/other is not a directory"):
        compute_model_fingerprint("lab/other")


def test_pickled_weights_are_never_opened(resnet, monkeypatch):
    directory, model, _ = resnet
    expected = compute_responses(directory)["pooled"]
    for name in ("pytorch_model.bin", "adapter_model.bin"):
        torch.save(model.state_dict(), directory / name)
    update_json(directory / "config.json", transformers_weights="adapter_model.bin")
    monkeypatch.setattr(torch, "load", lambda *args, **kwargs: pytest.fail("unpickled"))
    np.testing.assert_array_equal(compute_responses(directory)["pooled"], expected)
    (directory / "model.safetensors").unlink()
    with pytest.raises(itbench.InputError, match=r"no model\.safetensors"):
        compute_responses(directory)


def test_checkpoint_code_is_never_executed(resnet, tmp_path):
    directory = resnet[0]
    (directory / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    custom = {"AutoConfig": "own.Config", "AutoModel": "own.Model"}
    update_json(directory / "config.json", model_type="own", auto_map=custom)
    with pytest.raises(itbench.InputError, match="own code is never run"):
        compute_responses(directory)
    assert not (tmp_path / "ran").exists()


def remove_weight(directory):
    weights = safetensors.load((directory / "model.safetensors").read_bytes())
    del weights["resnet.embedder.embedder.convolution.weight"]
    safetensors.save_file(weights, directory / "model.safetensors")


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (remove_weight, "lacks 1 of its weights"),
        (lambda f: (f / "model.safetensors").write_text("cut short"), "Cannot load"),
        (lambda f: update_json(f / "config.json", embedding_size=4), "the shapes in config"),
        (lambda f: (f / "config.json").unlink(), "no config.json"),
        (lambda f: (f / "preprocessor_config.json").unlink(), "no preprocessor_config.json"),
    ],
)
def test_corrupt_checkpoint_is_rejected(resnet, damage, message):
    damage(resnet[0])
    with pytest.raises(itbench.InputError, match=message):
        compute_responses(resnet[0])


def test_cli_scores_checkpoint_directory(resnet, cli, no_report):
    options = ["--condition=lettering", "--quick", "--jobs=1", "--out=run"]
    status, output = cli("run", "hf:model=net", *options)
    assert status == 0, output
    card = itbench.load_run("run").card.query("model == 'hf:model=net'").set_index("property")
    assert set(card.layer) == {"pooled"}
    assert card.verdict["locality"] == "fails"
    environment = itbench.load_run("run").manifest["models"]["hf:model=net"]["environment"]
    assert environment["transformers"] == version("transformers")


def test_masked_autoencoder_sees_every_patch_in_order(tmp_path):
    sizes = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
    config = transformers.ViTMAEConfig(**sizes, intermediate_size=16, image_size=64, patch_size=16)
    transformers.ViTMAEModel(config).save_pretrained(tmp_path)
    transformers.ViTImageProcessorPil(size={"height": 64, "width": 64}).save_pretrained(tmp_path)
    model = itbench.create_model("hf", model=str(tmp_path))
    images = itbench.as_images(np.random.default_rng(0).random((2, 256, 256)))
    first, second = model.respond(images), model.respond(images)
    assert (first.layer == first.layer[0]).sum() == (1 + 16) * 16
    np.testing.assert_array_equal(first, second)
