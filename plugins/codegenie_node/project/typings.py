"""How DefinitelyTyped names the declarations of a package."""

_SCOPE = "@types/"


def types_of(name: str) -> str:
    return f"{_SCOPE}{name.removeprefix('@').replace('/', '__')}"


def described_by(name: str) -> str:
    """The package that an `@types` package describes. Any other name stays as it is."""
    described = name.removeprefix(_SCOPE)
    return f"@{described.replace('__', '/')}" if described != name and "__" in name else described
