"""`itbench.create_model`."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from itbench.discovery.registry import get_worker_registry
from itbench.errors import InputError
from itbench.models.networks import Origin, set_origin
from itbench.models.parameters import coerce_parameters, format_parameter
from itbench.models.resolution import resolve_one_model


def create_model(name: str, seed: int = 0, **parameters: Any) -> Any:
    """Return a new, untrained instance of an installed plugin's model.

    Parameters
    ----------
    name : str
        A name that ``itbench models`` lists, or ``name:key=value,key=value``.
    seed : int, default 0
        Passed to the model's `create`.
    **parameters
        Override the defaults and the values in `name`.

    Returns
    -------
    Model
        An object with `respond`, and with `train` if it learns.

    Raises
    ------
    InputError
        If the model or a parameter is unknown, a value has the wrong type, or `name` is a sweep.
    ModelError
        If `create` raises an exception, or returns an object without `respond`.

    Examples
    --------
    >>> import numpy as np
    >>> from itbench import as_images
    >>> model = create_model("noise", seed=1, units=8)
    >>> model.respond(as_images(np.zeros((2, 256, 256), np.uint8))).shape
    (2, 8)
    """
    config, spec = resolve_one_model(name, get_worker_registry())
    if config.network:
        raise InputError(f"'{name}' is trained. Open it with itbench.load_model(path).")
    if parameters:
        merged = {**config.parameters, **coerce_parameters(spec, parameters)}
        assignments = ",".join(f"{key}={format_parameter(value)}" for key, value in merged.items())
        config = replace(config, label=f"{config.name}:{assignments}", parameters=merged)
    model = config.create_model(seed)
    with suppress(InputError):  # it has __slots__
        set_origin(model, Origin(config, seed))
    return model
