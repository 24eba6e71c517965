"""Committed build output, made anew with the upgrades so that the old code no longer ships."""

from collections.abc import Sequence
from dataclasses import replace

from codegenie.git import Repository, Snapshot
from codegenie.plugins.context import RunContext
from codegenie.plugins.hooks import Bundler
from codegenie.plugins.review import Bundle
from codegenie.plugins.scopes import projects_at
from codegenie.text import first_few, one_line

_WHY = "Committed build output keeps the old code of a package until it is built again."


def with_bundles(
    repository: Repository, context: RunContext, head: Snapshot
) -> tuple[Snapshot, tuple[Bundle, ...]]:
    """A commit on `head` that the gate has yet to see, or `head` if no file changes."""
    rebuilds = [bundler.rebuild(context, head) for bundler in _bundlers(context)]
    bundles = tuple(bundle for rebuild in rebuilds for bundle in rebuild.bundles)
    files = {path: content for rebuild in rebuilds for path, content in rebuild.files.items()}
    if not files:
        return head, bundles
    title = one_line(f"Rebuild {first_few([b.path for b in bundles if b.rebuilt], 3)}", 72)
    return repository.edit(head, files, f"{title}\n\n{_WHY}"), bundles


def left_out(bundles: Sequence[Bundle], why: str) -> tuple[Bundle, ...]:
    """For when the gate has not accepted that commit."""
    message = f"Its rebuild did not pass the gate: {why.removesuffix('.')}. Rebuild it by hand."
    return tuple(replace(b, rebuilt=False, message=message) if b.rebuilt else b for b in bundles)


def not_rebuilt(context: RunContext, head: Snapshot) -> tuple[Bundle, ...]:
    """For when the work has stopped before that. It runs none of the project's code."""
    return tuple(b for bundler in _bundlers(context) for b in bundler.outdated(context, head))


def _bundlers(context: RunContext) -> list[Bundler]:
    return [own for project in projects_at(context.base) for own in project.providers(Bundler)]
