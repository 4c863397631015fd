"""Let a subject that is never trained answer a novel-object criterion with other images."""

from itbench.core.names import Role
from itbench.core.protocol import NOVEL_ROLES
from itbench.core.subject import Subject

_FIXED_MODEL_FALLBACKS = {novel: name for name, novel in NOVEL_ROLES.items()} | {
    Role.NOVEL_CODING.value: Role.FAMILIAR_CODING.value,
}
# A model must be decoded on noise backgrounds, which a recording cannot be asked to repeat.
_RECORDING_FALLBACKS = _FIXED_MODEL_FALLBACKS | {
    Role.NOVEL_DECODING.value: Role.FAMILIAR_CODING.value,
    Role.CLUTTERED.value: Role.COMBINED.value,  # these recordings had natural scenes
    Role.NOVEL_FACES.value: Role.FAMILIAR_FACES.value,
}


def add_fallback_roles(subject: Subject) -> None:
    """Fill each novel-object role that `subject` lacks with the familiar-object condition."""
    if subject.learns:
        return
    fallbacks = _RECORDING_FALLBACKS if subject.recorded else _FIXED_MODEL_FALLBACKS
    for role, fallback in fallbacks.items():
        if fallback in subject.roles:
            subject.roles.setdefault(role, subject.roles[fallback])
