"""Whether the registry that would be asked about a package is the one that it comes from."""

from functools import cached_property

from codegenie import Snapshot
from codegenie_node.lockfile_rules.registries import host_of
from codegenie_node.managers import unheeded
from codegenie_node.managers.defaults import managers_default, npms_default
from codegenie_node.managers.misrouted import only_its_own
from codegenie_node.managers.protocol import manager_of
from codegenie_node.managers.toolchain import Tools
from codegenie_node.project import npmrc
from codegenie_node.project.routes import key_for
from codegenie_node.supply_chain.locked import NewlyLocked


class Routing:
    """It keeps a private name from the public registry, and from one that only the patch names."""

    def __init__(self, head: Snapshot, tools: Tools) -> None:
        self._head, self._tools = head, tools
        self._trusted = unheeded.registries(tools.connection)
        self._untrusted = only_its_own(head, tools)

    def why_not_asked(self, new: NewlyLocked) -> str | None:
        key = key_for(new.package.name, self._untrusted | self._trusted)
        if key in self._untrusted:
            return "only the patch names its registry"
        registry = self._trusted.get(key)
        if registry and host_of(registry) == npmrc.UNUSABLE_HOST:
            return f"the setting {key} names no registry that can be used"
        addresses = (package.resolved for package in (new.package, *new.at_base))
        host = host_of(next(filter(None, addresses), ""))
        if host is None or (registry and host == host_of(registry)) or self._is_public(host):
            return None
        return f"it is locked to {host}, which the settings don't name as its registry"

    def _is_public(self, host: str) -> bool:
        """In a lockfile, a tool's default stands for whatever mirror the user has."""
        return host == self._of_npm or host == self._of_manager

    @cached_property
    def _of_npm(self) -> str | None:
        return host_of(npms_default(self._tools))

    @cached_property
    def _of_manager(self) -> str | None:
        return host_of(managers_default(manager_of(self._head), self._head, self._tools) or "")
