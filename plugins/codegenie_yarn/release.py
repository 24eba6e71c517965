"""The release of Yarn that installs a project."""

from dataclasses import replace

from codegenie import Snapshot
from codegenie_node import ext
from codegenie_yarn.layout import LOADERS, layout_of
from codegenie_yarn.version import CLASSIC, NEWEST, choose_version, is_classic

__all__ = ["CLASSIC", "NEWEST", "release", "toolchain"]

_SCRIPTS = {"yarn": "bin/yarn.js", "yarnpkg": "bin/yarn.js"}
_ONLY_AS_YARN = "2.4.3"
"""The one release of Berry that was published under the name of Yarn 1."""


def toolchain(snapshot: Snapshot, tools: ext.Tools) -> ext.Toolchain:
    version = choose_version(snapshot)
    plain = release(tools, version)
    if is_classic(version) or not (layout := layout_of(snapshot, version)).pnp:
        return plain
    env = {**plain.env, "YARN_NODE_LINKER": "pnp", "YARN_ENABLE_GLOBAL_CACHE": "false"}
    return ext.MappedToolchain(
        **vars(replace(plain, env=env, shell=(*plain.manager, "exec", "sh", "-c"))),
        folders=(layout.cache, layout.unplugged),
        loaders=LOADERS,
        plain=plain,
    )


def release(tools: ext.Tools, version: str) -> ext.Toolchain:
    """Set to install into `node_modules`."""
    env = {"YARN_IGNORE_PATH": "1"}
    if is_classic(version):
        env |= {"YARN_DISABLE_SELF_UPDATE_CHECK": "true", "YARN_PLUGNPLAY_OVERRIDE": "0"}
        if (tools.node.prefix / "etc/npmrc").exists():
            env["PREFIX"] = "/nonexistent"  # Yarn stops at a file that it sees and may not read
    else:
        env |= {
            "YARN_NODE_LINKER": "node-modules",
            "YARN_ENABLE_NETWORK": "false",
            "YARN_ENABLE_TELEMETRY": "false",
            "YARN_ENABLE_COLORS": "false",
        }
    package = "yarn" if is_classic(version) or version == _ONLY_AS_YARN else "@yarnpkg/cli-dist"
    try:
        return ext.release_toolchain(tools, package, version, _SCRIPTS, env)
    except ext.StepFailed:
        if tools.connection.get("registry") == tools.npm_connection.get("registry"):
            raise
    # A registry that only Yarn's settings name need not have Yarn, whose name is no secret.
    as_npm = replace(tools, manager_connection=lambda _: {})
    return ext.release_toolchain(as_npm, package, version, _SCRIPTS, env)
