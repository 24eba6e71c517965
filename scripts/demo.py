"""Shows codegenie on the examples: a bad patch rejected, its repair passed, a scan and a fix."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import click

from codegenie.exec import probe_jails

EXAMPLES = Path(__file__).resolve().parent.parent / "examples"
GIT = ["git", "-c", "user.name=Demo", "-c", "user.email=demo@example.invalid"]


def say(text: str) -> None:
    click.secho(f"\n== {text}", bold=True)


def quietly(folder: Path, *argv: str) -> None:
    done = subprocess.run(argv, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(f"`{' '.join(argv)}` failed:\n{done.stdout}{done.stderr}")


def codegenie(folder: Path, *args: str, expect: int) -> None:
    click.secho(f"$ codegenie {' '.join(args)}", fg="cyan")
    code = subprocess.run([sys.executable, "-m", "codegenie", *args], cwd=folder).returncode
    if code != expect:
        sys.exit(f"The demo expected exit code {expect}, not {code}.")


def repository(example: str, scratch: Path) -> Path:
    """A git repository of the example's project, with the example's other folders beside it."""
    folder = shutil.copytree(EXAMPLES / example, scratch / example) / "project"
    quietly(folder, *GIT, "init", "--initial-branch=main")
    quietly(folder, *GIT, "add", "--all")
    quietly(folder, *GIT, "commit", "--no-gpg-sign", "--no-verify", "--message", "Start")
    return folder


def choose_jail() -> None:
    best = next(probe for probe in probe_jails() if probe.works)
    if not best.full and not os.environ.get("CODEGENIE_JAIL"):
        say(f"No full jail runs here, so the demo uses the weaker `--jail {best.name}`.")
        click.echo("`codegenie doctor` says how to get a full one.")
        os.environ["CODEGENIE_JAIL"] = best.name


def show_verify(scratch: Path) -> None:
    project = repository("site-config", scratch)
    bad, good = "../patches/invented-method.patch", "../patches/repaired.patch"
    say("A bot upgrades yaml from 1 to 2, and calls a method that doesn't exist.")
    quietly(project, "npm", "ci", "--ignore-scripts", "--no-audit")
    quietly(project, "npm", "run", "build")
    quietly(project, "git", "apply", bad)
    quietly(project, "npm", "test")
    quietly(project, "git", "apply", "--reverse", bad)
    click.echo("With that patch, `npm test` passes, because it runs against the old dist/.")
    codegenie(project, "verify", "--patch", bad, expect=1)
    say("The repaired patch calls the real method.")
    codegenie(project, "verify", "--patch", good, expect=0)


def show_fix(scratch: Path) -> None:
    project = repository("notes", scratch)
    advisories = ("--advisories", "../advisories")
    say("Another project has three vulnerable releases among its dependencies.")
    codegenie(project, "scan", *advisories, expect=1)
    say(
        "Two can be upgraded safely. The fix for marked breaks the code, so the gate holds it back."
    )
    codegenie(project, "fix", *advisories, expect=1)


def main() -> None:
    choose_jail()
    with tempfile.TemporaryDirectory(prefix="codegenie-demo-") as scratch:
        show_verify(Path(scratch))
        show_fix(Path(scratch))


if __name__ == "__main__":
    main()
