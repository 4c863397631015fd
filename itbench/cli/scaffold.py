"""Write the package of `itbench new-plugin` from the files in templates/."""

import re
import shutil
import unicodedata
from dataclasses import dataclass
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path
from string import Template

from itbench.core.names import PluginKind
from itbench.discovery.registry import Registry
from itbench.errors import InputError
from itbench_stimuli import bundled

MAX_NAME_LENGTH = 40
_DATA_DIRECTORY = "data"
_DEPENDENCIES = {"condition": "scipy", "figure": "matplotlib", "learner": "torch"}
"""The library that a template imports, if it is not numpy."""
_SAMPLE_OBJECT_COUNT = 4


@dataclass(frozen=True)
class PluginPackage:
    name: str
    template: str = "model"

    @property
    def kind(self) -> PluginKind:
        return PluginKind.MODEL if self.template == "learner" else PluginKind(self.template)

    @property
    def package(self) -> str:
        """The name of the distribution."""
        return f"itbench-{self.name}"

    @property
    def module(self) -> str:
        return self.package.replace("-", "_")

    @property
    def directory(self) -> Path:
        return Path(self.package)

    @property
    def source(self) -> Path:
        return self.directory / f"{self.module}.py"

    def list_commands(self, directory: Path) -> list[str]:
        """Return the commands that check and run the installed plugin, which is in `directory`."""
        data = f" --data {directory / _DATA_DIRECTORY}" if self.kind == PluginKind.DATASET else ""
        arguments = {
            PluginKind.MODEL: self.name,
            PluginKind.CONDITION: f"pixels --condition {self.name}",
        }.get(self.kind, "pixels")
        return [f"itbench check {self.name}{data}", f"itbench run {arguments}{data} --quick"]


def write_plugin(name: str, template: str = "model") -> PluginPackage:
    """Write a plugin into a new subdirectory of the working directory; remove it on failure."""
    plugin = PluginPackage(normalise_plugin_name(name), template)
    directory, kind = plugin.directory, plugin.kind
    if directory.exists():
        raise InputError(f"{directory} already exists. Choose another name, or move it.")
    if plugin.name in Registry().get_catalog(kind).entries or find_spec(plugin.module):
        raise InputError(
            f"An installed {kind} or package has the name '{plugin.name}'. Choose another."
        )
    try:
        directory.mkdir()
        try:
            _write_files(plugin)
        except BaseException:
            shutil.rmtree(directory)
            raise
    except OSError as error:
        raise InputError(f"Cannot write {directory}: {error.strerror}.") from error
    return plugin


def _write_files(plugin: PluginPackage) -> None:
    is_dataset = plugin.kind == PluginKind.DATASET
    template_names = {
        plugin.source.name: f"{plugin.template}.py",
        f"test_{plugin.source.name}": "test.py",
        "pyproject.toml": "pyproject.toml",
        "README.md": "README.md",
    }
    values = {
        "name": plugin.name,
        "kind": plugin.kind,
        "package": plugin.package,
        "module": plugin.module,
        "dependency": _DEPENDENCIES.get(plugin.template, "numpy"),
        "commands": "\n".join(plugin.list_commands(Path())),
        "check_options": f', data=DIRECTORY / "{_DATA_DIRECTORY}"' if is_dataset else "",
    }
    for file_name, template_name in template_names.items():
        template = files("itbench.cli").joinpath("templates", f"{template_name}.template")
        text = Template(template.read_text(encoding="utf-8")).substitute(values)
        (plugin.directory / file_name).write_text(text, encoding="utf-8")
    if is_dataset:
        _write_sample_images(plugin.directory / _DATA_DIRECTORY / plugin.name)


def _write_sample_images(directory: Path) -> None:
    for name, pictures in list(bundled("turntable").objects.items())[:_SAMPLE_OBJECT_COUNT]:
        (directory / name).mkdir(parents=True)
        for picture in pictures[::2]:
            shutil.copyfile(picture.path, directory / name / picture.path.name)


def normalise_plugin_name(text: str) -> str:
    """Return lower-case words joined by hyphens: valid for a package, a module and a command."""
    decomposed = unicodedata.normalize("NFKD", text)
    unaccented = "".join(c for c in decomposed if not unicodedata.combining(c))
    name = re.sub(r"[\s_.-]+", "-", unaccented.casefold()).strip("-").removeprefix("itbench-")
    if not re.fullmatch(r"[a-z0-9-]+", name) or len(name) > MAX_NAME_LENGTH:
        raise InputError(
            f"Invalid plugin name {text!r:.60}. Use up to {MAX_NAME_LENGTH} Latin letters, digits "
            "and hyphens, as in my-net. The package is written into the working directory."
        )
    return name
