"""Pretraining as a stage of its own: pretrain, freeze, save and load a model."""

from collections.abc import Iterator
from dataclasses import replace
from numbers import Integral
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from itbench.conditions.object_selection import AnyPath
from itbench.core.model import Experience, Model, ModelSpec
from itbench.core.names import Control
from itbench.core.pretraining import OWN_TRAINING, Pretraining, PretrainingRecord
from itbench.discovery.registry import PluginPaths, Registry, get_worker_registry, load_registry
from itbench.errors import InputError, ModelError
from itbench.execution.progress import ProgressReporter
from itbench.models import adapter, networks
from itbench.models.checks import run_checks
from itbench.models.config import ModelConfig, compute_fingerprint
from itbench.models.networks import Origin
from itbench.models.resolution import resolve_one_model, resolve_origin, resolve_saved_model
from itbench.models.saved_models import (
    SavedHeader,
    read_saved_model,
    require_writable,
    write_saved_model,
)
from itbench.models.state import has_state, read_state
from itbench.models.traits import Traits, resolve_traits
from itbench.training.pretraining import PretrainingTask
from itbench.training.schedule import PretrainingPlan
from itbench.training.stream import stream_experiences


def iter_experiences(
    pretraining: Pretraining | None = None,
    *,
    seed: int = 0,
    shuffled: bool = False,
    colour: bool = False,
) -> Iterator[Experience]:
    """Yield what a run passes to each call of a learner's `train`, for a loop of your own.

    Parameters
    ----------
    pretraining : Pretraining, optional
        Default: one epoch of 1,024 generated objects.
    seed : int, default 0
        Sets the order of each experience's `images`, and the `shuffled` control's episodes.
    shuffled : bool, default False
        Whether to mix the objects within episodes, as the `shuffled` control does.
    colour : bool, default False
        Whether the images have RGB channels.

    Returns
    -------
    iterator of Experience
        Of about 384 frames each. The next is prepared while the caller trains on one.

    Raises
    ------
    InputError
        If `seed` or the frames of `pretraining` are invalid.

    Examples
    --------
    >>> experiences = iter_experiences(Pretraining(objects=2, epochs=2))
    >>> [(each.index, each.schedule_length, len(each.episodes)) for each in experiences]
    [(0, 2, 2), (1, 2, 2)]
    """
    schedule = PretrainingPlan.from_options(pretraining).create_schedule()
    control = Control.SHUFFLED if shuffled else Control.NONE
    return stream_experiences(schedule, _validate_seed(seed), control, Traits(colour=colour))


def pretrain_model(
    model: str | Model,
    seed: int = 0,
    *,
    pretraining: Pretraining | None = None,
    plugins: PluginPaths = (),
    out: AnyPath | None = None,
    overwrite: bool = False,
    progress: bool = False,
) -> Any:
    """Pretrain a learner in this process, exactly as a run does.

    Parameters
    ----------
    model : str or Model
        A name with any parameters, whose state is taken from the cache if a run left it there; or
        an untrained object with `train`, which is trained in place.
    seed : int, default 0
        That of a run. It is passed to a named model's `create`.
    pretraining : Pretraining, optional
        Default: the standard experience, in the amount that the model declares.
    plugins : path-like or sequence of path-like, optional
        Plugin files to load.
    out : path-like, optional
        A file for `save_model`, which is validated before the training starts.
    overwrite : bool, default False
        Whether to replace a saved model at `out`.
    progress : bool, default False
        Whether to print progress to standard error.

    Returns
    -------
    Model
        `run` scores it frozen, and does not pretrain it again.

    Raises
    ------
    InputError
        If the model does not learn or is already trained, or an option is invalid.
    ModelError
        If the model raises an exception, or a named one fails the checks of `check`.

    Examples
    --------
    >>> model = pretrain_model("lookup", pretraining=Pretraining(objects=2))
    >>> pretrain_model(model)
    Traceback (most recent call last):
    itbench_stimuli.errors.InputError: lookup is already trained, and is not pretrained twice.
    """
    seed, plan = _validate_seed(seed), PretrainingPlan.from_options(pretraining)
    if out is not None:
        require_writable(Path(out).expanduser(), overwrite)
    if isinstance(model, ModelSpec):
        raise InputError("pretrain_model takes a name or an object. Call the spec's create first.")
    config, spec = resolve_one_model(model, _get_registry(plugins))
    if config.network:
        raise InputError(f"{config.label} is already trained, and is not pretrained twice.")
    with config.isolate_imports(), threadpool_limits(1):  # a run's rounding
        instance = config.create_model(seed) if isinstance(model, str) else model
        if not adapter.is_learner(instance):
            raise InputError(f"{config.label} has no train(experience), so it does not learn.")
        if out is not None:
            _require_state(instance, config.label)
        origin = networks.get_origin(instance) or Origin(config, seed)
        networks.set_origin(instance, origin)  # raises before the training if it cannot be stored
        _, spec = resolve_origin(instance)
        identity, is_restorable = None, False
        if isinstance(model, str):
            (checks := run_checks(config)).require_no_faults()
            fingerprint = compute_fingerprint(spec, config.parameters)
            identity = config.compute_state_identity(spec, fingerprint, checks.environment)
            is_restorable = checks.has_state
            # The checks may have drawn from a global generator that `create` seeds.
            networks.set_origin(instance := config.create_model(seed), origin)
        schedule = plan.create_schedule(spec.pretraining_objects, spec.pretraining_epochs)
        traits = resolve_traits(spec, instance)
        task = PretrainingTask(schedule, seed, Control.NONE, traits, is_restorable, identity)
        networks.set_origin(instance, replace(origin, pretraining=OWN_TRAINING))  # if interrupted
        # This process may have imported the model's code before its last edit.
        task.train_model(instance, ProgressReporter(progress), writes_cache=False)
        _mark_trained(instance, origin, schedule.record)
    if out is not None:
        save_model(instance, out, overwrite=overwrite)
    return instance


def freeze_model(model: Any) -> Any:
    """Mark a learner that you trained yourself, so that `run` scores it without pretraining it.

    Parameters
    ----------
    model : Model
        It is marked in place, and can still be trained.

    Returns
    -------
    Model
        The same object. Its card says that its training was not the standard experience.

    Raises
    ------
    InputError
        If `model` has no `respond`.

    Examples
    --------
    >>> import itbench
    >>> model = itbench.create_model("lookup")
    >>> freeze_model(model) is model
    True
    """
    origin, _ = resolve_origin(model)
    if origin.pretraining is None:
        networks.set_origin(model, replace(origin, pretraining=OWN_TRAINING))
    return model


def save_model(model: Any, path: AnyPath, *, overwrite: bool = False) -> None:
    """Write a model's state, name, parameters and pretraining to an .npz file, without pickles.

    Parameters
    ----------
    model : Model
        An object with `get_state` and `set_state`.
    path : path-like
        The file, which is written whole or not at all.
    overwrite : bool, default False
        Whether to replace a saved model at `path`. No other file is ever replaced.

    Raises
    ------
    InputError
        If the model has no state, or `path` exists or cannot be written.
    ModelError
        If `get_state` raises an exception, or returns anything but arrays by name.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> directory = tempfile.TemporaryDirectory()
    >>> model = pretrain_model("lookup", pretraining=Pretraining(objects=2))
    >>> save_model(model, pathlib.Path(directory.name, "lookup.npz"))
    >>> directory.cleanup()
    """
    origin, spec = resolve_origin(model)
    config = origin.config or ModelConfig(spec.name, spec.name, is_instance=True)
    _require_state(model, config.label)
    require_writable(path := Path(path).expanduser(), overwrite)
    with config.isolate_imports():
        header = SavedHeader(
            config.label,
            None if config.is_instance else config.name,
            {**spec.parameters, **config.parameters},
            origin.seed,
            networks.get_training_record(model, origin, spec) or OWN_TRAINING,
        )
        sample = networks.compute_sample_responses(model, resolve_traits(spec, model))
        write_saved_model(path, header, read_state(model), sample)


def load_model(path: AnyPath, model: Any = None, *, plugins: PluginPaths = ()) -> Any:
    """Return the model that `save_model` or ``itbench pretrain`` wrote.

    Parameters
    ----------
    path : path-like
        The file.
    model : Model, optional
        An untrained object, which takes the state in place. Required if no plugin creates it.
    plugins : path-like or sequence of path-like, optional
        Plugin files to load.

    Returns
    -------
    Model
        `run` scores it frozen, and does not pretrain it again.

    Raises
    ------
    InputError
        If the file is damaged, its plugin is missing, or the model does not respond with its state
        as it did when it was saved.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> directory = tempfile.TemporaryDirectory()
    >>> path = pathlib.Path(directory.name, "lookup.npz")
    >>> model = pretrain_model("lookup", pretraining=Pretraining(objects=2), out=path)
    >>> type(load_model(path)) is type(model)
    True
    >>> directory.cleanup()
    """
    registry = _get_registry(plugins)
    if model is None:
        config, _ = resolve_saved_model(path, registry)
        network = config.network
        assert network
        origin = Origin(replace(config, network=None), network.seed)
    else:
        config, _ = resolve_one_model(model, registry)
        header, network = read_saved_model(path)
        config = replace(config, network=None)
        origin = networks.get_origin(model) or Origin(config, header.seed)
    try:
        with config.isolate_imports():
            model = config.create_model(network.seed) if model is None else model
            networks.set_origin(model, origin)
            network.restore_state(model, resolve_origin(model)[1])
            _mark_trained(model, origin, network.pretraining)
    except ModelError as error:
        raise InputError(f"{path} does not match {config.label}: {error}") from error
    return model


def _get_registry(plugins: PluginPaths) -> Registry:
    return load_registry(plugins) if plugins else get_worker_registry()


def _mark_trained(model: Any, origin: Origin, record: PretrainingRecord) -> None:
    digest = networks.hash_network(model, resolve_traits(resolve_origin(model)[1], model))
    networks.set_origin(model, replace(origin, pretraining=record, digest=digest))


def _require_state(model: Any, label: str) -> None:
    if not has_state(model):
        raise InputError(
            f"{label} cannot be saved: it needs get_state(), which returns a dict of arrays by "
            "name, and set_state(state). In a torch module's class, write "
            "get_state, set_state = itbench_torch.get_state, itbench_torch.set_state."
        )


def _validate_seed(seed: int) -> int:
    if not isinstance(seed, Integral) or seed < 0:
        raise InputError(f"The seed must be a non-negative integer, not {seed!r}.")
    return int(seed)
