"""How many findings does a tool remove, and does the project still work by hand afterwards?

python benchmarks/speed/reach.py CLONE ADVISORIES --manager 'npm' --tool fix >> results.jsonl

The project's own scripts run outside any jail.
"""

import json
import os
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import click
from audit import audit_registry

import codegenie

TOOLS = ("none", "fix", "audit", "audit-force")
FROZEN = {"package-lock.json": ["ci", "--no-audit", "--prefer-offline"]}
STEP_TIMEOUT_S = 600


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("clone", type=click.Path(exists=True, path_type=Path))
@click.argument("advisories", type=click.Path(exists=True, path_type=Path))
@click.argument("flags", nargs=-1, type=click.UNPROCESSED)
@click.option("--manager", default="npm", help="The command of the project's package manager.")
@click.option("--tool", "tools", type=click.Choice(TOOLS), multiple=True, default=TOOLS[:2])
@click.option("--tsc", is_flag=True, help="By hand, also run `tsc --noEmit` after the install.")
def main(
    clone: Path,
    advisories: Path,
    flags: tuple[str, ...],
    manager: str,
    tools: tuple[str, ...],
    tsc: bool,
) -> None:
    """Print one JSON line for each tool. FLAGS go to `fix`, whose branch stays in CLONE."""
    before = codegenie.scan(clone, advisories=advisories).findings
    known = {(finding.package, finding.advisory) for finding in before}
    for tool in tools:
        with tempfile.TemporaryDirectory() as scratch:
            started = time.monotonic()
            report = fix(clone, advisories, flags) if tool == "fix" else {}
            branch = ["--branch", report["branch"]] if report.get("branch") else []
            copy = Path(scratch, "project")
            subprocess.run(["git", "clone", "--quiet", *branch, clone, copy], check=True)
            if tool.startswith("audit"):
                report = audit_fix(copy, advisories, force=tool == "audit-force")
            seconds = round(time.monotonic() - started)
            after = codegenie.scan(copy, advisories=advisories).findings
            line = {
                "repository": clone.resolve().name,
                "tool": tool,
                "seconds": seconds,
                "findings": [len(before), len(after)],
                "with_a_fix": [
                    sum(bool(f.fixed_version) for f in side) for side in (before, after)
                ],
                "added": len({(finding.package, finding.advisory) for finding in after} - known),
                "by_hand": by_hand(copy, shlex.split(manager), tsc=tsc),
                "report": report,
            }
            print(json.dumps(line), flush=True)


def fix(clone: Path, advisories: Path, flags: tuple[str, ...]) -> dict[str, Any]:
    argv = [sys.executable, "-m", "codegenie", "fix", clone, "--advisories", advisories, *flags]
    done = subprocess.run([*argv, "--format", "json"], stdout=subprocess.PIPE, check=False)
    return json.loads(done.stdout or "{}") | {"exit_code": done.returncode}


def audit_fix(project: Path, advisories: Path, *, force: bool) -> dict[str, Any]:
    with audit_registry(advisories) as url:
        argv = ["npm", "audit", "fix", "--audit", "--package-lock-only", "--ignore-scripts"]
        argv += [f"--registry={url}", "--omit-lockfile-registry-resolved", *["--force"] * force]
        done = subprocess.run(argv, cwd=project, capture_output=True, text=True, check=False)
    return {"exit_code": done.returncode, "errors": done.stderr[-600:]}


def by_hand(project: Path, manager: list[str], *, tsc: bool) -> dict[str, Any]:
    """The project's install, build and tests, up to the first that fails."""
    scripts = json.loads((project / "package.json").read_bytes()).get("scripts", {})
    install = next((argv for name, argv in FROZEN.items() if (project / name).exists()), None)
    steps = {"install": install or ["install", "--frozen-lockfile"]}
    steps |= {"tsc": ["exec", "--", "tsc", "--noEmit"]} if tsc else {}
    steps |= {name: ["run", name] for name in ("build", "test") if name in scripts}
    seconds, failed, output = {}, None, ""
    for name, arguments in steps.items():
        started = time.monotonic()
        done = subprocess.run(
            ["timeout", str(STEP_TIMEOUT_S), *manager, *arguments],
            cwd=project,
            env=os.environ | {"CI": "true"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            check=False,
        )
        seconds[name], output = round(time.monotonic() - started, 1), done.stdout[-1500:]
        if done.returncode:
            failed = name
            break
    return {
        "seconds": round(sum(seconds.values())),
        "steps": seconds,
        "failed": failed,
        "output": output,
    }


if __name__ == "__main__":
    main()
