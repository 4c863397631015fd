"""The outcome of validating one spec."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from textwrap import fill

from itbench.errors import describe_exception

_LINE_WIDTH = 80


class ValidationAbortedError(Exception):
    """Skips the remaining checks, as after a fault that prevents them."""


@dataclass
class ValidationReport:
    """The checks of one spec. A check that is in neither `faults` nor `passed` was skipped."""

    label: str
    requirements: dict[str, str]
    """By check name: what must hold."""
    faults: dict[str, str] = field(default_factory=dict)
    """By check name: the cause and its fix."""
    passed: set[str] = field(default_factory=set)
    summary: str = ""
    digest: str | None = None
    """A hash of the spec's output, which must be equal in another process."""
    digest_only: bool = False
    """Whether `record_digest` skips the remaining checks."""

    def record_digest(self, digest: str) -> None:
        self.digest = digest
        if self.digest_only:
            raise ValidationAbortedError

    def record_check(self, name: str, is_valid: bool, fault: str) -> None:
        """Record one outcome of the check `name`. Its first fault is kept."""
        if not is_valid:
            self.faults.setdefault(name, fault)
            self.passed.discard(name)
        elif name not in self.faults:
            self.passed.add(name)

    def require_check(self, name: str, is_valid: bool, fault: str) -> None:
        """Like `record_check`, but a fault skips the remaining checks."""
        self.record_check(name, is_valid, fault)
        if not is_valid:
            raise ValidationAbortedError

    @contextmanager
    def record_exceptions(
        self, name: str, call: str, fix: str = "", *, abort: bool = True
    ) -> Iterator[None]:
        """Record an exception as a fault of the check `name`; with `abort`, skip the others."""
        record = self.require_check if abort else self.record_check
        try:
            yield
        except ValidationAbortedError:
            raise
        except (Exception, SystemExit) as error:
            cause = describe_exception(error).rstrip(".")
            record(name, False, f"{call} raised {cause}. {fix}".strip())
        else:
            record(name, True, "")

    def __repr__(self) -> str:
        lines = [self.label]
        for name, requirement in self.requirements.items():
            fault = self.faults.get(name)
            outcome = "FAULT" if fault else "ok" if name in self.passed else "skipped"
            lines.append(f"  {outcome:<9}{name:<13}{requirement}")
            if fault:
                lines.append(_wrap_text(fault, 11))
        if self.summary:
            lines.append(_wrap_text(self.summary, 2))
        return "\n".join(lines)


def _wrap_text(text: str, indent_width: int) -> str:
    indent = " " * indent_width
    return fill(
        text,
        _LINE_WIDTH,
        initial_indent=indent,
        subsequent_indent=indent,
        break_long_words=False,
        break_on_hyphens=False,
    )
