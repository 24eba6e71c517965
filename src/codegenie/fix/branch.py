"""One project's commits on the branch, and their messages."""

import re
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from codegenie.advisories.advisory import ScanFinding
from codegenie.fix.result import FixCommit
from codegenie.fix.risk import doubt_about, is_unproven, stands_alone
from codegenie.fix.unproven import not_run
from codegenie.gate.result import VerifyResult
from codegenie.git import Snapshot
from codegenie.plugins.upgrades import Upgrade
from codegenie.text import first_few, one_line, plural

_WIDTH = 72
_NOT_BY_ITSELF = "The gate judged this commit together with those that follow it, not by itself."
# A forge would take these for an issue to close, or for a person to notify.
_REFERENCE = re.compile(r"#(?=\d)|\bGH-(?=\d)|://|(?<!\w)@(?![\w.-]+/)", re.IGNORECASE)


@dataclass(frozen=True)
class Branch:
    tip: Snapshot
    plain: Snapshot
    """What further upgrades are drafted on: `tip` without the chores that are made anew for it."""
    settled: Snapshot
    """The commits up to here stay as they are."""
    fixed: tuple[FixCommit, ...] = ()
    """The project's own among those."""
    loose: tuple[FixCommit, ...] = ()
    """Those after it. Their upgrades are proven, and have yet to be parted by risk."""

    @classmethod
    def at(cls, tip: Snapshot, commits: Sequence[FixCommit] = ()) -> "Branch":
        return cls(tip, tip, tip, tuple(commits))

    @property
    def commits(self) -> tuple[FixCommit, ...]:
        return self.fixed + self.loose

    @property
    def loose_upgrades(self) -> tuple[Upgrade, ...]:
        return tuple(upgrade for commit in self.loose for upgrade in commit.upgrades)


def commit_for(snapshot: Snapshot, upgrades: Sequence[Upgrade], folder: str) -> FixCommit:
    risky = sum(map(stands_alone, upgrades))
    title = titled(f"Upgrade {plural(len(upgrades), 'vulnerable package')}", folder)
    if len(upgrades) == 1 or risky == 1:
        named = (titled(f"Upgrade {wording}", folder) for wording in _wordings(upgrades))
        title = next((own for own in named if len(own) <= _WIDTH), title)
    return FixCommit(snapshot.commit, title, "alone" if risky else "together", tuple(upgrades))


def _wordings(upgrades: Sequence[Upgrade]) -> Iterator[str]:
    """The fullest first. Each leads with the risky upgrade."""
    ordered = sorted(upgrades, key=stands_alone, reverse=True)
    yield ", ".join(map(str, ordered))
    names = list(dict.fromkeys(move.package for upgrade in ordered for move in upgrade.moves))
    yield from (first_few(names, most) for most in range(len(names), 0, -1))


def titled(title: str, folder: str) -> str:
    return one_line(f"{title} in {folder.rstrip('/')}" if folder else title)


def marked(commit: FixCommit, gate: VerifyResult) -> FixCommit:
    """With a title that says so, if it is unproven."""
    title = commit.title.removesuffix(" (unproven)")
    unproven = not gate.passed or any(map(is_unproven, commit.upgrades))
    return replace(commit, title=f"{title} (unproven)" if unproven else title)


def message_of(
    commit: FixCommit,
    advisories: Mapping[str, ScanFinding],
    gate: VerifyResult | None = None,
    *,
    is_last: bool = True,
) -> str:
    paragraphs = [commit.title]
    if gate and not gate.passed:
        # Not the summaries: they quote the project's output, which could close an issue from here.
        checks = one_line(", ".join(f"{c.kind} ({c.reason})" for c in not_run(gate)), 1000)
        paragraphs.append(
            f"Unproven: this has not passed the gate. These checks did not run:\n{checks}"
        )
    paragraphs += ("\n  ".join(_entry(upgrade, advisories)) for upgrade in commit.upgrades)
    paragraphs += (_filled(_inert(note)) for note in commit.notes)
    return "\n\n".join(paragraphs if is_last else [*paragraphs, _filled(_NOT_BY_ITSELF)])


def _entry(upgrade: Upgrade, advisories: Mapping[str, ScanFinding]) -> Iterator[str]:
    facts = ", ".join(filter(None, (upgrade.recipe, upgrade.evidence)))
    yield one_line(f"- {upgrade} ({facts})", 2000)
    if upgrade.evidence and is_unproven(upgrade):
        yield _filled(f"Unproven: {doubt_about(upgrade)}.", "  ")
    yield from (_filled(_inert(note), "  ") for note in upgrade.notes)
    for name in upgrade.advisories:
        known = advisories.get(name)
        about = f" ({known.severity}): {_inert(one_line(known.summary, 200))}" if known else ""
        yield _filled(f"{name}{about}".removesuffix(": "), "    ")


def _inert(text: str) -> str:
    """Brackets go too, for "[skip ci]"."""
    spaced = _REFERENCE.sub(r"\g<0> ", one_line(text, 2000))
    return spaced.replace("[", "(").replace("]", ")")


def _filled(text: str, indent: str = "") -> str:
    lines = textwrap.wrap(
        one_line(text, 2000), _WIDTH - len(indent), break_long_words=False, break_on_hyphens=False
    )
    return f"\n{indent}".join(lines)
