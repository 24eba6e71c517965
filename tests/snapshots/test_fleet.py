import pytest

from fleets import vulnerable_copies, write_list
from snapshot_support import FORMATS
from support import Repo
from upgrades import BRANCH


@pytest.fixture
def args(world):
    """A vulnerable, a clean and an unreadable repository. One job keeps progress in order."""
    vulnerable, clean, broken = vulnerable_copies(world, 3)
    vulnerable.rename(world.folder / "vulnerable")
    world.npm(clean, "update", "--package-lock-only")
    Repo(clean.rename(world.folder / "clean")).commit()
    Repo(broken.rename(world.folder / "broken")).commit({"package.json": None})
    listing = write_list(world.folder, "clean", "vulnerable", "broken")
    return listing, "--advisories", world.advisories, "--jobs", 1, "--restart"


def test_scan(cli, args):
    cli.pin_formats(FORMATS, "fleet", "scan", *args)


def test_fix(world, cli, args):
    def drop_branch():
        Repo(world.folder / "vulnerable").git("update-ref", "-d", f"refs/heads/{BRANCH}")

    cli.pin_formats(FORMATS, "fleet", "fix", *args, before=drop_branch)
