"""The command line: parse, call, print. Each command imports what it needs only when it runs."""

import os
import sys
from collections.abc import Callable
from contextlib import nullcontext

import typer

from itbench.cli import plugins, runs, stimuli
from itbench.errors import InputError, ModelError
from itbench.execution.interpreter import limit_exit_time, reduce_garbage_collection

app = typer.Typer(
    help="Do a vision model's neurons behave like those of inferior temporal (IT) cortex?",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
_COMMANDS: dict[str, Callable[..., None]] = {
    "run": runs.run,
    "pretrain": runs.pretrain,
    "models": plugins.list_models,
    "suites": stimuli.list_suites,
    "plugins": plugins.list_plugins,
    "report": runs.report,
    "replicate": runs.replicate,
    "check": plugins.check,
    "new-plugin": plugins.create_plugin,
    "score": runs.score,
    "export-stimuli": stimuli.export_stimuli,
    "fetch": stimuli.fetch,
    "cache": stimuli.show_cache,
}
for name, command in _COMMANDS.items():
    app.command(name)(command)


def main(arguments: list[str] | None = None) -> None:
    """Exit with 0 on success, 1 if a plugin or check failed, and 2 on a usage or input error.

    Without `arguments`, it reads `sys.argv`, and ends the process despite any plugin's threads.
    """
    reduce_garbage_collection()
    # HDF5 fails to open a file where its flock is refused, as on NFS. itbench only reads by path.
    os.environ.setdefault("HDF5_USE_FILE_LOCKING", "FALSE")
    with limit_exit_time() if arguments is None else nullcontext():
        try:
            app(arguments, prog_name="itbench")
        except (InputError, ModelError) as error:
            typer.echo(f"Error: {error}", err=True)
            sys.exit(2 if isinstance(error, InputError) else 1)
