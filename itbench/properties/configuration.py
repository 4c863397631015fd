"""Do cells respond to a whole face, and not to its parts alone or rearranged?

Cells are chosen for each face on the training images. On held-out images, their summed preference
for that face is measured intact, shifted, with its quadrants rearranged, and with one quadrant
alone. A template loses its preference under the shift too; a bag of features keeps it throughout.
"""

from collections.abc import Mapping
from functools import partial

import numpy as np

from itbench.core.criteria import Criterion, Decision, combine_all, combine_any
from itbench.core.evidence import Evidence
from itbench.core.names import Probe, Role
from itbench.core.specs import CriterionSpec, PropertySpec, Threshold
from itbench.discovery.hooks import hookimpl
from itbench.measures.intervals import Estimate
from itbench.measures.preference import compute_share_kept
from itbench.properties.thresholds import (
    DECODING,
    FACES_IN_CLUTTER,
    create_accuracy_criterion,
    decide_verdict,
    meet_with_margin,
)

KEPT_UNDER_SHIFT = Threshold(
    minimum=0.5, reason="A template loses its preference under any displacement of the features."
)
DROP = Threshold(
    minimum=0.15, reason="A bag of features keeps as much of its preference as under the shift."
)
KEPT_WHEN_ALTERED = Threshold(
    maximum=0.5, reason="A cell that needs the whole face loses most of its preference without it."
)
_ALTERATIONS = {Probe.SCRAMBLED: "when scrambled", Probe.PARTS: "for one quadrant"}


def _estimate_share_kept(role: str, probe: str, evidence: Evidence) -> Estimate:
    """Compare with other faces altered alike; unless shifted, also intact, and take the larger."""
    metrics = ["preference_over_altered", *["preference_over_intact"] * (probe != Probe.SHIFTED)]
    return Estimate.combine(
        compute_share_kept,
        evidence.estimate_mean(role, "preference"),
        *(evidence.estimate_mean(role, metric, probe) for metric in metrics),
    )


def _estimate_drop(probe: str, evidence: Evidence) -> Estimate:
    shares = (
        _estimate_share_kept(Role.NOVEL_SCRAMBLE, p, evidence) for p in (Probe.SHIFTED, probe)
    )
    return Estimate.combine(np.subtract, *shares)


CRITERIA = (
    create_accuracy_criterion(
        "faces_decoded",
        Role.NOVEL_FACES,
        "associator_accuracy",
        description="accuracy on novel faces",
        label="decoding",
        prerequisite=True,
    ),
    FACES_IN_CLUTTER,
    CriterionSpec(
        "shifted",
        Role.NOVEL_SCRAMBLE.value,
        partial(_estimate_share_kept, Role.NOVEL_SCRAMBLE, Probe.SHIFTED),
        KEPT_UNDER_SHIFT,
        description="preference kept under a shift of 32 pixels",
        requires="faces_decoded",
    ),
    *(
        CriterionSpec(
            f"{probe}_drop",
            Role.NOVEL_SCRAMBLE.value,
            partial(_estimate_drop, probe),
            DROP,
            description=f"further loss of preference {alteration}",
            label="scramble" if probe == Probe.SCRAMBLED else "parts",
            requires="faces_decoded",
        )
        for probe, alteration in _ALTERATIONS.items()
    ),
    CriterionSpec(
        "familiar_faces_decoded",
        Role.FAMILIAR_FACES.value,
        lambda evidence: evidence.estimate_accuracy(Role.FAMILIAR_FACES, "associator_accuracy"),
        DECODING,
        description="trained faces: accuracy",
        familiar=True,
    ),
    *(
        CriterionSpec(
            f"familiar_{probe}",
            Role.FAMILIAR_FACES.value,
            partial(_estimate_share_kept, Role.FAMILIAR_FACES, probe),
            KEPT_WHEN_ALTERED,
            description=f"trained faces: preference kept {alteration}",
            requires="familiar_faces_decoded",
            familiar=True,
        )
        for probe, alteration in _ALTERATIONS.items()
    ),
)


def decide_configuration(criteria: Mapping[str, Criterion], evidence: Evidence) -> Decision:
    decoded, _, shifted, scrambled, parts, *familiar = criteria.values()
    any_drop = combine_any([scrambled.met, parts.met])
    novel_partly = combine_all([meet_with_margin(decoded), shifted.met, any_drop])
    familiar_partly = bool(familiar) and combine_all(
        [familiar[0].met, combine_any(map(meet_with_margin, familiar[1:]))]
    )
    return decide_verdict(criteria, evidence, novel_partly, familiar_partly)


@hookimpl
def itbench_properties() -> list[PropertySpec]:
    spec = PropertySpec(
        "configuration",
        "Do cells need the whole face, with its parts in place?",
        CRITERIA,
        decide_configuration,
        version=2,
        rule="Novel faces must be decodable, and cells must keep their preference when a face is "
        "shifted. Meets: faces are decoded in clutter too, and cells "
        "keep clearly less both when it is scrambled and when one quadrant "
        "is shown alone. Partly: one of the two; or, on trained faces, losing most of it, clearly "
        "more than pixels and V1 filters do.",
        order=3,
    )
    return [spec]
