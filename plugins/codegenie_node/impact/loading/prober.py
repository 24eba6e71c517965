"""Runs the probe on one side, whose tree it can only read."""

import hashlib
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from codegenie import GateContext
from codegenie.ext import MAX_FILE_BYTES, cache_key, load_bytes, read_within, store_bytes
from codegenie_node.impact.loading.tasks import Answer, Task
from codegenie_node.managers.toolchain import StepFailed, how_it_ended
from codegenie_node.runtime.kept_base import kept_base
from codegenie_node.runtime.sandbox import Access, Sandbox
from codegenie_node.runtime.side import Sides
from codegenie_node.settings import TestsSettings, UpgradeSettings

_PROBE = Path(__file__).with_name("probe")
_GROUP = "base-loads"
_LATE = Answer("late")
_SHORTEST_SECRET = 8


@dataclass(frozen=True)
class Prober:
    """Each method raises StepFailed."""

    context: GateContext
    placeholders: Mapping[str, str]

    def head(
        self, tasks: Sequence[Task], *, apart: bool = False, flags: Sequence[str] = ()
    ) -> dict[Task, Answer]:
        """`apart` gives each task a process of its own."""
        sandbox = self.context.shared(Sides).head.built.sandbox
        return self._run(sandbox, tasks, apart, flags) if tasks else {}

    def base(self, tasks: Sequence[Task], *, flags: Sequence[str] = ()) -> dict[Task, Answer]:
        if not tasks:
            return {}
        side, settings = self.context.shared(Sides).base, self.context.settings
        probe = b"".join(path.read_bytes() for path in sorted(_PROBE.glob("*.cjs")))
        key = cache_key(
            [side.snapshot.tree_id, side.snapshot.repository_path(""), side.downloaded.key],
            [side.downloaded.node.version, settings.key, self.context.jail.name],
            [hashlib.sha256(probe).hexdigest(), dict(self.placeholders), list(flags)],
            msgspec.to_builtins(tasks),
        )
        if stored := load_bytes(_GROUP, key):
            return dict(zip(tasks, msgspec.json.decode(stored, type=list[Answer]), strict=True))
        if kept := kept_base(self.context):
            return self._run(kept, tasks, False, flags)
        answers = self._run(side.built.sandbox, tasks, False, flags)
        if not side.built.failure and all(a.status != "late" for a in answers.values()):
            store_bytes(_GROUP, key, msgspec.json.encode([answers[task] for task in tasks]))
        return answers

    def _run(
        self, sandbox: Sandbox, tasks: Sequence[Task], apart: bool, flags: Sequence[str]
    ) -> dict[Task, Answer]:
        context = self.context
        seconds, env = (
            context.settings[UpgradeSettings].timeout_s,
            context.settings[TestsSettings].env,
        )
        folder = Path(tempfile.mkdtemp(dir=context.scratch, prefix="loading-")).resolve()
        probe, results = shutil.copytree(_PROBE, folder / "probe"), folder / "results"
        results.mkdir()
        request = {"tasks": tasks, "apart": apart, "seconds": seconds}
        (probe / "request.json").write_bytes(msgspec.json.encode(request))
        files = [probe / "main.cjs", probe / "request.json", results / "answers"]
        argv = ["node", *_package_map_flags(sandbox), *flags, *map(str, files)]
        access = Access(env={**self.placeholders, **env}, readable=[probe], instead=results)
        context.progress(f"Loading the project's modules at the {sandbox.side}")
        done = sandbox.run(argv, "upgrade", seconds + 30, access)
        text = read_within(results, results / "answers", MAX_FILE_BYTES) or b""
        if not text and not done.ok:
            summary = f"the loader at the {sandbox.side} {how_it_ended(done)}"
            raise StepFailed("not_loaded", summary, done.output)
        secrets = [value for value in env.values() if len(value) >= _SHORTEST_SECRET]
        answers = dict(
            zip(tasks, (_read(line, secrets) for line in text.splitlines()), strict=False)
        )
        return {task: answers.get(task, _LATE) for task in tasks}


def _package_map_flags(sandbox: Sandbox) -> list[str]:
    project, loaders = sandbox.checkout.project, sandbox.downloaded.loaders
    flags = [f"--require={project / name}" for name in loaders[:1]]
    return flags + [f"--loader={(project / n).as_uri()}" for n in loaders if n.endswith(".mjs")]


def _read(line: bytes, secrets: Sequence[str]) -> Answer:
    try:
        answer = msgspec.json.decode(line, type=Answer)
    except (msgspec.DecodeError, UnicodeError):
        return Answer("unknown")
    message = answer.message
    for secret in secrets:
        message = message.replace(secret, "***")
    return msgspec.structs.replace(answer, message=message)
