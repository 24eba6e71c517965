"""A project that asks for another Node than this machine's."""

import pytest

from codegenie import verify
from codegenie_node.runtime.conda import MIRROR_VARIABLE
from projects import locked

ON_12 = 'it("is on 12", () => require("assert").equal(parseInt(process.versions.node), 12));\n'
PLAIN = {"package.json": {"name": "app", "scripts": {"test": "node -p process.version"}}}


def judged(repo, files, *settings):
    base, head = repo.commit(files), repo.commit({"README.md": "Words.\n"})
    result = verify(repo.path, base=base, head=head, settings=settings)
    return result.verdict, {each.kind: each.signal for each in result.signals}


@pytest.fixture
def offline(monkeypatch, tmp_path):
    monkeypatch.setenv(MIRROR_VARIABLE, (tmp_path / "no-channel").as_uri())


def test_scripts_get_an_old_node_while_npm_and_the_probe_keep_working(repo):
    scripts = {"test": "run-s unit", "unit": "mocha a.js"}
    tools = {"mocha": "8.4.0", "npm-run-all": "4.1.5"}
    files = locked({"package.json": {"name": "app", "scripts": scripts, "devDependencies": tools}})
    verdict, signals = judged(repo, files | {"a.js": ON_12}, "node.version=12")
    assert (verdict, signals["tests"].summary) == ("pass", "1 test passed")
    assert "on Node 12." in signals["install"].summary


@pytest.mark.usefixtures("offline")
def test_a_node_that_was_set_and_cannot_be_had_is_named(repo):
    verdict, signals = judged(repo, PLAIN, "node.version=14")
    assert verdict == "inconclusive"
    assert "node.version asks for 14" in signals["install"].summary
    assert signals["install"].remedy.startswith("Put that Node on PATH")


@pytest.mark.usefixtures("offline")
def test_this_machines_node_stands_in_for_one_that_was_only_inferred(repo):
    verdict, signals = judged(repo, PLAIN | {".nvmrc": "14\n"})
    assert verdict == "pass"
    assert "on this machine's Node" in signals["install"].summary
    assert ".nvmrc asks for 14" in signals["install"].summary


def test_a_patch_that_asks_for_another_node_is_told_that_it_did_not_get_it(repo):
    base, head = repo.commit(locked(PLAIN)), repo.commit({".nvmrc": "14\n"})
    result = verify(repo.path, base=base, head=head)
    install = next(each.signal for each in result.signals if each.kind == "install")
    assert (install.confidence, install.caveat[:27]) == ("medium", "the patch asks for Node 14,")
