from hypothesis import given
from hypothesis import strategies as st

from codegenie.fix.repair.budget import clip, excerpt, share, size
from codegenie_node.impact.evidence.changelog import notes_between
from codegenie_node.impact.evidence.declarations import declaration_diff

CHANGELOG = """\
# Changelog
## [3.0.0](https://example.invalid/3) too new
## v2.1.0
- a feature
2.0.1 / 2020-01-01
==================
- BREAKING after all
### Version 2.0.0
- [renamed](https://example.invalid/1) things
## 1.4.0
- too old
"""


def test_a_changelog_is_cut_to_the_upgrade_with_breaking_releases_first():
    assert notes_between(CHANGELOG, "1.4.0", "2.1.0").split("\n\n") == [
        "### Version 2.0.0\n- [renamed] things",
        "2.0.1 / 2020-01-01\n==================\n- BREAKING after all",
        "## v2.1.0\n- a feature",
    ]


def test_a_changelog_without_versions_is_kept_whole():
    assert notes_between("We renamed things.\n", "1.0.0", "2.0.0") == "We renamed things."


def test_the_diff_of_declarations_starts_with_what_is_used_and_drops_the_noise():
    old = {"a.d.ts": "f(): void;\n", "index.d.ts": "/**\n * Old.\n */\nsame;\ndel(): void;\n"}
    new = {"a.d.ts": "g(): void;\n", "cjs/index.d.ts": "// New.\n  same\n  remove(): void\n"}
    new["esm/index.d.ts"] = new["cjs/index.d.ts"]
    assert declaration_diff(old, new, {"del"}).split("\n") == [
        *("@@ cjs/index.d.ts", " same", "-del(): void", "+remove(): void"),
        *("@@ a.d.ts", "-f(): void", "+g(): void"),
    ]


@given(st.lists(st.tuples(st.integers(0, 99), st.integers(1, 4))), st.integers(0, 300))
def test_shares_stay_within_the_budget_and_waste_none_of_it(parts, budget):
    wants = [want for want, _ in parts]
    given = share(wants, [weight for _, weight in parts], budget)
    assert all(0 <= one <= want for one, want in zip(given, wants, strict=True))
    assert sum(given) == min(budget, sum(wants))


@given(st.text("aé語\n"), st.sets(st.integers(0, 9)), st.integers(0, 60))
def test_no_text_is_left_over_its_limit(text, marks, limit):
    assert size(clip(text * 9, limit)) <= limit
    assert size(excerpt(text * 9, marks, limit)) <= limit


def test_a_long_file_is_shown_around_the_lines_that_matter():
    text = "\n".join(f"line {number}" for number in range(1, 1001))
    near = [f"line {number}" for number in range(497, 504)]
    gaps = "[lines 1-496 are left out]", "[lines 504-1000 are left out]"
    assert excerpt(text, {500}, 150).split("\n") == [gaps[0], *near, gaps[1]]
