"""Run every scenario under every package manager, and put the result into the manual."""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree

ROOT = Path(__file__).resolve().parent.parent
PAGE = ROOT / "docs/reference/package-managers.md"
_TABLE = re.compile(r"(?s)(<!-- support table -->\n).*?(<!-- end -->)")
_NAMES = {"yarn": "Yarn", "bun": "Bun"}
_WORDS = {"failure": "**no**", "error": "**no**", "skipped": "not run"}


def outcomes(report: Path) -> dict[str, dict[str, str]]:
    """By manager, then by scenario."""
    rows: dict[str, dict[str, str]] = {}
    for case in ElementTree.parse(report).iter("testcase"):
        scenario, _, label = case.attrib["name"].removeprefix("test_").rstrip("]").partition("[")
        name, version, *linker = label.split("-")
        manager = f"{_NAMES.get(name, name)} {version}" + ", Plug'n'Play" * bool(linker)
        word = next((_WORDS[child.tag] for child in case if child.tag in _WORDS), "yes")
        rows.setdefault(manager, {})[scenario.replace("_", " ").capitalize()] = word
    return rows


def table(rows: dict[str, dict[str, str]]) -> str:
    scenarios = list(next(iter(rows.values())))
    lines = [
        ["Manager", *scenarios],
        ["---"] * (len(scenarios) + 1),
        *([manager, *(row[name] for name in scenarios)] for manager, row in rows.items()),
    ]
    return "".join(f"| {' | '.join(cells)} |\n" for cells in lines)


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report.xml")
        tests = [sys.executable, "-m", "pytest", "tests/integration/test_managers.py"]
        env = os.environ | {"ALL_TESTS": "1"}
        done = subprocess.run([*tests, f"--junitxml={report}"], cwd=ROOT, env=env)
        text = table(outcomes(report))
    PAGE.write_text(_TABLE.sub(lambda match: match[1] + text + match[2], PAGE.read_text()))
    return done.returncode


if __name__ == "__main__":
    sys.exit(main())
