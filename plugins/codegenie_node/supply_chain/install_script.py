"""A release runs code at install time that the one before it did not."""

from codegenie.ext import one_line
from codegenie_node.managers.registry import Release
from codegenie_node.project.npmrc import URL_PASSWORD
from codegenie_node.project.semver import line_of, version_key
from codegenie_node.supply_chain.arrival import Arrival, Remark, Remarks
from codegenie_node.supply_chain.steps import UNLISTED, is_native, steps_of


def check(arrival: Arrival) -> Remarks:
    release = arrival.release
    if not steps_of(release):
        if all(other.install_scripts is None for other in (release, *arrival.earlier)):
            yield Remark("unknown", "scripts")
        return
    # A hijacker may publish several in a row, so a fresh release vouches for nothing.
    settled = [other for other in arrival.earlier if not arrival.is_fresh(other)]
    if before := arrival.replaces or next(reversed(settled), None):
        yield from _compared(arrival, before)
    elif arrival.direct or not steps_of(release).own or _is_usual(arrival):
        yield Remark("note", f"is new here, and has an install script: {_quoted(release)}")
    else:
        text = "comes in through another package, with an install script and no settled release"
        yield Remark("fault", f"{text} before it: {_quoted(release)}")


def _compared(arrival: Arrival, before: Release) -> Remarks:
    release = arrival.release
    old, new = steps_of(before), steps_of(release)
    if len(new.own) > len(old.own):
        what = f"gains an install script that {before.version} did not have"
        ordinary = bool(old or is_native(release)) and _is_settled_practice(arrival)
    elif not set(new.own) <= set(old.own):
        # It could already run what it liked, and packages that fetch a binary often reword this.
        what = f"has another install script than {before.version}"
        same_line = line_of(release.version) == line_of(before.version)
        ordinary = not (same_line and arrival.is_fresh(release)) or _is_settled_practice(arrival)
    elif not old:
        # binding.gyp can run commands too, and no package turns native in a patch release.
        what = f"gains a native build that {before.version} did not have"
        sudden = version_key(release.version)[:2] == version_key(before.version)[:2]
        ordinary = is_native(before) or not (sudden and arrival.is_fresh(release))
    else:
        return
    yield Remark("note" if ordinary else "fault", f"{what}: {_quoted(release)}")


def _is_settled_practice(arrival: Arrival) -> bool:
    """Whether an earlier release has stood for a month with the same commands."""
    own = steps_of(arrival.release).own
    return any(arrival.has_stood(r) and steps_of(r).own == own for r in arrival.earlier)


def _is_usual(arrival: Arrival) -> bool:
    return is_native(arrival.release) and arrival.has_stood(arrival.release)


def _quoted(release: Release) -> str:
    quoted = (
        f"{stage} runs `{one_line(URL_PASSWORD.sub('://', script[:1000]), 120)}`"
        for stage, script in (release.install_scripts or {}).items()
    )
    return ", ".join(quoted) or UNLISTED
