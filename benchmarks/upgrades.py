"""Moves one dependency of a project to another version, and asks the gate whether that breaks it.

python benchmarks/upgrades.py run CLONE PACKAGE VERSION [VERIFY FLAGS] >> results.jsonl
python benchmarks/upgrades.py report results.jsonl
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import IO, Any

import click

AUTHOR = ["-c", "user.name=codegenie", "-c", "user.email=codegenie@example.invalid"]
LOCK = ["npm", "install", "--package-lock-only", "--ignore-scripts", "--legacy-peer-deps"]
QUICKLY = ["--prefer-offline", "--no-audit", "--no-fund", "--loglevel=error"]
LOCKFILE = "package-lock.json"


@click.group()
def main() -> None:
    pass


@main.command(context_settings={"ignore_unknown_options": True})
@click.argument("clone", type=click.Path(exists=True, path_type=Path))
@click.argument("package")
@click.argument("version")
@click.option("--commit", default="HEAD", help="The project before the upgrade.")
@click.option("--before", help="Without a lockfile, lock as of this date, not the commit's.")
@click.argument("flags", nargs=-1, type=click.UNPROCESSED)
def run(
    clone: Path, package: str, version: str, commit: str, before: str | None, flags: tuple[str, ...]
) -> None:
    """Print one JSON line. The clone is left as it is."""
    commit = git(clone, "rev-parse", "--verify", f"{commit}^{{commit}}")
    with tempfile.TemporaryDirectory() as scratch:
        repo = Path(scratch, clone.resolve().name)
        git(Path(), "clone", "--quiet", "--no-checkout", str(clone), str(repo))
        git(repo, "checkout", "--quiet", "--detach", commit)
        if not (repo / LOCKFILE).exists():
            lock(repo, f"--before={before or git(repo, 'log', '-1', '--format=%cI')}")
        lock(repo, "--save-exact", f"{package}@{version}")
        sides = ["--base", "HEAD~1", "--head", "HEAD", "--keep-going", "--format", "json"]
        argv = [sys.executable, "-m", "codegenie", "verify", str(repo), *sides, *flags]
        done = subprocess.run(argv, capture_output=True, text=True, check=False)
    result = json.loads(done.stdout or "null") or {"verdict": "error", "error": done.stderr}
    subject = {"repository": repo.name, "commit": commit, "upgrade": f"{package}@{version}"}
    print(json.dumps({**subject, **result}), flush=True)


@main.command()
@click.argument("results", type=click.File())
def report(results: IO[str]) -> None:
    """Count what caught each upgrade. A later line for an upgrade replaces an earlier one."""
    latest = {(row["commit"], row["upgrade"]): row for row in map(json.loads, results)}
    rows = list(latest.values())
    for row in rows:
        rules = sorted(rules_failed(row, "upgrade"))
        print(row["repository"], row["upgrade"], row["verdict"], *rules)
    for kind in ("tests", "upgrade"):
        print(f"{kind}: {sum(bool(rules_failed(row, kind)) for row in rows)} of {len(rows)}")
    print(f"the gate: {sum(row['verdict'] == 'fail' for row in rows)} of {len(rows)}")


def rules_failed(row: dict[str, Any], kind: str) -> set[str]:
    failed = (s for s in row.get("signals", ()) if (s["kind"], s["status"]) == (kind, "failed"))
    return {finding["rule"] for signal in failed for finding in signal["findings"]}


def lock(repo: Path, *arguments: str) -> None:
    """Commit what npm locks, as the project's only lockfile."""
    subprocess.run([*LOCK, *QUICKLY, *arguments], cwd=repo, stdout=sys.stderr, check=True)
    (repo / "yarn.lock").unlink(missing_ok=True)
    git(repo, "add", "--force", LOCKFILE)
    git(repo, *AUTHOR, "commit", "--quiet", "--all", "--message", "Lock the dependencies")


def git(repo: Path, *arguments: str) -> str:
    return subprocess.check_output(["git", *arguments], cwd=repo, text=True).strip()


if __name__ == "__main__":
    main()
