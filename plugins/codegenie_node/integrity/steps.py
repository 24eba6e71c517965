"""The programs that a package.json script comes down to, through the scripts that it calls."""

import fnmatch
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from codegenie_node.integrity.masking import reached
from codegenie_node.integrity.side import SourceSide
from codegenie_node.project.manifest import Manifest
from codegenie_node.project.paths import join
from codegenie_node.source import syntax

Words = tuple[str, ...]

WORKSPACES = "(workspaces)"
"""Stands for a program that runs a script of other packages."""
MAX_STEPS = 500
MAX_DEPTH = 30

RUNNERS = frozenset(
    {"ava", "jasmine", "jest", "karma", "mocha", "node:test", "tap", "tape", "uvu", "vitest"}
    | {"bun:test"}
)
_CHECKERS = frozenset({"tsc", "tsgo", "vue-tsc", "svelte-check", "astro-check"})
_CHECKING_COMMANDS = {("astro", "check"), ("nuxt", "typecheck"), ("nuxi", "typecheck")}
_IDLE = re.compile(
    r":|\[|cat|cd|date|echo|exit|export|false|if|ls|mkdir|printf|pwd|rimraf|rm|set|shift|sleep|test"
    r"|touch|true|wait|which"
)
_LINTERS = frozenset({"biome", "eslint", "oxlint", "prettier", "standard", "tslint", "xo"})
_WRAPPER = re.compile(
    r"!|c8|command|corepack|cross-env(-shell)?|(dot)?env|exec|p?npx|bunx|nyc|time(out)?"
)
_WRAPPER_VALUES = ("-r", "--reporter", "--require", "-e", "-p", "--package", "-x", "--exclude")
_MANAGERS = frozenset({"npm", "pnpm", "yarn", "bun"})
_BATCHES = frozenset({"concurrently", "npm-run-all", "npm-run-all2", "run-p", "run-s"})
_FANS_OUT = re.compile(
    r"(-r|-w|-ws|-F|-C|--recursive|--workspaces?|--filter|--prefix|--dir|--cwd|workspaces?)(=|$)"
)
_TYPED = {"bun:build": "bun build", "node:test": "node", "bun:test": "bun test"}
_INFORMS = frozenset({"--version", "--help", "-h", "--listTests", "--showConfig", "--init"})


@dataclass(frozen=True)
class Invocation:
    program: str
    args: Words
    masked: bool = False
    """The script can succeed although this fails."""
    env: Words = ()

    @property
    def is_idle(self) -> bool:
        informs = self.args == ("-v",) or not _INFORMS.isdisjoint(self.args)
        return informs or _IDLE.fullmatch(self.program) is not None

    @property
    def runs_tests(self) -> bool:
        return self.program in RUNNERS and not self.is_idle

    @property
    def checks_types(self) -> bool:
        skips = {"--nocheck", "--listfilesonly", "--clean"} & {arg.lower() for arg in self.args}
        is_checker = (
            self.program in _CHECKERS or (self.program, *self.args[:1]) in _CHECKING_COMMANDS
        )
        return is_checker and not self.is_idle and not skips

    @property
    def may_run_tests(self) -> bool:
        return not self.is_idle and self.program not in _LINTERS | _CHECKERS | {"cp", "mv", "git"}

    def __str__(self) -> str:
        return " ".join((_TYPED.get(self.program, self.program), *self.args))


def steps(side: SourceSide, manifest: Manifest, script: str) -> list[Invocation]:
    """What a script starts, in order, with its `pre` and `post` scripts."""
    return list(_Expansion(side, manifest).script(script, (), ()))


@dataclass
class _Expansion:
    side: SourceSide
    manifest: Manifest
    budget: int = MAX_STEPS

    def script(self, name: str, args: Words, calling: Words) -> Iterator[Invocation]:
        scripts = self.manifest.scripts
        if name in scripts and name not in calling:
            for part in filter(scripts.__contains__, (f"pre{name}", name, f"post{name}")):
                line = " ".join((scripts[part], *(args if part == name else ())))
                yield from self.line(line, (*calling, name))

    def line(self, line: str, calling: Words, *, strict: bool = False) -> Iterator[Invocation]:
        for words, masked in reached(line, strict=strict) if len(calling) < MAX_DEPTH else ():
            self.budget -= 1
            if self.budget < 0:
                return
            env = tuple(word for word in words if re.match(r"\w+=", word))
            for step in self.command(_unwrapped(words), calling):
                yield replace(step, masked=step.masked or masked, env=env + step.env)

    def command(self, words: Words, calling: Words) -> Iterator[Invocation]:
        if not words:
            return
        program, args = _program(words[0]), words[1:]
        operands = [arg for arg in args if not arg.startswith("-")]
        shell = program in ("sh", "bash")
        file = join(self.manifest.folder, operands[0] if shell and operands else words[0])
        if program in _MANAGERS:
            yield from self.manager(program, args, calling)
        elif program in _BATCHES:
            yield from self.batch(program, operands, calling)
        elif program in ("turbo", "lerna", "nx", "wsrun"):
            yield Invocation(WORKSPACES, words)
        elif shell and "-c" in args and operands:
            yield from self.line(operands[0], (*calling, program))
        elif file in self.side and (shell or re.match(r"#!.*sh\b", self.side.text(file))):
            text = self.side.text(file)
            strict = re.match(r"#!.* -\w*e", text) is not None
            yield from self.line(text, (*calling, file), strict=strict)
        elif program in ("node", "tsx", "ts-node"):
            yield from self.node(program, args, calling)
        else:
            yield Invocation(program, args)

    def manager(self, name: str, args: Words, calling: Words) -> Iterator[Invocation]:
        own = args[: args.index("--")] if "--" in args else args
        operands = [arg for arg in own if not arg.startswith("-")]
        explicit = operands[:1] in (["run"], ["run-script"])
        script = next(iter(operands[explicit:]), "")
        rest = tuple(a for a in args[args.index(script) + 1 :] if a != "--") if script else ()
        ahead = own if name == "npm" or not script else own[: own.index(script) + 1]
        if any(map(_FANS_OUT.match, ahead)):
            yield Invocation(WORKSPACES, (name, *args))
        elif name == "bun" and not explicit and script in ("test", "build"):  # not the scripts
            before = args[: args.index(script)]
            yield Invocation(f"bun:{script}", (*before, *rest))
        elif name == "bun" and script.endswith(syntax.SOURCE):
            yield from self.node("node", (script, *rest), calling)
        elif name == "bun" and {"-e", "--eval", "-p", "--print"} & set(ahead):
            yield from self.node("node", args, calling)
        elif script in ("exec", "dlx", "x"):
            yield from self.command(_unwrapped(("exec", *rest)), calling)
        elif script.startswith("/") and script.endswith("/"):
            prefix = re.split(r"[.*(\[$]", script.strip("/^"))[0]
            yield from self.batch(name, [f"{prefix}*"], calling)
        elif (script := "test" if script == "t" else script) in self.manifest.scripts:
            yield from self.script(script, rest if name != "npm" or "--" in args else (), calling)
        elif name != "npm" and script and "--if-present" not in args:
            yield from self.command((script, *rest), calling)

    def batch(self, program: str, patterns: list[str], calling: Words) -> Iterator[Invocation]:
        for pattern in patterns:
            wanted = re.sub(r"^(npm|pnpm|yarn|bun):| .*", "", pattern)
            names = fnmatch.filter(self.manifest.scripts, wanted)
            for name in names:
                yield from self.script(name, (), calling)
            if not names and program == "concurrently":
                yield from self.line(pattern, (*calling, program))

    def node(self, program: str, args: Words, calling: Words) -> Iterator[Invocation]:
        if "--run" in args[:-1]:
            yield from self.script(args[args.index("--run") + 1], (), calling)
            return
        tool = next((a for a in args if "node_modules/" in a and not a.startswith("-")), "")
        if _program(tool) in RUNNERS | _CHECKERS:
            yield Invocation(_program(tool), args[args.index(tool) + 1 :])
        elif "--test" in args:
            yield Invocation("node:test", args)
        else:
            yield Invocation(program if self.does_work(args) else "true", args)

    def does_work(self, args: Words) -> bool:
        """A Node program that loads nothing can neither build nor test."""
        if not args or {"-e", "--eval", "-p", "--print"} & set(args):
            return any(re.search(r"\b(require|import)\b", arg) for arg in args)
        if {"--check", "-c", "-v"} & set(args[:1]):
            return False
        file = syntax.resolve_file(join(self.manifest.folder, args[-1]), self.side)
        return not file or re.search(r"\b(require|import)\b", self.side.text(file)) is not None


def _program(word: str) -> str:
    return syntax.without_extension(posixpath.basename(word)).lstrip("_")


def _unwrapped(words: Words) -> Words:
    wrapped, index = False, 0
    while index < len(words):
        word = words[index]
        if _WRAPPER.fullmatch(_program(word)):
            wrapped = True
        elif wrapped and word in _WRAPPER_VALUES:
            index += 1
        elif not re.match(r"\w+=", word) and not (wrapped and re.match(r"-|\d", word)):
            break
        index += 1
    return words[index:]
