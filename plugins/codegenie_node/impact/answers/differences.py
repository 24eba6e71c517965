"""Where two sides answered the same call differently."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

import msgspec

from codegenie_node.testrun.observed import Call, Container, Value

Path = tuple[str, ...]
_Part = tuple[Path, str, str, bool]
"""Its place, its text on each side, and whether it is plain data."""
MISSING = "undefined"
_MAX_PER_SHAPE = 3
_MAX_PER_CALL = 60
_VERSION = re.compile(r"(?<![\d.])\d+\.\d+\.\d+(?:-[\w.]+)?")
_OPAQUE = ("instance", "error")


class Key(NamedTuple):
    package: str
    input: str
    api: str


@dataclass(frozen=True)
class Difference:
    """Equal to the same difference in another pair of runs."""

    key: Key
    path: Path
    before: str
    after: str
    base: Call = field(compare=False)
    head: Call = field(compare=False)
    is_data: bool = field(default=True, compare=False)
    """No instance of a class lies on the way to it."""
    effect: str = ""
    """The key of `Call.changed` that it lies in, unless it lies in the result."""

    @property
    def names(self) -> list[str]:
        """Those of its path that code must spell out to get there."""
        return [part for part in self.path if not part.isdigit() and part != "length"]

    @property
    def reordered(self) -> Path | None:
        """The array on its path that has the same items on both sides, if there is one."""
        old, new = self.base.value, self.head.value
        for depth, name in enumerate(self.path):
            if not (isinstance(old, Container) and isinstance(new, Container)):
                break
            if old.kind == new.kind == "array" and _items(old) == _items(new):
                return self.path[:depth]
            old, new = old.parts.get(name), new.parts.get(name)
        return None


def _items(array: Container) -> list[bytes]:
    return sorted(msgspec.json.encode(item, order="sorted") for item in array.parts.values())


def key_of(call: Call) -> Key:
    return Key(call.package, call.input, call.api)


def differences(
    base: Iterable[Call],
    head: Iterable[Call],
    versions: Sequence[tuple[str, str]],
    *,
    same_code: bool,
) -> list[Difference]:
    """`versions` are those before and after each move: a package may well name its own.

    Without `same_code`, a call with several outcomes depends on a state that may differ.
    """
    found: list[Difference] = []

    def same_text(old: str, new: str) -> bool:
        pairs = zip(_VERSION.findall(old), _VERSION.findall(new), strict=False)
        moved = all(pair[0] == pair[1] or pair in versions for pair in pairs)
        return old == new or (moved and _VERSION.sub("", old) == _VERSION.sub("", new))

    for earlier, calls in _comparable(base, head, same_code):
        old, new = _outcomes(earlier), _outcomes(calls)
        gone = [call for call in old if not any(_same_outcome(call, other) for other in new)]
        fresh = [call for call in new if not any(_same_outcome(call, other) for other in old)]
        for was, now in zip(gone, fresh, strict=False):
            for call in (call for call in calls if _same_outcome(call, now)):
                found += _between(was, call, same_text)
    return found


def compared_keys(base: Iterable[Call], head: Iterable[Call], *, same_code: bool) -> set[Key]:
    """Of the head's calls that have an answer of the base to be held against."""
    return {key_of(calls[0]) for _, calls in _comparable(base, head, same_code)}


def _comparable(
    base: Iterable[Call], head: Iterable[Call], same_code: bool
) -> Iterator[tuple[list[Call], list[Call]]]:
    before, after = _grouped(base), _grouped(head)
    for key, calls in after.items():
        earlier = before.get(key) or _renamed(key, calls, before, after)
        if not earlier or any(call.chance for call in (*earlier, *calls)):
            continue
        if same_code or len(_outcomes(earlier)) == len(_outcomes(calls)) == 1:
            yield earlier, calls


def _grouped(calls: Iterable[Call]) -> dict[Key, list[Call]]:
    groups = defaultdict(list)
    for call in calls:
        groups[key_of(call)].append(call)
    return groups


def _renamed(
    key: Key, calls: list[Call], before: dict[Key, list[Call]], after: dict[Key, list[Call]]
) -> list[Call]:
    """The one function that the same file gave the same arguments, and now no longer does."""
    files = {call.place.file for call in calls}
    candidates = [
        earlier
        for other, earlier in before.items()
        if other[:2] == key[:2] and other not in after and earlier[0].place.file in files
    ]
    return candidates[0] if len(candidates) == 1 else []


def _same_outcome(one: Call, other: Call) -> bool:
    return (one.ending, one.value, one.changed) == (other.ending, other.value, other.changed)


def _outcomes(calls: list[Call]) -> list[Call]:
    distinct: list[Call] = []
    for call in calls:
        if not any(_same_outcome(call, other) for other in distinct):
            distinct.append(call)
    return distinct


def _between(base: Call, head: Call, same_text: Callable[[str, str], bool]) -> Iterator[Difference]:
    key = key_of(head)
    became_promise = (base.ending, head.ending) == ("returned", "resolved")
    if base.failed != head.failed or (became_promise and base.value != MISSING):
        yield Difference(key, (), base.ending, head.ending, base, head)
    if base.failed != head.failed or (base.failed and isinstance(base.value, str)):
        return
    compared = {"": (base.value, head.value)}
    for effect, (untouched, _) in {**base.changed, **head.changed}.items():
        compared[effect] = (
            base.changed.get(effect, (None, untouched))[1],
            head.changed.get(effect, (None, untouched))[1],
        )
    written = compared.get("this", (None, None))[0]
    if isinstance(written, Container) and head.members is not None:
        for name, value in written.parts.items():
            if value is not None and value != MISSING and name not in head.members:
                yield Difference(key, (name,), _text(value), MISSING, base, head, False, "this")
    for effect, (was, now) in compared.items():
        parts = (part for part in _parts(was, now, (), True) if not same_text(part[1], part[2]))
        for path, old, new, is_data in islice(_few_of_each_shape(parts), _MAX_PER_CALL):
            # The wording of an error is for people.
            if not (base.failed and "message" in path):
                yield Difference(key, path, old, new, base, head, is_data, effect)


def _few_of_each_shape(parts: Iterable[_Part]) -> Iterator[_Part]:
    shapes = Counter[Path]()
    for part in parts:
        shape = tuple("*" if name.isdigit() else name for name in part[0])
        shapes[shape] += 1
        if shapes[shape] <= _MAX_PER_SHAPE:
            yield part


def _parts(old: Value, new: Value, path: Path, is_data: bool) -> Iterator[_Part]:
    if old is None or new is None or old == new:
        return
    if not (isinstance(old, Container) and isinstance(new, Container)):
        if not (_is_opaque(new) and (_is_opaque(old) or (old == MISSING and not path))):
            yield path, _text(old), _text(new), is_data
    elif (old.kind == "array") != (new.kind == "array"):
        yield path, _text(old), _text(new), is_data
    else:
        is_data = is_data and old.kind not in _OPAQUE and new.kind not in _OPAQUE
        for name in {**old.parts, **new.parts}:
            yield from _parts(_part(old, name), _part(new, name), (*path, name), is_data)


def _part(container: Container, name: str) -> Value:
    """An instance may have it from its class, and an array's length speaks for its items."""
    is_whole = container.kind == "object" and not container.cut
    return container.parts.get(name, MISSING if is_whole else None)


def _is_opaque(value: Container | str) -> bool:
    """Something to call, or to call methods of."""
    if isinstance(value, str):
        return value == "a function"
    return value.kind == "instance" or "a function" in value.parts.values()


def _text(value: Container | str) -> str:
    if isinstance(value, str):
        return value
    return {"array": "an array", "error": "an error"}.get(value.kind, "an object")
