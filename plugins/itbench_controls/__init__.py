"""Control models: baseline scores from pixels, Gabor energy and random rates."""

from importlib import import_module
from pathlib import Path
from typing import Any

import itbench


def _make_factory(name: str, module: str = "models") -> Any:
    """Return a model factory that imports its module on the first call."""

    def create_instance(seed: int, **parameters: Any) -> itbench.Model:
        model_class = getattr(import_module(f"{__name__}.{module}"), name)
        model: itbench.Model = model_class(seed, **parameters)
        return model

    return create_instance


@itbench.hookimpl
def itbench_models() -> list[itbench.ModelSpec]:
    """Return the specs of the image controls and the negative controls."""
    fingerprint = itbench.fingerprint_files(Path(__file__).parent)
    return [
        itbench.ModelSpec(
            "pixels",
            _make_factory("Pixels"),
            "Control: the image itself, averaged to 64 x 64",
            fingerprint=fingerprint,
            seeded=False,
        ),
        itbench.ModelSpec(
            "gabor",
            _make_factory("Gabor"),
            "Control: V1-like energy at 4 frequencies and 4 orientations",
            fingerprint=fingerprint,
            seeded=False,
        ),
        *(
            itbench.ModelSpec(
                f"{name.lower()}-colour",
                _make_factory(f"Colour{name}"),
                f"Control for colour models: {description}",
                fingerprint=fingerprint,
                seeded=False,
                colour=True,
            )
            for name, description in {
                "Pixels": "pixels, in three opponent channels",
                "Gabor": "gabor, in three opponent channels",
                "Histogram": "the share of each chromaticity, with no shape",
            }.items()
        ),
        itbench.ModelSpec(
            "noise",
            _make_factory("Noise"),
            "Control: random rates, drawn anew for each image",
            parameters={"units": 4096},
            fingerprint=fingerprint,
        ),
        itbench.ModelSpec(
            "cropped-pixels",
            _make_factory("CroppedPixels", "shortcuts"),
            "Negative control: pixels, cropped to the bounding box",
            parameters={"threshold": 0.004},
            fingerprint=fingerprint,
            seeded=False,
        ),
        itbench.ModelSpec(
            "lookup",
            _make_factory("LookupTable", "shortcuts"),
            "Negative control: a table of the training images, labelled by episode",
            learning=itbench.Learning("one-shot Hebbian rule", local=True),
            fingerprint=fingerprint,
        ),
    ]
