"""Find the local modules that Python files import, by parsing them and executing nothing."""

import ast
import os
import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path

INSTALLATION_DIRECTORY_NAMES = frozenset({"site-packages", "dist-packages"})

_MODULE_SUFFIXES = (".py", *EXTENSION_SUFFIXES)
_TOOL_DIRECTORY_NAMES = {
    *("__pycache__", ".git", ".hg", ".svn", ".idea", ".vscode", ".ipynb_checkpoints"),
    *(".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", "dask-scratch-space"),
}
_DATA_SUFFIXES = (
    *(".npy", ".npz", ".pt", ".pth", ".ckpt", ".safetensors", ".onnx", ".h5", ".mat", ".nc"),
    *(".pkl", ".pickle", ".joblib", ".json", ".yaml", ".yml", ".toml", ".csv"),
)
_DYNAMIC_IMPORT = re.compile(
    rb"\b(import_module|__import__|spec_from_file_location|SourceFileLoader|runpy|exec\()"
)


def find_local_imports(sources: Mapping[Path, bytes]) -> list[Path]:
    """Return the module files and package directories that `sources` import, transitively.

    Imports inside functions count. A file that computes module names at run time counts as
    importing every module under its directory.
    """
    found: dict[Path, None] = {}
    pending = [
        (file.absolute(), source, [file.absolute().parent]) for file, source in sources.items()
    ]
    parsed = {file for file, _, _ in pending}
    while pending:
        file, source, search_path = pending.pop()
        search_path = _extend_search_path(search_path, file, source)
        for path in _resolve_imports(file, source, search_path):
            if path in found:
                continue
            found[path] = None
            for module in list_module_files(path):
                if module.suffix == ".py" and module not in parsed:
                    parsed.add(module)
                    pending.append((module, module.read_bytes(), search_path))
    return list(found)


def find_named_data_files(file: Path, source: bytes) -> list[Path]:
    """Return the weight and configuration files that the literals of `source` name."""
    names = [literal for literal in _parse_source(source)[1] if literal.endswith(_DATA_SUFFIXES)]
    directories = _add_named_directories([file.parent], source)
    return list(filter(os.path.isfile, (path / name for path in directories for name in names)))


def list_module_files(path: Path) -> Iterator[Path]:
    """Yield `path` if it is a file, or else every source and extension module under it."""
    if not path.is_dir():
        yield path
    visited = set()
    for parent, directories, names in os.walk(path, followlinks=True):
        if (resolved := os.path.realpath(parent)) in visited:
            directories.clear()
            continue
        visited.add(resolved)
        directories[:] = sorted(d for d in directories if not is_tool_directory(Path(parent, d)))
        files = (Path(parent, name) for name in sorted(names) if name.endswith(_MODULE_SUFFIXES))
        yield from filter(os.path.isfile, files)


def is_tool_directory(directory: Path) -> bool:
    """Whether `directory` is a virtual environment, or a cache or database of a developer tool."""
    markers = (directory / "pyvenv.cfg", directory / "conda-meta")
    return directory.name in _TOOL_DIRECTORY_NAMES or any(map(os.path.exists, markers))


@lru_cache(maxsize=256)
def _parse_source(source: bytes) -> tuple[list[tuple[int, str]], list[str]]:
    """Return the (relative level, top-level name) of each import, and the string literals."""
    try:
        nodes = list(ast.walk(ast.parse(source)))
    except (SyntaxError, ValueError):  # importing the file reports this
        return [], []
    imports, literals = [], []
    for node in nodes:
        if isinstance(node, ast.Import | ast.ImportFrom):
            module = getattr(node, "module", None)
            names = [module] if module else [alias.name for alias in node.names]
            imports += [(getattr(node, "level", 0), name.partition(".")[0]) for name in names]
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            literals.append((node.lineno, node.col_offset, node.value))
    return list(dict.fromkeys(imports)), list(dict.fromkeys(text for *_, text in sorted(literals)))


def _extend_search_path(search_path: list[Path], file: Path, source: bytes) -> list[Path]:
    """If `source` uses sys.path, add its parent and the directories that its literals name."""
    if b"sys.path" not in source:
        return search_path
    return _add_named_directories([*search_path, file.parent, file.parent.parent], source)


def _add_named_directories(roots: list[Path], source: bytes) -> list[Path]:
    """Return `roots`, and the directories that the literals of `source` name relative to them."""
    directories = dict.fromkeys(roots)
    for literal in _parse_source(source)[1]:
        candidates = [directory / literal for directory in directories]
        directories |= dict.fromkeys(path.resolve() for path in filter(os.path.isdir, candidates))
    return list(directories)


def _resolve_imports(file: Path, source: bytes, search_path: list[Path]) -> Iterator[Path]:
    local_path = [path for path in search_path if path.name not in INSTALLATION_DIRECTORY_NAMES]
    if _DYNAMIC_IMPORT.search(source) and file.parent.name not in INSTALLATION_DIRECTORY_NAMES:
        yield from list_module_files(file.parent)
    for level, name in _parse_source(source)[0]:
        if level:
            directories = list(file.parents[level - 1 : level])
        else:  # a module may import its own package by name
            packages = [p for p in file.parents if p.name == name and (p / "__init__.py").exists()]
            directories = [*local_path, *(package.parent for package in packages)]
        for directory in directories:
            modules = (directory / f"{name}{suffix}" for suffix in _MODULE_SUFFIXES)
            yield from filter(os.path.isfile, modules)
            if (directory / name / "__init__.py").is_file():
                yield directory / name
            elif (directory / name).is_dir():  # a namespace package, or unrelated data
                yield from list_module_files(directory / name)
