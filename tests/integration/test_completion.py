import os
import subprocess
import sys

import pytest

SCRIPT = """
eval "$(_CODEGENIE_COMPLETE=bash_source codegenie)"
COMP_WORDS=(codegenie "$@") COMP_CWORD=$#
_codegenie_completion codegenie
echo "${COMPREPLY[@]}"
"""


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["ty"], "typecheck"),
        (["verify", "--sta"], "--staged"),
        (["verify", "--format", "s"], "sarif"),
        (["hook", "--ja"], "--jail"),
    ],
)
def test_bash_completes(words, expected):
    env = os.environ | {"PATH": f"{sys.prefix}/bin:{os.environ['PATH']}"}
    done = subprocess.run(["bash", "-c", SCRIPT, "-", *words], env=env, capture_output=True)
    assert done.stdout.decode().split() == [expected]
