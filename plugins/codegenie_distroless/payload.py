"""Which of the old image's files go into the new one, and which are cleared away first."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Mapping

from codegenie.ext import STATE_FOLDER
from codegenie_distroless import stages
from codegenie_distroless.launch import MANAGERS, Launch
from codegenie_distroless.package import Package, package_at
from codegenie_node.ext import shell

_SYSTEM_FOLDER = re.compile(r"/(etc|var|root|(usr/)?(local/)?(s?bin|lib|share)|usr(/local)?)?")
_SYSTEM_TREE = re.compile(r"/(etc|dev|s?bin|lib|usr/(local/)?(s?bin|lib|share))(/.*)?")
_FOR_THE_BUILD = re.compile(r"/(tmp|root/\.\w+|var/cache)(/.*)?|.*(\.sh|/\.npmrc|/tini|/dumb-init)")
_NEVER_RUNS = re.compile(
    r"tests?|__tests__|e2e|cypress|coverage|\.(github|gitlab-ci\.yml|husky|vscode|idea)"
    r"|\.(git|docker|eslint|prettier)ignore|\.(eslintrc|prettierrc).*|\.editorconfig"
    r"|(eslint|jest|vitest)\.config\.\w+|(README|CHANGELOG|CONTRIBUTING)\.md"
    r"|Dockerfile.*|Containerfile|(docker-)?compose.*\.ya?ml"
)
_SCRIPT = re.compile(r"\S+\.[cm]?[jt]s")
_WITHOUT_DEV = re.compile(r"--(omit[= ]dev|only[= ]prod|prod(uction)?(?!\S*=false))|\bdeploy\b")


def copied_paths(dockerfile: stages.Dockerfile, launch: Launch) -> list[str]:
    """The service's folder, and whatever else the Dockerfile puts outside of it."""
    final = dockerfile.final
    found = {launch.workdir: final.start.line} if launch.workdir != "/" else {}
    for step in final.steps("COPY", "ADD", "RUN", "VOLUME"):
        for path in _made_by(dockerfile, step, found):
            is_wrapper = dockerfile.source_of(path) in launch.through
            if not _FOR_THE_BUILD.fullmatch(path) and not is_wrapper:
                found.setdefault(path, step.instruction.line)
    for path, line in found.items():
        if _SYSTEM_FOLDER.fullmatch(path) or "$" in path:
            raise stages.Refusal(
                "app-folder",
                line,
                f"The files in {path} can't be told from the system's. "
                "Keep the service in a folder of its own, as with WORKDIR /app.",
            )
    script = stages.resolve(
        launch.workdir, next((w for w in launch.arguments if w[:1] != "-"), ".")
    )
    if _SCRIPT.fullmatch(script) and not any(stages.is_within(script, path) for path in found):
        raise stages.Refusal(
            "app-folder",
            final.start.line,
            f"{script} lies outside the folders that the Dockerfile is seen to fill, so it would "
            "be left behind. Keep the service in a folder of its own, as with WORKDIR /app.",
        )
    return [
        p for p in found if not any(p != other and stages.is_within(p, other) for other in found)
    ]


def _made_by(
    dockerfile: stages.Dockerfile, step: stages.BuildStep, found: dict[str, int]
) -> Iterator[str]:
    if step.instruction.keyword == "VOLUME":
        yield from map(step.absolute, step.words)
    elif step.instruction.keyword == "RUN":
        for command in step.commands:
            gone = {"rm": command.operands, "mv": command.operands[:-1]}.get(command.program, [])
            for path in [
                p for p in found if any(stages.is_within(p, step.absolute(g)) for g in gone)
            ]:
                del found[path]
            paths = map(step.absolute, stages.written_by(command))
            yield from (path for path in paths if not _SYSTEM_TREE.fullmatch(path))
            if _installs(command) and all(other.program != "cd" for other in step.commands):
                yield "/node_modules" if step.workdir == "/" else step.workdir
    elif step.words:
        *sources, written = step.words
        target = step.absolute(written)
        if not _SYSTEM_FOLDER.fullmatch(target) and not _SYSTEM_TREE.fullmatch(target):
            yield target
            return
        for source in sources:
            path = stages.resolve(target, posixpath.basename(source))
            is_file = step.instruction.flag("from") is None and source in dockerfile.snapshot
            into_folder = written.endswith("/") or _SYSTEM_FOLDER.fullmatch(target)
            yield path if into_folder and (is_file or dockerfile.source_of(path)) else target


def _installs(command: shell.Command) -> bool:
    if command.program not in MANAGERS or {"-g", "--global", "-v", "--version"} & {*command.words}:
        return False
    verb = next(iter(command.operands), "install" if command.program == "yarn" else "")
    return verb in ("ci", "clean-install", "install", "i", "add")


def pruning(
    dockerfile: stages.Dockerfile, launch: Launch, sources: Mapping[str, str]
) -> tuple[list[str], list[str]]:
    """The command that drops development dependencies, if it is safe to; else a note."""
    package = package_at(dockerfile, launch.workdir)
    if package is None:
        return [], []
    manifest = package.manifest
    dev = manifest.strings("devDependencies").keys() - manifest.strings("dependencies").keys()
    everywhere = [pair for stage in dockerfile.needed() for pair in stage.commands()]
    own = [(step, command) for step, command in dockerfile.final.commands() if _installs(command)]
    last_install = own[-1][0].instruction.line if own else 0
    since = [pair for pair in everywhere if pair[0].instruction.line >= last_install]
    if not dev or any(_leaves_dev_out(*pair) for pair in since):
        return [], []
    mentions = _mentions(dockerfile, launch, sources)
    for name in sorted(dev):
        if re.search(rf"""["'`=](\S*node_modules/(\.bin/)?)?{re.escape(name)}["'`/]""", mentions):
            return [], [f"Development dependencies stay, because the service may load {name}."]
    plain = all(
        command.program == "npm" and len(command.operands) == 1 and step.workdir == package.folder
        for step, command in own
    )
    moved = any(c.program == "mv" and "node_modules" in " ".join(c.words) for _, c in since)
    # A prune would also take the workspaces' development dependencies, which were not looked for.
    elsewhere = "workspaces" in manifest.data or package.folder != dockerfile.final.workdir
    if not own or not plain or moved or elsewhere:
        return [], ["Development dependencies stay. Install without them to shrink the image."]
    flags = [w for w in own[-1][1].arguments if w in ("--legacy-peer-deps", "--force")]
    return [" ".join(["npm prune --omit=dev --ignore-scripts --no-audit", *flags])], []


def _leaves_dev_out(step: stages.BuildStep, command: shell.Command) -> bool:
    words = " ".join(command.words)
    if "--include=dev" in words or "=false" in words or command.program not in MANAGERS:
        return False
    production = "NODE_ENV=production" in words or step.variables.get("NODE_ENV") == "production"
    settles = _installs(command) or command.operands == ["prune"]
    return bool(_WITHOUT_DEV.search(words)) or (production and settles)


def clearing(
    dockerfile: stages.Dockerfile, launch: Launch, sources: Mapping[str, str]
) -> list[str]:
    """The command that deletes tests, tools' settings and compiled sources, if any came along."""
    package = package_at(dockerfile, launch.workdir)
    if package is None:
        return []
    mentions = _mentions(dockerfile, launch, sources)
    doomed = []
    for name, files in _top_level(dockerfile, package).items():
        compiled = name == "src" and all(file.endswith((".ts", ".tsx")) for file in files)
        compiled &= any(re.match(r"(\./)?(dist|build|lib|out)/", w) for w in launch.arguments)
        mentioned = re.search(rf"""["'`](\.*/)*{re.escape(name)}["'`/]""", mentions)
        if name == ".npmrc" or ((compiled or _NEVER_RUNS.fullmatch(name)) and not mentioned):
            doomed.append(name)
    if dockerfile.path in doomed and not re.search(r"\.git\b", mentions):
        doomed += [".git", STATE_FOLDER]  # these come along when the whole context does
    folder = posixpath.relpath(package.folder, dockerfile.final.workdir)
    paths = [posixpath.normpath(f"{folder}/{name}") for name in sorted(set(doomed))]
    return [shlex.join(["rm", "-rf", *paths])] if paths else []


def _mentions(dockerfile: stages.Dockerfile, launch: Launch, sources: Mapping[str, str]) -> str:
    """The code, and as strings, what the command and the variables (NODE_OPTIONS) name."""
    values = [*launch.arguments, *launch.env.values(), *dockerfile.final.variables.values()]
    words = (word for value in values for word in re.split(r"[\s=]", value))
    inside = (word.removeprefix(f"{launch.workdir}/") for word in words)
    return "\n".join([*sources.values(), *(f"'{word}'" for word in inside)])


def _top_level(dockerfile: stages.Dockerfile, package: Package) -> dict[str, list[str]]:
    """The files and folders beside package.json that reach the image, each with its files."""
    prefix = f"{package.manifest.folder}/".lstrip("/")
    entries: dict[str, list[str]] = {}
    for path in dockerfile.snapshot.paths:
        if path.startswith(prefix) and path.isprintable():
            inner = path.removeprefix(prefix)
            entries.setdefault(inner.partition("/")[0], []).append(inner)
    return {
        name: files
        for name, files in entries.items()
        if dockerfile.source_of(stages.resolve(package.folder, files[0])) == prefix + files[0]
    }
