"""How to start the application, for tests that expect it to be up. Only `init` tries it."""

import re
from collections.abc import Mapping
from typing import Any

from codegenie_node.needs.calls import full_text
from codegenie_node.needs.project import Project
from codegenie_node.needs.suites import CANNOT_RUN
from codegenie_node.project.paths import is_test_path

_SCRIPTS = ("start:test", "start:prod", "start")
_PORT_NAMES = ("APP_PORT", "SERVER_PORT", "API_PORT", "PORT")
_ADDRESS = re.compile(r"http://(?:localhost|127\.0\.0\.1):(\d*)")


def start_settings(project: Project, likely: Mapping[str, Any]) -> dict[str, Any]:
    """Nothing, unless a test names a local address. `likely` has the tests' variables."""
    scripts = project.manifest.scripts
    names = [n for n in _SCRIPTS if n in scripts and not CANNOT_RUN.search(full_text(n, scripts))]
    tests = project.texts([path for path in project.sources if is_test_path(path)])
    written = [port for text in tests.values() for port in _ADDRESS.findall(text)]
    if not (names and written):
        return {}
    ports = [*(likely.get(f"tests.env.{name}", "") for name in _PORT_NAMES), *written, "3000"]
    port = next(int(text) for text in ports if re.fullmatch(r"[1-9][0-9]{3,4}", text))
    return {"tests.start": f"{project.manager} run {names[0]}", "tests.port": port}
