"""Revisions, diffs and throw-away trees. Nothing here writes to the user's checkout."""

from codegenie.git.diff import Change, changes_between
from codegenie.git.repository import Repository, open_repository
from codegenie.git.snapshot import Snapshot
