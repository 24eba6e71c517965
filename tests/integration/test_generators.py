"""A framework's generator. The package here has no such program, so the generator always fails."""

import pytest

from projects import locked, manifest, typecheck, typescript_project


@pytest.mark.parametrize(("version", "confidence"), [("2.0.0", "medium"), ("1.0.0-next.9", "high")])
def test_the_check_goes_on_without_a_generator_that_fails_or_is_too_old(repo, version, confidence):
    kit = {"name": "@sveltejs/kit", "version": version}
    app = manifest(dependencies={"@sveltejs/kit": "file:kit"})
    manifests = locked({"package.json": app, "kit/package.json": kit})
    repo.commit(typescript_project() | manifests | {"src/app.html": ""})
    repo.write({"src/more.ts": "export const more = 1;\n"})
    signal = typecheck(repo)
    assert (signal.status, signal.confidence) == ("passed", confidence)
