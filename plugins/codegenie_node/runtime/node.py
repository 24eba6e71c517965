"""Which Node runs the project. It is the user's, behind whatever version manager, if that fits."""

import json
import os
import shutil
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from codegenie import CodegenieError, Snapshot
from codegenie.ext import (
    BinaryNotFound,
    Diagnosis,
    Doctor,
    RunContext,
    providers,
    run,
    select_jail,
    tail,
)
from codegenie_node.managers.protocol import manager_of
from codegenie_node.managers.toolchain import Node, Tools
from codegenie_node.project import npmrc
from codegenie_node.project.manifest import MANIFEST
from codegenie_node.project.semver import satisfies
from codegenie_node.runtime.wanted_node import NoSuchNode, wanted_node
from codegenie_node.settings import NodeSettings

_ASK = "JSON.stringify([process.execPath, process.versions.node, process.platform, process.arch])"
# The first can run the project's code, and the second makes Node start three times slower.
_LEFT_OUT = ("NODE_OPTIONS", "NODE_EXTRA_CA_CERTS")
_REMEDY = "Install Node.js 18 or later with its npm, and put it on PATH (with nvm: `nvm use`)."
_OLDEST_NODE = 18
_OLDEST_NPM = 8


class Runtime(ABC):
    """A place to get Node from. A plugin lists an instance in `provides`."""

    @abstractmethod
    def locate(self, context: RunContext) -> Node | None:
        """The Node to run both sides with, chosen from the base. None leaves it to the next."""


class ThisMachineOrDownload(Runtime):
    def locate(self, context: RunContext) -> Node:
        if isinstance(found := context.shared(_fitting_node), NoSuchNode):
            raise found
        return found


def _fitting_node(context: RunContext) -> Node | NoSuchNode:
    """The error is a value, so that a download that fails is tried only once a run."""
    own, wanted = find_node(context.project), context.settings[NodeSettings].version
    if wanted is None or satisfies(own.version.partition("-")[0], wanted):
        return own
    try:
        return wanted_node(context, wanted, own)
    except NoSuchNode as error:
        return error


def tools_of(context: RunContext) -> Tools:
    """Ask for it as `context.shared(tools_of)`. Node is looked for when it is first needed."""
    runtimes = [*providers(Runtime), ThisMachineOrDownload()]
    return Tools(
        locate_node=lambda: next(filter(None, (runtime.locate(context) for runtime in runtimes))),
        manager_connection=_manager_connection,
        jail=context.jail,
        project=context.project,
        base=context.base,
        scratch=context.scratch,
        log=context.logs / "download.log",
        progress=context.progress,
        cleanup=context.cleanup,
        command_scratch=context.command_scratch,
    )


@contextmanager
def users_tools(snapshot: Snapshot) -> Iterator[Tools]:
    """For reading a snapshot outside a run. It may be a patch, so its settings do not count."""
    with tempfile.TemporaryDirectory() as folder, ExitStack() as cleanup:
        scratch = Path(folder).resolve()
        tools = Tools(
            locate_node=lambda: find_node(scratch),
            manager_connection=lambda _: {},
            jail=select_jail(),
            project=scratch,
            base=snapshot,
            scratch=scratch,
            log=scratch / "download.log",
            progress=lambda _: None,
            cleanup=cleanup,
        )
        tools.npm_connection = npmrc.connection_in(tools.own_settings)
        yield tools


def _manager_connection(tools: Tools) -> npmrc.Entries:
    return manager_of(tools.base).connection(tools) if MANIFEST in tools.base else {}


def find_node(project: Path) -> Node:
    """The Node that runs in `project`. Shims such as Volta's choose by folder."""
    env = {name: value for name, value in os.environ.items() if name not in _LEFT_OUT}
    try:
        done = run(["node", "-p", _ASK], cwd=project, env=env, timeout_s=120)
        executable, version, system, machine = json.loads(done.stdout.splitlines()[-1])
    except BinaryNotFound:
        raise CodegenieError("Node.js is not on PATH.", _REMEDY) from None
    except (ValueError, IndexError):
        raise CodegenieError(f"`node` does not run:\n{tail(done.output, 5)}", _REMEDY) from None
    real = Path(executable).resolve()
    on_path = Path(shutil.which("npm") or "/").resolve().parent.parent
    for folder in (on_path, real.parent.parent / "lib/node_modules/npm"):
        if (folder / "bin/npm-cli.js").is_file():
            npm_version = json.loads((folder / "package.json").read_bytes())["version"]
            return Node(real, version, f"{system}-{machine}", folder, npm_version)
    raise CodegenieError(f"There is no npm beside {real}.", _REMEDY)


class NodeDoctor(Doctor):
    def diagnose(self) -> Iterator[Diagnosis]:
        try:
            node = find_node(Path.cwd())
        except CodegenieError as error:
            yield Diagnosis.of("node", error)
            return
        npm_major = int(node.npm_version.split(".")[0])
        for name, summary, major, oldest in (
            ("node", f"{node.version} at {node.executable}", node.major, _OLDEST_NODE),
            ("npm", node.npm_version, npm_major, _OLDEST_NPM),
        ):
            remedy = f"Install {name} {oldest} or later." if major < oldest else ""
            yield Diagnosis(name, not remedy, summary, remedy)
