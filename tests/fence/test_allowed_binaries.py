"""Every program has a decision record, and every process starts through codegenie.exec."""

import ast
import re
from pathlib import Path

import pytest

from codegenie.exec import ALLOWED_BINARIES

ROOT = Path(__file__).parents[2]
STARTS_A_PROCESS = re.compile(
    r"(subprocess|_posixsubprocess|multiprocessing|pty|ctypes|webbrowser)(\..*)?"
    r"|(os|posix)\.(system|popen|fork.*|exec[lv].*|spawn.*|posix_spawn.*|\*)"
    r"|asyncio\.(create_)?subprocess.*|.*\.ProcessPoolExecutor"
    r"|click\.(launch|edit|echo_via_pager)|codegenie\.exec\.(process\.execute.*|launcher.*)"
)


def ways_to_start_a_process(source):
    nodes = list(ast.walk(ast.parse(source)))
    names, aliases = [], {}
    for node in nodes:
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            names += [prefix + alias.name for alias in node.names]
            aliases |= {alias.asname or alias.name: prefix + alias.name for alias in node.names}
    for node in nodes:
        if isinstance(node, ast.Attribute):
            first, _, rest = ast.unparse(node).partition(".")
            if first in aliases or any(name.startswith(f"{first}.") for name in names):
                names.append(f"{aliases.get(first, first)}.{rest}")
    return [name for name in names if STARTS_A_PROCESS.fullmatch(name)]


def test_the_list_is_closed_and_holds_the_compiler():
    assert isinstance(ALLOWED_BINARIES, frozenset)
    assert "./node_modules/.bin/tsc" in ALLOWED_BINARIES


def test_each_entry_has_one_record_that_says_why_and_how_it_is_pinned():
    recorded = []
    for record in (ROOT / "docs/decisions").glob("*.md"):
        text = record.read_text()
        if title := re.match(r"# Allow `(.+)`\n", text):
            assert re.search(r"## Why it is needed\n\n\w.*## How it is pinned\n\n\w", text, re.S)
            recorded.append(title[1])
    assert sorted(recorded) == sorted(ALLOWED_BINARIES)


def test_no_module_outside_exec_starts_a_process():
    modules = [*ROOT.glob("src/**/*.py"), *ROOT.glob("plugins/**/*.py")]
    starters = {path for path in modules if ways_to_start_a_process(path.read_text())}
    inside = {path for path in starters if path.is_relative_to(ROOT / "src/codegenie/exec")}
    assert inside
    assert starters == inside


@pytest.mark.parametrize(
    "source",
    [
        "import subprocess",
        "def f():\n from subprocess import run as go",
        "import os as o\no.system('x')",
        "import os.path\nos.execv('x', [])",
        "from os import posix_spawnp",
        "import asyncio\nasyncio.create_subprocess_exec('x')",
        "from concurrent import futures\nfutures.ProcessPoolExecutor()",
        "from codegenie.exec.process import execute",
    ],
)
def test_the_fence_sees(source):
    assert ways_to_start_a_process(source)
