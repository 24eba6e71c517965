"""What is taken from a changelog, in each of the usual styles."""

import pytest

from codegenie.ext import Move
from codegenie_node.impact.evidence.breaking import MOST_CHANGES, changelog_of

OLD = "\n## 1.0.0\n\n- BREAKING: too early\n"


def read(text, old="1.0.0", new="2.0.0"):
    return changelog_of(Move("pkg", old, new), {"CHANGELOG.md": text})


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "## [2.0.0](https://a.invalid) (2020)\n\n### ⚠ BREAKING CHANGES\n\n"
            "* drop `a[0]`\n  for good ([abc1234](https://a.invalid))\n\n### Features\n\n* more\n",
            ["drop `a[0]` for good"],
        ),
        (
            "## 2.0.0\n### Major Changes\n- abc1234: no callback\n### Patch Changes\n- a typo\n",
            ["no callback"],
        ),
        (
            "2.0.0 / 2020-01-01\n====\n\n  * breaking:\n    - one\n    - two\n  * deps: more\n",
            ["one", "two"],
        ),
        (
            "## v2.0.0\n- [Breaking] one\n- feat(x)!: two\n- a non-breaking change\n"
            "- fix breaking of long lines\n- no breaking changes here\n",
            ["Breaking one", "feat(x)!: two"],
        ),
        ("## 2.0.0\n**Breaking changes:**\n- one\n\n**Fixes**\n- other\n", ["one"]),
        (
            "## 2.0.0\n### Major\n- 0b5a8c7 one ( https://a.invalid )\n- [two](a.md)\n",
            ["one", "two"],
        ),
        ("## 2.0.0\n### Removed\n- one\n```sh\n# Usage\n1.5.0\n```\n- two\n", ["one", "two"]),
        ("## 2.0.0\n### Breaking\n#### one\nBecause.\n### Added\n- other\n", ["one", "Because."]),
        ("## 3.0.0\n- BREAKING: later\n## 2.0.0-rc.1\n- BREAKING: one\n", ["BREAKING: one"]),
    ],
    ids=range(9),
)
def test_only_the_breaking_changes_between_the_versions_are_taken(text, expected):
    log = read(text + OLD)
    assert ([change.text for change in log.breaking], log.gap) == (expected, "")


def test_a_major_release_that_marks_nothing_is_quoted_whole():
    log = read("## 2.1.0\n- more\n## 2.0.0\n- drop `sync`\n" + OLD, new="2.1.0")
    assert [(change.version, change.text) for change in log.breaking] == [("2.0.0", "drop `sync`")]
    assert "marks nothing as breaking" in log.gap
    quiet = read("## 1.1.0\n- more\n" + OLD, new="1.1.0")
    assert (quiet.breaking, quiet.gap) == ((), "")


def test_what_a_changelog_does_not_cover_is_said():
    assert changelog_of(Move("pkg", "1.0.0", "2.0.0"), {}).gap == "it ships no changelog"
    assert "no entry for these releases" in read("See the releases page." + OLD).gap
    assert "no entry for 1.2.0" in read("## 1.1.0\n- more\n" + OLD, new="1.2.0").gap
    assert "only goes back to 3.0.0" in read("## 3.0.0\n- BREAKING: one\n", new="3.0.0").gap
    assert "step back" in read(OLD, old="1.0.1", new="1.0.0").gap
    many = read("## 2.0.0\n" + "".join(f"- BREAKING: {n}\n" for n in range(50)) + OLD)
    assert (len(many.breaking), many.gap) == (MOST_CHANGES, "its CHANGELOG.md has 10 more")
