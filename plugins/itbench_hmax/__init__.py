"""The HMAX plugin. NumPy and numba are imported only when a model is created."""

from collections.abc import Callable
from functools import partial
from numbers import Integral, Real
from pathlib import Path

import itbench
from itbench_hmax import architecture

MUTCH_LOWE = """@article{mutch2008,
  author = {Mutch, Jim and Lowe, David G.},
  title = {Object class recognition and localization using sparse features with limited
    receptive fields},
  journal = {International Journal of Computer Vision},
  volume = {80},
  pages = {45--57},
  year = {2008}
}"""
SERRE_OLIVA_POGGIO = """@article{serre2007,
  author = {Serre, Thomas and Oliva, Aude and Poggio, Tomaso},
  title = {A feedforward architecture accounts for rapid categorization},
  journal = {Proceedings of the National Academy of Sciences},
  volume = {104},
  pages = {6424--6429},
  year = {2007}
}"""
RIESENHUBER_POGGIO = """@article{riesenhuber1999,
  author = {Riesenhuber, Maximilian and Poggio, Tomaso},
  title = {Hierarchical models of object recognition in cortex},
  journal = {Nature Neuroscience},
  volume = {2},
  pages = {1019--1025},
  year = {1999}
}"""
# The power of two with the best held-out accuracy on the calibration objects (docs/hmax.md).
VTU_WIDTH = 0.25
VTU_WIDTH_RANGE = (0.001, 1000)
MAX_FEATURES = 16_384
_SOURCES = Path(__file__).parent, Path(__file__).parents[1] / "itbench_simd"
"""itbench adds its own source, and that of itbench_stimuli, to every cache key."""


def _create_model(
    design: Callable[..., architecture.Architecture], seed: int, vtu_width: float, **sizes: int
) -> itbench.Model:
    for name, size in sizes.items():
        if not (isinstance(size, Integral) and 1 <= size <= MAX_FEATURES):
            raise itbench.InputError(
                f"HMAX's {name} must be a whole number from 1 to {MAX_FEATURES}, not {size!r}."
            )
    low, high = VTU_WIDTH_RANGE
    if not (isinstance(vtu_width, Real) and low <= vtu_width <= high):
        raise itbench.InputError(
            f"HMAX's vtu_width must be a number from {low} to {high}, not {vtu_width!r}."
        )
    from itbench_hmax.model import Hmax

    return Hmax(design(**sizes), seed, vtu_width)


@itbench.hookimpl
def itbench_models() -> list[itbench.ModelSpec]:
    """Return the specs of the four HMAX variants."""
    make_spec = partial(
        itbench.ModelSpec,
        it_layers=("C2", "VTU"),
        learning=itbench.Learning("imprinted patches", shared_weights=True, order_matters=False),
        fingerprint=itbench.fingerprint_files(*_SOURCES),
    )
    return [
        make_spec(
            "hmax",
            partial(_create_model, architecture.build_full),
            description="Mutch & Lowe's full HMAX: sparse patches, inhibition, limited invariance",
            citation=MUTCH_LOWE,
            parameters={"features": 4096, "vtu_width": VTU_WIDTH},
        ),
        make_spec(
            "hmax-base",
            partial(_create_model, architecture.build_base),
            description="Mutch & Lowe's base HMAX: dense patches, pooled over the whole image",
            citation=MUTCH_LOWE,
            parameters={"features": 4096, "vtu_width": VTU_WIDTH},
        ),
        make_spec(
            "hmax-three-level",
            partial(_create_model, architecture.build_three_level),
            description="Serre, Oliva & Poggio's HMAX: three levels and a bypass route",
            citation=SERRE_OLIVA_POGGIO,
            parameters={"features": 2048, "vtu_width": VTU_WIDTH},
            it_layers=("C2", "C3", "VTU"),
        ),
        make_spec(
            "hmax-classic",
            partial(_create_model, architecture.build_classic),
            description="Riesenhuber & Poggio's original HMAX: 256 fixed features",
            citation=RIESENHUBER_POGGIO,
            parameters={"vtu_width": VTU_WIDTH},
            # Its S2 templates are fixed; only the view-tuned units are learned.
            learning=itbench.Learning("stored views", order_matters=False),
            seeded=False,
        ),
    ]
