"""Our reading of versions, ranges and specs, beside that of the libraries inside npm."""

import itertools
import json
import random
import shutil
import subprocess
from pathlib import Path

from codegenie_node.project import semver
from codegenie_node.project.spec import parse_spec

NUMBERS = ["0", "1", "2", "10"]
SUFFIXES = ["", "", "", "-0", "-alpha", "-alpha.2", "-alpha.10", "-rc.1+build", "+build"]
SIGNS = ["", "", "=", "v", "^", "^", "~", "~>", ">", ">=", "<", "<=", ">= ", "^ ", "~ ", "^v"]
VERSIONS = [
    ".".join(numbers) + suffix
    for numbers in itertools.product(NUMBERS[:3], repeat=3)
    for suffix in ("", "-0", "-alpha.2", "-alpha.10", "-rc")
] + ["v1.2.0", "=1.0.0", " 1.0.0 ", "1.0.0beta", "01.0.0", "1.0", "", "x", "10.10.10+a"]


def ask_npm(library, expression, data):
    modules = Path(shutil.which("npm")).resolve().parents[1] / "node_modules"
    script = (
        "const lib = require(process.argv[1]);"
        "const data = JSON.parse(require('fs').readFileSync(0));"
        f"console.log(JSON.stringify({expression}))"
    )
    command = ["node", "-e", script, modules / library]
    return json.loads(subprocess.check_output(command, input=json.dumps(data), text=True))


def ranges(count):
    chance = random.Random(1)

    def partial():
        parts = chance.choices(NUMBERS, k=chance.choice([1, 2, 3, 3, 3]))
        if len(parts) == 3 and chance.random() < 0.8:
            return ".".join(parts) + chance.choice(SUFFIXES)
        return ".".join([*parts[:-1], chance.choice([parts[-1], "x", "*"])])

    def alternative():
        if chance.random() < 0.15:
            return f"{partial()} - {partial()}"
        return " ".join(chance.choice(SIGNS) + partial() for _ in range(chance.choice([1, 1, 2])))

    return [
        " || ".join(alternative() for _ in range(chance.choice([1, 1, 2]))) for _ in range(count)
    ]


def test_ranges_admit_the_versions_that_npm_admits():
    odd = ["", " ", "latest", "||", "1 ||", "^1 nonsense", ">", "^", "1.2.3.4", "9" * 20, "a || 1"]
    cases = ranges(1500) + odd
    answers = ask_npm(
        "semver",
        "data[0].map(r => [lib.validRange(r, true) !== null,"
        " data[1].filter(v => lib.satisfies(v, r, true))])",
        [cases, VERSIONS],
    )
    for range_, answer in zip(cases, answers, strict=True):
        admitted = [version for version in VERSIONS if semver.satisfies(version, range_)]
        assert [semver.is_range(range_), admitted] == answer, range_


def test_versions_are_valid_and_sorted_as_in_npm():
    expression = "data.filter(v => lib.valid(v, true)).sort((a, b) => lib.compare(a, b, true))"
    ours = sorted(filter(semver.is_version, VERSIONS), key=semver.version_key)
    assert ours == ask_npm("semver", expression, VERSIONS)


def test_ranges_that_share_a_version_intersect():
    for one, other in itertools.combinations(ranges(60), 2):
        if any(semver.satisfies(v, one) and semver.satisfies(v, other) for v in VERSIONS):
            assert semver.intersects(one, other), (one, other)
    assert not semver.intersects("^1.2.0", "<1.2.0 || >=2")


def test_specs_have_the_kind_that_npm_gives_them():
    specs = [
        *("", "*", "1.2.3", "^1 || ^2", "latest", "next-9", "npm:b@^1", "npm:@s/b@next", "npm:b"),
        *("user/repo", "user/repo#semver:^1", "github:u/r", "gitlab:u/r#main", "gist:11081aaa281"),
        *("git+ssh://git@example.invalid/r.git", "git://example.invalid/r", "git@github.com:u/r"),
        *("https://github.com/u/r", "https://github.com/u/r.git#v1", "GIT+https://example.invalid"),
        *("https://github.com/u/r/archive/v1.tar.gz", "http://example.invalid/a"),
        *("file:../a", "file:a.tgz", "./a", "../a.tar.gz", "/a", "~/a", "a/b/c", "a.tgz", "."),
    ]
    expression = "data.map(s => lib.resolve('a', s)).map(s => (s.subSpec || s).type)"
    ours = {"version": "range", "remote": "tarball", "file": "tarball", "directory": "file"}
    theirs = [ours.get(kind, kind) for kind in ask_npm("npm-package-arg", expression, specs)]
    assert {spec: parse_spec(spec).kind for spec in specs} == dict(zip(specs, theirs, strict=True))
