"""A plugin that uses all that the released guide to plugins names."""

from dataclasses import dataclass

import click

from codegenie import (
    CodegenieError,
    Finding,
    GateContext,
    Job,
    Plugin,
    Snapshot,
    TrustSignal,
    register_signal_kind,
)


@dataclass(frozen=True)
class Options:
    word: str = "default"
    ending: str = "pass"


def detect(snapshot: Snapshot) -> bool:
    return "toy.txt" in snapshot


@click.command()
def hello():
    click.echo("hello from a plugin")


plugin = Plugin(
    scope="vulnerability-remediation--toy--box",
    detect=detect,
    settings={"toy": Options},
    commands={"hello": "every_member:hello"},
    provides=[Options()],
)


@register_signal_kind("toy_reads", order=1, proof=True)
def reads(context: GateContext) -> TrustSignal:
    context.progress("Reading the toy")
    folder = context.head.checkout(context.scratch / "copy")
    script = "console.log(fs.readFileSync('toy.txt', 'utf8')); console.error('aside')"
    done = context.jail.run(Job(argv=["node", "-e", script], root=folder))
    (context.logs / "toy.log").write_text("kept")
    details = {
        "word": context.settings[Options].word,
        "paths": sorted(context.head.paths),
        "has": ["gone.txt" in context.base, "gone.txt" in context.head],
        "read": context.base.read("toy.txt").decode(),
        "text": context.head.text("toy.txt"),
        "changes": sorted(f"{change.old}>{change.new}" for change in context.changes),
        "job": [done.ok, done.exit_code, done.stdout.decode(), done.stderr.decode()],
        "scratch": str(context.scratch),
    }
    return TrustSignal(True, details)


@register_signal_kind("toy_ends", order=2, waivable=["toy-rule"])
def ends(context: GateContext) -> TrustSignal:
    ending = context.settings[Options].ending
    if ending == "refuse":
        raise CodegenieError("The toy is bad input.", "Mend the toy.")
    return {
        "pass": TrustSignal(True),
        "fail": TrustSignal(False, findings=[Finding("toy-rule", "Broken.", "toy.txt", 1)]),
        "degraded": TrustSignal.degraded("no_battery", "It can't run.", "Add a battery."),
        "not_applicable": TrustSignal.not_applicable("Nothing to check."),
        "skipped": TrustSignal.skipped("Not today."),
    }[ending]


@register_signal_kind("toy_follows", needs=["toy_ends"])
def follows(context: GateContext) -> TrustSignal:
    return TrustSignal(True)
