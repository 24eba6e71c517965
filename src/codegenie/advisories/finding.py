"""An advisory that affects a release which a project depends on."""

from dataclasses import dataclass

from codegenie.advisories.advisory import Severity


@dataclass(frozen=True, kw_only=True)
class ScanFinding:
    """One advisory on one release, however many copies of it the project has."""

    package: str
    version: str
    advisory: str
    aliases: tuple[str, ...]
    summary: str
    details: str = ""
    """The start of the advisory's own text, in Markdown."""
    severity: Severity
    fixed_version: str | None
    """As the advisory names it."""
    production: bool
    bundled: bool
    """Whether every copy comes inside another package."""
    workspace: str
    via: tuple[str, ...]
    """A shortest chain to it, as `name@version`, from a direct dependency. Empty if it is one."""
    path: str
    """The lockfile, from the repository's root."""
    line: int | None
    ecosystem: str = ""

    def is_named(self, name: str) -> bool:
        return name.lower() in (known.lower() for known in (self.advisory, *self.aliases))
