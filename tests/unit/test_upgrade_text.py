"""Ranges and files keep the style that their authors gave them."""

import json

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from codegenie_node.planner.text_edits import rewrite_json, set_in_json, set_in_yaml, widen
from codegenie_node.project.semver import lowest_versions

KEYS = st.text('ab"\\{},: é', max_size=3)
VALUES = st.recursive(
    KEYS | st.lists(KEYS, max_size=2), lambda inner: st.dictionaries(KEYS, inner), max_leaves=8
)
TABLES = st.dictionaries(KEYS, VALUES, min_size=1, max_size=4)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("^1.2.3", "^2.3.4"),
        ("~1.2.3", "~2.3.4"),
        ("1.2.3", "2.3.4"),
        ("=1.2.3", "=2.3.4"),
        ("1.x", "2.x"),
        ("~1.2", "~2.3"),
        ("1.0.0-rc.1", "2.3.4"),
        (">=1 <2", "^2.3.4"),
        ("npm:@scope/real@~1.0.0", "npm:@scope/real@~2.3.4"),
        ("^2.0.0", "^2.0.0"),
        ("latest", "latest"),
    ],
)
def test_a_range_keeps_its_style(old, new):
    assert widen(old, "2.3.4") == new


def test_each_part_of_an_engines_range_has_a_lowest_version():
    assert lowest_versions("^14.15 || >=16 <19") == {"14.15.0", "16.0.0"}


@given(TABLES, TABLES, st.sampled_from([2, 4, "\t"]), st.sampled_from(["\n", "\r\n"]))
def test_rewritten_json_is_what_its_own_formatter_would_write(old, new, indent, newline):
    def formatted(data):
        return json.dumps(data, indent=indent, ensure_ascii=False).replace("\n", newline).encode()

    written = rewrite_json(formatted(old), old | new)
    assert json.loads(written) == old | new
    assert written == formatted(json.loads(written))


def test_json_on_one_line_stays_on_one_line():
    written = set_in_json(b'{"a":[1,  2],"b":{"c":"1"}}', ("b", "d"), "2")
    assert written == b'{"a":[1,  2],"b":{"c":"1","d":"2"}}'


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("t:\n  a: '1' # why\n", "t:\n  a: '^2' # why\n"),
        ("t:\r\n    b: 1 # why\r\nu: 1\r\n", "t:\r\n    b: 1 # why\r\n    a: ^2\r\nu: 1\r\n"),
        ("u:\n  - x\n", "u:\n  - x\nt:\n  a: ^2\n"),
        ("t: {}\n", 't: {"a": "^2"}\n'),
        ("t:\nu: 1\n", 't: {"a": "^2"}\nu: 1\n'),
        ("", "t:\n  a: ^2\n"),
    ],
)
def test_yaml_keeps_its_comments_and_layout(old, new):
    written = set_in_yaml(old.encode(), ("t", "a"), "^2").decode()
    assert written == new
    assert yaml.safe_load(written)["t"]["a"] == "^2"
