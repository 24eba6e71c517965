"""Which versions `fix` chooses and what it writes, with the real npm."""

import difflib
import json

import pytest

from upgrades import WORKS, new_world, reasons, recipes

LOCK = "package-lock.json"


@pytest.fixture
def world(tmp_path):
    with new_world(tmp_path) as world:
        yield world


def carets(*names):
    return dict.fromkeys(names, "^1.0.0")


def start(world, *names):
    world.publish_all(*(f"{name}@1.0.0" for name in names))
    return carets(*names)


def test_only_published_safe_versions_are_chosen_and_deprecated_ones_last(world):
    world.project(start(world, "gap", "ghost", "trade", "stale", "last", "carrier", "nofix"))
    world.publish_all("gap@1.0.2", "gap@1.0.3", "trade@1.0.1", "trade@1.0.2", "stale@1.0.2")
    world.publish("stale@1.0.1", deprecated="do not use")
    world.publish("last@1.0.1", deprecated="do not use")
    world.publish_all("cargo@1.0.0", "cargo@1.1.0", "poison@1.0.0")
    world.publish("carrier@1.0.1", carets("poison"))
    world.publish("carrier@1.0.2", carets("cargo"))
    for name in ("gap", "ghost", "trade", "stale", "last", "carrier"):
        world.advise(name, "1.0.1")
    world.advise("trade", "1.0.2", introduced="1.0.1")
    world.advise("cargo", introduced="1.1.0")
    world.advise("poison")
    world.advise("nofix")
    result = world.fix()
    assert world.locked() == {
        **dict.fromkeys(["gap", "trade", "stale", "carrier"], "1.0.2"),
        **dict.fromkeys(["ghost", "nofix", "cargo"], "1.0.0"),
        "last": "1.0.1",
    }
    assert reasons(result) == {"ghost": "no_fixed_version", "nofix": "no_fixed_version"}
    assert "lacks the fixed version, 1.0.1" in result.remaining[0].message
    assert (result.exit_code, world.gate_runs) == (1, 1)
    world.assert_npm_agrees()


def test_a_backport_is_preferred_and_nothing_is_downgraded(world):
    world.publish_all("back@1.0.0", "newest@1.0.0", "newest@1.1.0", "half@1.0.0", "major@1.0.0")
    world.project({"back": "~1.0.0", **carets("newest", "half", "major")})
    world.publish_all("back@1.4.0", "back@2.0.0", "half@1.0.1", "major@2.0.0-rc.1", "major@2.0.0")
    world.advise("back", "1.4.0")
    world.advise("newest", introduced="1.1.0")
    world.advise("half", "1.0.1")
    world.advise("half")
    world.advise("major", "2.0.0-rc.1")
    result = world.fix()
    assert world.locked() == {"back": "1.4.0", "newest": "1.1.0", "half": "1.0.1", "major": "2.0.0"}
    ranges = {"back": "~1.4.0", "major": "^2.0.0", **carets("newest", "half")}
    assert world.json("package.json")["dependencies"] == ranges
    assert recipes(result) == {"back": "direct", "half": "lockfile", "major": "major"}
    assert [one.advisory for one in result.fixed] == ["GHSA-0", "GHSA-2", "GHSA-4"]
    assert reasons(result) == {"half": "no_fixed_version", "newest": "no_fixed_version"}


def test_engines_and_the_age_of_releases_are_respected(world):
    world.publish("already@1.0.0", engines={"node": ">=16"})
    names = start(world, "future", "floor", "young", "parent") | carets("already")
    world.project(names, engines={"node": ">=14"})
    world.publish("future@1.0.1", engines={"node": ">=999"})
    world.publish("floor@1.0.1", engines={"node": ">=18"})
    world.publish("already@1.0.1", engines={"node": ">=16"})
    world.publish("young@2.0.0")
    world.publish("young@1.0.1", age_days=1)
    world.publish("child@1.0.0")
    world.publish("child@1.0.1", age_days=1)
    world.publish("parent@1.0.1", carets("child"))
    for name in names:
        world.advise(name, "1.0.1")
    result = world.fix()
    assert reasons(result) == {"future": "engines", "floor": "engines", "young": "too_new"}
    assert (world.locked()["already"], world.locked()["child"]) == ("1.0.1", "1.0.0")
    eager = world.fix(settings=["fix.min_release_age_days=0"], dry_run=True)
    assert reasons(eager)["young"] == "planned"


def test_peers_and_types_move_together_and_an_old_conflict_stops_nothing(world):
    names = start(world, "core", "held", "plain", "host", "needy", "base")
    world.publish("plugin@1.0.0", peerDependencies=carets("core"))
    world.publish("holder@1.0.0", peerDependencies=carets("held"))
    world.publish("misfit@1.0.0", peerDependencies={"host": "^9.0.0"})
    world.publish("host@9.0.0")
    types = start(world, "@types/core")
    names |= carets("plugin", "holder", "misfit")
    world.project(names, None, "--force", devDependencies=types)
    world.publish_all("core@2.0.0", "held@2.0.0", "plain@1.0.1", "@types/core@2.0.0", "base@1.2.0")
    world.publish("plugin@2.0.0", peerDependencies={"core": "^2.0.0"})
    world.publish("needy@1.0.1", peerDependencies={"base": "^1.2.0"})
    for name, fixed in {
        "core": "2.0.0",
        "held": "2.0.0",
        "plain": "1.0.1",
        "needy": "1.0.1",
    }.items():
        world.advise(name, fixed)
    world.repo.commit({".npmrc": "force=true\n"})
    result = world.fix()
    assert reasons(result) == {"held": "peers"}
    assert "holder@1.0.0 needs the peer held@^1.0.0" in result.remaining[0].message
    moved = {name: version for name, version in world.locked().items() if version != "1.0.0"}
    together = dict.fromkeys(["core", "plugin", "@types/core"], "2.0.0")
    assert moved == together | {"plain": "1.0.1", "needy": "1.0.1", "base": "1.2.0"}


def test_a_parent_is_bumped_before_an_override_is_written(world):
    world.publish_all("deep@1.0.0", "stuck@1.0.0", "esm@1.0.0")
    world.publish("middle@1.0.0", {"deep": "1.0.0"})
    world.publish("top@1.0.0", {"middle": "1.0.0"})
    world.publish("abandoned@1.0.0", {"stuck": "1.0.0"})
    world.publish("caller@1.0.0", carets("esm"))
    world.project(carets("top", "abandoned", "caller"))
    world.publish_all("deep@1.1.0", "stuck@1.1.0", "caller@2.0.0")
    world.publish("esm@2.0.0", type="module")
    world.publish("middle@1.1.0", {"deep": "^1.0.0"})
    world.publish("top@1.0.1", {"middle": "1.0.0"})
    world.publish("top@1.1.0", {"middle": "1.1.0"})
    for name in ("deep", "stuck", "esm"):
        world.advise(name, "1.1.0")
    result = world.fix()
    assert recipes(result) == {"deep": "parent", "stuck": "override", "esm": "major"}
    assert world.json("package.json")["overrides"] == {"abandoned": {"stuck": "^1.1.0"}}
    bumped = dict.fromkeys(["top", "middle", "deep", "stuck"], "1.1.0")
    assert world.locked() == bumped | {"abandoned": "1.0.0", "caller": "2.0.0"}
    world.assert_npm_agrees()
    cautious = world.fix(settings=['fix.recipes=["lockfile", "parent"]'], dry_run=True)
    assert reasons(cautious) == {"deep": "planned", "stuck": "out_of_range", "esm": "out_of_range"}


def test_existing_overrides_are_kept_and_extended(world):
    world.publish_all("pinned@1.0.0", "linked@1.0.0", "inner@1.0.0", "other@1.0.0")
    world.publish("outer@1.0.0", {"inner": "1.0.0"})
    world.publish("user@1.0.0", carets("pinned", "linked", "outer", "other"))
    overrides = {"pinned": "1.0.0", "linked": "$linked", "outer": "1.0.0", "other": "1.0.0"}
    world.project({"user": "^1.0.0", "linked": "1.0.0"}, overrides=overrides)
    for name in ("pinned", "linked", "inner"):
        world.publish(f"{name}@1.0.1")
        world.advise(name, "1.0.1")
    world.publish_all("pinned@1.1.0", "other@1.1.0")  # the pins hold these back
    world.publish("outer@1.1.0", {"inner": "1.0.0"})
    assert world.fix().exit_code == 0
    manifest = world.json("package.json")
    changed = {"pinned": "1.0.1", "outer": {".": "1.0.0", "inner": "^1.0.1"}}
    assert (manifest["overrides"], manifest["dependencies"]["linked"]) == (
        overrides | changed,
        "1.0.1",
    )
    world.assert_npm_agrees()


@pytest.mark.parametrize("version", [2, 3])
def test_workspaces_aliases_and_two_copies_survive_the_next_install(world, version):
    world.publish_all("twice@1.0.0", "twice@2.0.0", "real@1.0.0", "stuck@1.0.0")
    world.publish("old@1.0.0", {"twice": "^1.0.0", "stuck": "1.0.0"})
    library = {
        "name": "lib",
        "version": "1.0.0",
        "dependencies": {"old": "^1.0.0", "twice": "1.0.0"},
    }
    files = {"packages/lib/package.json": library, "packages/lib/index.js": WORKS}
    wanted = {"twice": "^2.0.0", "nick": "npm:real@~1.0.0", "lib": "^1.0.0"}
    world.project(wanted, files, f"--lockfile-version={version}", workspaces=["packages/*"])
    world.publish_all("twice@1.0.1", "twice@2.0.1", "real@1.1.0", "stuck@1.1.0")
    world.advise("twice", "1.0.1")
    world.advise("twice", "2.0.1", introduced="2.0.0")
    world.advise("real", "1.1.0")
    world.advise("stuck", "1.1.0")
    result = world.fix()
    assert (len(result.fixed), result.remaining) == (4, ())
    assert world.json("package.json")["dependencies"]["nick"] == "npm:real@~1.1.0"
    assert world.json("packages/lib/package.json")["dependencies"]["twice"] == "1.0.1"
    assert {v for key, v in world.locked().items() if key.endswith("twice")} == {"1.0.1", "2.0.1"}
    world.assert_npm_agrees()


@pytest.mark.parametrize(("version", "private"), [(1, True), (2, False), (3, True)])
def test_the_diff_is_minimal(world, version, private):
    world.publish("elsewhere@1.0.0", os=["aix"], libc=["musl"])
    world.publish("native@1.0.0", optionalDependencies=carets("elsewhere"))
    wanted = {"zed": "~1.0.0", "native": "^1.0.0"}
    world.publish("zed@1.0.0")
    world.project(wanted, None, f"--lockfile-version={version}")
    for path in ("package.json", LOCK):
        text = json.dumps(world.json(path, "HEAD"), indent="\t")
        text = text.replace(world.url, f"{world.url}/private")
        lines = [line for line in text.split("\n") if private or '"resolved"' not in line]
        text = "\r\n".join(lines).replace('"name": "app"', '"name" :  "\\u0061pp"')
        world.repo.commit({path: "\ufeff" + text})
    world.publish_all("zed@1.1.0", "native@1.1.0")
    world.advise("zed", "1.1.0")
    assert world.fix().exit_code == 0
    manifest = world.read("package.json", "HEAD").replace(b"~1.0.0", b"~1.1.0")
    assert world.read("package.json") == manifest
    old, new = (
        world.packuments["zed"]["versions"][v]["dist"]["integrity"] for v in ("1.0.0", "1.1.0")
    )
    before, after = (
        world.read(LOCK, one).decode().split("\n") for one in ("HEAD", "codegenie/fix")
    )
    changed = [(one, other) for one, other in zip(before, after, strict=True) if one != other]
    assert len(changed) == {1: 3, 2: 5, 3: 4}[version], "\n".join(
        difflib.unified_diff(before, after)
    )
    assert all(one.replace(old, new).replace("1.0.0", "1.1.0") == other for one, other in changed)


def test_an_optional_package_stays_optional_in_version_1(world):
    world.publish("helper@1.0.0")
    world.publish("foreign@1.0.0", carets("helper"), os=["aix"])
    world.publish("watcher@1.0.0", optionalDependencies=carets("foreign"))
    world.project(carets("watcher"), None, "--lockfile-version=1")
    world.publish("helper@1.1.0")
    world.publish("foreign@1.0.1", {"helper": "^1.1.0"}, os=["aix"])
    world.advise("foreign", "1.0.1")
    assert world.fix().exit_code == 0
    entries = world.json(LOCK)["dependencies"]
    assert {name: (one["version"], one.get("optional")) for name, one in entries.items()} == {
        "foreign": ("1.0.1", True),
        "helper": ("1.1.0", True),
        "watcher": ("1.0.0", None),
    }


def test_bundled_and_tarball_dependencies_are_never_claimed(world):
    inside = {
        "node_modules/inner/package.json": '{"name": "inner", "version": "1.0.0"}',
        "node_modules/inner/index.js": WORKS,
    }
    world.publish_all("inner@1.0.0", "packed@1.0.0", "grows@1.0.0", "patched@1.0.0")
    world.publish("box@1.0.0", carets("inner"), bundleDependencies=["inner"], files=inside)
    files = {
        "packed.tgz": world.files["/packed/-/packed-1.0.0.tgz"],
        "patches/patched+1.0.0.patch": "",
    }
    world.project({"packed": "file:packed.tgz", **carets("box", "grows", "patched")}, files)
    world.publish_all("inner@1.0.1", "packed@1.0.1", "patched@1.0.1", "safe@1.0.0")
    inside = {
        path.replace("inner", "safe"): text.replace("inner", "safe")
        for path, text in inside.items()
    }
    world.publish("grows@1.0.1", carets("safe"), bundleDependencies=["safe"], files=inside)
    for name in ("inner", "packed", "grows", "patched"):
        world.advise(name, "1.0.1")
    result = world.fix()
    assert [finding.package for finding in result.fixed] == ["grows"]
    assert reasons(result) == {"inner": "bundled", "patched": "patched"}
    assert [one.package for one in result.unscanned] == ["packed"]
    assert world.locked()["grows/safe"] == "1.0.0"
    world.assert_npm_agrees()


def test_a_linked_folder_s_pin_is_raised_and_shared_malware_is_stepped_back_from(world):
    world.publish_all("pinned@1.0.0", "bad@1.0.0", "bad@1.0.1")
    world.publish("user@1.0.0", carets("bad"))
    local = {"name": "local", "version": "1.0.0", "dependencies": {"pinned": "1.0.0"}}
    files = {"local/package.json": local, "local/index.js": WORKS}
    world.project({"local": "file:local", **carets("user", "bad")}, files)
    world.publish("pinned@1.0.1")
    world.advise("pinned", "1.0.1")
    world.advise("bad", introduced="1.0.1", aliases=["MAL-1"])
    assert recipes(world.fix()) == {"pinned": "direct", "bad": "lockfile"}
    assert world.json("local/package.json")["dependencies"] == {"pinned": "1.0.1"}
    assert world.locked() == {"pinned": "1.0.1", "bad": "1.0.0", "user": "1.0.0"}
    world.assert_npm_agrees()
