"""Report the errors of the readers in `itbench_stimuli` as input errors."""

from collections.abc import Iterator
from contextlib import contextmanager

from itbench.errors import InputError
from itbench_stimuli import StimulusError


@contextmanager
def convert_stimulus_errors() -> Iterator[None]:
    """Raise `InputError` in place of `StimulusError`. Also usable as a decorator."""
    try:
        yield
    except StimulusError as error:
        raise InputError(str(error)) from error
