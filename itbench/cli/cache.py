"""`itbench cache`."""

from typing import Annotated

import typer

from itbench.errors import InputError


def show_cache(
    clear: Annotated[bool, typer.Option("--clear", help="Delete every entry.")] = False,
) -> None:
    """Show the size of the cache of finished jobs, or clear it."""
    from itbench.execution.cache import Cache

    cache = Cache()
    try:
        sizes = cache.list_entries().values()
        if clear:
            cache.clear_entries()
    except OSError as error:
        raise InputError(f"Cannot use the cache at {cache.directory}: {error.strerror}.") from error
    summary = f"{len(sizes)} entries, {sum(sizes) / 1e6:.1f} MB"
    limit = f"The limit is {cache.max_bytes / 1e9:g} GB; ITBENCH_CACHE_GB sets it."
    typer.echo(f"{cache.directory}: {'cleared ' if clear else ''}{summary}. {limit}")
