"""Torch modules as `Network` or `torch`, Hugging Face models as `hf`, and `Learner`.

Importing this package does not import torch, and works without it.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

import itbench
from itbench_torch import specs

if TYPE_CHECKING:
    from itbench_torch.learner import Learner
    from itbench_torch.network import Network
    from itbench_torch.state import get_state, set_state

__all__ = ["Learner", "Network", "get_state", "set_state"]
_SUBMODULES = {
    "Learner": "learner",
    "Network": "network",
    "get_state": "state",
    "set_state": "state",
}


def __getattr__(name: str) -> Any:
    if name not in _SUBMODULES:
        raise AttributeError(f"module 'itbench_torch' has no attribute '{name}'")
    specs.require_packages("torch")
    return getattr(import_module(f"itbench_torch.{_SUBMODULES[name]}"), name)


@itbench.hookimpl
def itbench_models() -> list[itbench.ModelSpec]:
    """Return the specs of `hf` and `torch`."""
    return [specs.HF_SPEC, specs.TORCH_SPEC]
