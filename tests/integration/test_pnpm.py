"""`verify` on a workspace that the real pnpm has locked."""

import json

import pytest

from codegenie_pnpm.manager import PNPM
from codegenie_pnpm.release import PINNED
from managed import (
    PATCH,
    canary,
    check_a_harmless_patch,
    check_a_refusing_registry,
    check_the_lockfile,
    locked_repo,
    locked_workspace,
    registry_fixture,  # noqa: F401
    verify,
    workspace,
)

SETTINGS = "packages: ['packages/*']\n"


@pytest.fixture(scope="module", params=[7, 8, 10, 12], ids="pnpm{}".format)
def project(request, registry, tmp_path_factory):
    release = f"pnpm@{PINNED[request.param]}"
    test = "test -f node_modules/@acme/tool/extra.js && pnpm run check"
    files = workspace(release, "workspace:*", test) | {"tool.patch": PATCH}
    patched = {"patchedDependencies": {"@acme/tool@1.0.0": "tool.patch"}}
    if request.param < 11:
        files["package.json"]["pnpm"] = patched | {"onlyBuiltDependencies": ["@acme/allowed"]}
        files["pnpm-workspace.yaml"] = SETTINGS
    else:
        builds = {"allowBuilds": {"@acme/allowed": True, "@acme/denied": False}}
        more = (f"{key}: {json.dumps(value)}\n" for key, value in (patched | builds).items())
        files["pnpm-workspace.yaml"] = SETTINGS + "".join(more)
    files[".pnpmfile.cjs"] = canary(registry) + "module.exports = {hooks: {readPackage: (p) => p}};"
    script = "bin/pnpm.cjs" if request.param < 11 else "bin/pnpm.mjs"
    folder, args = tmp_path_factory.mktemp("pnpm"), ["install", "--lockfile-only"]
    env = {"pnpm_config_pm_on_fail": "ignore"}
    return locked_workspace(folder, files, registry, release, script, args, env)


def only(*majors):
    return pytest.mark.parametrize("project", majors, indirect=True, ids="pnpm{}".format)


def test_the_lockfile_is_read_with_its_workspace_and_alias(project):
    check_the_lockfile(project, PNPM)


def test_a_harmless_patch_passes_with_no_hook_run_and_no_token_kept(project, registry):
    check_a_harmless_patch(project, registry)


@only(10, 12)
def test_a_patch_s_settings_neither_redirect_the_download_nor_pass_the_tests(project, registry):
    settings = (project.path / "pnpm-workspace.yaml").read_text()
    settings += f"scriptShell: /bin/true\nregistries: {{'@acme': '{registry.url}/canary/'}}\n"
    changes = {"pnpm-workspace.yaml": settings, "packages/lib/index.js": "module.exports = 0;\n"}
    signals = verify(project, registry, changes, "--keep-going")
    assert signals["tests"]["status"] == "failed", signals
    assert not any("canary" in path for path in registry.requests)


@only(10)
def test_a_registry_that_refuses_is_not_the_patch_s_fault(project, registry, tmp_path):
    check_a_refusing_registry(project, registry, tmp_path)


@pytest.mark.parametrize("major", [8, 12], ids="pnpm{}".format)
def test_bins_work_as_they_do_by_hand(major, registry, tmp_path):
    """esbuild's script replaces its bin by a binary, and only a bin's NODE_PATH leads to `ms`."""
    release = f"pnpm@{PINNED[major]}"
    manifest = {
        "packageManager": release,
        "scripts": {"build": "esbuild --version", "test": "tape test.js"},
        "devDependencies": {"esbuild": "0.21.5", "debug": "4.3.4", "tape": "1.0.0"},
    }
    files = {"package.json": manifest, "test.js": "require('ms');\n"}
    files["pnpm-workspace.yaml"] = "packages: ['.']\nallowBuilds: {esbuild: true}\n"
    script, args = f"bin/pnpm.{'cjs' if major < 11 else 'mjs'}", ["install", "--lockfile-only"]
    env = {"pnpm_config_pm_on_fail": "ignore"}
    repo = locked_repo(tmp_path, files, registry, release, script, args, env)
    signals = verify(repo, registry, {"README.md": "Words.\n"})
    assert [signals[kind]["status"] for kind in ("build", "tests")] == ["passed"] * 2, signals
