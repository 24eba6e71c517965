"""Comparing what codegenie does now with what 0.1.0 did.

The files in `surface/` and `stored/` came from that release. They are added to, never changed: if
one no longer matches, a user's program or file has stopped working.
"""

import json
from pathlib import Path

from support import codegenie

HERE = Path(__file__).parent
_TYPES = {dict: "object", list: "array", str: "string", bool: "boolean", type(None): "null"}


def released(name):
    return json.loads((HERE / "surface" / f"{name}.json").read_text())


def stored(name, **placeholders):
    text = (HERE / "stored" / name).read_text()
    for key, value in placeholders.items():
        text = text.replace(f"<{key}>", str(value))
    return text


def losses(old, new, path=""):
    """What `old` has and `new` lacks. Objects may gain keys; all else must be equal."""
    if not (isinstance(old, dict) and isinstance(new, dict)):
        same = old == new and isinstance(old, bool) == isinstance(new, bool)
        return [] if same else [f"{path}: was {old!r}, is {new!r}"]
    gone = [f"{path}/{key}: gone" for key in old if key not in new]
    return gone + [x for k in old if k in new for x in losses(old[k], new[k], f"{path}/{k}")]


def assert_kept(name, now):
    lost = losses(released(name), json.loads(json.dumps(now)))
    assert not lost, "\n".join(lost)


def leaves(value, path=""):
    """Each value by its place, so that objects inside arrays may gain keys too."""
    if isinstance(value, dict):
        return {k: v for key in value for k, v in leaves(value[key], f"{path}.{key}").items()}
    if isinstance(value, list):
        return {f"{path}#": len(value)} | leaves(dict(enumerate(value)), path)
    return {path: value}


def shape(value, path=""):
    """Each key with its JSON type. A signal goes by its kind, since each has its own details."""
    found = {f"{path or '.'}: {_TYPES.get(type(value), 'number')}": True}
    if isinstance(value, dict):
        for key, inner in value.items():
            found |= shape(inner, f"{path}.{key}")
    elif isinstance(value, list):
        for item in value:
            kind = item["kind"] if path.endswith(".signals") and isinstance(item, dict) else ""
            found |= shape(item, f"{path}[{kind}]")
    return found


def report(name, exit_code, *args, **options):
    """Run a command for its JSON, which must have all the keys and types that it had."""
    done = codegenie(*args, "--format", "json", **options)
    assert done.returncode == exit_code, done.stdout + done.stderr
    document = json.loads(done.stdout)
    assert_kept(f"json-{name}", shape(document))
    return document
