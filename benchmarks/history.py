"""Replays a repository's merged commits through the gate, and counts what blocks them.

python benchmarks/history.py run REPO --last 15 [VERIFY FLAGS] >> results.jsonl
python benchmarks/history.py report results.jsonl
"""

import json
import subprocess
import sys
from collections import Counter
from pathlib import Path
from typing import IO, Any

import click

PROSE = [":!*.md", ":!.github", ":!docs", ":!LICENSE"]
LOCKFILES = ["package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock"]
CHECKSUM = "sha(1|512)-|checksum: "


@click.group()
def main() -> None:
    pass


@main.command(context_settings={"ignore_unknown_options": True})
@click.argument("repo", type=click.Path(exists=True, path_type=Path))
@click.option("--last", default=15, help="How many first-parent commits, prose-only ones left out.")
@click.option("--until", default="HEAD", help="The newest commit.")
@click.option("--locked", is_flag=True, help="Only commits that change which packages are locked.")
@click.argument("flags", nargs=-1, type=click.UNPROCESSED)
def run(repo: Path, last: int, until: str, locked: bool, flags: tuple[str, ...]) -> None:
    """Print one JSON line for each commit."""
    which = [f"-G{CHECKSUM}", "--", *LOCKFILES] if locked else ["--", *PROSE]
    listing = ["git", "log", "--first-parent", "--no-patch", "--format=%H", f"-{last}", until]
    for commit in subprocess.check_output([*listing, *which], cwd=repo, text=True).split()[::-1]:
        sides = ["--base", f"{commit}~1", "--head", commit, "--keep-going", "--format", "json"]
        argv = [sys.executable, "-m", "codegenie", "verify", str(repo), *sides, *flags]
        done = subprocess.run(argv, capture_output=True, text=True, check=False)
        report = json.loads(done.stdout or "null") or {"verdict": "error", "error": done.stderr}
        print(json.dumps({"repository": repo.name, "commit": commit, **report}), flush=True)


@main.command()
@click.argument("results", type=click.File())
def report(results: IO[str]) -> None:
    """Count verdicts and rules. A later line for a commit replaces an earlier one."""
    rows = list({row["commit"]: row for row in map(json.loads, results)}.values())
    for name in dict.fromkeys(row["repository"] for row in rows):
        print(name, dict(Counter(row["verdict"] for row in rows if row["repository"] == name)))
    for cause, count in Counter(cause for row in rows for cause in causes(row)).most_common():
        print(f"{cause}: {count} of {len(rows)} ({count / len(rows):.1%})")
    for row in rows:
        if row["verdict"] != "pass":
            print(row["repository"], row["commit"][:10], row["verdict"], *sorted(causes(row)))


def causes(row: dict[str, Any]) -> set[str]:
    found = set()
    for signal in row.get("signals", ()):
        if signal["status"] == "degraded":
            found.add(f"{signal['kind']}/{signal['details']['degraded_reason']}")
        elif signal["status"] == "failed":
            rules = (finding["rule"] for finding in signal["findings"])
            found |= {f"{signal['kind']}/{'error' if r[:2] == 'TS' else r}" for r in rules}
    return found


if __name__ == "__main__":
    main()
