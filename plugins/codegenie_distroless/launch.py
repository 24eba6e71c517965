"""From a command that needs a shell or a package manager to the arguments of `node`."""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from codegenie.ext import one_line
from codegenie_distroless import package as packages
from codegenie_distroless.dockerfile import exec_form
from codegenie_distroless.images import IMAGE_ENTRY, replaces_entry
from codegenie_distroless.stages import Dockerfile, Refusal, resolve
from codegenie_node.ext import shell

MANAGERS = ("npm", "yarn", "pnpm")
_MAX_HOPS = 20
_SHELLS = ("sh", "bash", "ash", "dash")
_INITS = ("tini", "tini-static", "dumb-init")
_QUIET = ("-s", "--silent", "-q", "--quiet")
_NEED_A_SHELL = (
    *("concurrently", "forever", "lerna", "nest", "nodemon", "npm-run-all", "nx", "pm2"),
    *("pm2-runtime", "react-scripts", "run-p", "run-s", "supervisor", "turbo"),
)


@dataclass(frozen=True)
class Launch:
    workdir: str
    arguments: tuple[str, ...] = ()
    env: dict[str, str] = field(default_factory=dict)
    through: tuple[str, ...] = ()
    """The programs and scripts that no longer stand before `node`."""
    fixed: int = 0
    """How many of the arguments belong to the ENTRYPOINT."""


def argv(text: str) -> list[str]:
    """What Docker executes for a CMD or an ENTRYPOINT."""
    listed = exec_form(text)
    return ["/bin/sh", "-c", text] if listed is None else listed


@dataclass(frozen=True)
class Unwrapper:
    """Peels off one wrapper at a time. `rule` and `line` are for its refusals."""

    dockerfile: Dockerfile
    rule: str
    line: int

    def unwrap(self, words: Sequence[str]) -> Launch:
        launch, rest = Launch(self.dockerfile.final.workdir), list(words)
        for _ in range(_MAX_HOPS):
            while rest and (assignment := shell.ASSIGNMENT.fullmatch(rest[0])):
                launch = replace(launch, env=launch.env | {assignment[1]: assignment[2]})
                rest = rest[1:]
            if not rest:
                raise self._refusal("The command runs no program.")
            if posixpath.basename(rest[0]) not in ("node", "nodejs"):
                launch, rest = self._peel(launch, rest[0], rest[1:])
            elif rest[1:] and re.match(r"--run(=|$)", rest[1]):  # node hands the script to a shell
                script = [*rest[1].split("=", 1)[1:], *rest[2:]]
                launch, rest = self._package_script(launch, "node --run", ["run", *script])
            else:
                return replace(launch, arguments=tuple(rest[1:]))
        raise self._refusal(f"The command does not reach node within {_MAX_HOPS} scripts.")

    def _peel(self, launch: Launch, program: str, rest: list[str]) -> tuple[Launch, list[str]]:
        name = posixpath.basename(program)
        options = bool(rest) and rest[0].startswith("-")
        if name in ("exec", "env", "cross-env", "npx") and not options:
            return launch, rest
        if name in _INITS:
            while rest and rest[0].startswith("-"):
                rest = rest[1:]
            return _through(launch, name), rest
        if name in _SHELLS and len(rest) > 1 and re.fullmatch(r"-[eux]*c", rest[0]):
            return self._script(launch, rest[1], rest[3:], "The command")
        if name in _SHELLS and rest and not options:
            return self._file(launch, rest[0], rest[1:], by_shell=True)
        if name in MANAGERS:
            return self._package_script(_through(launch, name), name, rest)
        if name == "nodemon" and packages.nodemon_runs_node(self.dockerfile, launch.workdir, rest):
            return _through(launch, name), ["node", *rest]
        if "/" not in program or "node_modules/.bin/" in program:
            binary = packages.program_file(self.dockerfile, launch.workdir, name)
            if name in _NEED_A_SHELL or (binary and {"node", "npx", *MANAGERS} & {*rest}):
                raise self._refusal(f"{name} starts other programs. Start the service with node.")
            if binary:
                return launch, ["node", binary, *rest]
        elif "node_modules/" in program:
            return launch, ["node", program, *rest]
        return self._file(launch, program, rest)

    def _script(
        self, launch: Launch, script: str, given: list[str], what: str
    ) -> tuple[Launch, list[str]]:
        """A shell script that only sets things up, and then runs one program."""
        *before, last = shell.commands(script) or [shell.Command(())]
        for command in before:
            launch = self._prepare(launch, command, what)
        words = list(last.words)
        if words[-1:] == ["$@"] and not re.search(r"[$`*]", " ".join(words[:-1])):
            last, words = replace(last, expands=False), [*words[:-1], *given]
        if last.expands or last.writes or last.operators[0] not in ("\n", ";"):
            raise self._refusal(
                f"{what} needs a shell for `{_shown(last)}`. Have the service read its own "
                "variables (process.env) and write to standard output."
            )
        return launch, words

    def _prepare(self, launch: Launch, command: shell.Command, what: str) -> Launch:
        first, *rest = command.words or [""]
        if not command.expands and not command.writes and command.operators[0] in ("&&", ";", "\n"):
            if first in ("set", "echo") and "--" not in rest:
                return launch
            if first == "cd" and len(rest) == 1:
                return replace(launch, workdir=resolve(launch.workdir, rest[0]))
            pairs = [match for match in map(shell.ASSIGNMENT.fullmatch, rest) if match]
            if first == "export" and len(pairs) == len(rest):
                return replace(launch, env=launch.env | {pair[1]: pair[2] for pair in pairs})
        raise self._refusal(
            f"{what} runs `{_shown(command)}` as well as the service, which takes a shell. "
            "Move that step into the build, the service or a job of its own."
        )

    def _package_script(
        self, launch: Launch, manager: str, rest: list[str]
    ) -> tuple[Launch, list[str]]:
        cut = rest.index("--") if "--" in rest else len(rest)
        words = [word for word in rest[:cut] if word not in _QUIET]
        name, *extra = (words[1:] if words[:1] in (["run"], ["run-script"]) else words) or ["-"]
        if name.startswith("-") or (manager == "npm" and any(w.startswith("-") for w in extra)):
            raise self._refusal(f"`{manager} {' '.join(rest)}` is more than a script's name.")
        package = packages.package_at(self.dockerfile, launch.workdir)
        if package is None:
            raise self._refusal(
                f"No COPY puts a package.json of this project in {launch.workdir}, so the "
                f"{name} script is unknown. Start node itself, or check that REPO is the "
                "build's context."
            )
        scripts, launch = package.manifest.scripts, replace(launch, workdir=package.folder)
        if manager == "yarn" and packages.is_plug_and_play(self.dockerfile, package):
            raise self._refusal(
                "Yarn's Plug'n'Play finds packages only when yarn starts node. "
                "Set `nodeLinker: node-modules` in .yarnrc.yml."
            )
        npmrc = self.dockerfile.source_of(resolve(package.folder, ".npmrc"))
        if npmrc and re.search(r"(?m)^\s*node-options\b", self.dockerfile.snapshot.text(npmrc)):
            raise self._refusal(
                f"The node-options of {npmrc} would be lost. Move them to ENV NODE_OPTIONS."
            )
        for hook in (f"pre{name}", f"post{name}"):
            if scripts.get(hook) and manager in MANAGERS:
                raise self._refusal(
                    f"{manager} also runs the {hook} script (`{one_line(scripts[hook], 80)}`). "
                    "Move that step into the build, the service or a job of its own."
                )
        if name not in scripts:
            if name == "start" and self.dockerfile.source_of(resolve(package.folder, "server.js")):
                return launch, ["node", "server.js", *extra, *rest[cut + 1 :]]
            raise self._refusal(f"{package.manifest.path} has no script called {name}.")
        launch, words = self._script(launch, scripts[name], [], f"The {name} script")
        return launch, [*words, *extra, *rest[cut + 1 :]]

    def _file(
        self, launch: Launch, program: str, rest: list[str], by_shell: bool = False
    ) -> tuple[Launch, list[str]]:
        search = self.dockerfile.final.variables.get("PATH", "").split(":")
        folders = [launch.workdir] if "/" in program or by_shell else [*search, "/usr/local/bin"]
        for path in (resolve(folder, program) for folder in [*folders, "/usr/bin"] if folder):
            if source := self.dockerfile.source_of(path):
                text = self.dockerfile.snapshot.text(source)
                if by_shell or re.match(r"#!.*\b(ba|a|da)?sh\b", text):
                    return self._script(_through(launch, source), text, rest, source)
                if re.match(r"#!.*\bnode[ \t]*\n", text):
                    return launch, ["node", path, *rest]
        stock = program in (IMAGE_ENTRY, posixpath.basename(IMAGE_ENTRY))
        if stock and not replaces_entry(self.dockerfile):
            return launch, rest
        if program.endswith((".js", ".mjs", ".cjs")):
            return launch, ["node", program, *rest]
        raise self._refusal(
            f"`{one_line(program, 80)}` is not node, a script of this project or a program that "
            "its lockfile names, so it can't be started without a shell. Start node itself."
        )

    def _refusal(self, message: str) -> Refusal:
        return Refusal(self.rule, self.line, message)


def _through(launch: Launch, name: str) -> Launch:
    return replace(launch, through=(*launch.through, name))


def _shown(command: shell.Command) -> str:
    return one_line(" ".join(command.words), 80)


def service_launch(dockerfile: Dockerfile) -> Launch:
    """How the image starts."""
    final = dockerfile.final
    entry, command = final.last("ENTRYPOINT"), final.last("CMD")
    if entry and command and _resets(dockerfile, entry.instruction.line, command.instruction.line):
        command = None
    fixed = argv(entry.instruction.text) if entry else []
    given = argv(command.instruction.text) if command else []
    step = entry if fixed and posixpath.basename(fixed[0]) not in _INITS else command or entry
    if step is None:
        raise Refusal(
            "start-command",
            final.start.line,
            "The last stage has no CMD or ENTRYPOINT, so what it runs is unknown. Add one.",
        )
    if not entry and replaces_entry(dockerfile):
        fixed = [IMAGE_ENTRY]
    unwrapper = Unwrapper(dockerfile, "start-command", step.instruction.line)
    launch = unwrapper.unwrap([*fixed, *given])
    if not launch.arguments:
        raise Refusal("start-command", unwrapper.line, "The command gives node nothing to run.")
    try:
        own = unwrapper.unwrap(fixed).arguments
    except Refusal:  # a wrapper, which is nothing without the CMD
        own = ()
    return replace(launch, fixed=len(own) if launch.arguments[: len(own)] == own else 0)


def _resets(dockerfile: Dockerfile, entry_line: int, command_line: int) -> bool:
    """An ENTRYPOINT clears a CMD that was inherited from an earlier stage."""
    return any(command_line < stage.start.line < entry_line for stage in dockerfile.stages)
