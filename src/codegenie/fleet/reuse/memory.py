"""The stored outcomes, and what all of a run's depend on: its flags, its data and codegenie."""

import hashlib
import json
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from functools import cache

import msgspec

from codegenie.advisories.store import AdvisoryStores
from codegenie.cache import cache_key, load_bytes, store_bytes
from codegenie.errors import CodegenieError
from codegenie.fleet.listing import ListedRepository
from codegenie.fleet.plan import FleetOutcome, FleetPlan, is_settled, parse_outcome, preload
from codegenie.fleet.reuse.questions import Answers, Questions
from codegenie.fleet.reuse.watching import users_ignores
from codegenie.plugins.loading import installed_plugins
from codegenie.report.documents import to_json

_GROUP = "fleet-results"
_NOT_IN_KEY = ("advisories", "kev", "epss", "refresh_hours", "max_prs")
"""The data counts by what it says, wherever it comes from."""


class _Record(msgspec.Struct, array_like=True):
    conditions: str
    days: tuple[str, str]
    """The first and the last on which its ignores hold as they did."""
    data: str
    ecosystems: Sequence[str]
    asked: bytes
    """Its questions, packed, since they are needed only once the data has changed."""
    answers: str | None
    """None if any change in the data counts."""
    state: str
    watched: Sequence[bytes]
    outcome: bytes


@dataclass(frozen=True)
class Earlier:
    """An outcome that holds if its repository is still in `state`."""

    outcome: FleetOutcome
    state: str
    watched: Sequence[bytes]


class Memory:
    """For one plan, and for the data as `stores` has it open."""

    def __init__(self, plan: FleetPlan, stores: AdvisoryStores) -> None:
        ecosystems = preload(stores)
        plan.scan_filter().require_data(stores)
        self._plan, self._answers = plan, Answers(stores, ecosystems)
        self._data = stores.fingerprint(ecosystems)
        self._conditions = cache_key(_code(), users_ignores())
        self._flags = cache_key(plan.flags(but=_NOT_IN_KEY))

    def recall(self, target: ListedRepository) -> Earlier | None:
        if self._plan.restart:
            return None
        try:
            record = msgspec.msgpack.decode(load_bytes(_GROUP, self._key(target)), type=_Record)
        except msgspec.DecodeError:
            return None
        first, last = record.days
        if record.conditions != self._conditions or not first <= str(date.today()) <= last:
            return None
        if record.data != self._data and not self._has_same_answers(record):
            return None
        outcome = parse_outcome(json.loads(record.outcome))
        if outcome.result is None:
            return None
        self._answers.bring_up_to_date(outcome.result, record.ecosystems)
        outcome.reused = True
        return Earlier(outcome, record.state, record.watched)

    def _has_same_answers(self, record: _Record) -> bool:
        asked = msgspec.msgpack.decode(record.asked, type=dict[str, Questions])
        return record.answers is not None and record.answers == self._answers.to(asked)

    def remember(
        self,
        target: ListedRepository,
        outcome: FleetOutcome,
        state: str,
        *,
        watched: Sequence[bytes] = (),
        until: date = date.max,
        asked: dict[str, Questions] | None = None,
    ) -> None:
        """With `asked`, it outlives changes in the data that leave the answers as they are."""
        if outcome.result is None or not is_settled(outcome):
            return
        last_day = min([str(until), *(ignored.expires for ignored in outcome.result.ignored)])
        filters_by_threat = self._plan.known_exploited or self._plan.min_epss is not None
        with suppress(UnicodeError, CodegenieError):  # an odd name, or no room: do it again then
            record = _Record(
                conditions=self._conditions,
                days=(str(date.today()), last_day),
                data=self._data,
                ecosystems=list(asked or ()),
                asked=msgspec.msgpack.encode(asked or {}),
                answers=self._answers.to(asked) if asked and not filters_by_threat else None,
                state=state,
                watched=watched,
                outcome=to_json(outcome).encode(),
            )
            store_bytes(_GROUP, self._key(target), msgspec.msgpack.encode(record))

    def commit_without_project(self, target: ListedRepository) -> str:
        """The last at which a clone showed nothing to check. Empty if there is none."""
        return "" if self._plan.restart else load_bytes(_GROUP, self._bare_key(target)).decode()

    def remember_no_project(self, target: ListedRepository, commit: str) -> None:
        with suppress(CodegenieError):
            store_bytes(_GROUP, self._bare_key(target), commit.encode())

    def _bare_key(self, target: ListedRepository) -> str:
        return cache_key("no project", self._conditions, target.location)

    def _key(self, target: ListedRepository) -> str:
        return cache_key(self._flags, ascii(target))


@cache
def _code() -> str:
    """Of the content of codegenie and its plugins, which can change under one version number."""
    digest = hashlib.sha256()
    modules = [loaded.module for loaded in installed_plugins()]
    digest.update(ascii([loaded.point.value for loaded in installed_plugins()]).encode())
    for name in sorted({module.partition(".")[0] for module in (__name__, *modules)}):
        package = sys.modules[name]
        folders = getattr(package, "__path__", ())
        paths = [path for folder in folders for path in _files(folder)]
        for path in paths or [package.__file__ or os.devnull]:
            with open(path, "rb", buffering=0) as file:
                digest.update(file.read())
    return digest.hexdigest()


def _files(top: str) -> list[str]:
    found = []
    for parent, folders, names in os.walk(top):
        folders[:] = set(folders) - {"__pycache__"}
        found += [f"{parent}/{name}" for name in names]
    return sorted(found)
