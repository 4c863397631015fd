"""Strips of the images that a run presented, from the thumbnails stored with it."""

from collections.abc import Iterator
from io import BytesIO
from typing import NamedTuple

import numpy as np
import pandas as pd

from itbench.core.names import Probe
from itbench.report.card import Card
from itbench.report.image_grid import ImageRow, render_image_grid
from itbench.results.stored_run import StoredRun

_MAX_TILES = 8
_COLUMNS = ["stimulus_id", "object", "probe"]


class Strip(NamedTuple):
    section: str
    caption: str
    is_synthetic: bool
    tile_count: int
    jpeg: bytes


def iter_strips(card: Card) -> Iterator[Strip]:
    """Yield strips for each condition behind a criterion. Images that runs share appear once."""
    digests, sources = set(), set()
    for tag, run in card.tagged_runs:
        if (thumbnails := run.load_thumbnails()) is None:
            continue
        images = dict(zip(thumbnails.stimulus_id.values, thumbnails.values, strict=True))
        for name, section in _find_sections(run).items():
            condition = run.metadata.conditions[name]
            if condition.hashes[0] in digests:
                continue
            digests.add(condition.hashes[0])
            table = _load_presentations(run, name)
            is_new_source = (tag, condition.source) not in sources
            sources.add((tag, condition.source))
            selections = _iter_selections(table[table.stimulus_id.isin(images)], is_new_source)
            for description, rows in selections:
                indices = np.linspace(0, len(rows) - 1, min(_MAX_TILES, len(rows))).round()
                if tiles := [images[key] for key in rows.stimulus_id.iloc[indices.astype(int)]]:
                    file = BytesIO()
                    render_image_grid([ImageRow(tiles)], 92).save(file, "JPEG", quality=82)
                    caption = f"{name}: {description} ({condition.source}) {tag and f'[{tag}]'}"
                    is_synthetic = run.metadata.is_synthetic(condition.source)
                    yield Strip(section, caption, is_synthetic, len(tiles), file.getvalue())


def _find_sections(run: StoredRun) -> dict[str, str]:
    """Return, for each condition behind a criterion, the first property that uses it."""
    sections: dict[str, str] = {}
    for section, record in run.metadata.properties.items():
        for criterion in record.criteria.values():
            for name, condition in run.metadata.conditions.items():
                if criterion.condition in (name, *condition.roles):
                    sections.setdefault(name, section)
    return sections


def _load_presentations(run: StoredRun, condition: str) -> pd.DataFrame:
    """Read the labels, which every file of responses has, from the smallest subject's file."""
    records = [record for record in run.list_available_responses() if record.condition == condition]
    if not records:
        return pd.DataFrame(columns=_COLUMNS)
    subjects = run.metadata.models
    record = min(records, key=lambda r: (r.seed, sum(subjects[r.model].layers.values())))
    responses = run.responses(record.model, condition, record.seed, record.control)
    return pd.DataFrame({name: responses[name].values for name in _COLUMNS})


def _iter_selections(
    table: pd.DataFrame, include_objects: bool
) -> Iterator[tuple[str, pd.DataFrame]]:
    if include_objects:
        yield (
            "one image of each object",
            table[table.probe == Probe.TRAIN].drop_duplicates("object"),
        )
    first = table[table.object.isin(table.object[:1])]
    yield "one object's training images", first[first.probe == Probe.TRAIN]
    yield "scrambled", first[first.probe == Probe.SCRAMBLED]
    yield "one image's parts", first[first.probe == Probe.PARTS][:4]
