"""The VisNet plugin: the model of Robinson & Rolls (2015), `visnet-adaptive` and `visnet-sfa`."""

from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import itbench
from itbench_visnet.parameters import (
    ADAPTIVE,
    ADAPTIVE_PARAMETER_NAMES,
    SFA_PRETRAINING_OBJECTS,
    Parameters,
    SfaParameters,
)

CITATION = """@article{robinson2015invariant,
  author = {Robinson, Leigh and Rolls, Edmund T.},
  title = {Invariant visual object recognition: biologically plausible approaches},
  journal = {Biological Cybernetics},
  volume = {109},
  pages = {505--535},
  year = {2015},
}"""
SFA_CITATION = """@article{wiskott2002slow,
  author = {Wiskott, Laurenz and Sejnowski, Terrence J.},
  title = {Slow feature analysis: unsupervised learning of invariances},
  journal = {Neural Computation},
  volume = {14},
  pages = {715--770},
  year = {2002},
}"""
_SOURCES = Path(__file__).parent, Path(__file__).parents[1] / "itbench_simd"
"""itbench adds its own source, and that of itbench_stimuli, to every cache key."""


def create_visnet(seed: int, **parameters: Any) -> itbench.Model:
    """Return an untrained network. The import is deferred so that listing models skips numba."""
    validated_parameters = Parameters(**parameters)
    from itbench_visnet.network import VisNet

    return VisNet(validated_parameters, seed)


def create_visnet_sfa(seed: int, **parameters: Any) -> itbench.Model:
    """Return an untrained `visnet-sfa`."""
    validated_parameters = SfaParameters(**parameters)
    from itbench_visnet.sfa.network import SlowFeatureNetwork

    return SlowFeatureNetwork(validated_parameters, seed)


@itbench.hookimpl
def itbench_models() -> list[itbench.ModelSpec]:
    """Return the specs of `visnet`, `visnet-adaptive` and `visnet-sfa`."""
    make_spec = partial(
        itbench.ModelSpec,
        create=create_visnet,
        citation=CITATION,
        it_layers=("TE",),
        learning=itbench.Learning("trace rule", local=True),
        fingerprint=itbench.fingerprint_files(*_SOURCES),
    )
    defaults = asdict(Parameters())
    return [
        make_spec(
            "visnet",
            description="Four competitive layers that learn invariance by a trace rule",
            parameters={k: v for k, v in defaults.items() if k not in ADAPTIVE_PARAMETER_NAMES},
        ),
        make_spec(
            "visnet-adaptive",
            description="VisNet with complex cells, adaptive thresholds, fatigue and graded rates",
            parameters=asdict(ADAPTIVE),
        ),
        make_spec(
            "visnet-sfa",
            create=create_visnet_sfa,
            description="Unshared layers that learn slow features, and generalise to novel objects",
            citation=f"{CITATION}\n\n{SFA_CITATION}",
            parameters=asdict(SfaParameters()),
            learning=itbench.Learning("trace and anti-Hebbian rules", local=True),
            pretraining_objects=SFA_PRETRAINING_OBJECTS,
        ),
    ]
