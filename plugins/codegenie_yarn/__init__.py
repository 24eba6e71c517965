"""Node projects that use Yarn 1 or Berry."""

from codegenie import Plugin
from codegenie_yarn.manager import Yarn

_yarn = Yarn()
plugin = Plugin(
    scope="vulnerability-remediation--node--yarn",
    detect=_yarn.detect,
    provides=[_yarn],
)
