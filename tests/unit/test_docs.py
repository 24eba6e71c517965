"""The manual keeps up with the code, and its links lead somewhere."""

import dataclasses
import re
import runpy
from pathlib import Path

import pytest

from codegenie.plugins.loading import installed_plugins

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md")), *ROOT.glob("examples/**/*.md")]


@pytest.fixture(scope="module")
def generator():
    return runpy.run_path(str(ROOT / "scripts/reference.py"))


def prose(page):
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text())


def anchors(page):
    """As GitHub makes them from headings."""
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    """The file and the anchor of each relative link."""
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", prose(page)):
        path, _, anchor = link.partition("#")
        yield (page.parent / path).resolve() if path else page, anchor


def test_the_generated_pages_are_current(generator):
    stale = [page.name for page, text in generator["pages"]().items() if page.read_text() != text]
    assert not stale, "Run `python scripts/reference.py`, and commit the result."


def test_every_setting_has_a_description(generator):
    undescribed = [
        f"{heading} {field.name}"
        for heading, table in generator["settings_tables"]()
        for field in dataclasses.fields(table)
        if field.name not in generator["field_docstrings"](table)
    ]
    assert not undescribed, "Put a docstring below each of these fields."


def test_every_link_leads_to_a_file_and_a_heading():
    broken = [
        f"{page.relative_to(ROOT)}: {target.name}#{anchor}"
        for page in PAGES
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert not broken


def test_the_readme_links_to_every_guide_and_reference_page():
    linked = {target for target, _ in links(ROOT / "README.md")}
    pages = [
        page for folder in ("", "guides", "reference") for page in ROOT.glob(f"docs/{folder}/*.md")
    ]
    assert not [page.name for page in pages if page not in linked]


def test_every_rule_that_can_be_waived_is_in_the_reference():
    reference = "\n".join(map(prose, ROOT.glob("docs/reference/*.md")))
    described = set(re.findall(r"(?m)^(?:### |\| `)([\w-]+)", reference))
    signals = [signal for loaded in installed_plugins() for signal in loaded.signals]
    rules = {rule for signal in signals for rule in signal.waivable}
    assert rules
    assert not rules - described


def test_every_page_that_the_code_or_an_example_names_exists():
    patterns = ("src/**/*.py", "plugins/**/*.py", "examples/ci/*.yml", "action.yml")
    texts = [file.read_text() for pattern in patterns for file in ROOT.glob(pattern)]
    named = {path for text in texts for path in re.findall(r"\bdocs/[\w/-]+\.md", text)}
    assert named
    assert not [path for path in named if not (ROOT / path).exists()]
