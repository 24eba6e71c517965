"""What a release runs when it is installed, and how much of that is an ordinary native build."""

import re
from dataclasses import dataclass

from codegenie_node.managers.registry import Release

_BUILDER = r"node-gyp(-build[\w-]*)?|node-pre-gyp|prebuild-install|cmake-js|napi-postinstall"
# No path, address, variable or redirection, by which a builder would run other code.
_FLAGS = r"( --?[\w-]+(=[\w.-]+)?)*"
_WORDS = r"( [\w@-][\w.@=-]*| @[\w.-]+/[\w.-]+)*"
# node-gyp-build runs its arguments as commands.
_BUILDS = re.compile(rf"node-gyp-build[\w-]*{_FLAGS}|(?!node-gyp-build)({_BUILDER}){_WORDS}")
_IDLE = re.compile(r"""true|:|exit( \d+)?|echo( [^$`<>\\]*)?""")
_LOGGED = re.compile(r" ?[12]?> ?(&[12]|/dev/null|[\w-]+\.log)")
_NEXT_STEP = re.compile(r"&&|[;&\n]|(?<!\|)\|(?!\|)")
_PLATFORM = re.compile(r"(linux|darwin|win32|windows)-(x64|arm64|64)")
UNLISTED = "a script that the registry does not show"


@dataclass(frozen=True)
class Steps:
    own: tuple[str, ...]
    """Those that run whatever the publisher likes."""
    builds: bool
    """Whether one compiles or fetches an addon, with a common tool."""

    def __bool__(self) -> bool:
        return bool(self.own) or self.builds


def steps_of(release: Release) -> Steps:
    if not release.install_scripts:
        if not release.fields.get("hasInstallScript"):
            return Steps((), False)
        return Steps((), True) if _needs_builder(release) else Steps((UNLISTED,), False)
    own, builds = [], False
    for script in release.install_scripts.values():
        for step in _NEXT_STEP.split(_LOGGED.sub("", script)):
            ways = [" ".join(way.split()).strip("() ") for way in step.split("||")]
            ways = [way for way in ways if way and not _IDLE.fullmatch(way)]
            builds = builds or any(map(_BUILDS.fullmatch, ways))
            if others := [way for way in ways if not _BUILDS.fullmatch(way)]:
                own.append(" || ".join(others))
    return Steps(tuple(sorted(own)), builds)


def is_native(release: Release) -> bool:
    """It builds an addon, or takes a binary from one of several packages for a platform each."""
    platforms = sum(bool(_PLATFORM.search(name)) for name in release.optional)
    return platforms > 1 or _needs_builder(release) or steps_of(release).builds


def _needs_builder(release: Release) -> bool:
    return any(re.fullmatch(_BUILDER, name.rpartition("/")[2]) for name in release.needs)
