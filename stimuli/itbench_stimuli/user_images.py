"""Users' own images: a directory for each object or episode, or a table of their files."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path, PureWindowsPath

from itbench_stimuli.directories import list_file_names, list_subdirectories
from itbench_stimuli.errors import StimulusError
from itbench_stimuli.image_metadata import (
    infer_path_split,
    parse_number,
    parse_split_columns,
    parse_split_name,
    parse_view_columns,
    sort_views,
)
from itbench_stimuli.images import create_pictures
from itbench_stimuli.source import Picture, Source, format_names, get_natural_sort_key
from itbench_stimuli.tables import match_columns, read_table

_IMAGE_SUFFIXES = {
    *(".png", ".jpg", ".jpeg", ".jfif", ".tif", ".tiff", ".bmp", ".gif", ".webp"),
    *(".pgm", ".ppm", ".pbm", ".pnm"),
}
FILE_COLUMN_NAMES = ("filename", "file name", "filepath", "file path", "path", "image")
_GROUP_COLUMN_NAMES = {
    "label": ("object", "class", "category", "identity", "person"),
    "episode": ("sequence", "clip", "video"),
}
_FRAME_COLUMN_NAMES = ("frame number", "frame index", "frame id", "frame order", "order")
_CREDIT = "The user's own images"


def read_image_directories(directory: str | os.PathLike[str], is_rotation: bool = True) -> Source:
    """Read a directory that has one subdirectory of images for each object.

    Parameters
    ----------
    directory : path-like
        It may have ``train`` and ``test`` directories above or below the objects' level.
    is_rotation : bool, default True
        Whether an object's images are views of one rotation, to be sorted by the signed or
        decimal numbers in their names. Otherwise they are in natural order.

    Returns
    -------
    Source
        The images by object, named after `directory`.

    Raises
    ------
    StimulusError
        If `directory` cannot be read, or no subdirectory has an image.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as root:
    ...     Path(root, "duck").mkdir()
    ...     for angle in (0, -30, 30):
    ...         Path(root, "duck", f"view_{angle}.png").touch()
    ...     [picture.name for picture in read_image_directories(root).objects["duck"]]
    ['duck/view_-30.png', 'duck/view_0.png', 'duck/view_30.png']
    """
    root = Path(directory)
    subdirectories = list_subdirectories(root)
    # An extracted archive often adds one enclosing directory, which may hold stray images.
    if len(subdirectories) == 1 and (children := list_subdirectories(subdirectories[0])):
        count = _count_images(subdirectories[0])
        if not count or sum(map(_count_images, children)) > count:
            return read_image_directories(subdirectories[0], is_rotation)
    groups: dict[str, list[str]] = {}
    skipped = [name for name in list_file_names(root) if is_image_name(name)]
    if split_directories := [
        path for path in _find_split_directories(root) if list_subdirectories(path)
    ]:
        skipped += [f"{path.name}/" for path in subdirectories if path not in split_directories]
        skipped += [
            f"{path.name}/{name}" for path in split_directories for name in list_file_names(path)
        ]
        subdirectories = [
            child for path in split_directories for child in list_subdirectories(path)
        ]
    for object_directory in subdirectories:
        images = groups.setdefault(unicodedata.normalize("NFC", object_directory.name), [])
        parents = [object_directory, *_find_split_directories(object_directory)]
        for parent in parents:
            prefix = parent.relative_to(root).as_posix()
            for name in list_file_names(parent):
                (images if is_image_name(name) else skipped).append(f"{prefix}/{name}")
            children = [child for child in list_subdirectories(parent) if child not in parents]
            skipped += [f"{prefix}/{child.name}/" for child in children]
    incomplete = {label: "no images" for label, images in groups.items() if not images}
    groups = {label: images for label, images in groups.items() if images}
    if not groups:
        raise StimulusError(
            f"{root} has no subdirectories with PNG, JPEG, TIFF, BMP, GIF, WebP or PGM images. "
            "Use one directory for each object or episode, or a CSV of files."
        )
    name = root.resolve().name
    notes = []
    if incomplete:
        notes.append(
            f"{name}: skipped directories without images: {format_names(list(incomplete))}."
        )
    if skipped:
        skipped_names = format_names(sorted(skipped, key=get_natural_sort_key))
        notes.append(f"{name}: skipped entries that are not object images: {skipped_names}.")
    pictures = _create_pictures(root, groups, is_rotation, {}, [], {})
    return Source(name, pictures, credit=_CREDIT, notes=tuple(notes), incomplete=incomplete)


def _count_images(directory: Path) -> int:
    return sum(map(is_image_name, list_file_names(directory)))


def _find_split_directories(directory: Path) -> list[Path]:
    """Return the training and test subdirectories, if `directory` has both."""
    flags = {path: parse_split_name(path.name) for path in list_subdirectories(directory)}
    if not {True, False} <= set(flags.values()):
        return []
    return [path for path, flag in flags.items() if flag is not None]


def read_image_table(table: Path, is_rotation: bool = False) -> Source:
    """Read a table of labels and image paths, which are relative to the table's directory."""
    rows, extra_columns = _read_file_table(table, "label")
    groups = defaultdict(list)
    line_by_path: dict[Path, int] = {}
    for line, (name, label) in rows.items():
        if (first_line := line_by_path.setdefault((table.parent / name).resolve(), line)) != line:
            raise StimulusError(
                f"{table}, line {line}: {name} is on line {first_line} too. List it once."
            )
        groups[label].append(name)
    labels = dict(rows.values())
    columns = {key: dict(zip(labels, cells, strict=True)) for key, cells in extra_columns.items()}
    held_out = parse_split_columns(table, columns)
    order, angles = parse_view_columns(table, columns, labels) if is_rotation else ([], {})
    pictures = _create_pictures(table.parent, groups, is_rotation, held_out, order, angles)
    return Source(table.name, pictures, credit=_CREDIT)


def read_episode_table(table: Path) -> Source:
    """Read a table of episodes and image paths, in the order of `frame`, or else of the rows."""
    rows, extra_columns = _read_file_table(table, "episode")
    column_index = match_columns(list(extra_columns), {"frame": _FRAME_COLUMN_NAMES}).get("frame")
    cells = map(str, rows) if column_index is None else [*extra_columns.values()][column_index]
    pictures = {p.name: p for p in create_pictures(table.parent, dict(rows.values()))}
    episodes: dict[str, dict[float, Picture]] = defaultdict(dict)
    for (line, (name, episode)), cell in zip(rows.items(), cells, strict=True):
        location = f"{table}, line {line}"
        if (frame := parse_number(location, "frame", name, cell)) in episodes[episode]:
            raise StimulusError(f"{location}: episode {episode!r} already has frame {cell}.")
        episodes[episode][frame] = pictures[name]
    ordered = {
        name: tuple(episodes[name][frame] for frame in sorted(episodes[name]))
        for name in sorted(episodes, key=get_natural_sort_key)
    }
    return Source(table.name, ordered, credit=_CREDIT)


def _read_file_table(
    table: Path, role: str
) -> tuple[dict[int, tuple[str, str]], dict[str, list[str]]]:
    """Return each line's file and its cell in the column `role`, and the other named columns."""
    if is_image_name(table.name):
        raise StimulusError(f"{table} is one image, not a directory of images or a CSV of files.")
    aliases = {"file": FILE_COLUMN_NAMES, role: _GROUP_COLUMN_NAMES[role]}
    header = read_table(table, aliases).attrs["header"]
    indices = match_columns(header, aliases)
    extra = {name: () for i, name in enumerate(header) if name and i not in indices.values()}
    cells = read_table(table, aliases, extra)
    rows = {}
    spellings: dict[str, str] = {}
    for line, file, cell in zip(cells.index, cells["file"], cells[role], strict=True):
        location = f"{table}, line {line}"
        if not file or not cell:
            raise StimulusError(f"{location}: the {role if file else 'file'} cell is empty.")
        if any(unicodedata.category(character) == "Cc" for character in cell):
            raise StimulusError(f"{location}: the {role} {cell!r} has a control character.")
        group = unicodedata.normalize("NFC", cell)
        key = re.sub(r" |\.$", "", unicodedata.normalize("NFKC", group).casefold())
        if (other := spellings.setdefault(key, group)) != group:
            raise StimulusError(
                f"{location}: the {role}s {other!r} and {group!r} differ only in letter case, "
                "spacing, character width or a final period. Use identical or distinct names."
            )
        name = PureWindowsPath(file).as_posix()
        path = table.parent / name
        if not os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises on an overlong name)
            raise StimulusError(
                f"{location}: there is no file {path}. Paths are relative to the table."
            )
        rows[line] = name, group
    columns = {column: list(cells[column]) for column in extra}
    # Without a column named `role`, two of its aliases must not group the rows differently.
    for column, values in {} if match_columns(header, {role: ()}) else columns.items():
        pair_count = len(set(zip(cells[role], values, strict=True)))
        is_equivalent = pair_count == len(set(cells[role])) == len(set(values))
        if match_columns([column], {role: aliases[role]}) and not is_equivalent:
            raise StimulusError(
                f"{table}: the columns {header[indices[role]]!r} and {column!r} could both be "
                f"the {role}. Rename the intended one to {role!r}."
            )
    return rows, columns


def is_image_name(name: str) -> bool:
    return Path(name).suffix.lower() in _IMAGE_SUFFIXES


def _create_pictures(
    root: Path,
    groups: Mapping[str, list[str]],
    is_rotation: bool,
    held_out: Mapping[str, bool],
    order: Sequence[str],
    angles: Mapping[str, float],
) -> dict[str, tuple[Picture, ...]]:
    """A non-empty `held_out` or `order` overrides what the file paths imply."""
    labels = {name: label for label, names in groups.items() for name in names}
    pictures = dict(zip(labels, create_pictures(root, labels), strict=True))
    held_out = held_out or infer_path_split(labels)
    ranks = {name: rank for rank, name in enumerate(order)}
    objects = {}
    for label in sorted(groups, key=get_natural_sort_key):
        if ranks:
            names = sorted(groups[label], key=ranks.__getitem__)
        else:
            names = _sort_names(groups[label], is_rotation, has_split=bool(held_out))
        objects[label] = tuple(
            replace(pictures[name], value=angles.get(name), held_out=held_out.get(name))
            for name in names
        )
    return objects


def _sort_names(names: list[str], is_rotation: bool, has_split: bool) -> list[str]:
    if not is_rotation:
        return sorted(names, key=get_natural_sort_key)
    # The views of one rotation interleave across the training and test directories.
    paths = {name.rpartition("/")[2]: name for name in names}
    if has_split and len(paths) == len(names):
        return [paths[base_name] for base_name in sort_views(paths)]
    return sort_views(names)
