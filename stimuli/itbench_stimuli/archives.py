"""Extract zip and tar archives: regular files only, and only inside the output directory."""

import tarfile
import zipfile
import zlib
from lzma import LZMAError
from pathlib import Path

from itbench_stimuli.dataset_spec import is_contained_path
from itbench_stimuli.errors import StimulusError

MAX_EXTRACTED_BYTES = 20_000_000_000


def extract_archive(archive: Path, output_directory: Path, url: str) -> list[Path]:
    """Extract `archive` and return its members' relative paths. Errors name it as `url`."""
    try:
        if tarfile.is_tarfile(archive):
            with tarfile.open(archive) as tar_file:
                members = [member for member in tar_file if member.isfile()]
                sizes = [(member.name, member.size) for member in members]
                _validate_members(sizes, url)
                tar_file.extractall(output_directory, members, filter="data")
        else:
            with zipfile.ZipFile(archive) as zip_file:
                sizes = [(member.filename, member.file_size) for member in zip_file.infolist()]
                _validate_members(sizes, url)
                zip_file.extractall(output_directory)
    except (tarfile.TarError, zipfile.BadZipFile, zlib.error, LZMAError, EOFError) as error:
        raise StimulusError(f"{url} is not a valid zip or tar archive: {error}.") from error
    return [Path(name) for name, _ in sizes]


def _validate_members(sizes: list[tuple[str, int]], url: str) -> None:
    if not sizes:
        raise StimulusError(f"{url} is an empty archive.")
    for name, _ in sizes:
        if not is_contained_path(name):
            raise StimulusError(f"{url} was not extracted: {name!r} is outside its directory.")
    if sum(size for _, size in sizes) > MAX_EXTRACTED_BYTES:
        raise StimulusError(f"{url} would extract to over {MAX_EXTRACTED_BYTES // 10**9} GB.")
