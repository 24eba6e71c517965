"""`verify` on a workspace that the real Yarn has locked."""

import json

import pytest

from codegenie_yarn.manager import YARN
from codegenie_yarn.release import CLASSIC, NEWEST
from managed import (
    PATCH,
    TOKEN,
    canary,
    check_a_harmless_patch,
    check_a_refusing_registry,
    check_the_lockfile,
    locked_workspace,
    registry_fixture,  # noqa: F401
    verify,
    workspace,
)

VERSIONS = {1: CLASSIC, 3: "3.8.7", 4: NEWEST}
PLUGIN = "module.exports = {name: 'own', factory: () => ({})};\n"


@pytest.fixture(scope="module", params=VERSIONS, ids="yarn{}".format)
def project(request, registry, tmp_path_factory):
    version, folder = VERSIONS[request.param], tmp_path_factory.mktemp("yarn")
    env = {"YARN_IGNORE_PATH": "1"}
    if request.param == 1:
        files = workspace(f"yarn@{version}", "^1.0.0", "yarn run check all")
        files[".yarnrc"] = 'yarn-path "./own-yarn.js"\n'
        package, args = f"yarn@{version}", ["install", "--ignore-scripts"]
    else:
        test = "node -r @acme/tool/extra.js -e 0 && yarn run check"
        files = workspace(f"yarn@{version}", "workspace:*", test)
        root = files["package.json"]
        root["dependenciesMeta"] = {
            "@acme/allowed": {"built": True},
            "@acme/denied": {"built": False},
        }
        root["resolutions"] = {"@acme/tool": "patch:@acme/tool@npm%3A1.0.0#./tool.patch"}
        files |= {"tool.patch": PATCH, "plugin.js": canary(registry) + PLUGIN}
        files[".yarnrc.yml"] = "yarnPath: own-yarn.js\nplugins: [plugin.js]\n"
        if request.param == 3:  # the other one runs as Plug'n'Play
            files[".yarnrc.yml"] += "nodeLinker: node-modules\n"
        scope = {"npmRegistryServer": registry.url, "npmAuthToken": TOKEN}
        own = {"npmScopes": {"acme": scope}, "unsafeHttpWhitelist": ["127.0.0.1"]}
        (registry.home / ".yarnrc.yml").write_text(json.dumps(own))
        package, args = f"@yarnpkg/cli-dist@{version}", ["install", "--mode=update-lockfile"]
        env |= {"YARN_ENABLE_IMMUTABLE_INSTALLS": "false", "YARN_ENABLE_TELEMETRY": "false"}
    files["package.json"]["workspaces"] = ["packages/*"]
    files["own-yarn.js"] = canary(registry)
    run = package, "bin/yarn.js", args, env
    return locked_workspace(folder, files, registry, *run, loads_canary=request.param != 1)


def only(*majors):
    return pytest.mark.parametrize("project", majors, indirect=True, ids="yarn{}".format)


def test_the_lockfile_is_read_with_its_workspace_and_alias(project):
    check_the_lockfile(project, YARN)


def test_a_harmless_patch_passes_with_no_own_yarn_run_and_no_token_kept(project, registry):
    check_a_harmless_patch(project, registry)


@only(1, 4)
def test_a_patch_s_shell_plugin_or_variables_do_not_pass_the_tests(project, registry):
    changes = {
        "packages/lib/index.js": "module.exports = 0;\n",
        ".yarnrc": 'script-shell "/bin/true"\n',
        "plugin.js": "process.exit(0);\n",
        ".pnp.js": "process.exit(0);\n",
        ".pnp.cjs": "process.exit(0);\n",
        ".env.yarn": "NODE_OPTIONS=--require=./plugin.js\n",
    }
    signals = verify(project, registry, changes, "--keep-going")
    assert signals["tests"]["status"] == "failed", signals


@only(1, 4)
def test_a_registry_that_refuses_is_not_the_patch_s_fault(project, registry, tmp_path):
    check_a_refusing_registry(project, registry, tmp_path)
