"""The VisNet plugin: the model of Robinson & Rolls (2015), `visnet-adaptive` and `visnet-sfa`."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import itbench
from itbench_visnet.parameters import ADAPTIVE, ADAPTIVE_PARAMETER_NAMES, Parameters
from itbench_visnet.sfa.parameters import PRETRAINING_OBJECTS, SfaParameters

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
    fingerprint = itbench.fingerprint_files(*_SOURCES)

    def make_spec(name: str, description: str, parameters: dict[str, Any]) -> itbench.ModelSpec:
        return itbench.ModelSpec(
            name,
            create_visnet,
            description=description,
            citation=CITATION,
            parameters=parameters,
            it_layers=("TE",),
            learning=itbench.Learning("trace rule", local=True),
            fingerprint=fingerprint,
        )

    base_parameters = {
        key: value
        for key, value in asdict(Parameters()).items()
        if key not in ADAPTIVE_PARAMETER_NAMES
    }
    return [
        make_spec(
            "visnet",
            "Four competitive layers that learn invariance by a trace rule",
            base_parameters,
        ),
        make_spec(
            "visnet-adaptive",
            "VisNet with complex cells, adaptive thresholds, fatigue and graded rates",
            asdict(ADAPTIVE),
        ),
        replace(
            make_spec(
                "visnet-sfa",
                "Unshared layers that learn slow features, and generalise to novel objects",
                asdict(SfaParameters()),
            ),
            create=create_visnet_sfa,
            citation=f"{CITATION}\n\n{SFA_CITATION}",
            learning=itbench.Learning("trace and anti-Hebbian rules", local=True),
            pretraining_objects=PRETRAINING_OBJECTS,
        ),
    ]
