"""The device, precision, mode and random state in which a module runs."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from copy import deepcopy
from itertools import chain
from typing import Any

import torch
from torch import nn

import itbench
from itbench_torch.layer_names import accepts_hooks


def prepare_module(module: nn.Module, device: str | None) -> nn.Module:
    """Return `module` on `device`, in one dtype of at least 32 bits: a copy if that changes it."""
    target = get_device(module) if device is None else resolve_device(device)
    dtypes = {p.dtype for p in module.parameters() if p.is_floating_point()}
    if dtypes <= {torch.float32} or dtypes == {torch.float64}:
        return module if target == get_device(module) else deepcopy(module).to(target)
    clone = deepcopy(module).to(target, torch.float32)
    for submodule in filter(accepts_hooks, clone.modules()):
        if list(submodule.parameters(recurse=False)):
            submodule.register_forward_pre_hook(_cast_inputs)
    return clone


def _cast_inputs(_module: nn.Module, inputs: tuple[Any, ...]) -> tuple[Any, ...]:
    """Reverse the casts, such as `x.half()`, that a mixed-precision module makes between layers."""
    return tuple(x.float() if torch.is_tensor(x) and x.is_floating_point() else x for x in inputs)


@contextmanager
def set_mode(module: nn.Module, *, training: bool) -> Iterator[None]:
    """Use training or evaluation mode temporarily: gradients only in training, and no TF32."""
    modes = [(submodule, submodule.training) for submodule in module.modules()]
    try:
        module.train(training)
        with torch.set_grad_enabled(training), disable_tf32():
            yield
    finally:
        for submodule, was_training in modes:
            submodule.training = was_training


@contextmanager
def disable_tf32() -> Iterator[None]:
    """Disable TF32 and cuDNN's autotuning, which make a response depend on its batch."""
    backends, cudnn = torch.backends, torch.backends.cudnn
    with ExitStack() as stack:

        def override_attribute(owner: Any, name: str, value: object) -> None:
            stack.callback(setattr, owner, name, getattr(owner, name))
            setattr(owner, name, value)

        override_attribute(cudnn, "deterministic", True)
        override_attribute(cudnn, "benchmark", False)
        # Since torch 2.9. They are restored last, because the older API overwrites them.
        has_operations = hasattr(cudnn, "conv")
        operations = []
        if has_operations:
            operations = [backends.cuda.matmul, backends.mkldnn.matmul, cudnn.conv, cudnn.rnn]
        for operation in operations:
            stack.callback(setattr, operation, "fp32_precision", operation.fp32_precision)
        with suppress(RuntimeError):  # the older API cannot be read once the newer one is used
            stack.callback(torch.set_float32_matmul_precision, torch.get_float32_matmul_precision())
            torch.set_float32_matmul_precision("highest")
        with suppress(RuntimeError):
            override_attribute(cudnn, "allow_tf32", False)
        for operation in operations:
            operation.fp32_precision = "ieee"
        yield


@contextmanager
def seed_generators(seed: int, device: torch.device) -> Iterator[None]:
    """Seed torch's global generators for the CPU and `device`, and restore them on exit."""
    is_cpu = device.type == "cpu"
    with torch.random.fork_rng([] if is_cpu else [device], device_type=device.type):
        torch.default_generator.manual_seed(seed)
        if not is_cpu:
            state = torch.Generator(device).manual_seed(seed).get_state()
            torch.get_device_module(device).set_rng_state(state, device)
        yield


def get_device(module: nn.Module) -> torch.device:
    return next(chain(module.parameters(), module.buffers()), torch.empty(0)).device


def get_dtype(module: nn.Module) -> torch.dtype:
    return next((p.dtype for p in module.parameters() if p.is_floating_point()), torch.float32)


def resolve_device(device: str) -> torch.device:
    try:
        return torch.empty(0, device=device).device
    except (RuntimeError, AssertionError, ImportError) as error:
        reason = str(error).partition("\n")[0][:120]
        raise itbench.InputError(
            f"Cannot use the device '{device}' ({reason}). Set device to cpu, or to an available "
            "GPU such as cuda or mps."
        ) from error


def describe_runtime(module: nn.Module) -> dict[str, str]:
    """Return torch's version, the device and the dtype; for CUDA, also the GPU and libraries."""
    device = get_device(module)
    description = {
        "torch": torch.__version__,
        "device": device,
        "dtype": str(get_dtype(module)).removeprefix("torch."),
    }
    if device.type == "cuda":
        description |= {
            "gpu": torch.cuda.get_device_name(device),
            "cuda": torch.version.cuda,
            "cudnn": torch.backends.cudnn.version(),
        }
    return {key: str(value) for key, value in description.items()}
