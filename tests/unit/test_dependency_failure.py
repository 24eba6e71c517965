"""What the summary says of a failed install script."""

from types import SimpleNamespace

import pytest

from codegenie_node.runtime.steps import dependency_failure


@pytest.mark.parametrize(
    ("output", "said"),
    [
        ("npm error code 1\nnpm error path /a/node_modules/@b/c\n", "script of @b/c exited with 1"),
        ("node_modules/.pnpm/c@1/node_modules/c: command failed\n", "script of c exited with 1"),
        ("Under strictDepBuilds, pnpm refuses: c@1.0.0. List it.\n", "pnpm refuses: c@1.0.0"),
    ],
)
def test_the_summary_names_the_package_or_the_managers_objection(output, said):
    done = SimpleNamespace(output=output, exit_code=1, timed_out=False, output_exceeded=False)
    assert dependency_failure(done).endswith(said)
