"""The stages from an image to C2 and C3, with their imprinted dictionaries."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from itbench_hmax.architecture import Architecture, ImprintedStage
from itbench_hmax.front_end import View
from itbench_hmax.kernels import FloatArray, IndexArray
from itbench_hmax.maps import Level
from itbench_hmax.matching import BestMatchLayer, compute_pooled_maps
from itbench_hmax.patches import Patches, build_orientation_patches, imprint_patches

# The number of C1 units reported, out of up to 75,748.
C1_SAMPLE_SIZE = 4096


Layers = Mapping[str, FloatArray]
Dictionaries = Mapping[str, Sequence[Patches]]
"""The imprinted patches of "C2"; with a third level, also those of "S2" and of "C3" above it."""


class Hierarchy:
    """The fixed and imprinted stages that map an image to C1, C2 and C3."""

    def __init__(self, architecture: Architecture, dictionaries: Dictionaries) -> None:
        self.architecture, self.dictionaries = architecture, dictionaries
        self.c2 = (
            BestMatchLayer(dictionaries["C2"], architecture.s2.search_radius)
            if architecture.s2
            else BestMatchLayer([build_orientation_patches(architecture.front_end.orientations)])
        )

    def __call__(self, view: View) -> dict[str, FloatArray]:
        """Return each layer's rates for one image. NaN marks a missing value."""
        c1 = view.get_c1()
        cells = np.concatenate([level.values.ravel() for level in c1])
        layers = {"C1": cells[_sample_unit_indices(len(cells))], "C2": self.c2(c1)}
        if third_level := self.architecture.third_level:
            maps = compute_pooled_maps(self.dictionaries["S2"][0], c1, third_level.bands)
            layers["C3"] = BestMatchLayer(self.dictionaries["C3"])(maps)
        return layers


@cache
def _sample_unit_indices(units: int) -> IndexArray:
    return np.sort(np.random.default_rng(0).permutation(units)[:C1_SAMPLE_SIZE])


def imprint_hierarchy(architecture: Architecture, views: Sequence[View], seed: int) -> Hierarchy:
    """Imprint the stages in order, sampling patches evenly across `views`."""
    rng = np.random.default_rng(seed)

    def imprint_stage(
        stage: ImprintedStage, compute_input_levels: Callable[[View], list[Level]]
    ) -> list[Patches]:
        quotas = np.bincount(np.resize(rng.permutation(len(views)), stage.features))
        inputs = (
            (compute_input_levels(views[index]), quota)
            for index, quota in enumerate(quotas)
            if quota
        )
        return imprint_patches(stage, inputs, rng)

    dictionaries = {"C2": imprint_stage(architecture.s2, View.get_c1)} if architecture.s2 else {}
    if third_level := architecture.third_level:
        (s2,) = imprint_stage(third_level.s2, View.get_c1)
        (s3,) = imprint_stage(
            third_level.s3, lambda view: compute_pooled_maps(s2, view.get_c1(), third_level.bands)
        )
        # Drop the S2 patches that no S3 patch references: they cannot affect the output.
        used_indices, channels = np.unique(np.asarray(s3.channels), return_inverse=True)
        dictionaries["S2"] = [s2.select_patches(used_indices)]
        dictionaries["C3"] = [replace(s3, channels=channels)]
    return Hierarchy(architecture, dictionaries)
