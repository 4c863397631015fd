"""The models `hf` and `torch`. Importing this module does not import torch."""

from collections.abc import Mapping
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import itbench
from itbench_torch import checkpoints, defaults, references

_SHARED_PARAMETERS = {
    "units": defaults.MAX_UNIT_COUNT,
    "batch": defaults.BATCH_SIZE,
    "device": "cpu",
    "colour": False,
}


def require_packages(*packages: str, extra: str = "torch") -> None:
    """Raise `InputError` with the install command of `extra` if a package is missing."""
    if missing := [name for name in packages if find_spec(name) is None]:
        raise itbench.InputError(
            f"This network needs {' and '.join(missing)}. Install the {extra} extra: in itbench's "
            f"source directory, `uv sync --extra {extra}` or `pip install '.[{extra}]'`."
        )


def _resolve_checkpoint(model: str, revision: str) -> checkpoints.Checkpoint:
    require_packages("torch", "transformers")
    checkpoint = checkpoints.resolve_checkpoint(model, revision)
    if checkpoint.is_timm:
        require_packages("timm", "torchvision", extra="timm")
    return checkpoint


def _fingerprint_code(*packages: str) -> list[str]:
    versions = [f"{name}-{version(name)}" for name in ("torch", *packages)]
    return [itbench.fingerprint_files(Path(__file__).parent), *versions]


def _create_hf_model(seed: int, model: str, revision: str, **settings: Any) -> itbench.Model:
    checkpoint = _resolve_checkpoint(model, revision)
    from itbench_torch.pretrained import PretrainedNetwork

    return PretrainedNetwork(checkpoint, **settings)


def _fingerprint_hf_model(parameters: Mapping[str, Any]) -> str:
    checkpoint = _resolve_checkpoint(parameters["model"], parameters["revision"])
    return " ".join([checkpoint.compute_fingerprint(), *_fingerprint_code(*checkpoint.packages)])


def _create_torch_model(
    seed: int, module: str, checkpoint: str, preprocess: str, **settings: Any
) -> itbench.Model:
    require_packages("torch")
    import torch

    from itbench_torch.network import NamedNetwork
    from itbench_torch.runtime import seed_generators

    if preprocess:
        settings["preprocess"] = references.load_reference(preprocess)
    with seed_generators(0, torch.device("cpu")):  # weights that no checkpoint replaces
        instance = references.load_reference(module)
        if callable(instance) and not isinstance(instance, torch.nn.Module):
            instance = instance()
    return NamedNetwork(instance, checkpoint=checkpoint or None, seed=seed, **settings)


def _fingerprint_torch_model(parameters: Mapping[str, Any]) -> str:
    require_packages("torch")
    parts = [references.fingerprint_reference(parameters["module"]), *_fingerprint_code()]
    if preprocess := parameters["preprocess"]:
        parts.append(references.fingerprint_reference(preprocess))
    if checkpoint := parameters["checkpoint"]:
        if not Path(checkpoint).expanduser().is_file():
            raise itbench.InputError(f"The checkpoint {checkpoint} is not a file.")
        parts.append(itbench.fingerprint_files(checkpoint))
    return " ".join(parts)


HF_SPEC = itbench.ModelSpec(
    "hf",
    _create_hf_model,
    "A Hugging Face or timm vision network, by hub name or directory",
    parameters={
        "model": "",
        "revision": "main",
        "layer": defaults.POOLED_LAYER,
        "layers": "",
        "steps": 1,
        "untrained": False,
        **_SHARED_PARAMETERS,
    },
    learning=itbench.Learning(
        "back-propagation", shared_weights=True, error_signal=True, order_matters=False
    ),
    fingerprint=_fingerprint_hf_model,
    seeded=False,
)
TORCH_SPEC = itbench.ModelSpec(
    "torch",
    _create_torch_model,
    "A torch module from your own code, with the weights of a checkpoint",
    parameters={
        "module": "",
        "checkpoint": "",
        "preprocess": "",
        "layer": "",
        "layers": "*",
        "steps": 0,
        "stochastic": False,
        **_SHARED_PARAMETERS,
    },
    learning=itbench.Learning("back-propagation (assumed)", error_signal=True, order_matters=False),
    fingerprint=_fingerprint_torch_model,
    seeded=False,
)
