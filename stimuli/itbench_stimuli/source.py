"""Image files, and the named collections of them."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.uint8]


@dataclass(frozen=True)
class Picture:
    """One image file, which is decoded only by `load`.

    Parameters
    ----------
    object : str
        The object, person or class that the image shows.
    name : str
        The file's path, relative to `directory`.
    directory : pathlib.Path
        The root directory of the source.
    reader : callable
        Maps the file's path to a 256 x 256 uint8 array, as `read_image` does. Colour models
        get RGB from `read_image`, or from a reader's method `read_colour(path)`; otherwise grey.
    value : float, optional
        The view angle, or the light's azimuth, in degrees.
    lettered : bool, optional
        For rendered cups, whether the lettering is visible.
    held_out : bool, optional
        Whether the image is reserved for testing; None if the source defines no split.

    Examples
    --------
    >>> from itbench_stimuli import bundled
    >>> picture = bundled("turntable").objects["2"][3]
    >>> picture.name, picture.value
    ('2/2_030.png', 30.0)
    """

    object: str
    name: str
    directory: Path = field(repr=False)
    reader: Callable[[Path], Pixels] = field(repr=False)
    value: float | None = None
    lettered: bool | None = None
    held_out: bool | None = None

    @property
    def path(self) -> Path:
        return self.directory / self.name

    def load(self) -> Pixels:
        """Decode the file.

        Returns
        -------
        numpy.ndarray
            256 x 256 uint8 grey levels, padded with mid-grey.

        Raises
        ------
        StimulusError
            If the file is missing, corrupt, too large or in an unsupported format.

        Examples
        --------
        >>> from itbench_stimuli import bundled
        >>> bundled("faces").objects["1"][0].load().shape
        (256, 256)
        """
        return self.reader(self.path)


@dataclass(frozen=True)
class Source:
    """A named collection of pictures, grouped by object, person or class.

    Parameters
    ----------
    name : str
        The name in results.
    objects : mapping of str to tuple of Picture
        Each object's pictures, in order.
    preferred : tuple of str, optional
        The keys of `objects` that a suite selects first.
    credit, bibtex : str, optional
        The attribution, as text and as a BibTeX entry.
    stand_in : bool, default False
        Whether the images are bundled renders.
    notes : tuple of str, optional
        Messages for the user, such as which files were skipped.
    incomplete : mapping of str to str, optional
        What is missing from each object that was excluded from `objects`.
    published : bool, default False
        Whether a `DatasetSpec` read it, in which case users cannot remove duplicate images.

    Examples
    --------
    >>> from itbench_stimuli import bundled
    >>> source = bundled("categories")
    >>> source.name, list(source.objects)
    ('bundled-categories', ['beer-mug', 'hat'])
    """

    name: str
    objects: Mapping[str, tuple[Picture, ...]] = field(repr=False)
    preferred: tuple[str, ...] = ()
    credit: str = ""
    bibtex: str = field(default="", repr=False)
    stand_in: bool = False
    notes: tuple[str, ...] = ()
    incomplete: Mapping[str, str] = field(default_factory=dict)
    published: bool = False


def get_natural_sort_key(name: str) -> tuple[list[str | int], str]:
    """Return a sort key that ignores letter case and puts `img2` before `img10`.

    Parameters
    ----------
    name : str
        A file or object name.

    Returns
    -------
    tuple
        A key for `sorted`.

    Examples
    --------
    >>> sorted(["img10", "IMG2"], key=get_natural_sort_key)
    ['IMG2', 'img10']
    """
    parts = re.split(r"(\d+)", name.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], name


def format_names(names: list[str], limit: int = 6) -> str:
    """Join the first `limit` names, and append the number of remaining ones.

    Parameters
    ----------
    names : list of str
        The names.
    limit : int, default 6
        How many to show.

    Returns
    -------
    str
        A list for an error message.

    Examples
    --------
    >>> format_names(["a", "b", "c"], limit=2)
    'a, b and 1 more'
    """
    suffix = f" and {len(names) - limit} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + suffix
