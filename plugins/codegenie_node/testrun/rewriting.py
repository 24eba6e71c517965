"""Putting the trimmed test scripts into a checkout's manifests, where task runners read them."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence

from codegenie_node.project.manifest import manifests
from codegenie_node.runtime.sandbox import Sandbox
from codegenie_node.testrun.outline import COMMAND, Step
from codegenie_node.testrun.programs import run_once
from codegenie_node.testrun.selection import Selection, Trimmed

Edits = Mapping[tuple[str, str | None, str], str]
"""What takes a command's place, by its folder, script and text."""

_STRING = r'"(?:[^"\\]|\\.)*+"'
_MEMBER = re.compile(rf"({_STRING})(\s*:\s*)({_STRING})")


def rewrite_scripts(sandbox: Sandbox) -> None:
    edits = edits_for(sandbox.context.shared(Selection).to_run(sandbox.snapshot))
    for manifest in manifests(sandbox.snapshot) if edits else ():
        changes = {
            (name, old): new
            for name, old in manifest.scripts.items()
            if (new := edited(old, manifest.folder, name, edits)) != old
        }
        if changes:
            text = sandbox.checkout.text_or_none(manifest.path) or ""
            sandbox.checkout.write(manifest.path, _with_scripts(text, changes).encode())


def edits_for(scripts: Sequence[Trimmed]) -> Edits:
    """A command from the settings runs as it was given, and so do the scripts that it calls."""
    edits: dict[tuple[str, str | None, str], str] = {}
    for found in scripts:
        if found.script.name is not None:
            gone = [cut.step for cut in found.cuts]
            for step, text in _changed(found.steps, gone):
                edits[step.folder, step.script, step.text] = text
    return edits


def edited(script: str, folder: str, name: str, edits: Edits) -> str:
    return COMMAND.sub(lambda match: edits.get((folder, name, match[0]), match[0]), script)


def _changed(steps: Sequence[Step], gone: Sequence[Step]) -> Iterator[tuple[Step, str]]:
    for step in steps:
        if step in gone:
            yield step, "true"
            continue
        text = step.text
        for inner, new in _changed(step.inner, gone):
            if (inner.folder, inner.script) == (step.folder, step.script):  # one of its arguments
                text = text.replace(inner.text, new)
            else:
                yield inner, new
        text = run_once(text, step.words, is_call=bool(step.inner))
        if text != step.text:
            yield step, text


def _with_scripts(manifest: str, changes: Mapping[tuple[str, str], str]) -> str:
    """All else stays as it is, since a test may look at the file's form."""

    def member(match: re.Match[str]) -> str:
        try:
            new = changes[json.loads(match[1]), json.loads(match[3])]
        except (KeyError, ValueError):
            return match[0]
        return f"{match[1]}{match[2]}{json.dumps(new)}"

    return _MEMBER.sub(member, manifest)
