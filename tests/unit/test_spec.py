import pytest
from hypothesis import given
from hypothesis import strategies as st

from codegenie_node.project import semver
from codegenie_node.project.spec import Spec, parse_spec

ODD_TEXT = st.text() | st.text("0123456789.xX*^~<>=|-+ v@:/#npm²٣")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("npm:@scope/real@^2", Spec("range", "^2", "@scope/real")),
        ("npm:real", Spec("range", "*", "real")),
        ("npm:^1.0.0", Spec("range", "^1.0.0")),
        ("workspace:^", Spec("workspace", "^")),
        ("catalog:", Spec("catalog", "")),
        ("portal:../a", Spec("link", "../a")),
        ("file:///etc", Spec("file", "/etc")),
        ("file:%2e%2e/a.tgz", Spec("tarball", "../a.tgz")),
        ("patch:a@npm%3A1.0.0#./a.patch", Spec("range", "1.0.0")),
        ("patch:a@github%3Au/r#./a.patch", Spec("git", "github:u/r")),
        ("exec:./make.js", Spec("unknown", "exec:./make.js")),
    ],
)
def test_each_managers_protocols_are_understood(text, expected):
    assert parse_spec(text) == expected


def test_only_what_is_on_disk_has_a_path():
    assert parse_spec("file:a.tgz").path == "a.tgz"
    assert parse_spec("https://example.invalid/a.tgz").path is None


@given(ODD_TEXT, ODD_TEXT)
def test_odd_text_gets_an_answer(version, range_):
    if semver.satisfies(version, range_):
        assert semver.is_version(version)
        assert semver.intersects(range_, range_)
    if parse_spec(range_).kind == "range":
        assert semver.is_range(parse_spec(range_).target)


def test_huge_numbers_are_no_versions():
    assert not semver.is_version("9" * 5000 + ".0.0")
    assert not semver.is_range("^1.0.0-" + "9" * 5000)
