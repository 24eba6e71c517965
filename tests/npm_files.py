"""Manifests and npm lockfiles, written by hand for tests that need no install."""

import base64
import hashlib

REGISTRY = "https://registry.example.invalid"


def digest(text, algorithm="sha512"):
    return (
        f"{algorithm}-{base64.b64encode(hashlib.new(algorithm, text.encode()).digest()).decode()}"
    )


def release(package, version, **fields):
    """A lockfile's entry. A field set to None is left out."""
    entry = {
        "version": version,
        "resolved": f"{REGISTRY}/{package}/-/{package.rpartition('/')[2]}-{version}.tgz",
        "integrity": digest(f"{package}@{version}"),
        **fields,
    }
    return {key: value for key, value in entry.items() if value is not None}


def project(dependencies, packages, **manifest):
    """`packages` are by install path, without the first `node_modules/`."""
    manifest = {"name": "app", "dependencies": dependencies, **manifest}
    root = {key: value for key, value in manifest.items() if key != "overrides"}
    entries = {f"node_modules/{key}": entry for key, entry in packages.items()}
    lockfile = {"lockfileVersion": 3, "packages": {"": root, **entries}}
    return {"package.json": manifest, "package-lock.json": lockfile}
