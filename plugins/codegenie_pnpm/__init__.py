"""Node projects that use pnpm."""

from codegenie import Plugin
from codegenie_pnpm.manager import Pnpm

_pnpm = Pnpm()
plugin = Plugin(
    scope="vulnerability-remediation--node--pnpm",
    detect=_pnpm.detect,
    provides=[_pnpm],
)
