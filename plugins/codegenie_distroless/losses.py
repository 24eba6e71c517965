"""What the old image has at run time that the new one lacks. A person may waive each of these."""

import re
from collections.abc import Iterator, Mapping
from itertools import pairwise

from codegenie import Finding
from codegenie_distroless.launch import MANAGERS, Launch
from codegenie_distroless.sources import IMPORT
from codegenie_distroless.stages import Dockerfile, Stage, written_by
from codegenie_node.ext import shell

_BUILD_TOOLS = re.compile(
    r"python[\d.]*(-is-python3|-dev)?|py3?-(pip|setuptools)|make|cmake|g\+\+|gcc|node-gyp"
    r"|build-(base|essential)|alpine-sdk|pkg-?conf(ig)?|auto(conf|make)|libtool|linux-headers"
    r"|(libc6?|musl)-dev|git|openssh(-client)?|yarn|npm|gnupg2?|apt-(utils|transport-https)"
)
# A service that starts one of these is caught by `child-process`.
_UTILITIES = re.compile(
    r"bash|curl|wget|tini|dumb-init|unzip|tar|xz(-utils)?|dos2unix|vim|nano|less|procps|jq|shadow"
)
_IN_THE_IMAGE = re.compile(
    r"ca-certificates|tzdata|openssl|libssl3|libstdc\+\+6?|libgcc|libc6-compat|gcompat"
)
_TAKES_A_VALUE = ("-t", "--virtual", "-X", "--repository", "-o")
_OTHER_INSTALLER = re.compile(
    r"(pip3?|gem|playwright(@\S+)?|puppeteer browsers) install\b|^dpkg -i|^update-ca-certificates"
    r"|^xargs\b.*\b(apt|apk)\b.* (install|add)\b"
)
_SYSTEM_PATH = re.compile(
    r"/(etc|usr/(local/)?(s?bin|lib|share)|s?bin|lib)(/|$)"
    r"(?!apt|apk|keyrings|node_modules|passwd|group|sudoers|.*\.sh$|.*(tini|dumb-init|pnpm|yarn))"
)
_STARTS_PROGRAMS = re.compile(r"(node:)?child_process|execa|shelljs|zx|cross-spawn")
_DRIVES_A_PROGRAM = re.compile(
    r"(puppeteer|playwright)(-core)?|fluent-ffmpeg|gm|imagemagick|simple-git|python-shell|node-pty"
)
_NAMES_THE_MODULE = re.compile(
    r"""\b(\w+)(?:\s*=\s*require\(|\s+from)\s*["'](?:(?:node:)?child_process|shelljs)["']"""
)
_START = re.compile(
    r"(?<![\w.])exec\b(?=\s*[()])|\b(child_?[pP]rocess|cp|shell)(['\"]\))?\.exec\b"
    r"|\b(execSync|execFile|execFileSync|spawn|spawnSync|execa\w*)\s*[()`](?!\s*process\.execPath)"
    r"|(?<![\w.])\$`"
)


def losses(dockerfile: Dockerfile, launch: Launch, sources: Mapping[str, str]) -> list[Finding]:
    found = list(_system(dockerfile))
    by_manager = any(name in MANAGERS for name in launch.through)
    for path, text in sorted(sources.items()):
        starts = any(map(_STARTS_PROGRAMS.fullmatch, IMPORT.findall(text)))
        names = ["child_process", *_NAMES_THE_MODULE.findall(text)]
        by_name = re.compile(rf"\b({'|'.join(names)})\.exec\b")
        for number, line in enumerate(text.split("\n"), 1):
            if line.lstrip().startswith(("//", "*", "/*")):
                continue
            drives = any(map(_DRIVES_A_PROGRAM.fullmatch, IMPORT.findall(line)))
            if drives or (starts and (_START.search(line) or by_name.search(line))):
                message = "This starts another program, and the new image has only node."
                found.append(Finding("child-process", message, path, number))
            if by_manager and (variable := re.search(r"\bnpm_(package|lifecycle)_\w+", line)):
                message = f"The package manager sets {variable[0]}, and it will no longer run."
                found.append(Finding("npm-variable", message, path, number))
    return found


def os_packages(command: shell.Command, verbs: tuple[str, ...] = ("add", "install")) -> list[str]:
    """The packages that a command installs, or with other `verbs`, removes."""
    if command.program not in ("apk", "apt", "apt-get"):
        return []
    pairs = pairwise(("", *command.arguments))
    words = [w for before, w in pairs if before not in _TAKES_A_VALUE and not w.startswith("-")]
    return [re.split(r"[=~@]", w)[0] for w in words[1:]] if words and words[0] in verbs else []


def installed_packages(stage: Stage) -> dict[str, int]:
    """The OS packages that are left at the stage's end, and the line that adds each."""
    left: dict[str, int] = {}
    groups: dict[str, list[str]] = {}
    for step, command in stage.commands():
        added = os_packages(command)
        left |= dict.fromkeys(added, step.instruction.line)
        if virtual := re.search(r"(?:--virtual[ =]|-t )(\S+)", " ".join(command.arguments)):
            groups[virtual[1]] = added
        for removed in os_packages(command, ("del", "remove", "purge")):
            for name in groups.get(removed, [removed]):
                left.pop(name, None)
    return {name: line for name, line in left.items() if not _IN_THE_IMAGE.fullmatch(name)}


def _system(dockerfile: Dockerfile) -> Iterator[Finding]:
    by_line: dict[int, list[str]] = {}
    for name, line in installed_packages(dockerfile.final).items():
        if not _BUILD_TOOLS.fullmatch(name) and not _UTILITIES.fullmatch(name):
            by_line.setdefault(line, []).append(name)
    for line, names in by_line.items():
        message = f"The service may need {', '.join(names)}, which the new image can't install."
        yield Finding("os-package", message, dockerfile.path, line)
    for step, command in dockerfile.final.commands():
        changed = next(filter(_SYSTEM_PATH.match, written_by(command)), None)
        installer = _OTHER_INSTALLER.search(" ".join([command.program, *command.arguments]))
        if changed or installer:
            what = f"changes {changed}" if changed else "installs something outside the project"
            message = f"`{command.program}` {what}, which won't reach the new image."
            yield Finding("system-change", message, dockerfile.path, step.instruction.line)
