"""Convert the imprinted patches and the stored views to and from named arrays."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

import itbench
from itbench_hmax.architecture import Architecture, ImprintedStage
from itbench_hmax.front_end import View
from itbench_hmax.hierarchy import Dictionaries, Hierarchy, Layers
from itbench_hmax.patches import Patches

State = Mapping[str, NDArray[Any]]


def export_state(hierarchy: Hierarchy, views: Mapping[str, Layers]) -> dict[str, NDArray[Any]]:
    """Return arrays named `STAGE.SIDE.FIELD` for the patches, and `views.*` for the views."""
    state = {"views.digests": np.array(list(views))}
    for layer in next(iter(views.values())):
        state[f"views.{layer}"] = np.stack([view[layer] for view in views.values()])
    for name, dictionary in hierarchy.dictionaries.items():
        for patches in dictionary:
            for field in ("values", "gains", "channels", "origins"):
                if (array := getattr(patches, field)) is not None:
                    state[f"{name}.{patches.side}.{field}"] = array.copy()
    return state


def import_state(architecture: Architecture, state: State) -> tuple[Hierarchy, dict[str, Layers]]:
    """Invert `export_state`; raise `InputError` for an array that the kernels could not use."""
    view_state = {name: array for name, array in state.items() if name.startswith("views.")}
    patch_state = {name: array for name, array in state.items() if name not in view_state}
    hierarchy = Hierarchy(architecture, _import_dictionaries(architecture, patch_state))
    layers = hierarchy(View(np.zeros((8, 8), np.float32), architecture.front_end))
    count = max(1, np.size(state.get("views.digests", ())))
    template: dict[str, NDArray[Any]] = {"views.digests": np.zeros(count, str)}
    for layer, rates in layers.items():
        template[f"views.{layer}"] = np.broadcast_to(np.float32("nan"), (count, len(rates)))
    arrays = itbench.validate_state(view_state, template, {f"views.{x}": (0, 2) for x in layers})
    return hierarchy, {
        str(digest): {layer: arrays[f"views.{layer}"][index] for layer in layers}
        for index, digest in enumerate(arrays["views.digests"])
    }


def _import_dictionaries(architecture: Architecture, state: State) -> Dictionaries:
    stages: dict[str, ImprintedStage] = {"C2": architecture.s2} if architecture.s2 else {}
    if third_level := architecture.third_level:
        stages |= {"S2": third_level.s2, "C3": third_level.s3}
    template: dict[str, NDArray[Any]] = {}
    ranges: dict[str, tuple[float, float]] = {}
    totals: dict[str, int] = {}
    for name, stage in stages.items():
        channel_count = totals["S2"] if name == "C3" else architecture.front_end.orientations
        counts = {side: np.size(state.get(f"{name}.{side}.gains", ())) for side in stage.sides}
        totals[name] = sum(counts.values())
        # S2 keeps only the patches that C3 reads.
        if not (1 if name == "S2" else stage.features) <= totals[name] <= stage.features:
            names = ", ".join(f"'{name}.{side}.gains'" for side in stage.sides)
            raise itbench.InputError(
                f"The state arrays {names} have {totals[name]} patches, not {stage.features}."
            )
        for side in filter(counts.get, counts):
            prefix, count = f"{name}.{side}", counts[side]
            shape = count, side**2 * (1 if stage.sparse else channel_count)
            template[f"{prefix}.values"] = np.zeros(shape, np.float32)
            template[f"{prefix}.gains"] = np.zeros(count, np.float32)
            template[f"{prefix}.origins"] = np.zeros((count, 3))
            if stage.sparse:
                template[f"{prefix}.channels"] = np.zeros(shape, np.intp)
            ranges |= {f"{prefix}.channels": (0, channel_count - 1), f"{prefix}.gains": (0, np.inf)}
    arrays = itbench.validate_state(state, template, ranges)

    def build_patches(prefix: str, side: int) -> Patches:
        values, gains, origins = (arrays[f"{prefix}.{x}"] for x in ("values", "gains", "origins"))
        return Patches(side, values, gains, arrays.get(f"{prefix}.channels"), origins)

    return {
        name: [build_patches(f"{name}.{x}", x) for x in stage.sides if f"{name}.{x}.gains" in state]
        for name, stage in stages.items()
    }
