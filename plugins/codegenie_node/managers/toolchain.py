"""Node and its tools, as a jail sees them."""

import os
import re
import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from codegenie import Completed, Job, Snapshot
from codegenie.ext import Progress, SubprocessJail, cache_key, cached_folder, cores, remove, tail
from codegenie_node.managers import unheeded, watchdog
from codegenie_node.managers.two_nodes import write_switch
from codegenie_node.project import npmrc

_NODES_HELPERS = 4
_SYSTEM_PATH = ("/usr/local/bin", "/usr/bin", "/bin")
_PROXY_VARIABLES = ("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY")
_CERTIFICATE_VARIABLES = ("NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE", "SSL_CERT_DIR", "GIT_SSL_CAINFO")
_TYPE_ERROR = re.compile(r"\bTS\d{4,5}:")
_QUICK_RETRIES = {"fetch-retry-mintimeout": ["1000"], "fetch-retry-maxtimeout": ["5000"]}
# A replayed task has not run, a daemon outlives its step, and turbo drops unlisted variables.
_TASK_RUNNERS = {
    "TURBO_FORCE": "true",
    "TURBO_DAEMON": "false",
    "TURBO_ENV_MODE": "loose",
    "TURBO_TELEMETRY_DISABLED": "1",
    "NX_SKIP_NX_CACHE": "true",
    "NX_DAEMON": "false",
    "NX_NO_CLOUD": "true",
}


class StepFailed(Exception):
    """A step that later ones rest on did not succeed.

    `reason` is a stable word. With `patch_may_be_at_fault` false, the cause lies outside the
    repository, as with a registry that can't be reached.
    """

    def __init__(
        self, reason: str, summary: str, output: str = "", *, patch_may_be_at_fault: bool = True
    ) -> None:
        super().__init__(summary)
        self.reason = reason
        self.summary = summary
        self.output = tail(output)
        self.patch_may_be_at_fault = patch_may_be_at_fault
        self.is_type_error = reason == "install_failed" and bool(_TYPE_ERROR.search(output))
        """An install script, such as `prepare`, ran the compiler and it found errors."""


def how_it_ended(done: Completed) -> str:
    """For a sentence that starts with the program's name."""
    if done.timed_out:
        return f"timed out after {done.duration_s:.0f} s"
    if done.output_exceeded:
        return "printed more than the limit"
    return f"exited with {done.exit_code}"


def thread_flags() -> list[str]:
    """For Node, whose four helper threads hold up npm and tsc on a machine with fewer cores.

    Never for the project's own scripts: in NODE_OPTIONS, this can keep a Worker from starting.
    """
    return [f"--v8-pool-size={max(cores() - 1, 1)}"] if cores() <= _NODES_HELPERS else []


def npm_flags() -> list[str]:
    """For the command line of a Node that runs npm's code. NODE_OPTIONS does not allow them all.

    npm makes many short-lived objects, and a larger heap for those saves a tenth of its time.
    """
    return [*thread_flags(), "--min-semi-space-size=32", "--max-semi-space-size=32"]


class Node(NamedTuple):
    executable: Path
    version: str
    platform: str
    npm_folder: Path
    npm_version: str
    beside: "Node | None" = None
    """This machine's, if this one was downloaded. The npm is then that one's."""
    remark: str = ""
    """For the report, where this machine's Node is not what the project asks for."""

    @property
    def for_tools(self) -> "Node":
        """The one for our own tools, which may not run on an old project's."""
        return self.beside if self.beside and self.beside.major > self.major else self

    @property
    def major(self) -> int:
        return int(self.version.split(".")[0])

    @property
    def prefix(self) -> Path:
        return self.executable.parent.parent


@dataclass(frozen=True, kw_only=True)
class Toolchain:
    manager: tuple[str, ...]
    """The start of the package manager's command line."""
    manager_version: str
    bins: tuple[Path, ...]
    """Folders for the front of PATH."""
    readable: tuple[Path, ...]
    env: Mapping[str, str]
    shell: tuple[str, ...] = ("npm", "exec", "--call")
    """The start of a command line that runs a shell command with the project's programs."""
    remark: str = ""
    """For the report, where this is not quite what the project asks for."""

    @property
    def environment(self) -> dict[str, str]:
        return {**self.env, "PATH": os.pathsep.join([*map(str, self.bins), *_SYSTEM_PATH])}

    @property
    def node(self) -> Path:
        """What `node` on its PATH is."""
        return next(folder / "node" for folder in self.bins if (folder / "node").exists())


@dataclass(kw_only=True)
class Tools:
    """The user's Node, their way to the registries, and tools installed on demand."""

    locate_node: Callable[[], Node]
    manager_connection: Callable[["Tools"], npmrc.Entries]
    """What the project's manager adds to `npm_connection`, from settings files of its own."""
    jail: SubprocessJail
    project: Path
    """The project's folder in the user's checkout."""
    base: Snapshot
    scratch: Path
    log: Path
    cleanup: ExitStack
    progress: Progress
    command_scratch: Path | None = None
    _packages: dict[tuple[str, ...], Path] = field(default_factory=dict, init=False)

    @cached_property
    def node(self) -> Node:
        return self.locate_node()

    @cached_property
    def npm(self) -> Toolchain:
        """The user's own."""
        return self.npm_from(self.node.npm_folder, self.node.npm_version)

    def npm_from(self, folder: Path, version: str, settings: str = "") -> Toolchain:
        """The npm in `folder`. `settings` is the text of its global file."""
        node = self.node
        shims = Path(tempfile.mkdtemp(dir=self.scratch, prefix="bin-"))
        if node.for_tools is node:
            (shims / "node").symlink_to(node.executable)
        else:
            tools = [node.npm_folder, folder, shims / "npm", shims / "npx"]
            programs = {
                "npm_execpath": folder / "bin/npm-cli.js",
                "npm_config_node_gyp": folder / "node_modules/node-gyp/bin/node-gyp.js",
            }
            write_switch(shims, node.executable, node.for_tools.executable, tools, programs)
        for name in ("npm", "npx"):
            (shims / name).symlink_to(folder / f"bin/{name}-cli.js")
        (shims / "npmrc").write_text(settings)
        # Never the whole prefix: its etc/npmrc may hold a token.
        own = node.beside or node
        parts = [own.prefix / part for part in ("bin", "lib", "include")]
        parts += [node.prefix, self._newer_node] if node.beside else []
        env = {
            "CI": "true",
            "NO_COLOR": "1",
            "npm_config_globalconfig": str(shims / "npmrc"),
            "npm_config_update_notifier": "false",
            "npm_config_audit": "false",
            "npm_config_fund": "false",
            **_TASK_RUNNERS,
        }
        if (node.prefix / "include/node/node.h").exists():
            env["npm_config_nodedir"] = str(node.prefix)  # node-gyp would download the headers
        files = dict.fromkeys((own.executable, node.npm_folder, folder))
        return Toolchain(
            manager=("npm",),
            manager_version=version,
            bins=(shims,),
            readable=(shims, *files, *filter(Path.is_dir, parts)),
            env=env,
        )

    def path_for_tools(self, toolchain: Toolchain) -> str:
        """Its PATH, for a command that runs none of the project's code."""
        path = toolchain.environment["PATH"]
        if self.node.for_tools is self.node:
            return path
        return f"{self._newer_node}{os.pathsep}{path}"

    @cached_property
    def _newer_node(self) -> Path:
        shims = Path(tempfile.mkdtemp(dir=self.scratch, prefix="bin-"))
        (shims / "node").symlink_to(self.node.for_tools.executable)
        return shims

    @cached_property
    def own_settings(self) -> npmrc.Entries:
        return npmrc.users_own((self.node.beside or self.node).prefix)

    @cached_property
    def npm_connection(self) -> npmrc.Entries:
        return _QUICK_RETRIES | npmrc.connection(self.own_settings, self.base, self.project)

    @cached_property
    def trusted(self) -> npmrc.Entries:
        return self.npm_connection | npmrc.checked(self.manager_connection(self))

    @cached_property
    def connection(self) -> npmrc.Entries:
        return self.trusted | unheeded.blocked(self.base, self.project, self.trusted, self.scratch)

    def online(
        self,
        argv: Sequence[str],
        root: Path,
        *,
        cwd: Path | None = None,
        toolchain: Toolchain | None = None,
        env: Mapping[str, str] | None = None,
        home_files: Mapping[str, bytes] | None = None,
        writable: Sequence[Path] = (),
        secrets: Sequence[str] = (),
        timeout_s: float = 900,
    ) -> Completed:
        """Run a package manager with the network and the user's credentials, in `~/.npmrc`.

        `root` must hold no code that the command would run. `home_files` take the place of that
        `.npmrc`, in a home folder that is gone afterwards. Raises StepFailed if it had to give up
        on a registry.
        """
        toolchain = toolchain or self.npm
        home = Path(tempfile.mkdtemp(dir=self.scratch, prefix="home-"))
        names = (*_PROXY_VARIABLES, *map(str.lower, _PROXY_VARIABLES), *_CERTIFICATE_VARIABLES)
        inherited = {name: os.environ[name] for name in names if name in os.environ}
        certificates = [inherited.get(name, "") for name in _CERTIFICATE_VARIABLES]
        certificates += [v[0] for k, v in self.connection.items() if k.endswith("file")]
        downloads = self._npm_cache(home)
        own = {
            "HOME": str(home),
            "PATH": self.path_for_tools(toolchain),
            "npm_config_cache": str(downloads),
            "npm_config_logs_max": "0",
            "npm_config_ignore_scripts": "true",
            **watchdog.environment(self.connection),
        }
        files = [watchdog.SCRIPT, *(Path(path) for path in certificates if os.path.exists(path))]
        job = Job(
            argv=argv,
            root=root,
            cwd=cwd,
            env={**toolchain.environment, **inherited, **own, **(env or {})},
            readable=[*toolchain.readable, *files],
            writable=[home, downloads, *writable],
            network=True,
            timeout_s=timeout_s,
            log=self.log,
            secrets=[*npmrc.secrets(self.connection), *secrets],
        )
        home_files = home_files or npmrc.as_file(npmrc.with_hosts(self.connection))
        try:
            for name, content in home_files.items():
                (home / name).write_bytes(content)
            done = self.jail.run(job)
        finally:
            remove(home)
        if complaint := watchdog.complaint(done, self.connection):
            raise StepFailed("registry_unreachable", *complaint, patch_may_be_at_fault=False)
        return done

    def package(self, *specs: str) -> Path:
        """A read-only folder whose `node_modules` holds each `name@version`, scripts not run."""

        def fill(folder: Path) -> None:
            self.progress(f"Downloading {' and '.join(specs)}")
            (folder / "package.json").write_text("{}")
            home = npmrc.as_file(npmrc.with_hosts(self.trusted))  # a tool's name is no secret
            argv = ["npm", "install", "--ignore-scripts", "--", *specs]
            done = self.online(argv, folder, home_files=home)
            if not done.ok:
                summary = f"{' and '.join(specs)} could not be downloaded"
                raise StepFailed("no_tool", summary, done.output, patch_may_be_at_fault=False)

        if specs not in self._packages:
            key = cache_key(specs, self.node.platform, self.node.for_tools.major, self.registries)
            self._packages[specs] = self.cleanup.enter_context(cached_folder("tools", key, fill))
        return self._packages[specs]

    @property
    def registries(self) -> npmrc.Entries:
        """The settings that say where packages may come from."""
        entries = self.connection.items()
        return {k: v for k, v in entries if k.endswith("registry") or k.startswith("allow-")}

    def _npm_cache(self, fallback: Path) -> Path:
        """The user's own. npm checks what it takes from there against the lockfile's hashes."""
        folder = Path(self.own_settings.get("cache", ["~/.npm"])[0]).expanduser().resolve()
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError:
            return fallback
        return folder if os.access(folder, os.W_OK) else fallback
