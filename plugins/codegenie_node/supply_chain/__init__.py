"""The rules of `supply_chain`. Each is a module with `check`, imported only when it must run."""

RULES = {
    "install-script-gained": "install_script",
    "provenance-lost": "provenance",
    "release-too-new": "release_age",
}
"""The module of each rule, by its id."""
NOTHING_NEW = "no release is newly locked"
