"""The two kinds of failure that users are told about, without a traceback."""

import traceback
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from pathlib import Path
from types import FrameType

from itbench_stimuli.errors import InputError as InputError


class ModelError(RuntimeError):
    """A model raised, or broke the contract. The command line exits with status 1.

    Examples
    --------
    >>> issubclass(ModelError, RuntimeError)
    True
    """


def create_unknown_name_error(kind: str, name: str, known: Iterable[str]) -> InputError:
    """Return the error for a name that is not in `known`, suggesting the nearest one."""
    choices = list(known)
    nearest = get_close_matches(name.lower(), choices, n=1, cutoff=0.5)
    hint = f" Did you mean '{nearest[0]}'?" if nearest else ""
    some = ", ".join(choices[:30]) + (", ..." if len(choices) > 30 else "")
    return InputError(f"Unknown {kind} '{name}'.{hint} Known: {some or 'none'}.")


def describe_exception(error: BaseException) -> str:
    """Return an exception as one line, with the innermost location outside any library."""
    frames = [
        (_get_source_file(frame), line) for frame, line in traceback.walk_tb(error.__traceback__)
    ][1:]
    harness = str(Path(__file__).parent / "_")[:-1]
    frames = [(file, line) for file, line in frames if not file.startswith(("<", harness))]
    frames = [(file, line) for file, line in frames if "site-packages" not in file] or frames
    where = f" ({Path(frames[-1][0]).name}, line {frames[-1][1]})" if frames else ""
    return f"{type(error).__name__}: {' '.join(str(error).split())}{where}"


def _get_source_file(frame: FrameType) -> str:
    """cloudpickle's copy of a function keeps its file only as a global, and a notebook has none."""
    if frame.f_code.co_filename != "<dynamic-code>":
        return frame.f_code.co_filename
    return frame.f_globals.get("__file__") or f"in {frame.f_code.co_name}"


def format_failures(failures: Mapping[str, str]) -> str:
    """Return a line for each failed model or plugin."""
    return "\n".join(f"{label} failed: {reason}" for label, reason in failures.items())
