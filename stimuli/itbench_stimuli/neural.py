"""Recorded neurons, with the images that they were shown."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from itbench_stimuli.errors import StimulusError
from itbench_stimuli.source import Picture, format_names

FloatArray = NDArray[np.floating[Any]]

MIN_IMAGE_COUNT = 16
"""Two for each of eight cross-validation folds."""
MAX_IMAGE_COUNT = 10_000


@dataclass(frozen=True, eq=False)
class NeuralRegion:
    """One brain region's responses to a data set's images.

    Parameters
    ----------
    trials : numpy.ndarray, optional
        (image, neuron, trial) rates, padded with NaN. Trial-averaged data has one trial.
    neurons : tuple of str, optional
        The name of each neuron in `trials`.
    rdms : numpy.ndarray, optional
        (subject, pair) dissimilarities in condensed order, for data that has no rates.

    Raises
    ------
    ValueError
        Unless exactly one of `trials` and `rdms` is given, with a valid shape.

    Examples
    --------
    >>> NeuralRegion(np.array([[[1.0, 3.0]], [[4.0, np.nan]]]), ("a",)).rates.tolist()
    [[2.0], [4.0]]
    """

    trials: FloatArray | None = field(default=None, repr=False)
    neurons: tuple[str, ...] = field(default=(), repr=False)
    rdms: FloatArray | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if (self.trials is None) == (self.rdms is None):
            raise ValueError("a NeuralRegion needs either trials or rdms")
        if self.trials is not None and self.trials.shape[1:-1] != (len(self.neurons),):
            expected = f"(image, {len(self.neurons)}, trial)"
            raise ValueError(f"trials has shape {self.trials.shape}; expected {expected}")
        if self.rdms is not None and self.rdms.ndim != 2:
            raise ValueError(f"rdms has shape {self.rdms.shape}; expected (subject, pair)")

    @cached_property
    def rates(self) -> FloatArray | None:
        """(image, neuron) means over trials: NaN where a neuron was not recorded."""
        if self.trials is None:
            return None
        counts = np.isfinite(self.trials).sum(axis=2)
        sums = np.nansum(self.trials, axis=2, dtype=np.float64)
        return np.asarray(sums / np.where(counts > 0, counts, np.nan))


@dataclass(frozen=True, eq=False)
class NeuralDataset:
    """What the `load` function of a data set of the kind "neural" returns.

    Parameters
    ----------
    name : str
        The name in results.
    pictures : tuple of Picture
        The images, in the order of the regions' arrays.
    regions : mapping of str to NeuralRegion
        By name, such as "IT" or "V4".
    has_objects : bool, default False
        Whether `Picture.object` is a label that several images share.
    labels : mapping of str to sequence, optional
        Further values for each image.
    credit, bibtex : str, optional
        The attribution, as text and as BibTeX.
    notes : tuple of str, optional
        Messages for the user.
    calibration_images : collection of str, optional
        The `Picture.name` of each image in the calibration split. The others are test images.

    Raises
    ------
    ValueError
        If a region or a label does not have one entry for each picture, or pair of pictures;
        if two pictures have the same name; or if no picture has a name in `calibration_images`.

    Examples
    --------
    >>> from itbench_stimuli import bundled
    >>> pictures = bundled("faces").objects["1"][:3]
    >>> region = NeuralRegion(rdms=np.array([[0.2, 0.5, 0.9]]))
    >>> list(NeuralDataset("example", pictures, {"IT": region}).regions)
    ['IT']
    """

    name: str
    pictures: tuple[Picture, ...] = field(repr=False)
    regions: Mapping[str, NeuralRegion]
    has_objects: bool = False
    labels: Mapping[str, Sequence[Any]] = field(default_factory=dict, repr=False)
    credit: str = ""
    bibtex: str = field(default="", repr=False)
    notes: tuple[str, ...] = ()
    calibration_images: Collection[str] = field(default=(), repr=False)

    def __post_init__(self) -> None:
        name_counts = Counter(picture.name for picture in self.pictures)
        if repeated := [name for name, count in name_counts.items() if count > 1]:
            raise ValueError(f"picture names are repeated: {format_names(repeated)}")
        if unknown := [name for name in self.calibration_images if name not in name_counts]:
            raise ValueError(f"calibration_images has unknown names: {format_names(unknown)}")
        count = len(self.pictures)
        sizes = {f"label {name}": (len(values), count) for name, values in self.labels.items()}
        for name, region in self.regions.items():
            if region.trials is not None:
                sizes[name] = len(region.trials), count
            elif region.rdms is not None:
                sizes[name] = region.rdms.shape[1], count * (count - 1) // 2
        for name, (actual, expected) in sizes.items():
            if actual != expected:
                raise ValueError(f"{name} has {actual} entries; {count} images need {expected}")

    def select_images(self, mask: Sequence[bool]) -> "NeuralDataset":
        """Return the images for which `mask` is true, with their responses and labels."""
        is_selected = np.asarray(mask, bool)
        is_pair = np.outer(is_selected, is_selected)[~np.tri(len(mask), dtype=bool)]
        regions = {
            name: NeuralRegion(
                None if region.trials is None else region.trials[is_selected],
                region.neurons,
                None if region.rdms is None else region.rdms[:, is_pair],
            )
            for name, region in self.regions.items()
        }
        return replace(
            self,
            pictures=tuple(compress(self.pictures, mask)),
            regions=regions,
            labels={name: list(compress(values, mask)) for name, values in self.labels.items()},
            calibration_images=(),
        )


def validate_region(
    region: NeuralRegion, origin: str, min_image_count: int = MIN_IMAGE_COUNT
) -> None:
    """Raise `StimulusError`, naming the neurons that are constant or have too few images."""
    if region.rates is None:
        return
    rates, names = region.rates, np.array(region.neurons)
    if len(rates) < min_image_count:
        raise StimulusError(
            f"{origin} has {len(rates)} images: too few images for the folds, which need "
            f"{min_image_count}."
        )
    for reason, mask in find_unscorable_neurons(region, min_image_count).items():
        neurons = format_names(names[mask].tolist())
        raise StimulusError(f"{origin}: neuron {neurons} {reason}. Remove it.")


def find_unscorable_neurons(
    region: NeuralRegion, min_image_count: int = MIN_IMAGE_COUNT
) -> dict[str, NDArray[np.bool_]]:
    """Return a mask over the neurons for each reason that applies to any of them."""
    if (rates := region.rates) is None:
        return {}
    is_scarce = np.isfinite(rates).sum(axis=0) < min_image_count
    ranges = np.fmax.reduce(rates) - np.fmin.reduce(rates)
    is_constant = ~is_scarce & (ranges <= 1e-12 * np.fmax.reduce(np.abs(rates)))
    masks = {
        f"was recorded on too few images for the folds, which need {min_image_count}": is_scarce,
        "has a constant mean rate over the images, so no correlation is defined": is_constant,
    }
    return {reason: mask for reason, mask in masks.items() if mask.any()}
