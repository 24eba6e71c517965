"""The forms that pnpm's releases give a bin."""

import pytest

from codegenie_node.project import shims

TARGET = "../typescript/bin/tsc"
QUOTED = {"10": f'"$basedir/{TARGET}"', "12": f"\"$basedir_abs\"/'{TARGET}'"}


@pytest.mark.parametrize("word", QUOTED.values(), ids=QUOTED)
def test_the_target_is_found_and_can_run_without_node(word):
    shim = f'exec "$basedir/node"  {word} "$@"\nexec node  {word} "$@"\n'
    assert shims.target_of(shim) == TARGET
    assert shims.without_node(shim) == f'exec {word} "$@"\n' * 2


def test_a_script_that_starts_no_node_has_no_target():
    assert shims.target_of("#!/bin/sh\nexit 0\n") is None


@pytest.mark.parametrize("form", ['"{}"', '"{}:$NODE_PATH"', "'{}'", "'{}':\"$NODE_PATH\""])
def test_a_moved_tree_has_the_same_shim(form):
    here, there = (f"export NODE_PATH={form.format(place)}\n" for place in ("/a/x", "/b/x"))
    assert shims.without_places(here) == shims.without_places(there)


def test_a_command_in_the_search_path_is_not_overlooked():
    assert "$(true)" in shims.without_places('export NODE_PATH="$(true)"\n')
