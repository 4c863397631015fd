"""A plan: the conditions that a run presents, and the sources of their images."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from itbench.core.condition import Condition
from itbench.core.names import Extent, Split
from itbench.training.schedule import PretrainingPlan


@dataclass
class SourceRecord:
    """An image source, as the manifest and an export describe it."""

    suites: list[str]
    objects: list[str]
    objects_available: int
    credit: str
    bibtex: str
    stand_in: bool


@dataclass(frozen=True)
class Plan:
    """Everything that a run presents to its models."""

    conditions: list[list[Condition]]
    """For each seed. A condition whose images do not depend on the seed is one shared object."""
    sources: dict[str, SourceRecord] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    extent: Extent = Extent.DEFAULT
    plugin_errors: dict[str, str] = field(default_factory=dict)
    """The error of each plugin's condition or data set that raised, such as "condition blur"."""
    pretraining: PretrainingPlan = field(default_factory=PretrainingPlan)
    colour_builders: dict[Condition, Callable[[], Condition | None]] = field(default_factory=dict)
    """For each condition, a cached function that returns it in RGB, or None if it is grey."""
    image_files: set[Path] = field(default_factory=set)
    """The files of the selected objects, which a list of images may name in any directory."""
    split: Split = Split.NONE

    def iter_summary_lines(self) -> Iterator[str]:
        """Yield a line for each image source, and then the notes."""
        for name, source in self.sources.items():
            objects = source.objects
            object_list = (
                ", ".join(objects) if len(objects) <= 8 else f"{objects[0]} ... {objects[-1]}"
            )
            counts = f", {len(objects)} of {source.objects_available} objects: {object_list}"
            kind = " (stand-ins)" if source.stand_in else ""
            yield f"{', '.join(source.suites)}: {name}{kind}{counts if objects else ''}"
        yield from self.notes
