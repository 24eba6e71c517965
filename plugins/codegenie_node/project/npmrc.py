"""npm's settings files, and which of their entries can be trusted for what."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from codegenie import Snapshot
from codegenie.ext import KEY_VARIABLES, Git, decode

NPMRC = ".npmrc"
Entries = dict[str, list[str]]
"""Values by key. Only a key that ends in `[]` has more than one."""

URL_PASSWORD = re.compile(r"://[^/:@\s]*:([^/@\s]+)@")
_CREDENTIAL = re.compile(r"(^|:)(_auth|_authToken|_password|key)$")
_CONNECTION = re.compile(
    r"//.*|(@.+:)?registry|(https?-)?proxy|no-?proxy|ca(\[\]|file)?|cert|key|strict-ssl|_auth.*"
    r"|_password|username|always-auth|fetch-.*|maxsockets|local-address|replace-registry-host"
    r"|omit-lockfile-registry-resolved"
)
# These shape the dependency tree and can run nothing, so a patch may change them.
_LAYOUT = re.compile(
    r"legacy-peer-deps|strict-peer-dep(s|endencies)|install-(links|strategy)|engine-strict|force"
    r"|legacy-bundling|prefer-dedupe|lockfile-version|save-.*|node-linker|shamefully-hoist|hoist"
    r"|(public-)?hoist-pattern(\[\])?|hoist-workspace-packages|auto-install-peers|resolution-mode"
    r"|(link|prefer|inject)-workspace-packages|dedupe-.*|resolve-peers-from-workspace-root"
    r"|exclude-links-from-lockfile|peers-suffix-max-length|ignore-workspace-root-check"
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


def users_own(node_prefix: Path) -> Entries:
    """The global file, then the user's, then `npm_config_*` variables."""
    variables = {
        re.sub(r"(?<!^)_", "-", name[11:]).lower() if "//" not in name else name[11:]: [value]
        for name, value in os.environ.items()
        if name.lower().startswith("npm_config_") and value
    }
    user = _read(Path(variables.get("userconfig", ["~/.npmrc"])[0]).expanduser())
    prefix = Path(_expand((user | variables).get("prefix", [str(node_prefix)])[0])).expanduser()
    default = str(prefix / "etc/npmrc")
    return _read(Path(variables.get("globalconfig", [default])[0])) | user | variables


def connection(own: Entries, base: Snapshot, checkout: Path) -> Entries:
    """How to reach registries, with variables filled in. The patch has no say in it."""
    entries = dict(own)
    variables = {name.lower() for name in os.environ}
    from_variables = {k: v for k, v in own.items() if f"npm_config_{k}" in variables}
    for source in (committed(base), _uncommitted(base, checkout), from_variables):
        # An entry whose variable is unset must not hide the user's own credential.
        entries |= {k: v for k, v in source.items() if all(map(_expand, v))}
    return connection_in(entries)


def connection_in(entries: Entries) -> Entries:
    """Those of these trusted entries that say how to reach registries, with variables filled in."""
    entries = _matching(entries, _CONNECTION)
    return {_expand(key): [_expand(value) for value in entries[key]] for key in entries}


def secrets(entries: Entries) -> list[str]:
    found = [v for key, values in entries.items() if _CREDENTIAL.search(key) for v in values]
    found += URL_PASSWORD.findall(format_npmrc(entries))
    return [secret for secret in found if secret]


def _uncommitted(base: Snapshot, checkout: Path) -> Entries:
    """What the user or their CI added to the checkout's file. The rest may be the patch's."""
    local = _read(checkout / NPMRC)
    if not local:
        return {}
    at_head = Git(checkout).attempt("cat-file", "blob", f"HEAD:./{NPMRC}")
    tracked = parse_npmrc(decode(at_head.stdout))
    ignored = ".gitignore" in base and re.search(r"(?m)^/?\.npmrc *$", base.text(".gitignore"))

    def is_safe(key: str, values: list[str]) -> bool:
        """A credential names its host. A registry counts where the file is meant to be local."""
        is_registry = key.endswith("registry") and "${" not in values[0]
        return "${" not in key and (key.startswith("//") or bool(ignored and is_registry))

    return {k: v for k, v in local.items() if tracked.get(k) != v and is_safe(k, v)}


def variable(name: str) -> str | None:
    """A variable that a settings file names. A model's key is for no registry."""
    return None if name in KEY_VARIABLES.values() else os.environ.get(name)


def _matching(entries: Mapping[str, list[str]], keys: re.Pattern[str]) -> Entries:
    return {key: values for key, values in entries.items() if keys.fullmatch(key)}


def _expand(text: str) -> str:
    return _VARIABLE.sub(lambda match: variable(match[1]) or "", text)


def _unquote(text: str) -> str:
    text = text.strip()
    if len(text) > 1 and text[0] == text[-1] and text[0] in "\"'":
        return text[1:-1]
    return re.sub(r"\\([;#])", r"\1", re.split(r"(?<!\\)[;#]", text)[0]).strip()


def _read(path: Path) -> Entries:
    try:
        return parse_npmrc(decode(path.read_bytes())) if path.is_file() else {}
    except OSError:
        return {}
