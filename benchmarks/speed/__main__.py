"""codegenie's speed, as ratios to peers run in turn: `python benchmarks/speed --help`."""

import tempfile
from collections import defaultdict
from pathlib import Path

import click
from generate import generate_project
from measure import Cost, median_of
from rows import Bench

ROWS = {
    "first": ("First `verify`", "the by-hand pipeline", "1.2x"),
    "later": ("A later source patch that passes", "the by-hand pipeline", "0.6x"),
    "moved": ("The same, after a commit has moved the base", "the by-hand pipeline", "0.6x"),
    "error": ("A later patch with a type error", "`npm ci && tsc --noEmit`", "0.25x"),
    "leaf": ("`typecheck` after an edit to a leaf", "`tsc --noEmit`", "0.5x"),
    "upgrade": ("A later dependency patch", "no `upgrade` or `supply_chain`", "1.3x"),
    "index": ("A first `scan`, which builds the index", "`osv-scanner --offline`", "none"),
    "scan": ("A later `scan`", "`osv-scanner --offline`", "0.25x"),
    "fix": ("`fix`", "`npm audit fix`, then the pipeline", "2x"),
}
_SCANS = {"index", "scan"}
# Every generated file calls it.
_RELEASES = ("zod@3.24.1", "zod@3.24.2")
# tsc needs about 1 MB for each generated file.
_ROOMY_HEAP = "NODE_OPTIONS=--max-old-space-size=12288"


@click.command()
@click.argument("repo", required=False, type=click.Path(exists=True, path_type=Path))
@click.option("--leaf", metavar="PATH", help="With REPO: a TypeScript file that few others import.")
@click.option("--releases", nargs=2, metavar="A@1 A@2", help="With REPO: two harmless upgrades.")
@click.option("--files", default=500, help="Without REPO: the size of the generated project.")
@click.option("--records", default=200_000, help="The advisories for `scan` and `index`.")
@click.option("--runs", default=3)
@click.option("--row", "rows", multiple=True, type=click.Choice(list(ROWS)), default=list(ROWS))
@click.option("--advisories", type=click.Path(exists=True, resolve_path=True, path_type=Path))
@click.option(
    "--env", multiple=True, metavar="NAME=VALUE", help="For tsc, the build and the tests."
)
def main(
    repo: Path | None,
    leaf: str | None,
    releases: tuple[str, str] | None,
    files: int,
    records: int,
    runs: int,
    rows: list[str],
    advisories: Path | None,
    env: list[str],
) -> None:
    """Print the table for REPO, an npm project at a repository's root, or for a generated one."""
    costs: dict[str, list[tuple[Cost, Cost]]] = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        if repo is None:
            repo = scratch / "generated"
            leaf = generate_project(repo, files)
            releases = releases or _RELEASES
            env = [_ROOMY_HEAP, *env]
        if leaf is None:
            raise click.UsageError("REPO needs --leaf.")
        if "upgrade" in rows and not releases:
            raise click.UsageError("With REPO, the row `upgrade` needs --releases.")
        variables = dict(pair.partition("=")[::2] for pair in env)
        bench = Bench(repo.resolve(), leaf, scratch, variables, advisories, records)
        if set(rows) - _SCANS:
            bench.warm_up()
        for run in range(1, runs + 1):
            click.echo(f"Run {run} of {runs}", err=True)
            if set(rows) - {"upgrade", "fix", *_SCANS}:
                for row, ours, peer in bench.run(rows):
                    costs[row].append((ours, peer))
            if releases and "upgrade" in rows:
                costs["upgrade"].append(bench.upgrade(releases))
            for row, ours, peer in bench.scan() if _SCANS & set(rows) else ():
                costs[row].append((ours, peer))
            if "fix" in rows:
                costs["fix"].append(bench.fix())
    _print({row: tuple(map(median_of, zip(*costs[row], strict=True))) for row in rows})


def _print(medians: dict[str, tuple[Cost, ...]]) -> None:
    click.echo("| Work | Beside | Goal | Time | CPU | Seconds | Own MB | Largest process, MB |")
    click.echo("| --- " * 8 + "|")
    for row, (ours, peer) in medians.items():
        work, beside, goal = ROWS[row]
        click.echo(
            f"| {work} | {beside} | {goal} | {ours.wall_s / peer.wall_s:.3f}x "
            f"| {ours.cpu_s / peer.cpu_s:.3f}x | {ours.wall_s:.1f} / {peer.wall_s:.1f} "
            f"| {ours.own_mb:.0f} | {ours.peak_mb:.0f} / {peer.peak_mb:.0f} |"
        )
    click.echo("\n| Work | codegenie's seconds | The peer's |\n| --- | --- | --- |")
    for row, sides in medians.items():
        cells = (", ".join(f"{k} {s:.1f}" for k, s in side.steps.items()) for side in sides)
        click.echo(f"| {ROWS[row][0]} | {' | '.join(cells)} |")


main()
