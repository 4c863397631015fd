"""Figures of configuration and identity."""

from functools import partial

from itbench.core.specs import FigureSpec
from itbench.discovery.hooks import hookimpl
from itbench.report.plotting.intervals import INTERVAL_NOTE, plot_criteria

_CONFIGURATION_TITLES = {
    "faces_decoded": "accuracy",
    "shifted": "preference kept, shifted",
    "scrambled_drop": "further loss, scrambled",
    "parts_drop": "further loss, parts",
    "scrambled": "preference kept, scrambled",  # protocol 1
    "parts": "preference kept, parts",
}
_CONFIGURATION_LABEL = "normalised accuracy, or share of the preference for the intact face"
_IDENTITY_TITLES = {
    "faces": "faces",
    "faces_in_clutter": "faces in clutter",
    "cups_from_lettered": "cups, learnt with lettering",
    "cups_from_unlettered": "cups, learnt without it",
}


@hookimpl
def itbench_figures() -> list[FigureSpec]:
    return [
        FigureSpec(
            "scrambling",
            "configuration",
            "A configural code keeps a face when it is shifted, and loses it when its quadrants "
            "are rearranged or shown alone. Preference is omitted where faces are not decoded. "
            f"{INTERVAL_NOTE} Shading meets the criterion.",
            partial(plot_criteria, _CONFIGURATION_TITLES, _CONFIGURATION_LABEL),
            title="Intact against scrambled",
            conditions=["faces"],
            order=30,
        ),
        FigureSpec(
            "identity",
            "identity",
            f"Cups are tested on the kind of view that was not learnt. {INTERVAL_NOTE} Shading "
            "meets the criterion.",
            partial(plot_criteria, _IDENTITY_TITLES, "held-out accuracy (normalised)"),
            title="Faces and cups",
            conditions=["faces", "cups"],
            order=40,
        ),
    ]
