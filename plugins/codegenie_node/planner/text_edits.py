"""Rewriting ranges and files in the style that their author chose."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import yaml

from codegenie import Snapshot
from codegenie_node.planner.lock_format import Setting
from codegenie_node.project.semver import satisfies
from codegenie_node.project.spec import parse_spec

_SIMPLE = re.compile(r"((?:[\^~=]|~>)? *v?)(\d+(?:\.(?:\d+|[xX*])){0,2})([-+][\w.+-]+)?")
_BOM = "\ufeff"
_DECODER = json.JSONDecoder()
_SPACE = re.compile(r"\s*")
_COLON = re.compile(r"\s*:\s*")


def range_of(spec: str) -> str:
    """A tag takes any version, as far as a lockfile goes."""
    parsed = parse_spec(spec)
    return parsed.target if parsed.kind == "range" else "*"


def widen(spec: str, version: str) -> str:
    """`spec` if it admits `version`, else its like that starts there."""
    old = range_of(spec)
    if satisfies(version, old):
        return spec
    new = f"^{version}"
    if match := _SIMPLE.fullmatch(old):
        parts = zip(match[2].split("."), version.split(".", 2), strict=False)
        new = match[1] + ".".join(ours if theirs.isdecimal() else theirs for theirs, ours in parts)
        new = new if satisfies(version, new) else match[1] + version
    return spec.strip().removesuffix(old) + new


def with_range(spec: str, range_: str) -> str:
    """`range_`, for the same package as `spec` if that is an alias."""
    alias = parse_spec(spec).alias
    return f"npm:{alias}@{range_}" if alias else range_


def with_settings(snapshot: Snapshot, settings: Iterable[Setting]) -> dict[str, bytes]:
    """The files that change."""
    files: dict[str, bytes] = {}
    for setting in settings:
        path = setting.path
        old = files.get(path) or (snapshot.read(path) if path in snapshot else b"")
        write = set_in_json if path.endswith(".json") else set_in_yaml
        files[path] = write(old, setting.keys, setting.spec)
    return files


def without_settings(snapshot: Snapshot, settings: Iterable[Setting]) -> dict[str, bytes]:
    """The files that change. A table that is left empty goes too."""
    files: dict[str, bytes] = {}
    for setting in settings:
        drop = _drop_in_json if setting.path.endswith(".json") else _drop_in_yaml
        files[setting.path] = drop(
            files.get(setting.path) or snapshot.read(setting.path), setting.keys
        )
    return files


def _without(table: dict[str, Any], keys: Sequence[str]) -> dict[str, Any]:
    """Of an object at the last key, only the `.` goes, as in npm's overrides."""
    key, inner = keys[0], table.get(keys[0])
    left = _without(inner, keys[1:] or ["."]) if isinstance(inner, dict) else None
    return table | {key: left} if left else {k: v for k, v in table.items() if k != key}


def _drop_in_json(original: bytes, keys: Sequence[str]) -> bytes:
    data = json.loads(original.decode("utf-8-sig", "surrogateescape"))
    return rewrite_json(original, _without(data, keys))


def _drop_in_yaml(original: bytes, keys: Sequence[str]) -> bytes:
    text = original.decode("utf-8-sig").replace("\r\n", "\n")
    return as_original(original, _yaml_without(text, yaml.compose(text, yaml.SafeLoader), keys))


def _yaml_without(text: str, table: yaml.Node | None, keys: Sequence[str]) -> str:
    assert isinstance(table, yaml.MappingNode)
    if table.flow_style:
        start, end = table.start_mark.index, table.end_mark.index
        left = _without(yaml.load(text[start:end], yaml.BaseLoader), keys)
        return text[:start] + json.dumps(left) + text[end:]
    key, inner = next((pair for pair in table.value if pair[0].value == keys[0]), (None, None))
    if key is None or inner is None:  # it comes by a merge key
        return text
    if len(keys) > 1 and len(inner.value) > 1:
        return _yaml_without(text, inner, keys[1:])
    start = text.rfind("\n", 0, key.start_mark.index) + 1
    end = max(_end_of_block(text, inner), _end_of_block(text, key))
    # pnpm refuses a file that has no table at all.
    return text[:start] + ("" if len(table.value) > 1 else f"{keys[0]}: {{}}\n") + text[end + 1 :]


def as_original(original: bytes, text: str) -> bytes:
    """`text`, which has LF endings, with the byte order mark and line endings of `original`."""
    mark = _BOM if original.startswith(_BOM.encode()) else ""
    crlf = original.count(b"\r\n") * 2 > original.count(b"\n")
    return (mark + (text.replace("\n", "\r\n") if crlf else text)).encode()


def rewrite_json(original: bytes, data: dict[str, Any]) -> bytes:
    """A file that holds `data`, with the text of `original` wherever the two agree."""
    text = original.decode(errors="surrogateescape")
    start = text.index("{")
    old, end = _DECODER.raw_decode(text, start)
    indented = re.search(r"(\r?\n)([ \t]*)\"", text)
    writer = _JsonWriter(text, *(indented.groups() if indented else ("", "")))
    new = text[:start] + writer.value(start, end, old, data, writer.newline) + text[end:]
    return new.encode(errors="surrogateescape")


class _Member(NamedTuple):
    key: str
    value: Any
    lead: str
    """The space before it."""
    label: str
    start: int
    end: int


@dataclass(frozen=True)
class _JsonWriter:
    text: str
    newline: str
    indent: str

    def value(self, start: int, end: int, old: Any, new: Any, margin: str) -> str:
        if old == new:
            return self.text[start:end]
        if not (isinstance(old, dict) and isinstance(new, dict) and old and new):
            return self._fresh(new, margin)
        members = list(self._members(start))
        known = {member.key: member for member in members}  # of two with one key, the last counts
        lead, last = members[-1].lead, members[-1]
        colon = last.label[last.label.rindex('"') + 1 :]
        parts = []
        for key, value in new.items():
            if member := known.get(key):
                inner = self.value(member.start, member.end, member.value, value, member.lead)
                parts.append(member.lead + member.label + inner)
            else:
                parts.append(lead + self._fresh(key, "") + colon + self._fresh(value, lead))
        return "{" + ",".join(parts) + self.text[last.end : end]

    def _members(self, position: int) -> Iterator[_Member]:
        while self.text[position] != "}":
            key_start = self._after(_SPACE, position + 1)
            key, key_end = _DECODER.raw_decode(self.text, key_start)
            start = self._after(_COLON, key_end)
            value, end = _DECODER.raw_decode(self.text, start)
            lead, label = self.text[position + 1 : key_start], self.text[key_start:start]
            yield _Member(key, value, lead, label, start, end)
            position = self._after(_SPACE, end)

    def _after(self, pattern: re.Pattern[str], position: int) -> int:
        match = pattern.match(self.text, position)
        return match.end() if match else position

    def _fresh(self, value: Any, margin: str) -> str:
        if "\n" not in margin:
            return json.dumps(value, ensure_ascii=False)
        text = json.dumps(value, indent=self.indent, ensure_ascii=False)
        return text.replace("\n", self.newline + margin.rpartition("\n")[2])


def set_in_json(original: bytes, keys: Sequence[str], value: str) -> bytes:
    """A range on the way becomes the `.` of a new object, as in npm's overrides."""
    table = data = json.loads(original.decode("utf-8-sig", "surrogateescape"))
    for key in keys[:-1]:
        if not isinstance(table.get(key), dict):
            table[key] = {".": table[key]} if table.get(key) else {}
        table = table[key]
    if isinstance(table.get(keys[-1]), dict):
        table[keys[-1]]["."] = value
    else:
        table[keys[-1]] = value
    return rewrite_json(original, data)


def set_in_yaml(original: bytes, keys: Sequence[str], value: str) -> bytes:
    text = original.decode("utf-8-sig").replace("\r\n", "\n")
    node, rest = yaml.compose(text, yaml.SafeLoader), list(keys)
    while rest and isinstance(node, yaml.MappingNode):
        inner = next((child for key, child in node.value if key.value == rest[0]), None)
        if inner is None:
            break
        node, rest = inner, rest[1:]
    if node is None or (isinstance(node, yaml.MappingNode) and not node.flow_style):
        start = end = _end_of_block(text, node)
        margin = " " * node.value[0][0].start_mark.column if node else ""
        lines = (f"\n{margin}{'  ' * depth}{_scalar(key)}:" for depth, key in enumerate(rest))
        new = f"{''.join(lines)} {_scalar(value)}"
        new = new if text else new.lstrip() + "\n"
    else:
        start, end = node.start_mark.index, node.end_mark.index
        quote = getattr(node, "style", None)
        new = f"{quote}{value}{quote}" if quote in ("'", '"') else _scalar(value)
        if rest:
            nested: Any = value
            for key in reversed(rest):
                nested = {key: nested}
            siblings = yaml.load(text[start:end], yaml.BaseLoader) or {}
            new = (" " if start == end else "") + json.dumps(siblings | nested)
    return as_original(original, text[:start] + new + text[end:])


def _end_of_block(text: str, node: yaml.Node | None) -> int:
    """The end of the line that holds the block's last value."""
    while isinstance(node, yaml.CollectionNode) and not node.flow_style:
        node = node.value[-1][1] if isinstance(node, yaml.MappingNode) else node.value[-1]
    end = len(text[: node.end_mark.index].rstrip("\n")) if node else len(text.rstrip("\n"))
    return (text + "\n").index("\n", end)


def _scalar(value: str) -> str:
    return yaml.safe_dump(value, width=10_000).removesuffix("\n...\n").strip()
