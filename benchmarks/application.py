"""Does an application pass a harmless edit and fail a planted fault, without `init` and with it?

python benchmarks/application.py CLONE FILE OLD NEW >> results.jsonl

The fault replaces the first OLD in FILE by NEW. The harmless edit adds a comment to that file.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import click

AUTHOR = ["-c", "user.name=codegenie", "-c", "user.email=codegenie@example.invalid"]


@click.command()
@click.argument("clone", type=click.Path(exists=True, path_type=Path))
@click.argument("file")
@click.argument("old")
@click.argument("new")
@click.option("--only", type=click.Choice(["bare", "init"]), help="Run one half.")
def main(clone: Path, file: str, old: str, new: str, only: str | None) -> None:
    """Print one JSON line for each run of codegenie."""
    text = (clone / file).read_bytes().decode()
    if old not in text:
        raise click.BadParameter(f"it is not in {file}", param_hint="OLD")
    comment = "<!-- reviewed -->" if file.endswith((".vue", ".svelte")) else "// reviewed"
    edits = {"harmless": f"{text}{comment}\n", "fault": text.replace(old, new, 1)}
    with tempfile.TemporaryDirectory() as scratch:
        repo = Path(scratch, clone.resolve().name)
        subprocess.run(["git", "clone", "--quiet", clone, repo], check=True)
        is_right = only != "init" and judge(repo, "bare", file, edits)
        if only != "bare":
            projects = codegenie(repo, "init", "init", "--write").get("projects", [])
            added = {name for project in projects for name in project["settings"]}
            if is_right and added <= {"typecheck.timeout_s"}:
                return  # more time changes no verdict
            subprocess.run(["git", "add", "--all"], cwd=repo, check=True)
            commit = ["git", *AUTHOR, "commit", "--quiet", "--allow-empty", "--message", "Settings"]
            subprocess.run(commit, cwd=repo, check=True)
            judge(repo, "init", file, edits)


def judge(repo: Path, settings: str, file: str, edits: dict[str, str]) -> bool:
    """A failed fault shows nothing unless the harmless edit has passed."""
    for name, text in edits.items():
        (repo / file).write_bytes(text.encode())
        report = codegenie(repo, f"{settings} {name}", "verify", "--base", "HEAD")
        subprocess.run(["git", "checkout", "--quiet", "--", file], cwd=repo, check=True)
        if report.get("verdict") != "pass":
            return (name, report.get("verdict")) == ("fault", "fail")
    return False


def codegenie(repo: Path, run: str, *arguments: str) -> dict[str, Any]:
    argv = [sys.executable, "-m", "codegenie", *arguments, str(repo), "--format", "json"]
    started = time.monotonic()
    done = subprocess.run(argv, capture_output=True, text=True, check=False)
    report: dict[str, Any] = json.loads(done.stdout or "null") or {"error": done.stderr}
    seconds = round(time.monotonic() - started)
    print(
        json.dumps({"repository": repo.name, "run": run, "seconds": seconds, **report}), flush=True
    )
    return report


if __name__ == "__main__":
    main()
