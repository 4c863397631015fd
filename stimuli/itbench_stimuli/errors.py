"""The errors of invalid input. itbench exports `InputError` as its own."""


class InputError(ValueError):
    """A wrong call or bad input. The command line exits with status 2.

    Examples
    --------
    >>> issubclass(InputError, ValueError)
    True
    """


class StimulusError(InputError):
    """Invalid images or tables. The message names the file or directory.

    Examples
    --------
    >>> from itbench_stimuli import open_source
    >>> try:
    ...     open_source("faces", "no-such-directory")
    ... except StimulusError as error:
    ...     print(error)
    There is no directory or file no-such-directory.
    """
