"""What a plugin gives itbench, and what it is given. Importing this module is cheap."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import TYPE_CHECKING, Any, Protocol

from itbench.core.pretraining import DEFAULT_OBJECT_COUNT, Pretraining
from itbench.errors import InputError

if TYPE_CHECKING:
    import numpy as np
    import xarray as xr
    from numpy.typing import NDArray


class Model(Protocol):
    """Anything with `respond`.

    A model that learns also has `train(experience)`; calling it again goes on learning. One that
    claims a local rule also has `synapses()`, which returns a list of `Synapses`. One that can be
    saved has `get_state()`, which returns arrays by name, and `set_state(state)`. Any model may
    have `describe_environment()`, which returns strings by name for the manifest, such as its
    device, and the boolean attributes `stochastic` and `colour`, which override its `ModelSpec`.
    One that caches its responses has `clear_caches()`, which the checks call.

    Examples
    --------
    >>> class Thumbnail:
    ...     def respond(self, images):
    ...         return images.values[:, ::8, ::8].reshape(len(images), -1)
    >>> import numpy, itbench
    >>> Thumbnail().respond(itbench.as_images(numpy.zeros((2, 256, 256)))).shape
    (2, 1024)
    """

    def respond(self, images: xr.DataArray) -> xr.DataArray | NDArray[Any]:
        """Rates (presentation, neuroid) for grey float32 images (presentation, y, x) in 0..1.

        With several layers, `neuroid` has a `layer` coordinate, earliest layer first. Responding
        never learns, and an image's response does not depend on its batch. A `DataArray` may also
        have the dimension `time_bin`. A colour model's images have a last dimension, `channel`.
        """


@dataclass(frozen=True)
class Experience:
    """What a model learns from: images, and the order in which they are seen.

    Parameters
    ----------
    images : xr.DataArray
        (presentation, y, x), float32, grey, 0..1, in shuffled order. A colour model's have a last
        dimension, `channel`.
    episodes : Sequence[NDArray[np.intp]]
        Indices into `images`. Each array is one continuous sequence; all epochs are expanded.
    index : int, optional
        The 0-based index of this call of `train` in its schedule, for learning-rate schedules.
    schedule_length : int, optional
        The number of calls of `train` in that schedule.

    Examples
    --------
    >>> import numpy, itbench
    >>> images = itbench.as_images(numpy.zeros((4, 256, 256)))
    >>> len(Experience(images, [numpy.array([2, 0]), numpy.array([1, 3])]).episodes)
    2
    """

    images: xr.DataArray
    episodes: Sequence[NDArray[np.intp]]
    index: int = 0
    schedule_length: int = 1


class LocalityClass(StrEnum):
    """What the update of a synapse depends on, according to the locality audit."""

    SYNAPSE_LOCAL = "synapse-local"
    LAYER_LOCAL = "layer-local"
    NON_LOCAL = "non-local"


@dataclass(frozen=True)
class Learning:
    """A model's declaration of how its weights came to be.

    Parameters
    ----------
    rule : str
        A few words for the card, such as "trace rule".
    local : bool, optional
        A synapse changes only with its own input and its own neuron's activity.
    shared_weights : bool, optional
        Learnt weights are copied across a layer, as in a convolution.
    error_signal : bool, optional
        Weights follow an error computed elsewhere, as in back-propagation.
    labels : bool, optional
        The model was pretrained with labels.
    order_matters : bool, optional
        `train` uses the order of images, so the `untrained` and `shuffled` controls apply. A
        model that is audited gets the `untrained` control in any case.
    feedback : bool, optional
        The rule uses activity from later layers through learned top-down connections, and no
        error signal. It is then at most layer-local.

    Examples
    --------
    >>> Learning("trace rule", local=True).shared_weights
    False
    """

    rule: str
    local: bool = False
    shared_weights: bool = False
    error_signal: bool = False
    labels: bool = False
    order_matters: bool = True
    feedback: bool = False


@dataclass(frozen=True)
class Synapses:
    """One layer's incoming synapses, as the locality audit reads them.

    Parameters
    ----------
    layer : str
        The receiving layer, as `respond` names it.
    source : str
        The sending layer, as `respond` names it, or "image" for the pixels row by row.
    weights : NDArray[np.floating[Any]]
        (neuron, synapse).
    origins : NDArray[np.integer[Any]] | None, optional
        (neuron, synapse): each synapse's unit in `source`, or -1 for zero padding.
        None: every unit, in order.
    source_rates : Callable[[xr.DataArray], NDArray[Any]] | None, optional
        For a source that `respond` does not return: images -> (presentation, unit).

    Examples
    --------
    >>> import numpy
    >>> Synapses("IT", "image", numpy.zeros((10, 256 * 256))).weights.shape
    (10, 65536)
    """

    layer: str
    source: str
    weights: NDArray[np.floating[Any]]
    origins: NDArray[np.integer[Any]] | None = None
    source_rates: Callable[[xr.DataArray], NDArray[Any]] | None = None


@dataclass(frozen=True)
class ModelSpec:
    """A named way to make a model.

    Parameters
    ----------
    name : str
        Its name on the command line and in results.
    create : Callable[..., Model]
        Called as `create(seed=seed, **parameters)`, with every parameter given.
    description : str, optional
        A few words for listings and the report.
    citation : str, optional
        BibTeX entries, or a plain reference.
    parameters : Mapping[str, Any], optional
        Defaults: bool, int, float, str, or a tuple of one of these (a value for each layer).
    it_layers : Sequence[str], optional
        The layers that stand for IT, each a column on the card. Empty: the last layer.
    learning : Learning | None, optional
        How its weights came to be, for the locality test.
    fingerprint : str | Callable[[Mapping[str, Any]], str] | None, optional
        Changes whenever code or weights do; or a function of the parameters. None: never cached.
    seeded : bool, optional
        False if the seed has no effect: a model that does not learn then responds once for all.
    pretraining_objects : int, optional
        How many generated objects a learner is pretrained on.
    pretraining_epochs : int, optional
        How many passes over them.
    stochastic : bool, optional
        Its responses vary between trials, so each image is presented repeatedly, and averaged.
    colour : bool, optional
        It takes (presentation, y, x, channel) RGB images. A grey source is repeated over channels.
    max_workers : int, optional
        How many of its jobs may run at a time, such as 1 for a model that fills a GPU.

    Raises
    ------
    InputError
        If a pretraining count or `max_workers` is out of range.

    Examples
    --------
    >>> class Thumbnail:
    ...     def respond(self, images):
    ...         return images.values[:, ::8, ::8].reshape(len(images), -1)
    >>> ModelSpec("thumbnail", lambda seed: Thumbnail()).pretraining_objects
    1024
    """

    name: str
    create: Callable[..., Model]
    description: str = ""
    citation: str = ""
    parameters: Mapping[str, Any] = field(default_factory=dict)
    it_layers: Sequence[str] = ()
    learning: Learning | None = None
    fingerprint: str | Callable[[Mapping[str, Any]], str] | None = None
    seeded: bool = True
    pretraining_objects: int = DEFAULT_OBJECT_COUNT
    pretraining_epochs: int = 1
    stochastic: bool = False
    colour: bool = False
    max_workers: int | None = None

    def __post_init__(self) -> None:
        Pretraining(objects=self.pretraining_objects, epochs=self.pretraining_epochs)  # validates
        if self.max_workers is not None and not self.max_workers >= 1:
            raise InputError(f"max_workers must be at least 1, not {self.max_workers!r}.")
