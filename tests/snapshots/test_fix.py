import pytest

from snapshot_support import FORMATS
from upgrades import BRANCH

EVERY = (*FORMATS, "terminal")


@pytest.fixture
def advisories(world):
    """`leaf` and the indirect `deep` have fixes; `stuck` has none."""
    world.publish_all("leaf@1.0.0", "deep@2.0.0", "stuck@1.0.0")
    world.publish("parent@1.0.0", {"deep": "^2.0.0"})
    world.project({"leaf": "^1.0.0", "parent": "^1.0.0", "stuck": "^1.0.0"})
    world.publish_all("leaf@1.0.1", "deep@2.0.1")
    world.advise("leaf", "1.0.1", aliases=["CVE-2024-0001"])
    world.advise("deep", "2.0.1", severity="CRITICAL")
    world.advise("stuck", severity="LOW")
    return world.advisories


def test_fixed_with_one_left(world, cli, advisories):
    def drop_branch():
        world.repo.git("update-ref", "-d", f"refs/heads/{BRANCH}")

    cli.pin_formats(EVERY, "fix", "--advisories", advisories, before=drop_branch)
    cli.pin("commits", world.repo.git("log", "--format=%B", f"main..{BRANCH}"))


def test_dry_run(cli, advisories):
    cli.pin_formats(EVERY, "fix", "--advisories", advisories, "--dry-run")
