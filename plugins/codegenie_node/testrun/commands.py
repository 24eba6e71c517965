"""What the text of a test script says about it."""

import posixpath

from codegenie import Snapshot
from codegenie_node.project.scripts import Script
from codegenie_node.testrun.outline import every, leaves, outline
from codegenie_node.testrun.programs import is_idle


def runs_nothing(snapshot: Snapshot, script: Script) -> bool:
    """Whether it only prints or exits, through whatever other scripts it calls."""
    return all(is_idle(step.words) for step in leaves(outline(snapshot, script)))


def is_lone_runner(snapshot: Snapshot, script: Script) -> bool:
    """Whether no other step depends on the exit code of a runner.

    A task runner does, but only to kill the other workspaces' tests halfway.
    """
    steps = list(every(outline(snapshot, script)))
    if any(step.call and (step.call.across or step.call.parallel) for step in steps):
        return not any(
            step.then == "||" or step.words[0] in ("!", "if") or "$?" in step.text for step in steps
        )
    match [step.words for step in steps if not step.inner]:
        case [["jest" | "vitest" | "mocha" | "ts-mocha", *_]] | [["bun", "test", *_]]:
            return True
        case [["node" | "tsx", *arguments]]:
            return "--test" in arguments
    return False


def named_files(snapshot: Snapshot, script: Script) -> set[str]:
    """The committed files that its command lines name, or that Bun reads by itself."""
    paths = [
        posixpath.normpath(posixpath.join(step.folder, word.rpartition("=")[2]))
        for step in every(outline(snapshot, script))
        for word in (*step.words, *(["bunfig.toml"] if step.words[0] == "bun" else []))
    ]
    return {path + end for path in paths for end in ("", ".js") if path + end in snapshot}
