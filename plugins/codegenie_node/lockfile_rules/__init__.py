"""The rules of `lockfile_policy`. Each is a module with `check`, imported only when it must run."""

from codegenie_node.managers.protocol import OUT_OF_SYNC

ENTRY_RULES = {
    "lockfile-unreadable": "unreadable",
    "lockfile-hash-missing": "hash_missing",
    "lockfile-hash-weakened": "hash_weakened",
    "lockfile-hash-changed": "hash_changed",
    "lockfile-foreign-host": "foreign_host",
    "lockfile-wrong-tarball": "wrong_tarball",
    "lockfile-injected-dependency": "injected",
    "dependency-not-from-registry": "not_from_registry",
    "dependency-out-of-tree": "out_of_tree",
}
"""Those that also hold for a lockfile that the project's package manager does not use."""
RULES = {
    "lockfile-deleted": "deleted",
    "lockfile-shadowed": "shadowed",
    "package-manager-changed": "manager_changed",
    "registry-changed": "registry_changed",
    OUT_OF_SYNC: "out_of_sync",
    **ENTRY_RULES,
}
"""The module of each rule, by its id."""
