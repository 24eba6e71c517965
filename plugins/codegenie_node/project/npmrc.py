"""npm's settings files, and which of their entries can be trusted for what."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from codegenie import Snapshot
from codegenie_node.project import local_files
from codegenie_node.project.variables import variable

NPMRC = ".npmrc"
Entries = dict[str, list[str]]
"""Values by key. Only a key that ends in `[]` has more than one."""

UNUSABLE_HOST = "unusable-registry.invalid"
UNUSABLE = [f"https://{UNUSABLE_HOST}/"]
"""Stands for a registry that can't be understood. Left out, it would mean the public one."""

REGISTRY_KEY = re.compile(r"(@.+:)?registry")
URL = re.compile(r"(?i)https?://[^\s/?#:][^\s{}]*")
URL_PASSWORD = re.compile(r"://[^/:@\s]*:([^/@\s]+)@")
_CREDENTIAL = re.compile(r"(^|:)(_auth|_authToken|_password|key)$")
_CONNECTION = re.compile(
    r"//.*|(@.+:)?registry|(https?-)?proxy|no-?proxy|ca(\[\]|file)?|cert|key|strict-ssl|_auth.*"
    r"|_password|username|always-auth|fetch-.*|maxsockets|local-address|replace-registry-host"
    r"|omit-lockfile-registry-resolved|allow-(git|remote|file|directory)"
)
_WITHOUT_HOST = re.compile(r"_auth|_authToken|_password|username")
# These shape the dependency tree and can run nothing, so a patch may change them.
_LAYOUT = re.compile(
    r"legacy-peer-deps|strict-peer-dep(s|endencies)|install-(links|strategy)|engine-strict|force"
    r"|legacy-bundling|prefer-dedupe|lockfile-version|save-.*|node-linker|shamefully-hoist|hoist"
    r"|(public-)?hoist-pattern(\[\])?|hoist-workspace-packages|auto-install-peers|resolution-mode"
    r"|(link|prefer|inject)-workspace-packages|dedupe-.*|resolve-peers-from-workspace-root"
    r"|exclude-links-from-lockfile|peers-suffix-max-length|ignore-workspace-root-check"
    r"|extension-file"
)
_VARIABLE = re.compile(r"\$\{([^${}?]+)\??\}")


def parse_npmrc(text: str) -> Entries:
    entries: Entries = {}
    for line in map(str.strip, re.split(r"[\r\n]", text)):
        if line.startswith("["):
            break  # all that follows is in a section, which npm doesn't use
        if not line or line.startswith(("#", ";")):
            continue
        key, equals, value = line.partition("=")
        key, value = _unquote(key), _unquote(value) if equals else "true"
        entries[key] = [*entries.get(key, []), value] if key.endswith("[]") else [value]
    return entries


def format_npmrc(entries: Entries) -> str:
    def quote(value: str) -> str:
        return re.sub(r"[;#]", r"\\\g<0>", value).replace("\n", r"\n")

    return "".join(f"{key}={quote(value)}\n" for key in entries for value in entries[key])


def as_file(entries: Entries) -> dict[str, bytes]:
    return {NPMRC: format_npmrc(entries).encode()}


def committed(snapshot: Snapshot, path: str = NPMRC) -> Entries:
    return parse_npmrc(snapshot.text(path)) if path in snapshot else {}


def layout(snapshot: Snapshot, path: str = NPMRC) -> Entries:
    entries = _matching(committed(snapshot, path), _LAYOUT)
    return {key: values for key, values in entries.items() if "${" not in key + "".join(values)}


def for_scripts(base: Snapshot, snapshot: Snapshot, path: str) -> Entries:
    """What project code runs under: the base's entries, with no connection or credential."""
    kept = {
        key: values
        for key, values in committed(base, path).items()
        if not _CONNECTION.fullmatch(key) and not _LAYOUT.fullmatch(key)
    }
    return kept | layout(snapshot, path)


def from_variables() -> Entries:
    """The `npm_config_*` variables, which win over every file."""
    return {
        re.sub(r"(?<!^)_", "-", name[11:]).lower() if "//" not in name else name[11:]: [value]
        for name, value in os.environ.items()
        if name.lower().startswith("npm_config_") and value
    }


def users_own(node_prefix: Path) -> Entries:
    """The global file, then the user's, then `npm_config_*` variables."""
    variables = from_variables()
    user = _read(Path(variables.get("userconfig", ["~/.npmrc"])[0]).expanduser())
    prefix = Path(_expand((user | variables).get("prefix", [str(node_prefix)])[0])).expanduser()
    default = str(prefix / "etc/npmrc")
    return _read(Path(variables.get("globalconfig", [default])[0])) | user | variables


def connection(own: Entries, base: Snapshot, checkout: Path) -> Entries:
    """How to reach registries, with variables filled in. The patch has no say in it."""
    entries = connection_in(own)
    variables = {key: own[key] for key in from_variables() if key in own}
    for source in (committed(base), _uncommitted(base, checkout), variables):
        for key, values in connection_in(source).items():
            # An unset variable must not hide the user's own credential, or registry for a scope.
            if all(values) and not (values == UNUSABLE and key[0] == "@" and key in entries):
                entries[key] = values
    return entries


def connection_in(entries: Entries) -> Entries:
    """Those of these trusted entries that say how to reach registries, with variables filled in."""
    entries = _matching({_expand(key): values for key, values in entries.items()}, _CONNECTION)
    # `${NAME?}` says that the usual registry will do.
    if "registry" in entries and not _expand(entries["registry"][0], keep_unset=True):
        del entries["registry"]
    return checked(
        {
            key: [_expand(v, keep_unset=key.endswith("registry")) for v in values]
            for key, values in entries.items()
        }
    )


def checked(entries: Entries) -> Entries:
    """With UNUSABLE for each registry that is no URL."""
    registries = _matching(entries, REGISTRY_KEY)
    return entries | {k: UNUSABLE for k, v in registries.items() if not URL.fullmatch("".join(v))}


def with_hosts(entries: Entries) -> Entries:
    """npm refuses a credential that names no host. Other managers send it to `registry`."""
    loose = _matching(entries, _WITHOUT_HOST)
    place = entries.get("registry", [""])[0].partition("//")[2].rstrip("/")
    placed = {f"//{place}/:{key}": values for key, values in loose.items() if place}
    return placed | {key: values for key, values in entries.items() if key not in loose}


def filled_in(entries: Entries) -> Entries:
    return {key: list(map(_expand, values)) for key, values in entries.items()}


def secrets(entries: Entries) -> list[str]:
    found = [v for key, values in entries.items() if _CREDENTIAL.search(key) for v in values]
    found += URL_PASSWORD.findall(format_npmrc(entries))
    return [secret for secret in found if secret]


def _uncommitted(base: Snapshot, checkout: Path) -> Entries:
    """What the user or their CI added to the checkout's file. The rest may be the patch's."""
    if not (local := _read(checkout / NPMRC)):
        return {}
    tracked = parse_npmrc(local_files.at_head(checkout, NPMRC) or "")
    added = {k: v for k, v in local.items() if tracked.get(k) != v and "${" not in k}
    # A credential names its host. A registry counts where the file is meant to be local.
    credentials = {key: values for key, values in added.items() if key.startswith("//")}
    if not (registries := _matching(added, REGISTRY_KEY)):
        return credentials
    if local_files.own_text(base, checkout, NPMRC):
        return credentials | registries
    ignored = local_files.is_ignored(base, checkout, NPMRC)
    return credentials | {k: v for k, v in registries.items() if ignored and "${" not in v[0]}


def _matching(entries: Mapping[str, list[str]], keys: re.Pattern[str]) -> Entries:
    return {key: values for key, values in entries.items() if keys.fullmatch(key)}


def _expand(text: str, *, keep_unset: bool = False) -> str:
    """With `keep_unset`, a variable that has no value and no `?` stays as it is written."""

    def value(match: re.Match[str]) -> str:
        return variable(match[1]) or (match[0] if keep_unset and "?" not in match[0] else "")

    return _VARIABLE.sub(value, text)


def _unquote(text: str) -> str:
    text = text.strip()
    if len(text) > 1 and text[0] == text[-1] and text[0] in "\"'":
        return text[1:-1]
    return re.sub(r"\\([;#])", r"\1", re.split(r"(?<!\\)[;#]", text)[0]).strip()


def _read(path: Path) -> Entries:
    return parse_npmrc(local_files.on_disk(path))
