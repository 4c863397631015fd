"""The user's options for reading a recording, and the roles that they assign to its columns."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from itbench_stimuli.errors import StimulusError
from itbench_stimuli.tables import match_columns

ColumnsByRole = dict[str, list[str]]

TRANSFORMS = ("view", "position", "size", "rotation", "contrast", "lighting")
ROLE_ALIASES = {
    "neuron": ("neuroid_id", "neuroid", "neuron_id", "unit", "unit_id", "cell", "cell_id", "site"),
    "object": ("object_name", "object_id", "face", "face_id", "person", "identity"),
    "rate": ("rate_hz", "firing_rate", "firing_rate_hz", "response", "spike_count", "spikes"),
    "trial": ("trial_id", "trial_number", "trial_index", "trial_no", "repetition", "repeat", "rep"),
    "region": ("area", "brain_area", "brain_region"),
    "animal": ("monkey", "subject"),
    "site": ("site_id", "channel", "electrode"),
    "session": ("session_id", "date"),
    "image": ("stimulus_id", "image_id", "stimulus"),
    "file": ("filename", "image_file", "image_file_name", "image_name", "path"),
    "transform": ("transformation",),
    **dict.fromkeys(TRANSFORMS, ()),
    "time": (),
    "average": (),
}
"""For each role of a column, the aliases of its name in order of precedence."""
_EXPLICIT_ROLES = ("time", "average")
"""Roles that only an option assigns."""
MODEL_HINT = "If these are a model's responses, name their export with --stimuli."


@dataclass(frozen=True)
class ReadOptions:
    """See `read_experiment`. Several columns of one role together make one label."""

    columns: ColumnsByRole = field(default_factory=dict)
    window: tuple[float, float] | None = None
    select: tuple[str, ...] = ()
    intervals: str | None = None

    @classmethod
    def from_arguments(
        cls,
        columns: Mapping[str, str | Sequence[str]] | None = None,
        window: tuple[float, float] | None = None,
        select: str | Iterable[str] = (),
        intervals: str | None = None,
    ) -> "ReadOptions":
        """Validate the arguments of a public function, where a string stands for a list of one."""
        roles = {
            role: [names] if isinstance(names, str) else list(names)
            for role, names in (columns or {}).items()
            if names
        }
        for role, names in roles.items():
            if role not in ROLE_ALIASES:
                raise StimulusError(
                    f"Unknown kind of column {role!r}. Known: {', '.join(ROLE_ALIASES)}."
                )
            if role in ("rate", "image") and len(names) > 1:
                raise StimulusError(f"Name one {role} column, not {len(names)}.")
        return cls(roles, window, (select,) if isinstance(select, str) else (*select,), intervals)

    def get_aliases(self, *roles: str) -> dict[str, Sequence[str]]:
        """Return the column names of `roles` (by default, all), each with its aliases."""
        roles = roles or tuple(ROLE_ALIASES)
        inferred = [role for role in roles if role not in (*self.columns, *_EXPLICIT_ROLES)]
        aliases = {role: ROLE_ALIASES[role] for role in inferred}
        return aliases | {name: () for role in roles for name in self.columns.get(role, ())}

    def find_columns(self, header: Sequence[str]) -> ColumnsByRole:
        """Return the columns of `header` that have each role."""
        columns = {
            role: [
                header[index] for index in match_columns(header, self.get_aliases(role)).values()
            ]
            for role in ROLE_ALIASES
        }
        claimed = {name for role in self.columns for name in columns[role]}
        for role in columns.keys() - self.columns.keys():
            columns[role] = [name for name in columns[role] if name not in claimed]
        return {role: names for role, names in columns.items() if names}

    def find_synonyms(self, role: str, header: Sequence[str]) -> list[str]:
        """Return every column with an alias of `role`, except those named in an option."""
        claimed = {name: () for names in self.columns.values() for name in names}
        return [
            name
            for name in header
            if match_columns([name], {role: ROLE_ALIASES[role]})
            and not match_columns([name], claimed)
        ]
