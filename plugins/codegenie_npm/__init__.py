"""Node projects that use npm."""

from codegenie import Plugin
from codegenie_npm.manager import Npm

_npm = Npm()
plugin = Plugin(
    scope="vulnerability-remediation--node--npm",
    detect=_npm.detect,
    provides=[_npm],
)
