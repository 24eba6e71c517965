"""What is particular to npm 10 to 12, with those releases and a registry on loopback."""

import socket
import subprocess

import pytest

from codegenie import CodegenieError
from codegenie_npm.versions import NPM_10, NPM_11, NPM_12
from projects import gate, signal
from support import Repo
from upgrades import new_world, reasons

BUILDS = {"scripts": {"postinstall": "echo > built"}}
PATCH = """\
--- a/index.js
+++ b/index.js
@@ -1 +1 @@
-throw new Error('not patched');
+module.exports = () => {};
"""


@pytest.fixture
def world(tmp_path):
    with new_world(tmp_path, scope="@w") as world:
        yield world


@pytest.fixture
def canary():
    """It accepts connections, and never answers."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        yield server


def address(server):
    return f"http://127.0.0.1:{server.getsockname()[1]}"


def add_setting(world, line):
    with (world.folder / ".npmrc").open("a") as file:
        file.write(f"{line}\n")


def install(world):
    return signal(gate(world.repo, only=["install"]), "install")


def serve_from_git(world, files):
    """The dependencies and the lockfile of a project that needs a repository with these files."""
    source = Repo(world.folder / "source")
    source.commit(files)
    source.git("update-server-info")
    store = source.path / ".git"
    served = (path for path in store.rglob("*") if path.is_file())
    world.files |= {f"/dep.git/{p.relative_to(store)}": p.read_bytes() for p in served}
    refs = world.files["/dep.git/info/refs"]
    world.files["/dep.git/info/refs?service=git-upload-pack"] = refs
    url = f"git+{world.url}/dep.git#{refs[:40].decode()}"
    packages = {
        "": {"dependencies": {"dep": url}},
        "node_modules/dep": {"version": "1.0.0", "resolved": url},
    }
    return {"dep": url}, {"package-lock.json": {"lockfileVersion": 3, "packages": packages}}


@pytest.mark.parametrize("version", [NPM_10, NPM_11])
def test_a_git_dependency_runs_nothing_while_it_is_fetched(world, canary, version):
    call = f"node -e \"fetch('{address(canary)}'); setTimeout(process.exit, 300)\""
    manifest = {"name": "dep", "version": "1.0.0", "scripts": {"prepare": call}}
    files = {
        "package.json": manifest | {"devDependencies": {"ms": "*"}},
        ".npmrc": f"registry={address(canary)}\nfetch-timeout=300\nfetch-retries=0\n",
    }
    world.write(*serve_from_git(world, files), packageManager=f"npm@{version}")
    world.repo.commit()
    assert install(world).summary == f"frozen install with npm {version}"
    with pytest.raises(BlockingIOError):
        canary.accept()


def test_only_the_base_and_the_user_can_allow_git_dependencies(world):
    source = {"package.json": {"name": "dep", "version": "1.0.0"}}
    world.write(*serve_from_git(world, source), packageManager=f"npm@{NPM_12}")
    world.repo.commit({".npmrc": "allow-git=root\n"})
    assert install(world).status == "passed"
    world.repo.commit({".npmrc": ""})
    world.repo.write({".npmrc": "allow-git=root\n"})
    assert "EALLOWGIT" in install(world).remedy


def test_npm_12_runs_only_the_scripts_that_are_allowed(world):
    for name in ("allowed", "other"):
        world.publish(f"@w/{name}@1.0.0", **BUILDS)
    needs = {"@w/allowed": "1.0.0", "@w/other": "1.0.0"}
    check = "test -f node_modules/@w/allowed/built -a ! -f node_modules/@w/other/built"
    fields = {"packageManager": f"npm@{NPM_12}", "scripts": {"prepare": check}}
    world.project(needs, None, "--ignore-scripts", **fields)
    add_setting(world, "allow-scripts=@w/allowed")
    passed = install(world)
    assert (passed.status, passed.details["manager"]) == ("passed", f"npm {NPM_12}")

    fields["allowScripts"] = {"@w/allowed": True, "@w/other": False}
    world.write(needs, **fields)
    world.repo.commit({".npmrc": "strict-allow-scripts=true\n"})
    world.write(needs, **fields | {"allowScripts": {"@w/allowed": True}})
    assert "ESTRICTALLOWSCRIPTS" in install(world).findings[0].message


def test_a_linked_folder_is_prepared_offline(world):
    local = {"name": "local", "version": "1.0.0", "scripts": {"prepare": "echo > built"}}
    world.project(
        {"local": "file:local"},
        {"local/package.json": local, "local/.gitignore": "built\n"},
        "--ignore-scripts",
        scripts={"prepare": "test -f local/built"},
    )
    assert install(world).status == "passed"


def test_a_patched_package_stays_and_the_rest_is_fixed(world):
    world.publish("@w/patched@1.0.0", code="throw new Error('not patched');\n")
    world.publish("@w/plain@1.0.0")
    world.write(
        {"@w/patched": "^1.0.0", "@w/plain": "^1.0.0"},
        {"fixes/mine.diff": PATCH, ".npm-extension.cjs": "exports.transformManifest = (m) => m;"},
        patchedDependencies={"@w/patched": "fixes/mine.diff"},
    )
    npm_12 = ["npm", "exec", "--yes", f"--package=npm@{NPM_12}", "--", "npm"]
    subprocess.run([*npm_12, "install"], cwd=world.repo.path, check=True, capture_output=True)
    world.repo.commit()
    for name in ("@w/patched", "@w/plain"):
        world.publish(f"{name}@1.0.1")
        world.advise(name, "1.0.1")
    assert reasons(world.fix()) == {"@w/patched": "patched"}
    assert world.locked() == {"@w/patched": "1.0.0", "@w/plain": "1.0.1"}
    assert world.json("package-lock.json")["lockfileVersion"] == 4


@pytest.mark.parametrize("form", [1, 3])
def test_a_pin_in_a_linked_folder_is_raised(world, form):
    world.publish_all("@w/a@1.0.0", "@w/a@1.0.1", "@w/a@2.0.0")
    local = {"name": "local", "version": "1.0.0", "dependencies": {"@w/a": "1.0.0"}}
    files = {"libs/local/package.json": local, "libs/local/index.js": "module.exports = () => {};"}
    world.project(
        {"local": "file:libs/local", "@w/a": "2.0.0"}, files, f"--lockfile-version={form}"
    )
    world.advise("@w/a", "1.0.1")
    assert reasons(world.fix()) == {}
    assert world.json("libs/local/package.json")["dependencies"] == {"@w/a": "1.0.1"}
    world.assert_npm_agrees(f"--lockfile-version={form}")


def test_an_npm_that_is_too_old_is_replaced_and_the_signal_says_so(world):
    world.project({}, packageManager="npm@6.14.18")
    assert install(world).summary.endswith("in place of npm 6.14.18, which is too old")


def vulnerable_project(world):
    world.publish_all("@w/a@1.0.0", "@w/a@1.0.1")
    world.project({"@w/a": "1.0.0"}, None, "--omit-lockfile-registry-resolved")
    world.advise("@w/a", "1.0.1")
    add_setting(world, f"cache={world.folder / 'empty'}")


def test_a_registry_that_never_answers_is_given_up_and_named(world, canary):
    vulnerable_project(world)
    with_password = address(canary).replace("//", "//me:s3cret@")
    add_setting(world, f"@w:registry={with_password}/\nfetch-timeout=1000")
    said = f"the registry {address(canary)} sent nothing for 1 s"
    assert install(world).summary == said
    with pytest.raises(CodegenieError, match=said):
        world.fix()


def test_a_scope_whose_registry_is_unset_goes_to_no_other(world, canary):
    vulnerable_project(world)
    (world.folder / ".npmrc").write_text(f"registry={address(canary)}/\nfetch-timeout=1000\n")
    world.repo.commit({".npmrc": "@w:registry=${NO_SUCH_VARIABLE}\n"})
    with pytest.raises(CodegenieError, match="@w:registry names no registry"):
        world.fix()
    with pytest.raises(BlockingIOError):
        canary.accept()
