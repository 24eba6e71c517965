"""Which hosts a person has listed, and which addresses those may lead to."""

import ipaddress
import re
from collections.abc import Iterable
from typing import NamedTuple

from codegenie.errors import CodegenieError
from codegenie.text import one_line

IPAddress = ipaddress.IPv4Address | ipaddress.IPv6Address

WEB_PORTS = (80, 443)
MAX_HOSTS = 100
"""Each takes two sockets, and one message between processes carries at most 253."""
_NAME = r"\w[\w.-]{0,252}"
_ENTRY = re.compile(rf"(?:({_NAME})|\[([0-9a-f:.]+)\])(?::(\d{{1,5}}))?", re.ASCII)
# Clouds that serve a machine's credentials at an address that is not link-local.
_METADATA = frozenset(map(ipaddress.ip_address, ("fd00:ec2::254", "100.100.100.200")))


class Host(NamedTuple):
    name: str
    port: int

    def __str__(self) -> str:
        """As one would list it."""
        return self.authority.rpartition(":")[0] if self.port in WEB_PORTS else self.authority

    @property
    def authority(self) -> str:
        return f"[{self.name}]:{self.port}" if ":" in self.name else f"{self.name}:{self.port}"

    @property
    def address(self) -> IPAddress | None:
        """Unless it goes by a name."""
        try:
            return _plain(self.name)
        except ValueError:
            return None

    @property
    def is_loopback(self) -> bool:
        return self.address.is_loopback if self.address else self.name == "localhost"


def parse_host(text: str, default_port: int) -> Host | None:
    match = _ENTRY.fullmatch(text.lower())
    if not match or not 0 < (port := int(match[3] or default_port)) < 1 << 16:
        return None
    return Host((match[1] or match[2]).removesuffix("."), port)


def listed_hosts(entries: Iterable[str]) -> list[Host]:
    """An entry without a port stands for those of HTTP and HTTPS. Raises CodegenieError."""
    hosts = []
    for entry in entries:
        for port in WEB_PORTS:
            if (host := parse_host(entry, port)) is None:
                raise CodegenieError(
                    f"`{one_line(entry)}` can't be listed as a host.",
                    "In `hosts`, write a name such as `example.com` or `example.com:8443`, "
                    "with no scheme, path or wildcard.",
                )
            hosts.append(host)
    if len(hosts) > MAX_HOSTS * len(WEB_PORTS):
        raise CodegenieError(f"A step can have at most {MAX_HOSTS} hosts.", "List fewer.")
    return list(dict.fromkeys(hosts))


def may_lead_to(host: Host, address: str, listed: Iterable[Host]) -> bool:
    """Whoever controls a name chooses its address, so one near this machine must be listed too."""
    found = _plain(address)
    near = found.is_loopback or found.is_link_local or found.is_unspecified or found in _METADATA
    return not near or any(
        other.address == found or (other.name == "localhost" and found.is_loopback)
        for other in listed
        if other.port == host.port
    )


def _plain(text: str) -> IPAddress:
    address = ipaddress.ip_address(text)
    return (address.version == 6 and address.ipv4_mapped) or address
