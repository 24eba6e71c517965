"""Reading a compiler's errors from the output of a build."""

import pytest

from codegenie_node.typecheck.checker import Diagnostic
from codegenie_node.typecheck.failed_build import parse_errors, steps_after_compiler

PLAIN = "> tsc\r\n\r\nsrc/a (1).ts(3,7): error TS2322: Not 'x'.\r\n  Because.\r\n"
PRETTY = (
    "\x1b[96msrc/a (1).ts\x1b[0m:3:7 - \x1b[91merror\x1b[0m TS2322: Not 'x'.\n  Because.\n\n"
    "3 const a = 1;\n        ~\n\n  src/b.ts:1:1\n    It comes from here.\n\nFound 1 error(s).\n"
)


@pytest.mark.parametrize("output", [PLAIN, PRETTY])
def test_both_forms_give_the_same_error(output):
    expected = Diagnostic("TS2322", "Not 'x'.\n  Because.", "web/src/a (1).ts", 3, 7)
    assert parse_errors(output, "/p", "web") == [expected]


def test_output_with_errors_that_were_not_read_is_not_compared():
    assert parse_errors(f"{PLAIN}Found 2 errors.\n", "/p") == []


@pytest.mark.parametrize(
    ("script", "rest"),
    [
        ("rimraf dist && nest build", []),
        ("vue-tsc --noEmit && vite build", [("vite", "build")]),
        ("tsc -b", None),
        ("tsc -p a && tsc -p b", None),
        ("node generate.js && tsc", None),
        ("webpack", None),
    ],
)
def test_errors_are_compared_only_where_one_compiler_gave_them_all(script, rest):
    assert steps_after_compiler([tuple(part.split()) for part in script.split("&&")]) == rest
