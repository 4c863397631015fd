"""Contact sheets: every image of a condition, reduced in size."""

from collections.abc import Iterable, Sequence
from os import PathLike
from pathlib import Path

from PIL import Image

from itbench.core.condition import Condition
from itbench.execution.output import lock_output_directory, sanitise_file_name
from itbench.execution.output_listing import OutputKind
from itbench.report.image_grid import ImageRow, render_image_grid


def write_contact_sheets(
    conditions: Sequence[Condition],
    directory: Path,
    overwrite: bool = False,
    inputs: Iterable[str | PathLike[str]] = (),
) -> None:
    """Write CONDITION.png for each of `conditions`."""
    names = [f"{sanitise_file_name(condition.name)}.png" for condition in conditions]
    with lock_output_directory(
        directory, OutputKind.CONTACT_SHEETS, overwrite, names=names, inputs=list(inputs)
    ) as output:
        for condition, name in zip(conditions, names, strict=True):
            render_contact_sheet(condition).save(output.staging_directory / name, compress_level=1)
        output.publish_files()


def render_contact_sheet(condition: Condition) -> Image.Image:
    """Return a heading and a row of images for each probe of each object."""
    table = condition.table[condition.table.phase == 0]
    rows = [
        ImageRow([condition.images[key] for key in group.stimulus_id], f"{name}: {probe}")
        for name, of_object in table.groupby("object", sort=False)
        for probe, group in of_object.groupby("probe", sort=False)
    ]
    return render_image_grid([ImageRow([], f"{condition.name} ({condition.source})"), *rows])
