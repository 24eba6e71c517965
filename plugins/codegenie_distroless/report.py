"""A migration as JSON, whose fields may be added to but never changed, and for a terminal."""

from collections.abc import Sequence

from click import style
from msgspec import Struct

from codegenie import SignalKind, SignalResult, TrustSignal, ext
from codegenie_distroless.migrate import Migration, Outcome
from codegenie_distroless.signals import WAIVABLE

_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


class RefusalDocument(Struct):
    rule: str
    path: str | None
    line: int | None
    message: str


class MigrationDocument(ext.Versioned, kw_only=True):
    outcome: Outcome
    dockerfile: str
    branch: str | None
    refusals: Sequence[RefusalDocument]
    notes: Sequence[str]
    diff: str
    gate: ext.VerifyDocument | None


def migration_document(migration: Migration) -> MigrationDocument:
    refusals = [ext.document_from(RefusalDocument, finding) for finding in migration.refusals]
    gate = migration.gate and ext.verify_document(migration.gate)
    return ext.document_from(MigrationDocument, migration, refusals=refusals, gate=gate)


def migration_text(migration: Migration) -> str:
    diff = ext.printable(migration.diff).split("\n")
    signal = TrustSignal(False, findings=migration.refusals)
    blocks = [
        "\n".join(style(line, fg=_DIFF_COLOURS.get(line[:1])) for line in diff if line),
        "\n".join(ext.explanation(SignalResult(SignalKind("refusals"), signal, 0))).lstrip("\n"),
        ext.verify_text(migration.gate) if migration.gate else "",
        "\n".join(f"Note: {ext.one_line(note, 1000)}" for note in migration.notes),
        style(ext.one_line(_conclusion(migration), 1000), bold=True),
    ]
    return "\n\n".join(filter(None, blocks))


def _conclusion(migration: Migration) -> str:
    if migration.outcome == "nothing_to_do":
        return f"{migration.dockerfile} already ends in a distroless image."
    if migration.outcome == "refused":
        rules = sorted({finding.rule for finding in migration.refusals}.intersection(WAIVABLE))
        flags = " ".join(f"--waive {rule}" for rule in rules)
        hint = f" If the service does not need that at run time, pass {flags}." if rules else ""
        return f"Refused: {migration.dockerfile} can't be moved as it stands.{hint}"
    if migration.outcome == "failed":
        return "The gate failed, so no branch was written."
    if migration.branch is None:
        return f"Dry run: the change is {migration.outcome}, and no branch was written."
    return f"Wrote the branch {migration.branch}. It is {migration.outcome}."
