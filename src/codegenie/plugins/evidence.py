"""What a plugin tells a model about an upgrade."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class UseSite:
    path: str
    line: int
    symbol: str


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """What is known of one package's move. Its texts start with what matters most."""

    package: str
    uses: Sequence[UseSite] = ()
    declarations: str = ""
    """How the package's interface differs."""
    changelog: str = ""
    readme: str = ""
