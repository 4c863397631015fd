"""Which models the replication runs, and on which conditions."""

from dataclasses import dataclass

from itbench.defaults import BASELINES

VISNET, HMAX, NOISE = "visnet", "hmax", "noise:units=16384"
"""The noise has as many units as a layer of VisNet, and so as many candidates for a best cell."""
CROSS_CHECKS = ("hmax-three-level", "hmax-classic")
VISNET_VARIANTS = (
    "visnet:eta=0",
    "visnet:rule=hebb",
    "visnet:clear_trace=false",
    "visnet:side=64",
    "visnet:side=32",
)
VTU_VARIANTS = tuple(f"hmax:vtu_width={width}" for width in (0.125, 0.5, 1, 2))

EXEMPLAR_CONDITIONS = {count: f"exemplars-{count}" for count in (5, 15, 30)}
VIEW_CONDITIONS = {count: f"views-{count}" for count in (4, 9, 18)}
EXPERIMENTS = EXEMPLAR_CONDITIONS[15], VIEW_CONDITIONS[9], "scramble", "lettering"
"""The main condition of each experiment, in the paper's order."""
CATEGORIES, VIEWS, FACES, CUPS = EXPERIMENTS
CONDITIONS = (*EXEMPLAR_CONDITIONS.values(), *VIEW_CONDITIONS.values(), FACES, CUPS)


@dataclass(frozen=True)
class ModelGroup:
    """Models, and the conditions that they are presented with."""

    models: tuple[str, ...]
    conditions: tuple[str, ...]
    controls: bool = False
    """Whether a model that learns from order also appears untrained, and on shuffled episodes."""
    seeds: int | None = None
    """At most this many of the run's seeds."""


_MAIN_CONDITIONS = (VIEWS, FACES, CUPS)
CLAIM_GROUPS = (
    ModelGroup((VISNET, HMAX), tuple(name for name in CONDITIONS if name not in _MAIN_CONDITIONS)),
    # A subject has the roles of its last group, so that one has the card's conditions.
    ModelGroup((VISNET, HMAX), _MAIN_CONDITIONS, controls=True),
    ModelGroup((*BASELINES, NOISE), CONDITIONS),
)
"""All that the claims need."""
SENSITIVITY_GROUPS = (
    # The three levels are slow.
    ModelGroup(CROSS_CHECKS, (*EXEMPLAR_CONDITIONS.values(), *_MAIN_CONDITIONS), seeds=1),
    ModelGroup(VISNET_VARIANTS, (VIEWS,)),
    ModelGroup(VTU_VARIANTS, _MAIN_CONDITIONS),
)
"""What the paper's conclusion rests on."""
