import hashlib
import os
from pathlib import Path

import h5py
import numpy as np
import pytest

import itbench
import itbench_torch
from itbench.discovery.registry import Registry
from itbench.models.config import compute_fingerprint
from itbench.models.parameters import parse_model_name
from itbench.report.figures.checkpoints import parse_checkpoint

torch = pytest.importorskip("torch")
safetensors = pytest.importorskip("safetensors.torch")

IMAGES = itbench.as_images(np.full((1, 4, 4), 0.5))
SOURCE = """
from torch import nn
from net_settings import WIDTH

def create_module():
    return nn.Sequential(nn.Conv2d(3, WIDTH, 4), nn.ReLU())

def preprocess(images):
    return images

if __name__ == "__main__":
    raise SystemExit("the training loop ran")
"""


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def create_module():
    return torch.nn.Sequential(torch.nn.Conv2d(3, 2, 4))


def write_source(directory, width):
    Path(directory).mkdir(exist_ok=True)
    Path(directory, "net.py").write_text(SOURCE)
    Path(directory, "net_settings.py").write_text(f"WIDTH = {width}")
    return {
        "module": f"{directory}/net.py:create_module",
        "preprocess": f"{directory}/net.py:preprocess",
    }


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("a.pt", torch.save),
        ("a.safetensors", safetensors.save_file),
        ("a.ckpt", lambda weights, path: torch.save({"epoch": 1, "state_dict": weights}, path)),
        ("a.pth", lambda w, path: torch.save({f"module.{k}": v for k, v in w.items()}, path)),
    ],
)
def test_checkpoint_is_loaded_into_a_copy_and_recorded(name, save):
    trained, module = create_module(), create_module()
    save(trained.state_dict(), name)
    network = itbench_torch.Network(module, "0", checkpoint=name, preprocess=torch.clone)
    expected = trained(torch.full((1, 3, 4, 4), 0.5)).detach().flatten(1)
    np.testing.assert_allclose(network.respond(IMAGES), expected)
    assert not torch.equal(module[0].weight, trained[0].weight)
    assert network.name == f"Sequential {name}"
    digest = hashlib.sha256(Path(name).read_bytes()).hexdigest()
    assert network.describe_environment()["revision"] == f"sha256:{digest}"


@pytest.mark.parametrize(
    ("save", "message"),
    [
        (lambda path: None, "Cannot read the checkpoint"),
        (lambda path: path.write_bytes(b""), "Cannot read the checkpoint"),
        (lambda path: torch.save(create_module(), path), "pickled objects"),
        (lambda path: torch.save(torch.ones(1), path), "no state dict"),
        (lambda path: torch.save({"0.bias": torch.ones(2)}, path), "Missing key.*0.weight"),
    ],
)
def test_invalid_checkpoint_is_rejected(save, message):
    save(Path("a.pt"))
    with pytest.raises(itbench.InputError, match=message):
        itbench_torch.Network(create_module(), "0", checkpoint="a.pt")


def test_each_source_file_gets_its_own_imports_and_seeded_weights():
    first, second, repeat = (
        itbench.create_model("torch", layer="0", **write_source(directory, width)).respond(IMAGES)
        for directory, width in [("a", 2), ("b", 3), ("a", 2)]
    )
    assert (first.shape, second.shape) == ((1, 2), (1, 3))
    assert first.equals(repeat)


def test_fingerprint_covers_imports_and_checkpoint():
    spec, fingerprints = Registry().models.specs["torch"], set()
    for width, content in [(2, "x"), (3, "x"), (3, "y"), (3, "y")]:
        Path("a.pt").write_text(content)
        fingerprints.add(
            compute_fingerprint(spec, write_source("a", width) | {"checkpoint": "a.pt"})
        )
    assert len(fingerprints) == 3


READER_SOURCE = """
import json, os, pathlib
import h5py, numpy, torch

def read_hdf5():
    with h5py.File("data.h5") as file:
        return file["value"][()]

class Net(torch.nn.Sequential):
    def __init__(self):
        super().__init__(torch.nn.Conv2d(3, 1, 32, stride=32))
        {constructor}

    def forward(self, images):
        return super().forward({inputs})

LIMIT = {constant}
"""


@pytest.mark.parametrize(
    "reader",
    [
        'torch.load("data.pt")',
        'numpy.load("data.npy").item()',
        "read_hdf5()",
        'json.loads(pathlib.Path("data.json").read_text())',
        'float(os.environ["NET_VALUE"])',
    ],
)
@pytest.mark.parametrize(
    "use",
    [
        {"constructor": "self.register_buffer('unused', torch.tensor(READ))"},
        {"constructor": "self.limit = READ", "inputs": "images.clamp(max=self.limit)"},
        {"constant": "READ", "inputs": "images.clamp(max=LIMIT)"},
        {"inputs": "images * READ"},
    ],
)
def test_digest_covers_the_data_that_a_module_reads(monkeypatch, reader, use):
    """The probe image never reaches these limits."""
    parts = {"constructor": "", "inputs": "images", "constant": 0} | use
    Path("net.py").write_text(READER_SOURCE.format(**parts).replace("READ", reader))
    digests = []
    for value in (100.0, 200.0, 100.0):
        torch.save(value, "data.pt")
        np.save("data.npy", value)
        Path("data.json").write_text(str(value))
        monkeypatch.setenv("NET_VALUE", str(value))
        with h5py.File("data.h5", "w") as file:
            file["value"] = value
        model = itbench.create_model("torch", module="net.py:Net")
        digests.append(model.describe_environment()["digest"])
    assert digests[0] == digests[2] != digests[1]


@pytest.mark.integration
def test_cached_responses_are_reused_only_for_the_same_data(no_report):
    source = READER_SOURCE.format(constructor="", inputs="images * LIMIT", constant="READ")
    Path("net.py").write_text(source.replace("READ", 'numpy.load("data.npy").item()'))
    model, responses, entry_counts = "torch:module=net.py:Net", [], []
    options = {"conditions": "size", "objects": "1-2", "quick": True, "jobs": 1, "progress": False}
    for index, value in enumerate((1, 2, 1)):
        np.save("data.npy", value)
        responses.append(itbench.run(model, out=f"run{index}", **options).responses(model, "size"))
        entry_counts.append(len(list(Path(os.environ["ITBENCH_CACHE"]).rglob("*.itbench"))))
    assert not np.array_equal(responses[0], responses[1])
    np.testing.assert_array_equal(responses[0], responses[2])
    assert entry_counts[0] < entry_counts[1] == entry_counts[2]


@pytest.mark.parametrize(
    ("reference", "message"),
    [
        ("", "Write FILE.py:NAME"),
        ("b.py:Net", "b.py does not exist"),
        ("a/net.py:Net", "does not define 'Net'"),
        ("a/net.py:WIDTH", "takes a torch.nn.Module, not 2"),
        ("absent.models:Net", "neither a .py file nor an installed module"),
        ("torch.nn.absent:Net", "neither a .py file nor an installed module"),
        ("torch.nn:Sequential", "Sequential has no layer"),
    ],
)
def test_invalid_module_reference_is_rejected(reference, message):
    write_source("a", 2)
    with pytest.raises(itbench.InputError, match=message):
        itbench.create_model("torch", module=reference)


def test_only_path_parameters_expand_and_in_natural_order():
    for step in (10, 2):
        Path(f"step{step}.pt").touch()
    assert parse_model_name("torch:checkpoint=step*.pt,layers=s*,layer=block[12]")[1] == [
        {"layers": "s*", "layer": "block[12]", "checkpoint": f"step{step}.pt"} for step in (2, 10)
    ]
    with pytest.raises(itbench.InputError, match=r"matches checkpoint=epoch\*"):
        parse_model_name("torch:checkpoint=epoch*")


@pytest.mark.parametrize(
    ("label", "expected"),
    [
        ("Net epoch 12", ("Net epoch *", "epoch", 12)),
        ("hf:model=r18,revision=step1000", ("hf:model=r18,revision=step*", "step", 1000)),
        ("epoch=3-step=50-loss=0.21.ckpt", ("epoch=*-step=*-loss=*.ckpt", "step", 50)),
        ("lr0.1/checkpoint-500,units=9", ("lr0.1/checkpoint-*,units=9", "checkpoint", 500)),
        ("checkpoint=run_1/net_007.pt", ("checkpoint=run_1/net_*.pt", "checkpoint", 7)),
        ("checkpoint=run_1/last.pt", None),
        ("checkpoint=resnet18.pt", None),
        ("checkpoint=seed_1.pt", None),
        ("mine:steps=4,epochs=2,step=0.5", None),
    ],
)
def test_training_step_is_read_from_the_label(label, expected):
    assert parse_checkpoint(label) == expected
