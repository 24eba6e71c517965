"""What the code does with an answer, and which of the project's functions take part."""

import pytest

from codegenie_node.impact.answers import destination
from codegenie_node.impact.answers.callees import Code, called_name
from codegenie_node.impact.answers.neighbours import names_around
from codegenie_node.impact.answers.sightings import Sightings
from codegenie_node.impact.exercised import is_chosen
from codegenie_node.impact.moved import Moves
from codegenie_node.source.graph import ImportGraph
from codegenie_node.testrun.run import SuiteRun
from unit.memory import snapshot_of
from unit.test_upgrade_reading import lockfile


def asked(source):
    return next(call for call in Code("a.js", source).calls if called_name(call) == "ask")


@pytest.mark.parametrize(
    ("body", "counts"),
    [
        ("return own(lib.ask(text).at);", True),
        ("const { at } = lib.ask(text); const b = at * 2; own(b);", True),
        ("for (const row of lib.ask(text)) this.own(row);", True),
        ("return lib.ask(text).then(own);", True),
        ("return own(texts.map((text) => { return lib.ask(text); }));", True),
        ("return lib.ask(text) === own;", True),
        ("return lib.ask(own(text));", True),
        ("const given = own(text); return lib.ask(given);", True),
        ('own("reading"); return lib.ask(text).at * 2;', False),
        ("own(text); return lib.ask(text);", False),
        ('if (lib.ask(text)) { own("yes"); }', False),
        ("return lib.ask(text) + own();", False),
        ("own(() => { keep(lib.ask(text)); });", False),
    ],
)
def test_a_callee_takes_part_if_it_gets_the_answer_or_supplies_an_argument(body, counts):
    source = f"function f(text) {{ {body} }}"
    name = source.index("ask(")
    for column in (name, name + len("ask")):
        assert ("own" in names_around(Code("a.js", source), 1, column)) == counts


@pytest.mark.parametrize(
    ("source", "importer", "is_read"),
    [
        ("exports.clean = (dir) => lib.ask(dir);", "a.clean(1);", False),
        ("async function clean() { return await lib.ask(); }", "f = () => a.clean();", False),
        ("dirs.forEach((dir) => lib.ask(dir));", "", False),
        ("await Promise.resolve().then(() => lib.ask());", "", False),
        ("exports.clean = (dir) => lib.ask(dir);", "if (a.clean(1)) stop();", True),
        ("module.exports = (dir) => lib.ask(dir);", "send(a(1));", True),
        ("const f = () => lib.ask(), g = () => f(); send(g());", "", True),
        ("exports.some = () => dirs.filter((dir) => lib.ask(dir));", "", True),
        ("const found = lib.ask();", "", True),
    ],
)
def test_a_returned_value_is_read_only_if_a_caller_reads_it(source, importer, is_read):
    files = {
        "a.js": source,
        "b.js": f'const a = require("./a");\n{importer}',
        "a.test.js": 'const a = require("./a");\nexpect(a.clean());',
    }
    snapshot = snapshot_of({"package.json": "{}", **files})
    head, graph = Sightings(SuiteRun(()), snapshot), ImportGraph(snapshot)
    assert destination.is_read(asked(source), "a.js", head, graph) == is_read


@pytest.mark.parametrize(
    ("source", "path", "ignores"),
    [
        ("use(lib.ask().sort())", (), True),
        ("use((await lib.ask()).includes(name))", (), True),
        ("use(new Set(lib.ask()))", (), True),
        ("use([...lib.ask()].map(name).toSorted())", (), True),
        ("const files = lib.ask(); files.sort(); use(files);", (), True),
        ("use(lib.ask().files.sort())", ("files",), True),
        ("use(lib.ask().files.sort())", ("other",), False),
        ("use(lib.ask())", (), False),
        ("use(lib.ask().slice(1).sort())", (), False),
        ("const files = lib.ask(); use(files[0]); files.sort();", (), False),
        ("const files = lib.ask(); files.includes(name) && use({ files });", (), False),
    ],
)
def test_order_is_no_matter_to_code_that_sorts_or_searches(source, path, ignores):
    assert destination.ignores_order(asked(source), path) == ignores


@pytest.mark.parametrize(("parent", "chosen"), [("a@2", False), ("a@1", True)])
def test_an_indirect_major_is_chosen_only_if_an_unchanged_parent_gets_it(parent, chosen):
    base = lockfile({"": "a@1 tool@1"}, {"a@1": "deep@1", "tool@1": "deep@2"})
    head = lockfile({"": f"{parent} tool@1"}, {parent: "deep@2", "tool@1": "deep@2"})
    moves = Moves(base, head)
    [deep] = (moved for moved in moves.packages if moved.name == "deep")
    assert is_chosen(moves, deep) == chosen
