"""Match layer names and glob patterns against a module's submodules."""

from collections.abc import Sequence
from difflib import get_close_matches
from fnmatch import fnmatchcase
from typing import NamedTuple

import torch
from torch import nn

import itbench

ALL_LAYERS = "all"
INPUT_SUFFIX = ".input"
"""`fc.input` names the first argument of the submodule `fc`."""
CONVOLUTIONS = (nn.Conv1d, nn.Conv2d, nn.Conv3d)


class LayerRequest(NamedTuple):
    """The layers that an argument selects."""

    names: list[str]
    """Given exactly, so each must be recordable."""
    matches: dict[str, list[str]]
    """By pattern: the candidates, of which only the recordable ones are kept."""

    @property
    def candidates(self) -> list[str]:
        return [name for names in self.matches.values() for name in names]


def match_layers(module: nn.Module, patterns: str | Sequence[str]) -> LayerRequest:
    """Separate exact names from patterns; raise `InputError` if one selects no submodule."""
    submodules = _get_submodules(module)
    request = LayerRequest([], {})
    for pattern in [patterns] if isinstance(patterns, str) else patterns:
        if pattern in submodules or str(pattern).removesuffix(INPUT_SUFFIX) in submodules:
            request.names.append(pattern)
            continue
        glob = "**" if pattern == ALL_LAYERS else str(pattern)
        request.matches[pattern] = [
            name
            for name, submodule in submodules.items()
            if isinstance(pattern, str) and _is_match(name, glob) and accepts_hooks(submodule)
        ]
        if not request.matches[pattern]:
            hint = "".join(f" Did you mean '{n}'?" for n in get_close_matches(glob, submodules, 1))
            raise itbench.InputError(
                f"{type(module).__name__} has no layer {pattern!r}.{hint} "
                f"Its outermost layers: {format_outermost_layers(module)}."
            )
    return request


def format_outermost_layers(module: nn.Module) -> str:
    return ", ".join(sorted(_get_submodules(module), key=get_nesting_depth)[:20])


def get_nesting_depth(name: str) -> int:
    return name.count(".")


def accepts_hooks(module: nn.Module) -> bool:
    return not isinstance(module, torch.jit.ScriptModule)


def _get_submodules(module: nn.Module) -> dict[str, nn.Module]:
    return {name: each for name, each in module.named_modules(remove_duplicate=False) if name}


def _is_match(name: str, glob: str) -> bool:
    """`*` matches within one component of a dotted name, unless `glob` contains `**`."""
    is_same_depth = get_nesting_depth(name) == get_nesting_depth(glob)
    return fnmatchcase(name, glob) and (is_same_depth or "**" in glob)
