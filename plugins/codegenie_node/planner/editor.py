"""The seam by which a package manager's plugin writes a plan into its lockfile."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

from codegenie import CodegenieError, Completed, Snapshot
from codegenie.ext import Refused, one_line, tail
from codegenie_node.managers.download import Download
from codegenie_node.managers.protocol import manager_of
from codegenie_node.planner.graph import Graph, Use
from codegenie_node.planner.lock_format import LockFormat, Setting
from codegenie_node.planner.picker import Need, Picker
from codegenie_node.planner.registry import Release
from codegenie_node.planner.remedies import Pin


@dataclass(frozen=True, kw_only=True)
class Relock:
    """The job of writing one batch of upgrades into the lockfile."""

    graph: Graph
    """The project before the change."""
    edited: Snapshot
    """With the new ranges and overrides, and the old lockfile."""
    pins: Mapping[Pin, Picker]
    """Each with what chooses the versions that its release needs."""
    picks: Mapping[Picker, Mapping[Need, Release]]
    """What each would add to the lockfile."""
    skeleton: Callable[[Mapping[str, bytes]], Download]
    """A new skeleton of `edited`, with these files changed."""

    def new_spec(self, pin: Pin) -> str:
        """The range that decides the pin's version in `edited`."""
        return pin.spec(self.graph.wanted(pin.use).spec)

    def needs(self) -> Iterator[tuple[Need, str, Picker]]:
        """All that the new releases need, at any depth, each with the version chosen for it."""
        for pin, picker in self.pins.items():
            picks = self.picks[picker]
            for release in dict.fromkeys([pin.release, *picks.values()]):
                for need in picker.needs(release):
                    if version := picks[need].version if need in picks else picker.locked(need):
                        yield need, version, picker

    def check(self, done: Completed) -> None:
        """Raise unless the package manager succeeded."""
        if done.ok:
            return
        manager = manager_of(self.edited)
        if done.timed_out or not manager.project_faults.search(done.output):
            raise CodegenieError(
                f"{manager.name} could not resolve the upgrades.\n{tail(done.output, 8)}",
                "Check the network, and your settings for the registry and its credentials.",
            )
        said = next(line for line in done.output.split("\n") if manager.project_faults.search(line))
        reason = "peers" if "ERESOLVE" in said or "PEER_DEP" in said else "unresolvable"
        raise Refused(reason, f"{manager.name} refused it: {one_line(said)}", done.output)


class LockEditor(LockFormat):
    @abstractmethod
    def override(self, graph: Graph, use: Use, spec: str) -> Setting:
        """A new override that gives this dependent `spec`."""

    @abstractmethod
    def relock(self, job: Relock) -> bytes:
        """The new lockfile. Raises Refused."""
