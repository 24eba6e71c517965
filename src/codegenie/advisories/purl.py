"""Package URLs, by which SBOMs and VEX documents name a release."""

from typing import NamedTuple

from codegenie.text import printable


class Purl(NamedTuple):
    type: str
    name: str
    """With its namespace, as `@scope/name`."""
    version: str = ""

    @classmethod
    def parse(cls, text: str) -> "Purl | None":
        """Without its qualifiers, which tools add to say where they found a release."""
        from packageurl import PackageURL

        try:
            found = PackageURL.from_string(text)
        except ValueError:
            return None
        name = "/".join(filter(None, (found.namespace, found.name)))
        return cls(found.type, name, found.version or "")

    def __str__(self) -> str:
        from packageurl import PackageURL

        namespace, _, name = printable(self.name).strip("/ \t\n").rpartition("/")
        version = printable(self.version)
        return str(PackageURL(self.type, namespace, name or "unnamed", version).to_string())

    def covers(self, other: "Purl") -> bool:
        """One without a version stands for all."""
        same = (self.type, self.name.lower()) == (other.type, other.name.lower())
        return same and self.version in ("", other.version)


def purl_of(ecosystem: str, name: str, version: str) -> Purl:
    return Purl(ecosystem.lower(), name, version)
