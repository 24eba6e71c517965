"""What a command or a script of package.json runs."""

import fnmatch
import re
from collections.abc import Mapping, Sequence

from codegenie_node.source import shell

_MANAGERS = ("npm", "pnpm", "yarn", "bun")
LAUNCHERS = (*_MANAGERS, "npx", "bunx", "node", "tsx", "ts-node")
_WRAPPERS = ("cross-env", "env", "sudo", "time", "xvfb-run", "corepack", "then", "do")
_TAKES_A_VALUE = ("--prefix", "-C", "--dir", "--cwd", "--filter", "-F", "--workspace")
_ALIASES = {"t": "test", "cit": "test", "it": "test", "ci": "install", "i": "install"}
_MAX_SCRIPTS = 50


def unwrapped(words: Sequence[str]) -> list[str]:
    """Without the variables and the wrappers before the program."""
    rest = list(words)
    while rest and (rest[0] in _WRAPPERS or shell.ASSIGNMENT.match(rest[0])):
        del rest[0]
    return rest


def script_called(words: Sequence[str]) -> str | None:
    """What a package manager is asked to run: a script, a program or a command of its own."""
    program, *rest = unwrapped(words) or [""]
    if program not in _MANAGERS:
        return None
    operands = [
        word
        for before, word in zip(["", *rest], rest, strict=False)
        if not word.startswith("-")
        and word not in ("run", "run-script", "workspace", "workspaces", "foreach")
        and before not in (*_TAKES_A_VALUE, "workspace", "-w" if program == "npm" else "workspace")
    ]
    name = operands[0] if operands else "install"
    return name if "run" in rest else _ALIASES.get(name, name)


def reached(name: str, scripts: Mapping[str, str]) -> list[str]:
    """The script, and all that run with it."""
    found = [name] if name in scripts else []
    for current in found:
        words = re.findall(r"[\w:.*-]+", scripts[current])
        calls = re.search(r"\b(npm|pnpm|yarn|bun|run-[sp]|concurrently)\b", scripts[current])
        patterns = (
            [word.removeprefix("npm:") for word in words if word.strip("*.")] if calls else []
        )
        named = [other for pattern in patterns for other in fnmatch.filter(scripts, pattern)]
        for other in (f"pre{current}", f"post{current}", *named):
            if other in scripts and other not in found and len(found) < _MAX_SCRIPTS:
                found.append(other)
    return found


def full_text(name: str, scripts: Mapping[str, str]) -> str:
    return "\n".join(scripts[other] for other in reached(name, scripts))
