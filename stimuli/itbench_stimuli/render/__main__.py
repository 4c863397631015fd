"""Render the bundled images again: `python -m itbench_stimuli.render OUT [SET]...`."""

import argparse
import csv
import hashlib
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from PIL import Image

from itbench_stimuli import bundled_renders

if TYPE_CHECKING:
    from itbench_stimuli.render.sets import RenderedImage


def write_image_set(renders: Iterable["RenderedImage"], output_directory: Path) -> int:
    """Write the images, then the index, so that an interrupted set has no index."""
    rows = []
    for render in renders:
        name = f"{render.object}/{render.object}_{render.label}.png"
        (output_directory / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(render.pixels).save(output_directory / name, optimize=True)
        digest = hashlib.sha256((output_directory / name).read_bytes()).hexdigest()
        rows.append([name, render.object, render.value, render.lettered, render.held_out, digest])
    with (output_directory / bundled_renders.INDEX).open(
        "w", encoding="utf-8", newline=""
    ) as index:
        header = ["file", "object", "value", "lettered", "held_out", "sha256"]
        csv.writer(index, lineterminator="\n").writerows([header, *rows])
    return len(rows)


def main() -> None:
    set_names = bundled_renders.SET_NAMES
    parser = argparse.ArgumentParser(
        "python -m itbench_stimuli.render", description="Render the bundled images again."
    )
    parser.add_argument("out", type=Path, help="output directory, with one subdirectory per set")
    parser.add_argument(
        "sets", nargs="*", default=set_names, help=f"{', '.join(set_names)}; default: all"
    )
    arguments = parser.parse_args()
    for name in arguments.sets:
        if name not in set_names:
            parser.error(f"unknown set {name!r}; choose from {', '.join(set_names)}")
        if (arguments.out / name).exists():
            parser.error(f"{arguments.out / name} already exists; choose another output directory")
    try:
        from itbench_stimuli.render.sets import SETS
    except ImportError as error:
        parser.error(f"rendering needs the `render` extra (Mitsuba) and LLVM: {error}")
    for name in arguments.sets:
        print(
            f"{arguments.out / name}: {write_image_set(SETS[name](), arguments.out / name)} images"
        )


if __name__ == "__main__":
    main()
