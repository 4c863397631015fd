"""Figures of configuration and identity."""

from functools import partial

from itbench.core.specs import FigureSpec
from itbench.discovery.hooks import hookimpl
from itbench.report.plotting.intervals import INTERVAL_NOTE, plot_criteria

_CONFIGURATION_TITLES = {
    "arrangement": "arrangement of parts",
    # Protocols 1 and 2.
    "faces_decoded": "accuracy",
    "shifted": "preference kept, shifted",
    "scrambled_drop": "further loss, scrambled",
    "parts_drop": "further loss, parts",
    "scrambled": "preference kept, scrambled",
    "parts": "preference kept, parts",
}
_IDENTITY_TITLES = {
    "faces": "faces",
    "faces_in_clutter": "faces in clutter",
    "cups": "cups",
    # Protocols 1 and 2.
    "cups_from_lettered": "cups, learnt with lettering",
    "cups_from_unlettered": "cups, learnt without it",
}


@hookimpl
def itbench_figures() -> list[FigureSpec]:
    return [
        FigureSpec(
            "scrambling",
            "configuration",
            "A configural code responds to the arrangement of a face's parts; a bag of features "
            f"does not. {INTERVAL_NOTE} Shading meets the criterion.",
            partial(plot_criteria, _CONFIGURATION_TITLES, "held-out score (normalised)"),
            title="Intact against rearranged",
            conditions=["faces"],
            order=30,
        ),
        FigureSpec(
            "identity",
            "identity",
            f"Faces and cups are tested on images that were not learnt. {INTERVAL_NOTE} Shading "
            "meets the criterion.",
            partial(plot_criteria, _IDENTITY_TITLES, "held-out accuracy (normalised)"),
            title="Faces and cups",
            conditions=["faces", "cups"],
            order=40,
        ),
    ]
