from snapshot_support import WITH_SARIF

EVERY = (*WITH_SARIF, "terminal")
IGNORE = """\
[[scan.ignore]]
advisory = "CVE-2024-0001"
reason = "Only parses our own input."
expires = 2999-12-31
"""


def project(world, files=None):
    world.publish_all("leaf@1.0.0", "deep@2.0.0", "tool@3.0.0")
    world.publish("parent@1.0.0", {"deep": "^2.0.0"})
    world.project({"leaf": "^1.0.0", "parent": "^1.0.0"}, files, devDependencies={"tool": "^3.0.0"})


def test_findings(world, cli):
    project(world)
    world.advise("leaf", "1.0.1", aliases=["CVE-2024-0001"])
    world.advise("leaf", "1.2.0", severity="MODERATE")
    world.advise("deep", severity="CRITICAL")
    world.advise("tool", "4.0.0", severity="LOW")
    cli.pin_formats(EVERY, "scan", "--advisories", world.advisories)
    filters = ("--production", "--severity", "high")
    cli.pin("filtered", cli.piped("scan", "--advisories", world.advisories, *filters))


def test_clean(world, cli):
    project(world)
    world.advise("leaf", "0.9.0")
    cli.pin_formats(EVERY, "scan", "--advisories", world.advisories)


def test_ignored(world, cli):
    project(world, {"codegenie.toml": IGNORE})
    world.advise("leaf", "1.0.1", aliases=["CVE-2024-0001"])
    world.advise("deep", "2.0.1", severity="MODERATE")
    cli.pin_formats(EVERY, "scan", "--advisories", world.advisories)
